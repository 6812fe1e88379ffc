"""All that the answers need of tracks, gathered a batch of boxes at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from mcmot.answers.visits import Runs, box_times, run_order
from mcmot.runtime.kernels import compiled
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames

_STEP_SIZES = 0.5  # a waypoint is kept each time that a vehicle has moved this many of its own sizes
_PAUSE_SECONDS = 1.5
_AT_EDGE = 0.005

# The middle of a box's lower edge in fractions of the frame, and its size in frame diagonals. Where the
# frame's bottom cuts a box off, they are those of the whole vehicle, so y can pass 1.
WAYPOINT = np.dtype([("time", "f8"), ("x", "f4"), ("y", "f4"), ("size", "f4"), ("cut_off", "?")])


@dataclass(frozen=True, eq=False)
class Summary:
    """Each run of boxes with its few waypoints. A standing vehicle has two, however long it stands."""

    runs: Runs
    waypoints: np.ndarray  # (P,) of WAYPOINT, run after run
    starts: np.ndarray  # (R + 1,) where each run's waypoints begin

    @classmethod
    def of(cls, batches: Iterable[Boxes], frames: Frames) -> Self:
        """From one batch or more. A camera's batches must follow each other in time."""
        runs, waypoints, counts = zip(*(_summarised(boxes, frames) for boxes in batches), strict=True)
        return cls(Runs.concat(runs), np.concatenate(waypoints), np.r_[0, np.concatenate(counts).cumsum()])


def _summarised(boxes: Boxes, frames: Frames) -> tuple[Runs, np.ndarray, np.ndarray]:
    order, starts = run_order(boxes)
    row = frames.rows_of(boxes)[order]
    frame_size, (corner, size) = frames.size[row], np.hsplit(boxes.xywh[order], 2)
    cut_off = (np.minimum(corner, frame_size - corner - size) < _AT_EDGE * frame_size).any(axis=1)
    below = corner[:, 1] + size[:, 1] > (1 - _AT_EDGE) * frame_size[:, 1]
    size[:, 1] = np.where(below, np.maximum(size[:, 1], _whole_height(size, cut_off, starts)), size[:, 1])
    foot = corner + size * (0.5, 1) - np.nan_to_num(frames.shift[row])
    time, length = box_times(boxes)[order], np.sqrt(size.prod(axis=1))
    keep = _turning_points(time, foot, length, starts)
    frame_size = frame_size[keep]
    points = np.empty(keep.sum(), WAYPOINT)
    points["time"], points["size"] = time[keep], length[keep] / np.hypot(*frame_size.T)
    points["x"], points["y"] = (foot[keep] / frame_size).clip(0, (1, 2)).T
    points["cut_off"] = cut_off[keep]
    return Runs.of(boxes, order, starts), points, np.diff(np.r_[0, keep.cumsum()][starts])


def _whole_height(size: np.ndarray, cut_off: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(N,) each box's height if it had the shape of the nearest whole box of its run, if there is one."""
    row, count = np.arange(len(size)), np.diff(starts)
    before = np.maximum.accumulate(np.where(cut_off, -1, row))
    after = np.minimum.accumulate(np.where(cut_off, len(row), row)[::-1])[::-1]
    has_before, has_after = before >= np.repeat(starts[:-1], count), after < np.repeat(starts[1:], count)
    whole = np.where(has_before, before, np.where(has_after, after, row))
    return size[:, 0] * size[whole, 1] / size[whole, 0]


@compiled()
def _turning_points(time: np.ndarray, foot: np.ndarray, size: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Marks each run's ends, a box for each step of its way, and the last box before it moves on from a pause."""
    keep = np.zeros(len(time), np.bool_)
    for run in range(len(starts) - 1):
        kept, last = starts[run], starts[run + 1] - 1
        keep[kept] = keep[last] = True
        for n in range(kept + 1, last + 1):
            if np.hypot(foot[n, 0] - foot[kept, 0], foot[n, 1] - foot[kept, 1]) > _STEP_SIZES * min(
                size[n], size[kept]
            ):
                keep[n - 1] |= time[n] - time[kept] > _PAUSE_SECONDS
                keep[n], kept = True, n
    return keep
