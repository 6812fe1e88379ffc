"""The `time` and `clock` columns of a box table."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mcmot.formats.cells import Cells
from mcmot.tables.clock import offset_name
from mcmot.tables.columns import repeated_text

# From 2001 to 2286.
UNIX_SECONDS = (1e9, 1e10)
_SPREADSHEET_DAYS = (40_000, 60_000)
_OFFSET = r"[T ][0-9][0-9:.,]* ?(Z|UTC|[+-][0-9][0-9](:?[0-9][0-9])?)\s*$"


def time_columns(cells: Cells) -> dict[str, Any]:
    """The `time`, `clock` and `timezone` of `Boxes`. Dates and Unix times under `time` are a clock."""
    columns: dict[str, Any] = {}
    # A tracks table has an empty clock for each recording that has none.
    has_clock = cells.filled("clock") and not cells.blank("clock").any()
    for name in ["time"] * cells.filled("time") + ["clock"] * has_clock:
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


def _numbers(cells: Cells, name: str) -> np.ndarray:
    """A `clock` that is neither dates nor numbers is some other program's, and is not read."""
    is_text = pa.types.is_string(cells.table[name].type) or pa.types.is_large_string(cells.table[name].type)
    if name == "clock" and is_text and not re.fullmatch(r"\s*[0-9.,]+\s*", cells.table[name][0].as_py()):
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
