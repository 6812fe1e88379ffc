"""Moments on the local clock.

A moment is Unix seconds with the name of a time zone: "Europe/Berlin", an offset such as "+01:00", or "" where the
footage gave a local time and no zone. Such a time is counted as if it were UTC, and shown with no offset.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa


@dataclass(frozen=True, eq=False)
class LocalClock:
    """N moments, each with the offset that the clocks on site had then."""

    unix_seconds: np.ndarray  # (N,) NaN where the clock is unknown
    offset_seconds: np.ndarray  # (N,) ahead of UTC; NaN where the time zone is unknown

    @classmethod
    def of(cls, unix_seconds: np.ndarray, timezone: pd.Categorical) -> Self:
        """From each moment and the name of its time zone."""
        offset = np.full(len(unix_seconds), np.nan)
        for code, name in enumerate(timezone.categories):
            rows = (timezone.codes == code) & ~np.isnan(unix_seconds)
            if name and rows.any():
                utc = pd.DatetimeIndex(_datetimes(unix_seconds[rows]))
                offset[rows] = (utc.tz_localize("UTC").tz_convert(name).tz_localize(None) - utc).total_seconds()
        return cls(unix_seconds, offset)

    @property
    def wall_seconds(self) -> np.ndarray:
        """(N,) what a clock on site shows, in seconds from its own 1970: multiples of 900 are its quarter hours."""
        return self.unix_seconds + np.nan_to_num(self.offset_seconds)

    @property
    def wall(self) -> np.ndarray:
        """(N,) `wall_seconds` as datetime64, NaT where unknown."""
        return _datetimes(self.wall_seconds)

    def iso(self, decimals: bool = False) -> np.ndarray:
        """(N,) text such as 2026-03-02T08:15:00+01:00, "" where unknown. With `decimals`, to the millisecond."""
        minutes, which = np.unique(self.offset_seconds // 60, return_inverse=True)
        suffixes = np.array(["" if np.isnan(offset) else offset_name(60 * offset) for offset in minutes], str)
        text = np.char.add(np.datetime_as_string(self.wall, "ms" if decimals else "s"), suffixes[which])
        return np.where(np.isnan(self.unix_seconds), "", text)


def offset_name(offset_seconds: float) -> str:
    """The time zone that is always this far ahead of UTC, as in +05:30."""
    hours, minutes = divmod(round(abs(offset_seconds) / 60), 60)
    return f"{'-' if offset_seconds < 0 else '+'}{hours:02}:{minutes:02}"


def clock_type(timezones: Iterable[str]) -> pa.DataType:
    """The type of a `clock` column that holds these zones: in the only one, else in UTC."""
    names = set(timezones)
    return pa.timestamp("us", "UTC" if len(names) > 1 else next(iter(names), "") or None)


def clock_to_arrow(unix_seconds: np.ndarray, timezone: pd.Categorical) -> pa.Array:
    """Timestamps, null where unknown."""
    kind = clock_type(timezone.categories[np.unique(timezone.codes[~np.isnan(unix_seconds)])])
    return pa.array(_datetimes(unix_seconds)).cast(kind)


def clock_from_arrow(column: pa.ChunkedArray) -> np.ndarray:
    """Unix seconds, NaN where unknown."""
    return np.asarray(column.cast(pa.timestamp("us")).cast(pa.int64()), np.float64) / 1e6


def _datetimes(seconds: np.ndarray) -> np.ndarray:
    return np.round(seconds * 1e6).astype("datetime64[us]")
