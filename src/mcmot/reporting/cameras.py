"""Picking what to show of a camera."""

from typing import Any

import numpy as np

from mcmot.tables.views import View


def clear_step(view: View) -> int:
    """The row of the frame whose vehicles hide least road. It is of the busier half, as an empty one may be dark."""
    boxes, usable = np.diff(view.starts), ~view.frames.dead & (view.frames.source != "")
    steps = np.flatnonzero(usable) if usable.any() else np.arange(len(boxes))
    steps = steps[boxes[steps] >= np.median(boxes[steps])]
    covered = np.bincount(view.step, view.boxes.xywh[:, 2:].prod(axis=1), len(boxes))
    return int(steps[covered[steps].argmin()])


def visit_rows(view: View, visit: Any) -> np.ndarray:
    """The boxes of one row of the journeys."""
    start, stop = np.searchsorted(view.boxes.frame, [visit.first_frame, visit.last_frame + 1])
    return start + np.flatnonzero(view.boxes.ids[start:stop] == visit.id)
