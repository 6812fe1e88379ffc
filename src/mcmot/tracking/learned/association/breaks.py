"""Breaks in the footage: outages and dead frames. The frames on either side are neighbours, but may be days apart."""

from dataclasses import replace

import numpy as np

from mcmot.tables.frames import filmed_steps
from mcmot.tables.views import View
from mcmot.tracking.sway import box_shift

_LEAST_FRAMES = 10
# A shorter outage is a few lost frames, which the trees have learned to link across.
_LEAST_OUTAGE_SECONDS = 10
_MOST_STRAY = 0.15  # of a standing box's edges, in its own sides


def without_dead_frames(view: View) -> View:
    """Nothing was filmed in them, so they are a gap in time, and not an empty road."""
    dead = view.frames.dead
    if not dead.any() or dead.all():
        return view
    return replace(view, boxes=view.boxes.take(~dead[view.step]), frames=view.frames.take(~dead))


def cut_at_breaks(view: View, max_gap_seconds: float) -> View:
    """The tracked view with new ids after each break, but for vehicles that stand through one shorter than this."""
    gaps = np.diff(view.frames.time)
    is_long = gaps > max(max_gap_seconds, _LEAST_FRAMES * view.period)
    is_outage = gaps > _LEAST_OUTAGE_SECONDS
    if not (is_long | is_outage).any():
        return view
    is_outage &= gaps > filmed_steps(view.frames.time)[:-1]
    order = np.argsort(view.boxes.ids, kind="stable")

    def spans(breaks: np.ndarray) -> np.ndarray:
        return np.diff(np.append(0, np.cumsum(breaks))[view.step[order]]) != 0

    corner, size = (view.boxes.xywh[:, :2] - box_shift(view))[order], view.boxes.xywh[order, 2:]
    strays = np.abs(np.diff(np.hstack([corner, corner + size]), axis=0)) > _MOST_STRAY * np.tile(size[1:], 2)
    starts = (np.diff(view.boxes.ids[order]) != 0) | spans(is_long) | (spans(is_outage) & strays.any(axis=1))
    ids = np.ones(len(order), np.int64)
    ids[order[1:]] += np.cumsum(starts)
    return view.with_boxes(replace(view.boxes, id=ids))
