"""From cells to checked boxes. Every reader ends here."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mcmot.errors import McmotError
from mcmot.formats.cells import Cells, plain_headers
from mcmot.formats.clock_cells import time_columns
from mcmot.formats.naming import Names, Role
from mcmot.formats.scope import Scope
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import repeated_text
from mcmot.tables.limits import MAX_FRAME_BOXES

MAX_FRAME = 1_000_000_000
MAX_PIXELS = 1_000_000
NO_ID = -1  # how trackers and MOTChallenge mark a box that is in no track
# A top score above 1 but below this is more likely a margin or a logit than a percentage.
_LEAST_TOP_PERCENT = 10

REQUIRED = frozenset({"frame", "x", "y"})
_SPELLINGS = {
    "recording": "recording_id sequence",
    "camera": "camera_id cam",
    "frame": "frame_id frame_number",
    "x": "x1 xmin x_min left bb_left",
    "y": "y1 ymin y_min top bb_top",
    "w": "width bb_width",
    "h": "height bb_height",
    "x2": "xmax x_max right",
    "y2": "ymax y_max bottom",
    "score": "confidence conf",
    "label": "class class_name",
    "id": "track_id tracker_id vehicle_id",
}
ALIASES = {alias: name for name, aliases in _SPELLINGS.items() for alias in aliases.split()}
_COLUMNS = {*_SPELLINGS, "time", "clock", "embedding", "filled", "link_probability"}
NO_IDS = "has no ids. Labels and tracks need an `id` column that names each vehicle."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TableFile:
    """The boxes of one file, and the names that its path or its header suggests where its rows have none."""

    cells: Cells
    hints: Names
    scope: Scope | None = None


def typed_cells(table: pa.Table | pd.DataFrame, origin: str) -> Cells:
    """The cells of a Parquet file or a DataFrame."""
    table = dataframe_cells(table).table if isinstance(table, pd.DataFrame) else table
    table = table.rename_columns(plain_headers(table.column_names, ALIASES))
    if missing := sorted(REQUIRED - {*table.column_names}):
        raise McmotError(f"{origin} lacks the columns {', '.join(missing)}. A box table has frame, x, y, w and h.")
    return Cells(table, origin, _row_number)


def dataframe_cells(table: pd.DataFrame, ignoring: Sequence[str] = ()) -> Cells:
    """The columns and index levels that a box table can have. Others may hold anything."""
    levels = [name for name in table.index.names if name is not None and name not in table.columns]
    table = table.reset_index(levels) if levels else table
    arrays, names = [], []
    for name, (_, column) in zip(plain_headers(list(table.columns), ALIASES), table.items(), strict=True):
        if ALIASES.get(name, name) in _COLUMNS - {*ignoring}:
            try:
                arrays.append(pa.array(column))
            except (pa.ArrowException, ValueError, OverflowError) as error:
                raise McmotError(f"The DataFrame has a column of mixed types, `{name}`: {error}") from error
            names.append(name)
    return Cells(pa.table(arrays, names), "The DataFrame", _row_number)


def _row_number(row: int) -> str:
    return f"row {row + 1}"


def checked_boxes(cells: Cells, role: Role) -> Boxes:
    """One box a row. A missing recording or camera column is filled with "", for the caller to name."""
    recording, camera = (
        cells.names(name) if cells.filled(name) else repeated_text("", len(cells)) for name in ("recording", "camera")
    )
    return Boxes(
        recording=recording,
        camera=camera,
        frame=_frames(cells),
        xywh=_places(cells),
        score=_scores(cells, camera, role) if cells.filled("score") else None,
        label=cells.names("label", optional=True) if cells.filled("label") else None,
        id=_ids(cells, role),
        embedding=cells.vectors("embedding") if cells.filled("embedding") else None,
        filled=_flags(cells, "filled") if cells.filled("filled") else None,
        link_probability=cells.numbers("link_probability", optional=True) if "link_probability" in cells else None,
        **time_columns(cells),
    )


def _frames(cells: Cells) -> np.ndarray:
    frame = cells.whole_numbers("frame")
    cells.refuse(frame < 1, "frame", "frames count from 1. If this table counts from 0, add 1 to every frame.")
    cells.refuse(frame > MAX_FRAME, "frame", f"the limit is {MAX_FRAME:,}. Give the frame's number, not its time.")
    return frame


def _places(cells: Cells) -> np.ndarray:
    """Corners win over sizes: beside them, `width` and `height` are often the image's."""
    corners = "x2" in cells and "y2" in cells
    if not corners and not ("w" in cells and "h" in cells):
        raise McmotError(f"{cells.origin} gives no box sizes. It needs the columns x, y, w, h or x1, y1, x2, y2.")
    # Beside `x1` or `bb_left`, a plain `x` is a centre or a place in the world.
    corner = [next(name for name in (*_SPELLINGS[axis].split(), axis) if name in cells) for axis in "xy"]
    names = (*corner, "x2", "y2") if corners else (*corner, "w", "h")
    xywh = np.empty((len(cells), 4))
    for n, name in enumerate(names):
        values = cells.numbers(name)
        cells.refuse(np.abs(values) > MAX_PIXELS, name, f"the limit is {MAX_PIXELS:,} pixels.")
        xywh[:, n] = values = values - xywh[:, n - 2] if corners and n >= 2 else values
        if n >= 2:
            cause = "it must lie past the top-left corner." if corners else "a box's size must be above 0."
            cells.refuse(values <= 0, name, cause)
    if len(xywh) and xywh[0, 2] < 1 and xywh.max() <= 1:
        cause = "boxes are in pixels, and these all look like fractions. Multiply them by the frame's size."
        cells.refuse(xywh[:, 2] < 1, names[2], cause)
    return xywh


