"""Telling placeholder, black and frozen pictures from a quiet road.

Extraction measures four signs of life in each frame. They are judged when a whole camera is read, since a still
picture alone proves little: a well-compressed camera repeats an empty road exactly.
"""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import filmed_steps
from mcmot.tables.geometry import iou
from mcmot.tables.views import View

# noise: the share of pixels that changed at all since the frame before, in the median cell of a grid
# motion: the share of cells in which something clearly changed
# flat: the share of pixels at one level;  level: that level
SIGNS = ("noise", "motion", "flat", "level")
_NOISE_LEVELS, _MOTION_LEVELS, _FLAT_LEVELS = 1, 20, 2
_GRID = (16, 7)
_CAPTION_SHARE = 1 / 8  # of the height, at the top and at the bottom, where clocks are burnt in

_BLACK_FLAT, _BLACK_LEVEL = 0.97, 24
CARD_FLAT, _CUT_FLAT, _CARD_MOTION = 0.75, 0.3, 0.2
_REPEAT_NOISE, _LIVE_NOISE, _CLOCK_MOTION = 0.03, 0.1, 0.04
_PULSE_FRAMES = 3  # a recorder that encodes a frozen picture changes it a little at each key frame
_NEARBY_FRAMES = 8
_LASTING_FRAMES = 16  # longer than a vehicle's lights fill the picture
_PASSING_BOXES = 3
_FROZEN_SECONDS, _SURELY_FROZEN_SECONDS = 10, 900
_SURE_SCORE, _SAME_PLACE_OVERLAP, _STRANDED_VEHICLES, _MAX_STEP_SECONDS = 0.4, 0.3, 2, 2.5


def signs_of_life(picture: np.ndarray, before: np.ndarray | None) -> tuple[float, float, float, float]:
    """`SIGNS` of a small grey picture. The first two are NaN without the picture before it."""
    band = int(len(picture) * _CAPTION_SHARE)
    inner = slice(band, len(picture) - band)
    counts = cv2.calcHist([picture[inner]], [0], None, [256], [0, 256]).ravel()
    near = np.convolve(counts, np.ones(2 * _FLAT_LEVELS + 1), "same")
    noise = motion = np.nan
    if before is not None and before.shape == picture.shape:
        change = cv2.absdiff(picture[inner], before[inner])
        slight, clear = (
            cv2.resize((change > levels).astype(np.float32), _GRID, interpolation=cv2.INTER_AREA)
            for levels in (_NOISE_LEVELS, _MOTION_LEVELS)
        )
        noise, motion = float(np.median(slight)), float((clear > 0.01).mean())
    return noise, motion, float(near.max() / counts.sum()), float(near.argmax())


def dead_frames(view: View, signs: np.ndarray) -> np.ndarray:
    """(F,) which of a camera's frames are not filmed time. `signs` is (F, 4), with NaN where it was not measured."""
    noise, motion, flat, level = signs.T
    seconds = np.r_[0, np.cumsum(filmed_steps(view.frames.time))]
    black = (flat >= _BLACK_FLAT) & (level <= _BLACK_LEVEL) & (np.diff(view.starts) == 0)
    dead = np.full(len(black), black.all())
    for begin, end in _runs(flat >= CARD_FLAT):
        if _is_cut_in(flat, begin, end) and not _shows_traffic(view, begin, end):
            dead[begin:end] = black[begin:end] | _is_lifeless(signs[begin + 1 : end, :2])
    for begin, end in _still_runs(noise, (motion > _CLOCK_MOTION) | np.isnan(flat)):
        if seconds[end] - seconds[begin] >= _FROZEN_SECONDS:
            dead[begin:end] |= _noise_stops(noise, begin, end) or _strands_vehicles(view, begin, end)
    for begin, end in _still_runs(noise, (motion > 0) | np.isnan(flat)):
        if seconds[end] - seconds[begin] >= _SURELY_FROZEN_SECONDS and (noise[begin:end] > 0).mean() < 0.02:
            dead[begin:end] = True
    return dead | (seconds[-1] >= _FROZEN_SECONDS and _shows_one_picture(view, signs))


def _runs(mask: np.ndarray) -> list[list[int]]:
    return np.flatnonzero(np.diff(np.r_[False, mask, False])).reshape(-1, 2).tolist()


