"""From what a correction says to the boxes that it means."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mcmot.errors import McmotError
from mcmot.formats.corrections import Correction, Mark
from mcmot.formats.names import respelled
from mcmot.tables.boxes import Boxes
from mcmot.tables.geometry import iou

MIN_IOU = 0.5
_SAME_BOX_IOU = 0.95


def mark_of(boxes: Boxes, row: int, id: int | None = None) -> Mark:
    return Mark(id, str(boxes.camera[row]), int(boxes.frame[row]), tuple(boxes.xywh[row].round(2).tolist()))


def detected(boxes: Boxes, rows: np.ndarray) -> np.ndarray:
    """The rows that the tracker did not draw itself, which a rerun will have too; all, if it drew them all."""
    own = rows if boxes.filled is None else rows[~boxes.filled[rows]]
    return own if len(own) else rows


def find_box(boxes: Boxes, mark: Mark) -> int | None:
    """The row of the box that a mark shows. For a track that passes there between two boxes, the later one."""
    assert mark.frame is not None
    wanted, rows = np.array(mark.xywh), np.flatnonzero(boxes.frame == mark.frame)
    rows = rows[_in_camera(boxes.take(rows), mark)]
    overlap = iou(boxes.xywh[rows], wanted)
    if overlap.max(initial=0) < _SAME_BOX_IOU:
        rows, places = _passing(boxes, np.flatnonzero(_in_camera(boxes, mark)), mark.frame)
        overlap = iou(places, wanted)
    return int(rows[overlap.argmax()]) if overlap.max(initial=0) >= MIN_IOU else None


def _in_camera(boxes: Boxes, mark: Mark) -> np.ndarray:
    return boxes.camera.isin(respelled([mark.camera or ""], boxes.camera.categories))


def _passing(boxes: Boxes, rows: np.ndarray, frame: int) -> tuple[np.ndarray, np.ndarray]:
    """Of one camera's tracks that span a frame: each one's row in it or next after it, and its place in that frame."""
    sides = []
    for own in (rows[boxes.frame[rows] <= frame], rows[boxes.frame[rows] >= frame]):
        sides.append(pd.Series(abs(boxes.frame[own] - frame), own).groupby(boxes.ids[own]).idxmin())
    before, after = (side.to_numpy(np.int64) for side in sides[0].align(sides[1], join="inner"))
    share = (frame - boxes.frame[before]) / np.maximum(boxes.frame[after] - boxes.frame[before], 1)
    return after, boxes.xywh[before] + (boxes.xywh[after] - boxes.xywh[before]) * share[:, None]


def with_boxes(correction: Correction, shown: Boxes, uncorrected: Boxes) -> Correction:
    """The correction with a box in place of each bare id. An id that a merge has retired still names its boxes."""
    if all(mark.xywh is not None for mark in correction.marks):
        return correction
    sides = [_candidates(correction, mark, shown, uncorrected) for mark in correction.marks]
    chosen = _nearest_in_time(*sides) if correction.action == "merge" else (len(sides[0]) // 2,)
    marks = [mark_of(own, row, mark.id) for own, row, mark in zip(sides, chosen, correction.marks, strict=True)]
    return replace(correction, first=marks[0], other=marks[1] if len(marks) > 1 else Mark())


def _candidates(correction: Correction, mark: Mark, shown: Boxes, uncorrected: Boxes) -> Boxes:
    """The boxes that could stand for a mark, in order of time."""
    if mark.xywh is not None:
        if (row := find_box(uncorrected, mark)) is None:
            raise McmotError(f"{correction.where}: camera {mark.camera} has no such box in frame {mark.frame}.")
        return uncorrected.take(np.array([row]))
    boxes = shown if mark.id in shown.ids else uncorrected
    own = boxes.take(np.flatnonzero(boxes.ids == mark.id))
    opening = f"{correction.where}: vehicle {mark.id} of {correction.recording}"
    if not len(own):
        raise McmotError(f"{opening} does not exist.")
    seen = ", ".join(f"{name} (frames {part.frame.min()} to {part.frame.max()})" for _, name, part in own.by_camera())
    if mark.camera is not None:
        own = own.take(_in_camera(own, mark))
    if mark.frame is not None:
        spanning = [part for _, _, part in own.by_camera() if part.frame.min() <= mark.frame <= part.frame.max()]
        if len(spanning) > 1:
            raise McmotError(f"{opening} is in several cameras at frame {mark.frame}: {seen}. Give the `camera`.")
        if spanning:
            following, place = _passing(spanning[0], np.arange(len(spanning[0])), mark.frame)
            return replace(spanning[0].take(following), frame=np.array([mark.frame]), xywh=place)
    if mark.frame is not None or not len(own):
        raise McmotError(f"{opening} is not in that camera or frame. It is in {seen}.")
    return own.take(detected(own, np.argsort(times(own), kind="stable")))


def _nearest_in_time(first: Boxes, second: Boxes) -> tuple[int, int]:
    early, late = times(first), times(second)
    after = np.searchsorted(late, early)
    beside = np.stack([after - 1, after]).clip(0, len(late) - 1)
    side, row = np.unravel_index(np.abs(late[beside] - early).argmin(), beside.shape)
    return int(row), int(beside[side, row])


def times(boxes: Boxes) -> np.ndarray:
    """Those of a tracks folder, which always has them."""
    assert boxes.time is not None
    return boxes.time
