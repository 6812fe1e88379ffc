"""Vehicles that the teacher gave no box at all, such as those that point another way than the rest."""

from collections.abc import Sequence

import numpy as np

from mcmot.adaptation.sample import SampledFrame
from mcmot.adaptation.sizes import SizeMap
from mcmot.models.detection import CAR, Found
from mcmot.tables.boxes import edge_distance, intersections

_LEAST_CARS = 50
# Where shadows or crowding make movers unlike the teacher's boxes, they are no labels.
_LEAST_IOU = 0.65
_SIDE_RANGE = (0.85, 1.3)  # times a car's at that place
_MOST_OBLONG = 2.6


def with_unseen_cars(
    frames: Sequence[SampledFrame], found: Sequence[Found], arrived: Sequence[np.ndarray], people: Sequence[np.ndarray]
) -> list[Found]:
    """Add each thing that moves or has `arrived`, is alone, and has a car's size."""
    cars = [own.xywh[np.array([name == CAR for name in own.label], bool)] for own in found]
    fits = np.concatenate(
        [_best_iou(own, frame.movers.xywh / frame.scale) for frame, own in zip(frames, cars, strict=True)]
    )
    if len(fits) < _LEAST_CARS or np.median(fits) < _LEAST_IOU:
        return list(found)
    sizes = SizeMap.fit(np.concatenate([own / max(frame.image.shape) for frame, own in zip(frames, cars, strict=True)]))
    more = []
    for frame, own, queueing, others in zip(frames, found, arrived, people, strict=True):
        xywh = np.vstack([frame.movers.xywh / frame.scale, queueing])
        ratio, sides = np.exp(sizes.excess(xywh / max(frame.image.shape))), np.sort(xywh[:, 2:])
        is_car = (ratio > _SIDE_RANGE[0]) & (ratio < _SIDE_RANGE[1]) & (sides[:, 1] < _MOST_OBLONG * sides[:, 0])
        taken = np.vstack([own.xywh, others])
        for box in xywh[is_car & (edge_distance(xywh, np.array(frame.image.shape[1::-1])) > 0)]:
            if intersections(box[None], taken).max(initial=0) < box[2:].prod() / 10:
                taken = np.vstack([taken, box])
        new = taken[len(own.xywh) + len(others) :]
        more.append(
            Found(np.vstack([own.xywh, new]), np.r_[own.score, np.zeros(len(new))], own.label + [CAR] * len(new))
        )
    return more


def _best_iou(xywh: np.ndarray, others: np.ndarray) -> np.ndarray:
    shared = intersections(xywh, others)
    return (shared / (xywh[:, 2:].prod(axis=1)[:, None] + others[:, 2:].prod(axis=1) - shared)).max(axis=1, initial=0)
