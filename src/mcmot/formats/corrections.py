"""The table of corrections: merges, splits, deletions and class changes, one a row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.formats.cells import Cells, plain_headers
from mcmot.formats.delimited import read_text_table, write_csv
from mcmot.io.locations import Location, Place
from mcmot.tables.boxes import BOX

ACTIONS = ("merge", "split", "delete", "label")
MAX_CORRECTIONS = 10_000

_SYNONYMS = {"join": "merge", "remove": "delete", "class": "label", "relabel": "label"}
_ALIASES = {"class": "label", "track_id": "id", "vehicle_id": "id", "comment": "note", "notes": "note"}
_MARK = ("id", "camera", "frame", *BOX)
_COLUMNS = ("action", "recording", *_MARK, *(f"other_{name}" for name in _MARK), "label", "boxes", "note")


@dataclass(frozen=True)
class Mark:
    """What names a vehicle: one of its boxes, which outlasts a rerun, or else its id."""

    id: int | None = None
    camera: str | None = None
    frame: int | None = None
    xywh: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Correction:
    """One row. In all but a merge, `other` is a second box of the same vehicle, which mcmot fills in."""

    action: str
    recording: str | None
    first: Mark
    other: Mark = Mark()
    label: str | None = None
    boxes: int | None = None  # how many a deleted vehicle had
    note: str | None = None
    where: str = field(default="", compare=False)  # the file and the line

    @property
    def marks(self) -> tuple[Mark, ...]:
        """Those that the user gives."""
        return (self.first, self.other) if self.action == "merge" else (self.first,)


def read_corrections(table: Place | pd.DataFrame) -> list[Correction]:
    """From a CSV file or a DataFrame."""
    cells = _cells(table)
    if len(cells) > MAX_CORRECTIONS:
        raise McmotError(f"{cells.origin} has {len(cells):,} rows, past the limit of {MAX_CORRECTIONS:,} corrections.")
    action = np.array([_SYNONYMS.get(name.lower(), name.lower()) for name in cells.names("action")], object)
    cells.refuse(~np.isin(action, ACTIONS), "action", f"it must be one of {', '.join(ACTIONS)}.")
    first, other = _marks(cells, ""), _marks(cells, "other_")
    recording, label, note = (_texts(cells, name) for name in ("recording", "label", "note"))
    boxes, places = _whole_numbers(cells, "boxes"), map(cells.where, range(len(cells)))
    corrections = list(map(Correction, action, recording, first, other, label, boxes, note, places))
    for correction in corrections:
        if fault := _fault(correction):
            raise McmotError(f"{correction.where}: {fault}")
    return corrections


def write_corrections(corrections: Sequence[Correction], file: Location) -> None:
    def cells(mark: Mark) -> tuple[object, ...]:
        return mark.id, mark.camera, mark.frame, *(mark.xywh or [None] * len(BOX))

    rows = [
        (own.action, own.recording, *cells(own.first), *cells(own.other), own.label, own.boxes, own.note)
        for own in corrections
    ]
    write_csv(pa.table({name: [row[n] for row in rows] for n, name in enumerate(_COLUMNS)}), file)


def _cells(table: Place | pd.DataFrame) -> Cells:
    if not isinstance(table, pd.DataFrame):
        return read_text_table(Location.of(table), {"action"}, _ALIASES)
    names = plain_headers(list(table.columns), _ALIASES)
    if "action" not in names:
        raise McmotError("The DataFrame of corrections lacks the column `action`.")
    columns = [pa.array(column.convert_dtypes().astype("string"), pa.string()) for _, column in table.items()]
    return Cells(pa.table(columns, names), "The DataFrame", lambda row: f"row {row + 1}")


def _texts(cells: Cells, name: str) -> list[str | None]:
    if name not in cells:
        return [None] * len(cells)
    return [text if isinstance(text, str) else None for text in cells.names(name, optional=True)]


def _whole_numbers(cells: Cells, name: str) -> list[int | None]:
    """An id may be written as the report shows it: #12."""
    if name not in cells:
        return [None] * len(cells)
    texts = [re.sub(r"^#", "", text or "") for text in _texts(cells, name)]
    given = np.array([bool(text) for text in texts], bool)
    numbers = iter(cells.with_column(name, pa.array(texts, pa.string())).keep(given).whole_numbers(name).tolist())
    return [next(numbers) if is_given else None for is_given in given]


def _marks(cells: Cells, prefix: str) -> list[Mark]:
    blank = np.full(len(cells), np.nan)
    xywh = np.column_stack([cells.numbers(prefix + n, optional=True) if prefix + n in cells else blank for n in BOX])
    ids, frames = (_whole_numbers(cells, prefix + name) for name in ("id", "frame"))
    boxes = [None if np.isnan(own).all() else tuple(own.tolist()) for own in xywh]
    return list(map(Mark, ids, _texts(cells, prefix + "camera"), frames, boxes))


def _fault(correction: Correction) -> str | None:
    for prefix, mark in (("", correction.first), ("other_", correction.other)):
        box = ", ".join(f"`{prefix}{name}`" for name in _MARK[1:])
        if mark.xywh is not None and (np.isnan(mark.xywh).any() or None in (mark.camera, mark.frame)):
            return f"a box needs all of {box}."
        if mark.id is None and mark.xywh is None and (not prefix or correction.action == "merge"):
            return f"a {correction.action} needs `{prefix}id`, or a box in {box}."
    if correction.action != "merge" and correction.other != Mark() and correction.other.xywh is None:
        return f"a {correction.action} acts on one vehicle, so `other_id` must be empty. Give each vehicle a row."
    if correction.action == "split" and correction.first.frame is None:
        return "a split needs the `frame` at which the new vehicle begins."
    if correction.action == "label" and correction.label is None:
        return "a change of class needs the new class in `label`."
    return None
