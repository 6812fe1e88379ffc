"""The one door for users' boxes, labels and tracks."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from mcmot.errors import McmotError
from mcmot.formats.box_table import NO_IDS, Repeats, TableFile, check_repeats, checked_boxes, typed_cells
from mcmot.formats.layouts import read_table_files
from mcmot.formats.naming import Setting, named
from mcmot.formats.truth import Truth
from mcmot.io.locations import Location, Place
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames
from mcmot.tables.limits import MAX_FRAME_SIDE
from mcmot.tracks.folder import Tracks

Table: TypeAlias = Place | pd.DataFrame | Boxes | Tracks


def read_boxes(
    table: Table,
    *,
    need_ids: bool = False,
    frames: Frames | None = None,
    frame_size: tuple[int, int] | None = None,
    recording: str | None = None,
    camera: str | None = None,
) -> Boxes:
    """Boxes from a file or a folder in any format that mcmot knows, or from a DataFrame.

    `frames` or `frame_size` gives sizes to formats in fractions. Rows that name no recording or camera get
    `recording` and `camera`, else the one camera of `frames` that fits, else names from the file's path.
    """
    return _read(table, Setting(frames, frame_size, recording, camera), "refuse" if need_ids else "allow").boxes


def read_labels(
    table: Table,
    *,
    frames: Frames | None = None,
    frame_size: tuple[int, int] | None = None,
    recording: str | None = None,
    camera: str | None = None,
) -> Boxes:
    """`read_boxes` for labels: ids are needed, and an id repeated in a frame keeps its first row, with a warning."""
    return _read(table, Setting(frames, frame_size, recording, camera), "drop").boxes


def read_truth(table: Table, *, frames: Frames | None = None) -> Truth:
    """`read_labels`, with the regions that the format marks as ignored."""
    return _read(table, Setting(frames), "drop")


def check_readable_labels(table: Table) -> None:
    """Refuse labels whose faults show without their footage. Any frame size serves for that."""
    if not len(_read(table, Setting(frame_size=(MAX_FRAME_SIDE, MAX_FRAME_SIDE)), "keep").boxes):
        raise McmotError("--labels holds no labelled box.")


def read_tracks(table: Table) -> tuple[Boxes, Frames | None]:
    """Boxes with ids, and the frames that were looked at where `table` is a tracks folder."""
    if isinstance(table, Tracks) or (not isinstance(table, pd.DataFrame | Boxes) and Tracks.is_at(table)):
        folder = Tracks.open(table)
        return folder.boxes, folder.frames
    return read_boxes(table, need_ids=True), None


def _read(table: Table, setting: Setting, repeats: Repeats) -> Truth:
    if isinstance(table, Boxes):
        if table.id is None and repeats != "allow":
            raise McmotError(f"The box table {NO_IDS}")
        return Truth(table)
    if isinstance(table, pd.DataFrame):
        return _joined([TableFile(typed_cells(table, "The DataFrame"), ("table", "table"))], setting, repeats)
    if isinstance(table, Tracks) or Tracks.is_at(table):
        return Truth(Tracks.open(table).boxes)
    return _joined(read_table_files(Location.of(table), setting), setting, repeats)


def _joined(parts: Sequence[TableFile], setting: Setting, repeats: Repeats) -> Truth:
    all_hints = {part.hints for part in parts}
    tables, regions = [], []
    for part in parts:
        tables.append(named(checked_boxes(part.cells, need_ids=repeats != "allow"), part.hints, all_hints, setting))
        if part.ignored is not None and (count := len(part.ignored)):
            recording, camera = (repeated_text(name, count) for name in setting.choose(("", ""), part.hints, all_hints))
            regions.append(Boxes(recording, camera, part.ignored[:, 0].astype(np.int64), part.ignored[:, 1:]))
    if len({own.embedding.shape[1] for own in tables if own.embedding is not None and len(own)}) > 1:
        raise McmotError(f"{parts[0].cells.origin} and the files beside it have embeddings of different lengths.")
    starts = np.cumsum([0, *map(len, tables)])

    def where(row: int) -> str:
        part = int(np.searchsorted(starts, row, "right")) - 1
        return parts[part].cells.where(row - starts[part])

    return Truth(check_repeats(Boxes.concat(tables), where, repeats), Boxes.concat(regions) if regions else None)
