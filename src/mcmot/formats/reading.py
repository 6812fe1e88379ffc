"""The one door for users' boxes, labels and tracks."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from mcmot.errors import McmotError
from mcmot.formats.box_table import NO_ID, NO_IDS, TableFile, check_repeats, checked_boxes, typed_cells
from mcmot.formats.classes import vehicles_only
from mcmot.formats.layouts import read_table_files
from mcmot.formats.naming import Names, Setting, named
from mcmot.formats.scope import Scope
from mcmot.formats.truth import Truth
from mcmot.io.locations import Location, Place
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tables.limits import MAX_FRAME_SIDE
from mcmot.tracks.folder import Tracks

Table: TypeAlias = Place | pd.DataFrame | Boxes | Tracks

log = logging.getLogger(__name__)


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
    return _read(table, Setting(frames, frame_size, recording, camera, role="tracks" if need_ids else "boxes")).boxes


def read_labels(
    table: Table,
    *,
    frames: Frames | None = None,
    frame_size: tuple[int, int] | None = None,
    recording: str | None = None,
    camera: str | None = None,
) -> Boxes:
    """`read_boxes` for labels: vehicles with ids. An id repeated in a frame keeps its first row, with a warning."""
    return _read(table, Setting(frames, frame_size, recording, camera, role="labels")).boxes


def read_truth(table: Table, *, frames: Frames | None = None, tracks: Boxes | None = None) -> Truth:
    """`read_labels`, with the format's rules for what counts. `tracks` stand in where there are no `frames`."""
    truth = _read(table, Setting(frames, tracks=tracks, role="labels"))
    return truth.sampled_as(tracks) if frames is None and tracks is not None else truth


def check_readable_labels(table: Table) -> None:
    """Refuse labels whose faults show without their footage. Any frame size serves for that."""
    if not len(_as_written(table, Setting(frame_size=(MAX_FRAME_SIDE, MAX_FRAME_SIDE), role="labels"))[0].boxes):
        raise McmotError("--labels holds no labelled box.")


def read_tracks(table: Table) -> tuple[Boxes, Frames | None]:
    """Boxes with ids, and the frames that were looked at where `table` is a tracks folder."""
    if isinstance(table, Tracks) or (not isinstance(table, pd.DataFrame | Boxes) and Tracks.is_at(table)):
        folder = Tracks.open(table)
        return folder.boxes, folder.frames
    return read_boxes(table, need_ids=True), None


def _read(table: Table, setting: Setting) -> Truth:
    truth, where = _as_written(table, setting)
    if where is None or setting.role == "boxes":
        return truth
    boxes, origin = check_repeats(truth.boxes, where, setting.role), "The DataFrame"
    if not isinstance(table, pd.DataFrame):
        origin = str(table)
    if setting.role == "labels":
        return vehicles_only(replace(truth, boxes=boxes), origin)
    if untracked := int((boxes.ids == NO_ID).sum()):
        log.info(f"{origin}: {untracked:,} boxes have no id, and are left out.")
    return Truth(boxes.take(boxes.ids != NO_ID) if untracked else boxes)


def _as_written(table: Table, setting: Setting) -> tuple[Truth, Callable[[int], str] | None]:
    """Every row, and a function that names a row's place; None for mcmot's own tables, which need no checks."""
    if isinstance(table, Boxes):
        if table.id is None and setting.role != "boxes":
            raise McmotError(f"The box table {NO_IDS}")
        return Truth(table), None
    if isinstance(table, pd.DataFrame):
        return _joined([TableFile(typed_cells(table, "The DataFrame"), ("table", "table"))], setting)
    if isinstance(table, Tracks) or Tracks.is_at(table):
        return Truth(Tracks.open(table).boxes), None
    return _joined(read_table_files(Location.of(table), setting), setting)


def _joined(files: Sequence[TableFile], setting: Setting) -> tuple[Truth, Callable[[int], str]]:
    all_hints = {file.hints for file in files}
    tables = [named(checked_boxes(file.cells, setting.role), file.hints, all_hints, setting) for file in files]
    if len({own.embedding.shape[1] for own in tables if own.embedding is not None and len(own)}) > 1:
        raise McmotError(f"{files[0].cells.origin} and the files beside it have embeddings of different lengths.")
    scopes: dict[Names, list[Scope]] = {}
    for file, boxes in zip(files, tables, strict=True):
        if file.scope is not None:
            for names in boxes.camera_rows() or [setting.choose(("", ""), file.hints, all_hints)]:
                scopes.setdefault(names, []).append(file.scope)
    for names, own in scopes.items():  # With one camera in sight, no vehicle could be seen to pass two.
        if any(scope.multi_camera for scope in own) and _cameras_in_sight(names[0], scopes, setting) < 2:
            own[:] = [replace(scope, multi_camera=False) for scope in own]
    starts = np.cumsum([0, *map(len, tables)])

    def where(row: int) -> str:
        file = int(np.searchsorted(starts, row, "right")) - 1
        return files[file].cells.where(row - starts[file])

    return Truth(Boxes.concat(tables), scopes), where


def _cameras_in_sight(recording: str, labelled: Iterable[Names], setting: Setting) -> int:
    return sum(names[0] == recording and (not setting.cameras or names in setting.cameras) for names in labelled)
