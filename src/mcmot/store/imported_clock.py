"""The clock of a table of boxes: from its own dates, or from `--start`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mcmot.errors import McmotError
from mcmot.footage.local_time import ClockOptions
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import repeated_text
from mcmot.tables.views import View


def with_placed_clock(boxes: Boxes, options: ClockOptions) -> Boxes:
    """Boxes with their local times placed in `--timezone`. Those with a clock and no `time` take it from the clock."""
    if boxes.clock is None or boxes.timezone is None:
        return boxes
    clock = boxes.clock.copy()
    for (recording, camera), rows in boxes.camera_rows().items() if options.timezone else ():
        rows = rows[boxes.timezone[rows] == ""]
        _, first, frame = np.unique(boxes.frame[rows], return_index=True, return_inverse=True)
        walls = clock[rows[first]]
        clock[rows] += (_placed(walls, options, f"Camera {camera} of recording {recording}") - walls)[frame]
    time = clock - pd.Series(clock).groupby(boxes.recording.codes).transform("min").to_numpy()
    zones = repeated_text(options.timezone, len(boxes)) if options.timezone else boxes.timezone
    return replace(boxes, time=time if boxes.time is None else boxes.time, clock=clock, timezone=zones)


def _placed(walls: np.ndarray, options: ClockOptions, where: str) -> np.ndarray:
    """Frames' local times, in order, as Unix seconds. In the hour that comes twice, time does not run backwards."""
    unix, latest = np.empty(len(walls)), -np.inf
    for n, wall in enumerate(walls.tolist()):
        first, _, repeat_seconds = options.moment(wall, "", where)
        unix[n] = latest = first + repeat_seconds * (first < latest)
    return unix


def with_frame_clocks(views: Sequence[View], options: ClockOptions) -> list[View]:
    """Views whose frames have the clock of their boxes, or that of `--start` at time 0."""
    if options.start is not None and len({view.recording for view in views}) > 1:
        raise McmotError(
            "--start gives the time of the only recording, but the table has several. Import each apart, or give the "
            "table a `clock` column."
        )
    starts: dict[str, tuple[float, str]] = {}
    earliest: dict[str, float] = {}
    for view in views:
        boxes = view.boxes
        earliest[view.recording] = min(earliest.get(view.recording, 0.0), view.frames.time[0])
        if options.start is not None:
            starts[view.recording] = options.start[:2]
        elif len(boxes) and boxes.clock is not None and boxes.time is not None and boxes.timezone is not None:
            starts.setdefault(view.recording, (float(np.median(boxes.clock - boxes.time)), boxes.timezone[0]))
    return [
        _dated(view, *starts[view.recording], earliest[view.recording]) if view.recording in starts else view
        for view in views
    ]


def _dated(view: View, start: float, timezone: str, earliest: float) -> View:
    """`earliest` is below 0 where frames come before the recording's first box."""
    time, zones = view.frames.time, repeated_text(timezone, len(view.frames))
    return replace(view, frames=replace(view.frames, time=time - earliest, clock=time + start, timezone=zones))
