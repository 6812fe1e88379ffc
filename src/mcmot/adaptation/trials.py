"""Trying detectors on a camera's sample."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mcmot.adaptation.agreement import Agreement, MovingTraffic
from mcmot.adaptation.classes import miscalled_share
from mcmot.adaptation.sample import SampledFrame
from mcmot.config.extraction import VEHICLE_CLASSES
from mcmot.models.detection import Detector, Found
from mcmot.models.engine import Engine
from mcmot.tables.boxes import intersections

WEAK_SCORE = 0.02
# What really moves in a street and is no vehicle, unless the user tracks it.
BYSTANDERS = ("person", "pedestrian", "bicycle", "dog", "cat", "horse", "cow", "sheep", "bird")
_BYSTANDER_SCORE = 0.35


class DetectorOutput(NamedTuple):
    """What a detector saw in each of some frames, down to `WEAK_SCORE`."""

    vehicles: list[Found]
    bystanders: list[np.ndarray]


def classes_named(detector: Detector, names: Sequence[str]) -> set[int]:
    return {n for n, name in enumerate(detector.weights.card["names"]) if name.strip().lower() in names}


def look(engine: Engine, detector: Detector, images: Sequence[np.ndarray]) -> DetectorOutput:
    """Every kind of vehicle counts, also one that the user does not track: it is no miss, and no car."""
    others = classes_named(detector, BYSTANDERS) - {*detector.classes}
    classes = {*detector.classes, *classes_named(detector, VEHICLE_CLASSES), *others}
    wide = replace(detector, classes=tuple(sorted(classes)), min_score=WEAK_SCORE)
    with ThreadPoolExecutor(engine.lanes) as lanes:
        found = list(lanes.map(lambda image: engine.detect(engine.hold([image]), wide)[0], images))
    names = {detector.weights.card["names"][n] for n in others}
    is_other = [np.array([name in names for name in own.label], bool) for own in found]
    vehicles = [own.take(~mask) for own, mask in zip(found, is_other, strict=True)]
    people = [own.xywh[mask & (own.score >= _BYSTANDER_SCORE)] for own, mask in zip(found, is_other, strict=True)]
    return DetectorOutput(vehicles, list(map(_without_riders, people, vehicles)))


def _without_riders(people: np.ndarray, vehicles: Found) -> np.ndarray:
    return people[intersections(people, vehicles.xywh).max(axis=1, initial=0) < people[:, 2:].prod(axis=1) / 4]


@dataclass(frozen=True)
class Trial:
    """One detector on the sample."""

    detector: Detector
    found: list[Found]
    agreement: Agreement
    miscalled: float  # the share of its vehicles whose class their size rules out

    @staticmethod
    def of(detector: Detector, found: list[Found], traffic: MovingTraffic) -> "Trial":
        kept = [own.take(own.score >= 2 * WEAK_SCORE) for own in found]
        return Trial(detector, found, traffic.agreement(found), miscalled_share(kept, traffic.frames))

    @property
    def margin(self) -> float:
        """The least gain in quality that chance would not give."""
        return max(0.04, 2 / max(self.agreement.vehicles, 1))


class Bench:
    """A sample and its traffic, on which every detector is judged alike."""

    def __init__(self, engine: Engine, frames: Sequence[SampledFrame], bystanders: Sequence[np.ndarray]) -> None:
        self.engine, self.frames, self.bystanders = engine, frames, bystanders
        self.traffic = MovingTraffic(frames, bystanders)

    @staticmethod
    def first(engine: Engine, frames: Sequence[SampledFrame], named: Detector) -> tuple["Bench", Trial]:
        """The user's detector also says which movers are people."""
        found, bystanders = look(engine, named, [frame.image for frame in frames])
        bench = Bench(engine, frames, bystanders)
        return bench, Trial.of(named, found, bench.traffic)

    def trial(self, detector: Detector) -> Trial:
        found = look(self.engine, detector, [frame.image for frame in self.frames]).vehicles
        return Trial.of(detector, found, self.traffic)
