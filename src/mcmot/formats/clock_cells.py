"""The `time` and `clock` columns of a box table."""

import logging
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mcmot.errors import McmotError
from mcmot.formats.cells import Cells
from mcmot.tables.clock import offset_name
from mcmot.tables.columns import repeated_text

log = logging.getLogger(__name__)

# From 2001 to 2286.
UNIX_SECONDS = (1e9, 1e10)
_SPREADSHEET_DAYS = (40_000, 60_000)
_OFFSET = r"[T ][0-9][0-9:.,]* ?(Z|UTC|[+-][0-9][0-9](:?[0-9][0-9])?)\s*$"
# As a spreadsheet saves them: 22/03/2026 8:14:45, 3/22/2026 8:14:45 AM, 22.03.2026 08:14:45,5 or 2026/03/22 08:14:45.
_LOCAL_DATE = (
    r"(?i)^\s*(?![0-9]{4}-)(?P<first>[0-9]{1,4})[-/.](?P<middle>[0-9]{1,2})[-/.](?P<last>[0-9]{1,4}),?\s+"
    r"(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))?"
    r"\s*(?:(?P<half>[AP])M)?\s*$"
)
_DATE_ORDERS = (("day", "month", "year"), ("month", "day", "year"), ("year", "month", "day"))


def time_columns(cells: Cells) -> dict[str, Any]:
    """The `time`, `clock` and `timezone` of `Boxes`. Dates and Unix times under `time` are a clock."""
    columns: dict[str, Any] = {}
    # A tracks table has an empty clock for each recording that has none.
    has_clock = cells.filled("clock") and not cells.blank("clock").any()
    for name in ["time"] * cells.filled("time") + ["clock"] * has_clock:
        try:
            cells = _with_plain_dates(cells, name)
        except McmotError as error:
            if name == "time":
                raise
            log.warning(f"{error} The table is read without its `clock`.")
            continue
        moments, zone = cells.moments(name), "UTC"
        if moments is None:
            seconds = _numbers(cells, name)
            is_clock = bool(len(seconds)) and UNIX_SECONDS[0] <= seconds.min() and seconds.max() < UNIX_SECONDS[1]
        elif is_clock := not pd.api.types.is_timedelta64_dtype(moments):
            seconds = (pd.to_datetime(moments, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
            zone = _zone(cells, name, int(seconds.argmin()))
        else:
            seconds = moments.dt.total_seconds().to_numpy()
        if is_clock:
            columns |= {"clock": seconds, "timezone": repeated_text(zone, len(cells))}
        elif name == "time":
            columns["time"] = seconds
    return columns


def _first_text(cells: Cells, name: str) -> str | None:
    """The column's first cell, if it is text."""
    return next((cell for cell in cells.table[name][:1].to_pylist() if isinstance(cell, str)), None)


def _with_plain_dates(cells: Cells, name: str) -> Cells:
    """With timestamps for a column of local dates, if only one order of day and month fits them all."""
    if not re.match(_LOCAL_DATE, _first_text(cells, name) or ""):
        return cells
    rows, texts = pd.factorize(cells.table[name].cast(pa.string()).to_pandas().fillna(""))
    parts = pd.Series(texts, dtype=object).str.extract(_LOCAL_DATE)
    mend = "Write dates like 2026-03-02T08:15:00."
    cells.refuse(parts["hour"].isna().to_numpy()[rows], name, f"it must be a date and a time. {mend}")
    cells.refuse(parts["second"].isna().to_numpy()[rows], name, f"it has no seconds. {mend}")
    readings = [_days(parts[["first", "middle", "last"]].astype(int).set_axis(own, axis=1)) for own in _DATE_ORDERS]
    days = min(readings, key=lambda own: np.isnat(own).sum())
    cells.refuse(np.isnat(days)[rows], name, f"that is no date when read as the other rows are. {mend}")
    for other in (own for own in readings if not np.isnat(own).any()):
        cells.refuse((other != days)[rows], name, f"its day and month can be read in more than one way. {mend}")
    hour, half = parts["hour"].astype(int), parts["half"].fillna("").str.upper()
    hour = hour.where(half == "", hour % 12 + 12 * (half == "P"))
    seconds = hour * 3600 + parts["minute"].astype(int) * 60 + parts["second"].str.replace(",", ".").astype(float)
    return cells.with_column(name, pa.array((days + pd.to_timedelta(seconds, "s").to_numpy())[rows]))


def _days(dates: pd.DataFrame) -> np.ndarray:
    """From the columns year, month and day; NaT where they make no date."""
    dates = dates.assign(year=dates["year"] + 2000 * (dates["year"] < 100))
    is_possible = (dates["day"] <= 31) & (dates["month"] <= 12) & dates["year"].between(1971, 2199)
    return pd.to_datetime(dates, errors="coerce").where(is_possible).to_numpy()


def _numbers(cells: Cells, name: str) -> np.ndarray:
    """A `clock` that is neither dates nor numbers is some other program's, and is not read."""
    if name == "clock" and not re.fullmatch(r"\s*[0-9.,]+\s*", _first_text(cells, name) or "0"):
        return np.zeros(0)
    numbers = cells.numbers(name)
    distinct = np.unique(numbers[:10_000])
    is_in_years = len(distinct) > 1 and _SPREADSHEET_DAYS[0] < distinct[0] and distinct[-1] < _SPREADSHEET_DAYS[1]
    if is_in_years and np.median(np.diff(distinct)) < 0.001:
        cause = "it looks like a spreadsheet's count of days. Write seconds, or dates like 2026-03-02T08:15:00."
        cells.refuse(numbers > 0, name, cause)
    return numbers


def _zone(cells: Cells, name: str, earliest: int) -> str:
    """The column's time zone; for text, the offset of its earliest row."""
    column = cells.table[name]
    if pa.types.is_timestamp(column.type):
        return column.type.tz or ""
    has_offset = np.asarray(pc.match_substring_regex(column.cast(pa.string()), _OFFSET))
    cells.refuse(has_offset != has_offset[0], name, "write an offset from UTC in every row, or in none.")
    offset = pd.Timestamp(column[earliest].as_py()).utcoffset()
    return "" if offset is None else offset_name(offset.total_seconds())