def _scores(cells: Cells, camera: pd.Categorical, role: Role) -> np.ndarray | None:
    """From 0 to 1. Only boxes that are yet to be tracked need that, so others may keep a scale of their own."""
    score = cells.fractions("score")
    if len(score) and (score == -1).all():
        return None
    if len(score) and score.min() >= 0 and _LEAST_TOP_PERCENT < score.max() <= 100:
        in_fractions = np.bincount(camera.codes, score > 1)[camera.codes] == 0
        if np.median(score) > 1 and not in_fractions.any():
            return (score / 100).round(12)
    if role == "boxes":
        cause = "scores run from 0 to 1, or else are all in percent. Scale them, or remove the column."
        cells.refuse((score < 0) | (score > 1 + 1e-6), "score", cause)
    return score


def _ids(cells: Cells, role: Role) -> np.ndarray | None:
    """An empty cell is no id, except in labels, where it is more likely a slip."""
    ids, needed = None, role != "boxes"
    if cells.filled("id"):
        given = np.ones(len(cells), bool) if role == "labels" else ~cells.blank("id")
        ids = np.full(len(cells), NO_ID)
        ids[given] = cells.keep(given).whole_numbers("id")
    if ids is not None and len(ids) and (ids == NO_ID).all():
        ids = None
    for rival in _SPELLINGS["id"].split() if needed and ids is not None else ():
        repeats = cells.filled(rival) and len(cells.names(rival, optional=True).categories) < len(cells)
        if repeats and pd.Index(ids).is_unique:
            raise McmotError(f"{cells.origin}: `id` seems to number the rows, and `{rival}` the vehicles. Remove one.")
    if ids is None and needed and len(cells):
        raise McmotError(f"{cells.origin} {NO_IDS}")
    return np.zeros(0, np.int64) if ids is None and needed else ids


def _flags(cells: Cells, name: str) -> np.ndarray:
    words = pa.array(np.asarray(cells.names(name), object), pa.string())
    index = np.asarray(pc.fill_null(pc.index_in(pc.utf8_lower(words), pa.array(["false", "true", "0", "1"])), -1))
    cells.refuse(index < 0, name, "it must be true or false.")
    return index % 2 == 1


def check_repeats(boxes: Boxes, where: Callable[[int], str], role: Role) -> Boxes:
    """An id that is in one frame twice is refused in tracks, and keeps its first row in labels. `where` names a row."""
    if boxes.id is None or role == "boxes":
        return boxes
    camera = boxes.recording.codes.astype(np.int64) * len(boxes.camera.categories) + boxes.camera.codes
    frame = pd.factorize(camera * (MAX_FRAME + 1) + boxes.frame)[0]
    if (crowded := np.bincount(frame) > MAX_FRAME_BOXES).any():  # Scoring compares every pair of boxes in a frame.
        row = int((frame == crowded.argmax()).argmax())
        raise McmotError(f"{where(row)}: frame {boxes.frame[row]} is past the limit of {MAX_FRAME_BOXES:,} boxes.")
    vehicle, vehicles = pd.factorize(boxes.id)
    pair = np.where(boxes.id == NO_ID, -1 - np.arange(len(boxes)), frame * len(vehicles) + vehicle)
    if np.diff(np.sort(pair)).all():
        return boxes
    repeated = pd.Index(pair).duplicated()
    row = int(repeated.argmax())
    fault = f"{where(row)}: id {boxes.id[row]} is in frame {boxes.frame[row]} twice."
    if role == "tracks":
        raise McmotError(f"{fault} A track has one box a frame: remove one, or give it another id.")
    log.warning("%s Each id keeps its first row in a frame, which leaves out %d.", fault, repeated.sum())
    return boxes.take(~repeated)
