"""A track in brief: when it was in its camera's view, and which way it went through it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcmot.tables.boxes import edge_distance
from mcmot.tables.views import View

# Two routes differ when their ends are this far apart in fractions of the frame, or their unit headings this far.
_PLACE_SCALE = 0.25
_HEADING_SCALE = 0.5
# Any two routes are at least this alike, so that a moved camera or a broken track is not ruled out.
_ROUTE_FLOOR = 0.03
_RATE_NEIGHBOURS = 50
_AT_EDGE = 0.005


@dataclass(frozen=True, eq=False)
class Visits:
    """One camera's T tracks, in rising order of their middle time."""

    camera: str
    of_box: np.ndarray  # (N,) each box's track
    enter: np.ndarray  # (T,) seconds on the camera's own clock
    leave: np.ndarray
    route: np.ndarray  # (T, 6) float32: place of entry, place of exit and heading, scaled so that 1 is a difference

    @staticmethod
    def of(view: View) -> "Visits":
        """From a view whose boxes have ids."""
        boxes, time = view.boxes, view.frames.time[view.step]
        _, first, track = np.unique(np.asarray(boxes.id), return_index=True, return_inverse=True)
        last = np.zeros_like(first)
        np.maximum.at(last, track, np.arange(len(track)))
        order = np.lexsort((first, time[first] + time[last]))
        first, last = first[order], last[order]
        foot = (boxes.xywh[:, :2] + boxes.xywh[:, 2:] * (0.5, 1)) / view.frame_size
        moved = foot[last] - foot[first]
        heading = moved / (np.linalg.norm(moved, axis=1, keepdims=True) + 0.02)
        route = np.hstack([foot[first] / _PLACE_SCALE, foot[last] / _PLACE_SCALE, heading / _HEADING_SCALE])
        return Visits(view.camera, np.argsort(order)[track], time[first], time[last], route.astype(np.float32))

    def __len__(self) -> int:
        return len(self.enter)

    @cached_property
    def middle(self) -> np.ndarray:
        return (self.enter + self.leave) / 2

    @cached_property
    def rate(self) -> np.ndarray:
        """(T,) tracks a second around the time of each."""
        rank = np.arange(len(self))
        low, high = np.maximum(rank - _RATE_NEIGHBOURS, 0), np.minimum(rank + _RATE_NEIGHBOURS, len(self) - 1)
        return (high - low + 1) / (self.middle[high] - self.middle[low] + 10)


def route_similarity(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(..., A, B) between the floor and 1: how alike each of `some` routes is to each of `others`."""
    squared = np.vecdot(some, some)[..., None] + np.vecdot(others, others)[..., None, :] - 2 * some @ others.mT
    return _ROUTE_FLOOR + (1 - _ROUTE_FLOOR) * np.exp(-squared / 2)


def view_quality(view: View) -> np.ndarray:
    """(N,) how well each box shows its vehicle: high when large, whole and unoccluded, and 0 when filled in."""
    boxes = view.boxes
    if not len(boxes):
        return np.zeros(0)
    side = np.sqrt(boxes.xywh[:, 2:].prod(axis=1))
    size = np.minimum(side / max(np.median(side), 1e-9), 1.5)
    quality = size * np.where(cut_off(view), 0.4, 1) * (1 - 0.7 * _hidden_share(boxes.xywh, boxes.frame))
    return quality if boxes.filled is None else quality * ~boxes.filled


def cut_off(view: View) -> np.ndarray:
    """(N,) which boxes touch the frame's edge."""
    return edge_distance(view.boxes.xywh, view.frame_size) < _AT_EDGE


def _hidden_share(xywh: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """The largest share of each box that a nearer box covers. The nearer of two stands lower in the frame."""
    near, far = xywh[:, :2], xywh[:, :2] + xywh[:, 2:]
    covered, one, apart = np.zeros(len(frame)), np.arange(len(frame)), 0
    while len(one):
        apart += 1
        one = one[one + apart < len(frame)]
        one = one[frame[one] == frame[one + apart]]
        other = one + apart
        shared = (np.minimum(far[one], far[other]) - np.maximum(near[one], near[other])).clip(0).prod(axis=1)
        np.maximum.at(covered, np.where(far[one, 1] < far[other, 1], one, other), shared)
    return covered / np.maximum(xywh[:, 2:].prod(axis=1), 1e-9)
