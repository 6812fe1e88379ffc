"""A manual count, as people type it in a spreadsheet."""

import csv
import io
import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
import openpyxl
import pandas as pd

from mcmot.answers.tally_times import split_range
from mcmot.errors import McmotError
from mcmot.formats.cells import Cells, plain_headers
from mcmot.formats.delimited import parse_text_table
from mcmot.io.locations import Location, Place

log = logging.getLogger(__name__)

MAX_ROWS = 10_000
_MAX_BYTES = 5_000_000
_MAX_COLUMNS = 100
# The first of these that a table has is the manual count, so one can be typed beside an export's own.
_FIGURES = ("tally", "manual", "manual_count", "count", "vehicles", "volume", "total")
_ALIASES = {
    **dict.fromkeys(("class", "vehicle_class", "vehicle_type", "type"), "label"),
    **dict.fromkeys(("from", "start_time", "time", "interval", "period"), "start"),
    **dict.fromkeys(("to", "until", "end_time"), "end"),
    "day": "date",
}
# An empty cell in one of the first means "as above"; in one of the others, "all".
_CARRIED, _KINDS = ("recording", "camera", "date", "start", "end"), ("movement", "line", "direction", "label")
_EXPORTED = {"start_time": "start", "end_time": "end", "seconds_filmed": ""}
ALL = ("", "all", "total")


class TallyRow(NamedTuple):
    """One counted figure, with its cells as typed."""

    where: str
    recording: str
    camera: str
    date: str
    start: str
    end: str
    movement: str
    line: str
    direction: str
    label: str
    vehicles: int


def read_tally(tally: Place | pd.DataFrame, classes: Iterable[str]) -> list[TallyRow]:
    """From CSV, XLSX or a DataFrame. It has a `count` column, or one for each of some `classes`."""
    data, origin = _text(tally)
    if not data.strip():
        raise McmotError(f"{origin} is empty.")
    by_class = {plain_headers([name], {})[0]: name for name in classes}
    by_class |= {f"{header}{plural}": name for header, name in by_class.items() for plural in ("s", "es")}
    cells = parse_text_table(data, origin, set(), _ALIASES, known := {*_CARRIED, *_KINDS, *_FIGURES, *by_class})
    if len(cells) > MAX_ROWS:
        raise McmotError(f"{origin} has more than the limit of {MAX_ROWS:,} rows for a tally.")
    columns = {name: by_class[name] for name in cells.table.column_names if name in by_class and "label" not in cells}
    columns |= dict.fromkeys([name for name in _FIGURES if name in cells][:1], "")
    if not columns:
        raise McmotError(f"{origin} needs a header with a `count` column, or one for each class.")
    if unread := [name for name in cells.table.column_names if name and name not in {*known, *_EXPORTED}]:
        log.warning(f"{origin}: left out the columns {', '.join(unread)}. A class needs its name under `classes`.")
    if not (rows := list(_rows(cells, columns))):
        raise McmotError(f"{origin} has no count under its header.")
    return rows


def _rows(cells: Cells, columns: dict[str, str]) -> Iterator[TallyRow]:
    """`columns` are those with figures, and the class that each one stands for."""
    names = pd.DataFrame(
        {name: cells.names(name, optional=True) if name in cells else None for name in (*_CARRIED, *_KINDS)},
        index=range(len(cells)),
        dtype=object,
    )
    for seconds, clock in _EXPORTED.items():
        if clock and seconds in cells and names[clock].isna().all():
            names[clock] = np.asarray(cells.names(seconds, optional=True), object)
    first = cells.names(cells.table.column_names[0], optional=True) if cells.table.column_names[0] else names["camera"]
    is_sum = pd.Series(first, dtype=str).str.fullmatch(r"(grand |sub)?(totals?|sum):?", case=False).fillna(False)
    names[list(_CARRIED)] = names[list(_CARRIED)].mask(is_sum).ffill()
    cells, names = cells.keep(~is_sum.to_numpy(bool)), names[~is_sum].fillna("")
    figures = {column: cells.numbers(column, optional=True) for column in columns}
    for column, values in figures.items():
        cells.refuse((values < 0) | (values % 1 > 0), column, "a count is a whole number, 0 or more.")
    for n, row in enumerate(names.to_dict("records")):
        if not row["end"]:
            row["start"], row["end"] = split_range(row["start"])
        for column, label in columns.items():
            if not np.isnan(figures[column][n]):
                yield TallyRow(
                    cells.where(n), **row | {"label": label or row["label"]}, vehicles=int(figures[column][n])
                )


def _text(tally: Place | pd.DataFrame) -> tuple[bytes, str]:
    if isinstance(tally, pd.DataFrame):
        return tally.to_csv(index=False).encode(), "The tally"
    file = Location.of(tally)
    if (file.info().size or 0) > _MAX_BYTES:
        raise McmotError(f"{file} is larger than the limit of {_MAX_BYTES // 1_000_000} MB for a tally.")
    if file.suffix.lower() != ".xlsx":
        return file.read_bytes(), str(file)
    try:
        sheet = openpyxl.load_workbook(io.BytesIO(file.read_bytes()), read_only=True, data_only=True).worksheets[0]
        text = io.StringIO()
        csv.writer(text).writerows(sheet.iter_rows(max_row=2 * MAX_ROWS, max_col=_MAX_COLUMNS, values_only=True))
    except (BadZipFile, LookupError, ValueError, SyntaxError) as error:
        raise McmotError(f'{file} is not a readable workbook. Save it again, or as "CSV UTF-8".') from error
    return text.getvalue().encode(), str(file)
