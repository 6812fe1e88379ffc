"""`mcmot.track_boxes`: the tracker in one call, in memory."""

import logging
import math
import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mcmot.commands.import_boxes import embedder_identity, table_views
from mcmot.config import Config, load_config
from mcmot.config.fit import check_fit
from mcmot.errors import McmotError
from mcmot.footage.local_time import ClockOptions
from mcmot.formats.box_table import checked_boxes, dataframe_cells
from mcmot.formats.detectors import results_table
from mcmot.formats.naming import Setting, named
from mcmot.io.locations import Location, Place
from mcmot.store.imported_clock import with_placed_clock
from mcmot.tables.boxes import Boxes, unit_length
from mcmot.tables.limits import frame_size_fault
from mcmot.tracking.pipeline import track_recording

# No vehicle can be followed across frames this far apart.
_HOPELESS_STEP_SECONDS = 10
# No traffic camera films this fast.
_LEAST_STEP_SECONDS = 1 / 250
_UNNAMED = ("table", "table")

log = logging.getLogger(__name__)


def track_boxes(
    table: pd.DataFrame | Iterable[Any],
    *,
    frame_size: tuple[int, int],
    fps: float,
    config: Place | Config | None = None,
) -> pd.DataFrame:
    """The table with a column `id`: each box's vehicle, or null for a box that is dropped. Writes nothing.

    `table` is a DataFrame of boxes, or a sequence with one ultralytics `Results` or supervision `Detections` for each
    frame. `frame_size` is the width and the height. `fps` is how many frame numbers, or items of the sequence, make a
    second; a `time` column, in seconds or datetimes, overrides it.
    """
    settings, size, length = load_config(config), _checked_size(frame_size), None
    if not isinstance(fps, int | float | np.number) or not 1e-6 < fps < math.inf:
        raise McmotError(f"fps must be a number above 0, not {fps!r}.")
    if isinstance(table, str | os.PathLike | Location) or not isinstance(table, Iterable):
        raise McmotError("track_boxes takes a DataFrame or a detector's results. `pandas.read_csv` reads a file.")
    usable: np.ndarray | slice = slice(None)
    if not isinstance(table, pd.DataFrame):
        table, length = results_table(table, size)
        usable = ((table["w"] > 0) & (table["h"] > 0)).to_numpy()  # Clipping at the frame's edge can leave no area.
    ids = pd.array([pd.NA] * len(table), "Int64")
    if len(given := table[usable]):
        boxes = _read(given, settings)
        if length is None:
            boxes = _on_sampled_frames(boxes, fps)
        ids[usable] = _ids(boxes, _tracked(boxes, size, fps, length, settings))
    return table.assign(id=ids)


def _checked_size(frame_size: tuple[int, int]) -> tuple[int, int]:
    try:
        width, height = (int(side + 0) for side in frame_size)
    except (TypeError, ValueError, OverflowError) as error:
        raise McmotError(f"frame_size must be the width and the height, such as (1280, 720): {frame_size!r}") from error
    if fault := frame_size_fault(width, height):
        raise McmotError(f"Cannot track the table: {fault}.")
    return width, height


def _read(table: pd.DataFrame, settings: Config) -> Boxes:
    """A config that names one camera gives its name to rows that have none."""
    cells = dataframe_cells(table, ignoring=("clock", "id", "filled", "link_probability"))
    if "x" not in cells or "y" not in cells:
        raise McmotError("The DataFrame needs the columns x, y, w and h, or x1, y1, x2 and y2, in pixels.")
    if "frame" in cells:
        frame = cells.whole_numbers("frame")
        cells = cells.with_column("frame", pa.array(frame + (frame.min() == 0)))
    elif cells.filled("time"):
        cells = cells.with_column("frame", pa.array(np.ones(len(cells), np.int64)))
    else:
        raise McmotError("The DataFrame needs a column `frame` or `time`.")
    camera = next(iter(settings.cameras)) if len(settings.cameras) == 1 else None
    boxes = named(checked_boxes(cells, "boxes"), _UNNAMED, {_UNNAMED}, Setting(camera=camera))
    boxes = with_placed_clock(boxes, ClockOptions())
    return boxes if boxes.embedding is None else replace(boxes, embedding=unit_length(boxes.embedding))


def _on_sampled_frames(boxes: Boxes, fps: float) -> Boxes:
    """Number each camera's frames 1, 2, 3 as they were looked at, and time them. Frames with no box leave a gap."""
    frame, time = np.empty_like(boxes.frame), np.empty(len(boxes))
    for rows in boxes.camera_rows().values():
        by_time = boxes.time is not None and not np.ptp(boxes.frame[rows])
        position = boxes.time[rows] if boxes.time is not None and by_time else boxes.frame[rows] - 1
        seen, which = np.unique(position, return_inverse=True)
        gaps = np.diff(seen)
        usual = gaps[gaps < 2 * np.quantile(gaps, 0.1, method="lower")] if len(gaps) else np.ones(1)
        step = float(np.quantile(usual, 0.5, method="lower"))
        if by_time and step < _LEAST_STEP_SECONDS:
            raise McmotError(
                f"The times lie {step:.2g} s apart, as if each box had its own. Give the boxes of a frame one `time`, "
                "or add a column `frame`."
            )
        before = 0 if by_time else seen[0] // step
        frame[rows] = (1 + before + np.r_[0, np.cumsum(np.maximum((gaps / step + 0.4) // 1, 1))])[which]
        rate = fps
        if boxes.time is None and step > 1 and step / fps >= _HOPELESS_STEP_SECONDS and len(gaps) > 1:
            rate = fps * step
            log.warning(f"The frames are numbered {step:g} apart, so fps={fps:g} is taken as the rate of those frames.")
        time[rows] = seen[which] / rate if boxes.time is None else boxes.time[rows]
        if boxes.time is not None and len(gaps) and (apart := _usual_seconds(time[rows])) >= _HOPELESS_STEP_SECONDS:
            log.warning(f"The frames lie {apart:g} s apart, too far to follow moving vehicles. Is `time` in seconds?")
    return replace(boxes, frame=frame, time=time)


def _usual_seconds(time: np.ndarray) -> float:
    return float(np.median(np.diff(np.unique(time)))) if np.ptp(time) else 0.0


def _tracked(boxes: Boxes, size: tuple[int, int], fps: float, length: int | None, settings: Config) -> Boxes:
    check_fit(settings, list(boxes.camera.categories), embedder_identity(boxes, None), "the table")
    views = table_views(boxes, size, source_fps=fps, frames=length, size_option="frame_size")
    recordings = groupby(views, lambda view: view.recording)
    return Boxes.concat([track_recording(list(own), settings) for _, own in recordings])


def _ids(boxes: Boxes, tracks: Boxes) -> pd.api.extensions.ExtensionArray:
    """The id of the tracked box that equals each box. Equal boxes pair off in order."""
    assert tracks.filled is not None
    tracks = tracks.take(~tracks.filled)
    both = Boxes.concat([replace(own, embedding=None, score=own.confidence) for own in (boxes, tracks)])
    keys = pd.DataFrame(np.c_[both.recording.codes, both.camera.codes, both.frame, both.xywh, both.confidence])
    kind = keys.groupby(list(keys.columns)).ngroup()
    sides = kind.iloc[: len(boxes)], kind.iloc[len(boxes) :]
    given, kept = (pd.MultiIndex.from_arrays([own, own.groupby(own).cumcount()]) for own in sides)
    return pd.array(tracks.ids, "Int64").take(kept.get_indexer(given), allow_fill=True)