def _still_runs(noise: np.ndarray, moves: np.ndarray) -> Iterator[tuple[int, int]]:
    """Stretches of frames that repeat the one before, but for brief changes in which nothing moves."""
    repeats = np.flatnonzero((noise <= _REPEAT_NOISE) & ~moves)
    breaks = (np.diff(repeats) > _PULSE_FRAMES + 1) | (np.diff(np.cumsum(moves)[repeats]) > 0)
    for first, after in pairwise([0, *(np.flatnonzero(breaks) + 1), len(repeats)] if len(repeats) else []):
        begin, end = int(repeats[first]), int(repeats[after - 1]) + 1
        before, behind = moves[:begin][::-1][: _PULSE_FRAMES + 1], moves[end:][: _PULSE_FRAMES + 1]
        yield begin - (int(before.argmax()) if before.any() else 0), end + (int(behind.argmax()) if behind.any() else 0)


def _is_cut_in(flat: np.ndarray, begin: int, end: int) -> bool:
    """Whether mostly flat pictures came or went by a cut from a lasting view. Dusk is slow, and headlights pass."""
    sides = (flat[begin], flat[:begin][::-1]), (flat[end - 1], flat[end:])
    return any(
        own - max(beside[0], np.nanmedian(beside[:_LASTING_FRAMES])) >= _CUT_FLAT
        for own, beside in sides
        if len(beside) and not np.isnan(beside[0])
    )


def _shows_traffic(view: View, begin: int, end: int) -> bool:
    """Whether vehicles are seen in more than one place, as on a dark road and never on a placeholder."""
    boxes = view.boxes.take(slice(view.starts[begin], view.starts[end]))
    boxes = boxes.take(boxes.confidence >= _SURE_SCORE)
    return bool(_are_gone(boxes, boxes.take(boxes.frame == boxes.frame[:1])).sum() >= _PASSING_BOXES)


def _is_lifeless(changes: np.ndarray) -> bool:
    """Whether (F, 2) `noise` and `motion` are a placeholder's, on which a caption may wander."""
    changes = changes[~np.isnan(changes[:, 0])]
    return not len(changes) or bool((np.median(changes, axis=0) <= (_REPEAT_NOISE, _CARD_MOTION)).all())


def _noise_stops(noise: np.ndarray, begin: int, end: int) -> bool:
    """Whether the whole picture flickers in the frames around a still stretch, as a live sensor's does."""
    around = np.r_[noise[max(0, begin - _NEARBY_FRAMES) : begin], noise[end : end + _NEARBY_FRAMES]]
    around = around[~np.isnan(around)]
    return len(around) > 1 and bool(np.quantile(around, 0.25) >= _LIVE_NOISE)


def _strands_vehicles(view: View, begin: int, end: int) -> bool:
    """Vehicles that stop dead from speed, stay, and are gone in the next live frame were never waiting."""
    held = _sure_boxes(view, begin)
    sides = [_sure_boxes(view, row) for row in (begin - 2, end) if 0 <= row < len(view.frames)]
    stayed = ~_are_gone(held, _sure_boxes(view, end - 1))
    stranded = np.logical_and.reduce([stayed, *(_are_gone(held, side) for side in sides)]).sum()
    return bool(sides) and view.period <= _MAX_STEP_SECONDS and stranded >= max(_STRANDED_VEHICLES, len(held) / 4)


def _shows_one_picture(view: View, signs: np.ndarray) -> bool:
    """Whether all a camera's frames are one placeholder, or one picture of traffic. An empty road may well be live."""
    noise, motion, flat, _ = signs.T
    if (motion > 0).any() or (noise <= _REPEAT_NOISE).mean() < 0.7:
        return False
    held = _sure_boxes(view, 0)
    if _are_gone(held, _sure_boxes(view, len(signs) - 1)).sum() > len(held) / 2:
        return False
    return len(held) >= _STRANDED_VEHICLES or bool(flat[0] >= CARD_FLAT)


def _sure_boxes(view: View, row: int) -> Boxes:
    boxes = view.boxes.take(slice(view.starts[row], view.starts[row + 1]))
    return boxes.take(boxes.confidence >= _SURE_SCORE)


def _are_gone(boxes: Boxes, others: Boxes) -> np.ndarray:
    """For each box, whether none of the others is in its place."""
    return iou(boxes.xywh[:, None], others.xywh[None]).max(axis=1, initial=0) < _SAME_PLACE_OVERLAP
