"""Long cameras are tracked in overlapping windows, so that time grows with their length and memory does not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View
from mcmot.tracking.learned.association.tracker import Verdict
from mcmot.tracking.learned.scene import Scene

_CORE_BOXES = 6000
_MOST_CORE_BOXES = 30_000  # bounds the memory
_CORE_MARGINS = 10  # between those two, a core is this many times as long as a margin
_MARGIN_FRAMES = 8
_MOST_MARGIN_BOXES = 6000


@dataclass(frozen=True)
class Window:
    """Rows begin:end of a camera's frames, of which it decides core_begin:core_end."""

    begin: int
    core_begin: int
    core_end: int
    end: int

    def cut(self, view: View) -> View:
        """The window's own frames and boxes."""
        boxes = view.boxes.take(slice(view.starts[self.begin], view.starts[self.end]))
        return replace(view, boxes=boxes, frames=view.frames.take(slice(self.begin, self.end)))


def plan_windows(view: View, margin_seconds: float) -> list[Window]:
    """Windows whose cores tile the camera, each with a box in it."""
    starts, time, frames = view.starts, view.frames.time, len(view.frames)

    def reach(row: int, direction: int) -> int:
        by_time = np.searchsorted(time, time[min(row, frames - 1)] + direction * margin_seconds)
        by_boxes = np.searchsorted(starts, starts[row] + direction * _MOST_MARGIN_BOXES)
        margin = max(min(abs(by_time - row), abs(by_boxes - row)), _MARGIN_FRAMES)
        return int(np.clip(row + direction * margin, 0, frames))

    windows, done = [], 0
    while starts[done] < starts[-1]:
        boxes = np.clip(_CORE_MARGINS * (starts[reach(done, 1)] - starts[done]), _CORE_BOXES, _MOST_CORE_BOXES)
        last = starts[-1] - starts[done] < 1.5 * boxes
        core_end = frames if last else int(np.searchsorted(starts, starts[done] + boxes))
        windows.append(Window(reach(done, -1), done, core_end, reach(core_end, 1)))
        done = core_end
    return windows


@dataclass(frozen=True, eq=False)
class WindowResult:
    """A window's verdict, in rows of the window's boxes and frames."""

    track: np.ndarray
    kept: np.ndarray
    added_beside: np.ndarray
    added_frame: np.ndarray
    added_xywh: np.ndarray

    @staticmethod
    def of(scene: Scene, verdict: Verdict) -> "WindowResult":
        """Repeated frames share their original's fate."""
        copies = np.diff(scene.frame_rows)[verdict.added_step]
        added = np.repeat(np.arange(len(copies)), copies)
        frame = scene.frame_rows[verdict.added_step[added]] + np.arange(len(added)) - (copies.cumsum() - copies)[added]
        beside = scene.rows[verdict.added_beside[added]]
        track, kept = verdict.track[scene.original], verdict.kept[scene.original]
        return WindowResult(track, kept, beside, frame, verdict.added_xywh[added])


def stitch(view: View, windows: Sequence[Window], outcomes: Iterable[WindowResult]) -> View:
    """The tracked camera. A window's track carries on the one that held its last box before the core."""
    number, kept, issued = np.zeros(len(view.boxes), np.int64), np.zeros(len(view.boxes), bool), 0
    added = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, 4)))]
    for window, outcome in zip(windows, outcomes, strict=True):
        offset, low, high = view.starts[[window.begin, window.core_begin, window.core_end]]
        numbers = issued + np.arange(outcome.track.max() + 1)
        issued += len(numbers)
        last = np.full(len(numbers), -1)
        np.maximum.at(last, outcome.track[: low - offset], np.arange(offset, low))
        heirs = np.argsort(-last, kind="stable")[: (last >= 0).sum()]
        inherited, claimant = np.unique(number[last[heirs]], return_index=True)
        numbers[heirs[claimant]] = inherited
        core = slice(low - offset, high - offset)
        number[low:high], kept[low:high] = numbers[outcome.track[core]], outcome.kept[core]
        frame = window.begin + outcome.added_frame
        own = (frame >= window.core_begin) & (frame < window.core_end)
        beside = outcome.added_beside[own]
        added.append((offset + beside, numbers[outcome.track[beside]], frame[own], outcome.added_xywh[own]))
    return view.with_boxes(
        _assemble(view, number, np.flatnonzero(kept), *map(np.concatenate, zip(*added, strict=True)))
    )


def _assemble(
    view: View,
    number: np.ndarray,
    kept: np.ndarray,
    beside: np.ndarray,
    added_number: np.ndarray,
    added_frame: np.ndarray,
    added_xywh: np.ndarray,
) -> Boxes:
    """The kept and the added boxes in order of frame, with ids from 1. An added box takes its class from `beside`."""
    step = np.concatenate([view.step[kept], added_frame])
    order = np.argsort(step, kind="stable")
    filled = order >= len(kept)
    ids = np.unique(np.concatenate([number[kept], added_number])[order], return_inverse=True)[1] + 1
    if len(kept) == len(order) == len(view.boxes):
        return replace(view.boxes, id=ids, filled=filled)
    boxes = view.boxes.take(np.concatenate([kept, beside])[order])
    boxes.xywh[filled] = added_xywh[order[filled] - len(kept)]
    for vectors in (boxes.embedding, boxes.parts):
        if vectors is not None:
            vectors[filled] = 0
    return replace(
        boxes, frame=view.frames.frame[step[order]], time=view.frames.time[step[order]], id=ids, filled=filled
    )
