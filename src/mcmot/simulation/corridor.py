"""Three cameras along one road, with overlapping views or a blind stretch between them: for trying the linking."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mcmot.simulation.box_errors import label, overlook, roughen
from mcmot.simulation.camera import Camera
from mcmot.simulation.chance import log_uniform
from mcmot.simulation.embeddings import with_embeddings
from mcmot.simulation.motion import Habits, Traffic, simulate
from mcmot.simulation.roads import Node, Road, RoadNetwork, Route
from mcmot.simulation.sightings import sight
from mcmot.tables.boxes import Boxes, to_xywh, unit_length
from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames
from mcmot.tables.views import View, split_views

_FRAME = (1280, 720)
_CAMERAS = ("first", "second", "third")
_WARM_UP_SECONDS = 120
_IDS_A_SECOND = 8  # more than arrive


@dataclass(frozen=True)
class Corridor:
    """A congested one-way motorway, or a two-way street between signals with a side road after the second camera.

    `site` picks the road, its signals and its cameras, and `day` the traffic. Two days of one site share no vehicle,
    but their signals keep the same times.
    """

    site: int = 0
    day: int = 0
    motorway: bool = True
    blind_metres: float = 60  # between two views; negative where they overlap
    seconds: int = 300

    def views(self) -> list[View]:
        """One recording at 1 FPS, with a labeller's boxes and simulated embeddings. Ids are the true vehicles."""
        rng, times = np.random.default_rng([self.site, self.day, 1]), np.arange(float(self.seconds))
        demand, habits = self._demand()
        traffic = simulate(rng, demand, habits, times, parked=np.zeros((0, 3)), warm_up=_WARM_UP_SECONDS)
        boxes = Boxes.concat([self._film(rng, traffic, times, number) for number in range(len(_CAMERAS))])
        frames = Frames.covering(boxes, _FRAME, last=self.seconds)
        # All cameras number their frames alike, so one camera's frames serve to give them all one embedder.
        together = replace(split_views(boxes, frames)[0], boxes=boxes)
        embedding = np.asarray(with_embeddings(np.random.default_rng([self.site, 5]), together).boxes.embedding)
        bias = rng.normal(0, 0.4 * embedding.std(), (len(_CAMERAS), embedding.shape[1]))
        return split_views(replace(boxes, embedding=unit_length(embedding + bias[boxes.camera.codes])), frames)

    @cached_property
    def _starts(self) -> np.ndarray:
        """Where along the road each view begins, in metres."""
        return 120 + np.arange(len(_CAMERAS)) * (self._view_metres + self.blind_metres)

    @property
    def _view_metres(self) -> float:
        return 70 if self.motorway else 45

    @cached_property
    def _road(self) -> Road:
        rng = np.random.default_rng([self.site, 2])
        if self.motorway:
            return Road(lanes=int(rng.integers(3, 6)), speed=rng.uniform(14, 26))
        return Road(lanes=int(rng.integers(1, 3)), speed=rng.uniform(8, 15))

    def _demand(self) -> tuple[list[tuple[Route, float]], Habits]:
        rng, road = np.random.default_rng([self.site, 3]), self._road
        end = self._starts[-1] + self._view_metres
        habits = Habits(
            shares=(30, 26, 22, 8, 3, 1, 1 if self.motorway else rng.uniform(0, 20)),
            size_spread=0.05,
            pace_spread=rng.uniform(0.06, 0.15),
            whim=rng.uniform(0.04, 0.15),
            lane_changes=log_uniform(rng, 0.003, 0.02),
        )
        if self.motorway:
            # A short red light past the last camera sends waves of stopping and going back along the road.
            jam = Node(end + 60, 5, rng.uniform(40, 90), rng.uniform(0.75, 0.95), rng.uniform(0, 90))
            nodes = {"west": Node(0), "jam": jam, "east": Node(end + 100)}
            network = RoadNetwork(nodes, dict.fromkeys(pairwise(nodes), road))
            return [(network.route(list(nodes)), rng.uniform(0.4, 0.8) * road.lanes)], habits
        cycle, turning = rng.uniform(50, 110), self._starts[2] - self.blind_metres / 2
        nodes = {
            "west": Node(0),
            "lights": Node(90, 8, cycle, rng.uniform(0.4, 0.7), rng.uniform(0, cycle)),
            "turning": Node(turning, road.half_width + 3, cycle * (rng.random() < 0.3), 0.7, rng.uniform(0, cycle)),
            "far lights": Node(end + 30, 8, cycle, rng.uniform(0.4, 0.7), rng.uniform(0, cycle)),
            "east": Node(end + 120),
        }
        main, roads = list(nodes), dict.fromkeys(pairwise(nodes), road)
        network = RoadNetwork(nodes | {"side": Node(turning - 80j)}, roads | {("side", "turning"): Road(1, 8, False)})
        rate, share = log_uniform(rng, 0.04, 0.2) * road.lanes, rng.uniform(0, 0.25)
        ways = [(main, 1 - share), (main[::-1], 1), ([*main[:3], "side"], share), (["side", *main[2:]], share)]
        return [(network.route(names), rate * part) for names, part in ways], habits

    def _camera(self, number: int) -> Camera:
        """On a tall building beside the road, or on a pole that looks along it either way."""
        rng, metres = np.random.default_rng([self.site, 4, number]), self._view_metres
        middle, across = self._starts[number] + metres / 2, -self._road.half_width / 2 * self.motorway
        side = rng.choice([-1, 1])
        if rng.random() < (0.7 if self.motorway else 0.3):
            position = (middle + rng.normal(0, 20), across + side * rng.uniform(30, 80), rng.uniform(50, 110))
            distance = np.linalg.norm(np.subtract(position, (middle, across, 0)))
            return Camera(position, (middle, across), np.degrees(2 * np.arctan(metres / 2 / distance)), _FRAME)
        along = rng.choice([-1, 1])
        position = (middle + along * 0.8 * metres, across + side * rng.uniform(0, 9), rng.uniform(8, 15))
        return Camera(position, (middle + along * 0.25 * metres, across), 55, _FRAME, barrel=rng.uniform(0, 0.1))

    def _film(self, rng: Generator, traffic: Traffic, times: np.ndarray, number: int) -> Boxes:
        found = sight(traffic, self._camera(number), np.zeros((0, 2, 3)))
        along = traffic.pose[found.row, 0] - self._starts[number]
        found = replace(found, in_frame=found.in_frame * ((along > 0) & (along < self._view_metres)))
        visible, marked = label(rng, found, traffic.instant[found.row], traffic.vehicle[found.row], _FRAME)
        marks = overlook(rng, roughen(rng, visible.take(marked), times), times)
        xywh = to_xywh(marks.corners.clip(0, np.tile(_FRAME, 2)))
        recording, camera = (
            repeated_text(name, len(xywh)) for name in (f"corridor-{self.site}-{self.day}", _CAMERAS[number])
        )
        ids = marks.vehicle + 1 + self.day * _IDS_A_SECOND * (self.seconds + _WARM_UP_SECONDS)
        return Boxes(recording, camera, marks.exposure + 1, xywh, id=ids).take(xywh[:, 2:].min(axis=1) >= 1)


class LinkScores(NamedTuple):
    recall: float
    precision: float


def link_scores(linked: Sequence[View], truth: Sequence[View]) -> LinkScores:
    """How the true tracks of each camera were linked to the next camera's. Both have the same boxes."""
    ids = [np.unique(np.c_[own.boxes.ids, true.boxes.ids], axis=0) for own, true in zip(linked, truth, strict=True)]
    right = made = shared = 0
    for one, other in pairwise(ids):
        same_id, same_vehicle = (one[:, None, column] == other[:, column] for column in range(2))
        right, made, shared = right + (same_id & same_vehicle).sum(), made + same_id.sum(), shared + same_vehicle.sum()
    return LinkScores(right / max(shared, 1), right / max(made, 1))
