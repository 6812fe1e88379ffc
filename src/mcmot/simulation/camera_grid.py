"""A grid of streets with a camera at every junction, as finished tracks with simulated embeddings.

It has no queues or perspective, so that a hundred cameras take seconds: it is for trying the linking across cameras.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcmot.tables.boxes import Boxes, unit_length
from mcmot.tables.columns import repeated_text, text_column
from mcmot.tables.frames import Frames
from mcmot.tables.views import View, split_views

_FRAME = (1280, 720)
_BOXES = 4  # a visit, one a second
_HEADINGS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
_MODELS = 40


@dataclass(frozen=True)
class CameraGrid:
    """Vehicles appear at any junction, mostly drive straight on, and may turn, come back or stop for good."""

    seed: int = 0
    shape: tuple[int, int] = (3, 2)
    vehicles: int = 300
    seconds: int = 600
    onward: float = 0.75  # the chance of driving on from a junction; at 0 the cameras share no vehicle
    individuality: float = 0.7  # how much a vehicle differs from others of its model, which differ by 1
    dimensions: int = 64

    def views(self) -> list[View]:
        """One recording. Ids are the true vehicles, and cameras are named by their place, such as `x0y1`."""
        rng = np.random.default_rng(self.seed)
        vehicle, place, heading, start = self._visits(rng)
        camera = place[:, 0] * self.shape[1] + place[:, 1]
        names = np.array([f"x{x}y{y}" for x, y in np.ndindex(self.shape)])
        lane = 0.08 * _HEADINGS[(heading + 1) % 4] + rng.normal(0, 0.01, (len(vehicle), 2))
        along = np.linspace(-0.35, 0.35, _BOXES)[:, None] * _HEADINGS[heading][:, None]
        centre = ((0.5 + lane[:, None] + along) * _FRAME).reshape(-1, 2)
        boxes = Boxes(
            recording=repeated_text(f"grid-{self.seed}", len(centre)),
            camera=text_column(names)[camera.repeat(_BOXES)],
            frame=(start.astype(np.int64)[:, None] + np.arange(1, _BOXES + 1)).ravel(),
            xywh=np.hstack([centre - (45, 30), np.tile((90.0, 60.0), (len(centre), 1))]),
            id=vehicle.repeat(_BOXES) + 1,
            embedding=self._embeddings(rng, vehicle, camera, heading),
        )
        return split_views(boxes, Frames.covering(boxes, _FRAME, last=self.seconds))

    def _visits(self, rng: np.random.Generator) -> list[np.ndarray]:
        """The vehicle, junction, heading and time of arrival of every visit."""
        # Each street takes the same time both ways; it is looked up by its middle.
        usual = rng.uniform(15, 60, (2 * self.shape[0] + 1, 2 * self.shape[1] + 1))
        vehicle, place = np.arange(self.vehicles), rng.integers(0, self.shape, (self.vehicles, 2))
        heading, time = rng.integers(0, 4, self.vehicles), rng.uniform(0, self.seconds - _BOXES, self.vehicles)
        visits = []
        while len(vehicle):
            visits.append((vehicle, place, heading, time))
            step = _HEADINGS[heading]
            time = time + _BOXES + usual[*(2 * place + step + 1).T] * rng.lognormal(0, 0.12, len(time))
            place, heading = place + step, (heading + rng.choice(4, len(time), p=(0.66, 0.16, 0.02, 0.16))) % 4
            on = ((place >= 0) & (place < self.shape)).all(axis=1) & (time < self.seconds - _BOXES)
            on &= rng.random(len(time)) < self.onward
            vehicle, place, heading, time = vehicle[on], place[on], heading[on], time[on]
        return [np.concatenate(column) for column in zip(*visits, strict=True)]

    def _embeddings(
        self, rng: np.random.Generator, vehicle: np.ndarray, camera: np.ndarray, heading: np.ndarray
    ) -> np.ndarray:
        """Like a network's last layer: rectified, scaled and shifted by each camera, and swayed by the side shown."""

        def noise(count: int) -> np.ndarray:
            return rng.standard_normal((count, self.dimensions), np.float32)

        model = np.minimum(rng.geometric(0.12, self.vehicles), _MODELS) - 1
        own = noise(_MODELS)[model] + self.individuality * noise(self.vehicles)
        cameras = self.shape[0] * self.shape[1]
        seen = own[vehicle] * np.exp(0.2 * noise(cameras))[camera] + 0.8 * noise(cameras)[camera]
        seen = (seen + 0.6 * noise(4)[heading] + 0.25 * noise(len(vehicle))).repeat(_BOXES, axis=0)
        seen += 0.4 * noise(len(seen))
        return unit_length(np.maximum(seen + 0.5, 0, out=seen))


def visit_tracks(views: Sequence[View]) -> list[View]:
    """The grid's views as a perfect tracker leaves them: each visit under an id of its camera's own."""
    tracked = []
    for view in views:
        order = np.lexsort((view.boxes.frame, np.asarray(view.boxes.id)))
        tracked.append(view.with_boxes(replace(view.boxes, id=np.argsort(order) // _BOXES + 1)))
    return tracked
