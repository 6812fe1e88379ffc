"""How each track began and ended: where on the ground, how fast, and how large the vehicle was."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mcmot.tables.boxes import unit_length
from mcmot.tables.views import View
from mcmot.tracking.cross_camera.visits import Visits, cut_off

_MOTION_SECONDS = 1.2  # how far back from an end its boxes tell the speed; as many frames where those are longer
_SIZE_MEMORY = 3  # times that: size does not change, so more boxes can be averaged
_POOR_BOX = 0.03  # the weight of a box that is cut off by the frame's edge, or filled in
_LEAST_TRAVEL = 0.5  # vehicle sizes; a track that moves less has no heading


@dataclass(frozen=True, eq=False)
class Ends:
    """One end of each of T tracks. Places are on the ground, in units of a usual vehicle's size."""

    time: np.ndarray  # (T,) the mean time of the boxes near the end
    place: np.ndarray  # (T, 2) where the vehicle was then
    velocity: np.ndarray  # (T, 2) a second; NaN for a track of one box
    heading: np.ndarray  # (T, 2) of unit length, or zero for one that stood; a single box has that of the nearest
    size: np.ndarray  # (T, 2) the logarithms of its width and height, free of perspective
    label: np.ndarray  # (T,) the number of the class that the track was most often given


def track_ends(view: View, visits: Visits) -> tuple[Ends, Ends]:
    """The entries and the exits."""
    boxes, track, time = view.boxes, visits.of_box, view.frames.time[view.step]
    poor = cut_off(view) if boxes.filled is None else cut_off(view) | boxes.filled
    quality, sides = np.where(poor, _POOR_BOX, 1), np.maximum(boxes.xywh[:, 2:], 1e-3)
    centre = boxes.xywh[:, :2] + sides / 2 - np.nan_to_num(view.frames.shift[view.step])
    centre -= centre.mean(axis=0)
    scale = _perspective(centre, np.sqrt(sides.prod(axis=1)), track, quality)[:, None]
    place, size, label = centre / scale, np.log(sides / scale), _labels(view, visits)
    memory = _MOTION_SECONDS * max(view.period, 1)

    def means(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(track, weight * v) for v in values.T]) / np.bincount(track, weight)[:, None]

    ages = [np.abs(time - end[track]) / memory for end in (visits.enter, visits.leave)]
    travel = means(place, ages[1] == 0) - means(place, ages[0] == 0)
    moved = np.linalg.norm(travel, axis=1, keepdims=True) > _LEAST_TRAVEL
    glimpse, ends = visits.enter == visits.leave, []
    for age in ages:
        weight = quality * np.exp(-age)
        when, where = np.hsplit(means(np.column_stack([time, place]), weight), [1])
        later = time[:, None] - when[track]
        velocity = means(later * (place - where[track]), weight) / (means(later**2, weight) + 1e-9)
        # A vehicle that stands at its end is headed the way that it came.
        heading = unit_length(velocity * memory + unit_length(travel) / 2) * moved
        if moved.any():
            heading[glimpse] = heading[moved[:, 0]][KDTree(where[moved[:, 0]]).query(where[glimpse])[1]]
        velocity[glimpse] = np.nan
        sizes = means(size, quality * np.exp(-age / _SIZE_MEMORY))
        ends.append(Ends(when[:, 0], where, velocity, heading, sizes, label))
    return ends[0], ends[1]


def _perspective(centre: np.ndarray, side: np.ndarray, track: np.ndarray, quality: np.ndarray) -> np.ndarray:
    """(N,) the pixels that a usual vehicle measures at each box's place.

    On flat ground that is linear in the place, and dividing places by it makes straight, even motion straight and even.
    """
    weight = quality / np.bincount(track)[track]
    basis = np.column_stack([np.ones(len(side)), centre / (np.abs(centre).max() + 1)])
    scale = usual = side
    for _ in range(3):
        weighted = basis * (weight * (np.median(side) / scale) ** 2)[:, None]
        plane = np.linalg.solve(weighted.T @ basis + np.diag([0, 1e-2, 1e-2]), weighted.T @ usual)
        scale = np.maximum(basis @ plane, np.quantile(side, 0.05) / 2)
        usual = side / np.exp(np.bincount(track, weight * np.log(side / scale)) / np.bincount(track, weight))[track]
    return scale


def _labels(view: View, visits: Visits) -> np.ndarray:
    if view.boxes.label is None:
        return np.zeros(len(visits), np.int64)
    classes = len(view.boxes.label.categories) + 1
    votes = np.bincount(visits.of_box * classes + view.boxes.label.codes + 1, minlength=len(visits) * classes)
    return votes.reshape(-1, classes).argmax(axis=1)
