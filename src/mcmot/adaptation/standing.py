"""What stands still. Motion cannot tell a parked or queueing vehicle from a sign, so these need other evidence."""

from collections.abc import Sequence

import cv2
import numpy as np

from mcmot.adaptation.agreement import MOVING_SHARE
from mcmot.adaptation.background import Background
from mcmot.adaptation.movers import find_movers
from mcmot.adaptation.sample import SampledFrame, shrunk
from mcmot.models.detection import Found
from mcmot.tables.boxes import intersections

_ON_ROAD_SHARE = 0.3


def road_of(frames: Sequence[SampledFrame], like: SampledFrame) -> np.ndarray:
    """uint8, 1 wherever something has moved. A sign over the road hides the traffic, so it is not part of it."""
    alike = [frame.movers.number > 0 for frame in frames if frame.moving.shape == like.moving.shape]
    return cv2.morphologyEx(np.logical_or.reduce(alike).view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5)))


def _recurrences(xywh: np.ndarray, every: np.ndarray) -> np.ndarray:
    """How many of `every` box lie where each of these does, itself included."""
    larger = np.maximum.outer(xywh[:, 2:].prod(axis=1), every[:, 2:].prod(axis=1))
    return (intersections(xywh, every) > larger / 2).sum(axis=1)


def arrivals(frames: Sequence[SampledFrame]) -> list[np.ndarray]:
    """For each frame, the boxes of what the backgrounds of other stretches lack: a queue is part of its own."""
    of_stretch = {frame.stretch: frame for frame in frames}
    backgrounds, found = {n: Background([frame.background]) for n, frame in of_stretch.items()}, []
    for frame in frames:
        others = [
            n for n, other in of_stretch.items() if n != frame.stretch and other.moving.shape == frame.moving.shape
        ]
        image = shrunk(frame.image, max(frame.moving.shape))
        nearest = sorted(others, key=lambda other: abs(other - frame.stretch))[:2]
        new = [find_movers(backgrounds[n].separate(image)).xywh for n in nearest]
        found.append(np.concatenate([np.zeros((0, 4)), *new]) / frame.scale)
    return found


def doubtful_boxes(
    frames: Sequence[SampledFrame], standing: Sequence[Found], arrived: Sequence[np.ndarray], least_score: float
) -> list[np.ndarray]:
    """For each frame, the places where a vehicle may stand.

    They are: wherever the teacher gave `least_score` in any frame, since a parked car is there when it is overlooked
    too; any box that is on the road, or does not recur as a sign's would; and whatever has `arrived`.
    """
    likely = np.concatenate([own.xywh[own.score >= least_score] for own in standing])
    every = np.concatenate([own.xywh for own in standing])
    roads, doubtful = {n: road_of(frames, one) for n, one in {frame.stretch: frame for frame in frames}.items()}, []
    for frame, own, new in zip(frames, standing, arrived, strict=True):
        on_road = [roads[frame.stretch][region].mean() >= _ON_ROAD_SHARE for region in frame.regions(own.xywh)]
        is_passing = _recurrences(own.xywh, every) < 2
        boxes = np.concatenate([likely, own.xywh[np.array(on_road, bool) | is_passing], new])
        # The rest are painted over with the background, which is the better cover.
        doubtful.append(boxes[frame.moving_share(boxes) < 2 * MOVING_SHARE])
    return doubtful
