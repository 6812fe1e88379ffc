"""Breaks in the footage. The frames on either side of one are neighbours, but may be days apart."""

from dataclasses import replace

import numpy as np

from mcmot.tables.views import View

_LEAST_FRAMES = 10


def cut_at_breaks(view: View, max_gap_seconds: float) -> View:
    """The tracked view with new ids after each break that is longer than a track's longest gap."""
    is_break = np.diff(view.frames.time) > max(max_gap_seconds, _LEAST_FRAMES * view.period)
    if not is_break.any():
        return view
    stretch = np.r_[0, np.cumsum(is_break)][view.step]
    ids = np.unique(np.asarray(view.boxes.id) * (is_break.sum() + 1) + stretch, return_inverse=True)[1] + 1
    return view.with_boxes(replace(view.boxes, id=ids))
