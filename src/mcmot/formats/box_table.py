"""From cells to checked boxes. Every reader ends here."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mcmot.boxes import Boxes
from mcmot.columns import repeated_text
from mcmot.errors import McmotError
from mcmot.formats.cells import Cells, plain_headers

MAX_BOXES_IN_FRAME = 5_000
MAX_FRAME = 1_000_000_000
MAX_PIXELS = 1_000_000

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

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Part:
    """The boxes of one file, and the names that its path or its header suggests where its rows have none."""

    cells: Cells
    recording: str | None = None
    camera: str | None = None
    ignored: np.ndarray | None = None  # (M, 5): frame (0 for all) and x, y, w, h of regions that are not scored


def typed_cells(table: pa.Table | pd.DataFrame, origin: str) -> Cells:
    """The cells of a Parquet file or a DataFrame."""
    try:
        table = pa.Table.from_pandas(table, nthreads=1) if isinstance(table, pd.DataFrame) else table
    except (pa.ArrowException, ValueError) as error:
        raise McmotError(f"{origin} has a column of mixed types, or two of one name: {error}") from error
    table = table.rename_columns(plain_headers(table.column_names, ALIASES))
    if missing := sorted(REQUIRED - {*table.column_names}):
        raise McmotError(f"{origin} lacks the columns {', '.join(missing)}. A box table has frame, x, y, w and h.")
    return Cells(table, origin, lambda row: f"row {row + 1}")


def checked_boxes(cells: Cells, *, need_ids: bool) -> Boxes:
    """One box a row. A missing recording or camera column is filled with "", for the caller to name."""
    recording, camera = (
        cells.names(name) if cells.filled(name) else repeated_text("", len(cells)) for name in ("recording", "camera")
    )
    return Boxes(
        recording=recording,
        camera=camera,
        frame=_frames(cells),
        xywh=_places(cells),
        time=cells.numbers("time") if cells.filled("time") else None,
        score=cells.numbers("score") if cells.filled("score") else None,
        label=cells.names("label", optional=True) if cells.filled("label") else None,
        id=_ids(cells, need_ids),
        embedding=cells.vectors("embedding") if cells.filled("embedding") else None,
        filled=_flags(cells, "filled") if cells.filled("filled") else None,
        link_probability=cells.numbers("link_probability", optional=True) if "link_probability" in cells else None,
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
    names = ("x", "y", "x2", "y2") if corners else ("x", "y", "w", "h")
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


def _ids(cells: Cells, needed: bool) -> np.ndarray | None:
    ids = cells.whole_numbers("id") if cells.filled("id") else None
    if ids is not None and len(ids) and (ids == -1).all():  # How MOTChallenge writes detections.
        ids = None
    if ids is None and needed and len(cells):
        raise McmotError(f"{cells.origin} has no ids. Labels and tracks need an `id` column that names each vehicle.")
    return np.zeros(0, np.int64) if ids is None and needed else ids


def _flags(cells: Cells, name: str) -> np.ndarray:
    words = pa.array(np.asarray(cells.names(name), object), pa.string())
    index = np.asarray(pc.fill_null(pc.index_in(pc.utf8_lower(words), pa.array(["false", "true", "0", "1"])), -1))
    cells.refuse(index < 0, name, "it must be true or false.")
    return index % 2 == 1


def check_frames(boxes: Boxes, cells: Cells, *, repeats: str) -> Boxes:
    """Hold the limit on boxes in a frame, and "allow", "refuse" or "drop" the repeats of an id in one."""
    camera = boxes.recording.codes.astype(np.int64) * len(boxes.camera.categories) + boxes.camera.codes
    key = camera * (MAX_FRAME + 1) + boxes.frame
    rising = np.sort(key)
    if (crowded := rising[MAX_BOXES_IN_FRAME:] == rising[: max(len(key) - MAX_BOXES_IN_FRAME, 0)]).any():
        cause = f"that frame has more than the limit of {MAX_BOXES_IN_FRAME:,} boxes."
        cells.refuse(key == rising[crowded.argmax()], "frame", cause)
    if boxes.id is None or repeats == "allow":
        return boxes
    vehicle, vehicles = pd.factorize(boxes.id)
    pair = pd.factorize(key)[0] * len(vehicles) + vehicle
    if np.diff(np.sort(pair)).all():
        return boxes
    repeated = pd.Index(pair).duplicated()
    if repeats == "refuse":
        cells.refuse(repeated, "id", "an earlier row has that id in the same frame. A vehicle has one box a frame.")
    first = int(repeated.argmax())
    log.warning(
        "%s: id %d is in frame %d twice. Of %d such rows, each id keeps its first.",
        *(cells.where(first), boxes.id[first], boxes.frame[first], repeated.sum()),
    )
    return boxes.take(~repeated)
