"""The one door for users' boxes, labels and tracks."""

import pandas as pd

from mcmot.boxes import Boxes
from mcmot.errors import McmotError
from mcmot.formats.box_table import ALIASES, REQUIRED, Part, check_frames, checked_boxes, typed_cells
from mcmot.formats.delimited import read_text_table
from mcmot.formats.naming import Setting, named
from mcmot.frames import Frames
from mcmot.locations import Location, Place
from mcmot.tracks import Tracks

Table = Place | pd.DataFrame | Boxes | Tracks


def read_boxes(
    table: Table,
    *,
    need_ids: bool = False,
    frames: Frames | None = None,
    frame_size: tuple[int, int] | None = None,
    recording: str | None = None,
    camera: str | None = None,
) -> Boxes:
    """Boxes from a file or a folder in any format that mcmot knows, or from a DataFrame."""
    return _read(table, Setting(frames, frame_size, recording, camera), "refuse" if need_ids else "allow")


def read_labels(
    table: Table,
    *,
    frames: Frames | None = None,
    frame_size: tuple[int, int] | None = None,
    recording: str | None = None,
    camera: str | None = None,
) -> Boxes:
    """`read_boxes` for labels: ids are needed, and an id repeated in a frame keeps its first row, with a warning."""
    return _read(table, Setting(frames, frame_size, recording, camera), "drop")


def _read(table: Table, setting: Setting, repeats: str) -> Boxes:
    if isinstance(table, Boxes):
        if table.id is None and repeats != "allow":
            raise McmotError("These boxes have no ids. Labels and tracks need an `id` column that names each vehicle.")
        return table
    if isinstance(table, pd.DataFrame):
        part = Part(typed_cells(table, "The DataFrame"), "table", "table")
    elif isinstance(table, Tracks) or Tracks.is_at(table):
        return Tracks.open(table).boxes
    elif (file := Location.of(table)).suffix == ".parquet":
        part = Part(typed_cells(file.read_parquet(), str(file)), file.stem, file.stem)
    else:
        part = Part(read_text_table(file, REQUIRED, ALIASES), file.stem, file.stem)
    boxes = checked_boxes(part.cells, need_ids=repeats != "allow")
    return check_frames(named(boxes, (part.recording, part.camera), setting, alone=True), part.cells, repeats=repeats)
