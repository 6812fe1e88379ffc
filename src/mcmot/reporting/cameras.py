"""Picking what to show of a camera."""

from typing import Any

import numpy as np

from mcmot.tables.views import View


def busiest_step(view: View) -> int:
    """The row of the frame with most boxes."""
    return int(np.diff(view.starts).argmax())


def visit_rows(view: View, visit: Any) -> np.ndarray:
    """The boxes of one row of the journeys."""
    start, stop = np.searchsorted(view.boxes.frame, [visit.first_frame, visit.last_frame + 1])
    return start + np.flatnonzero(view.boxes.ids[start:stop] == visit.id)
