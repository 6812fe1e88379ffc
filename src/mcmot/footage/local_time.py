"""From the times that users and recorders write to moments: `--timezone`, `--start`, and changes of clocks."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from mcmot.errors import McmotError
from mcmot.footage.name_times import DATE_ORDERS
from mcmot.tables.clock import offset_name

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(0?[0-9]|1[0-4])(?::?([0-5][0-9]))?", re.IGNORECASE)
_YEARS = range(1971, 2200)


class Moment(NamedTuple):
    unix_seconds: float
    timezone: str  # to show it in: see `mcmot.tables.clock`
    repeat_seconds: float = 0.0  # how much later the clocks showed the same time again, on the night they go back


@dataclass(frozen=True)
class ClockOptions:
    """What the user says about time."""

    start: Moment | None = None
    timezone: str = ""
    date_order: str | None = None

    @staticmethod
    def of(start: str | datetime | None, zone: str | None, date_order: str | None = None) -> "ClockOptions":
        if date_order is not None and date_order.lower() not in DATE_ORDERS:
            raise McmotError(f"--date-order {date_order} is unknown. Give one of: {', '.join(DATE_ORDERS)}.")
        name = "" if zone is None else _zone_name(str(zone).strip())
        return ClockOptions(None if start is None else _start(start, name), name, date_order and date_order.lower())

    def moment(self, wall_seconds: float, written_zone: str, where: object) -> Moment:
        """A time in seconds since 1970 on its own clock. `written_zone` is "" for a local time."""
        if written_zone:
            return Moment(wall_seconds - _offsets(written_zone, 0)[0], self.timezone or written_zone)
        if not self.timezone:
            return Moment(wall_seconds, "")
        first, second = _offsets(self.timezone, int(wall_seconds // 900))
        if first < second:
            raise McmotError(
                f"{where}: the clocks of {self.timezone} skipped {_wall(wall_seconds):%H:%M on %d %B %Y}. If the "
                f"recorder keeps winter time all year, give --timezone {offset_name(first)}."
            )
        return Moment(wall_seconds - first, self.timezone, first - second)

    def of_datetime(self, written: datetime, where: object) -> Moment:
        if written.year not in _YEARS:
            raise McmotError(f"{where}: the year {written.year} is not one in which footage was filmed.")
        offset = written.utcoffset()
        zone = "" if offset is None else offset_name(offset.total_seconds())
        moment = self.moment(written.replace(tzinfo=UTC).timestamp(), zone, where)
        is_named = isinstance(written.tzinfo, ZoneInfo) and not self.timezone
        return moment._replace(timezone=str(written.tzinfo)) if is_named else moment


def _start(given: str | datetime, zone: str) -> Moment:
    try:
        written = given if isinstance(given, datetime) else datetime.fromisoformat(str(given).strip())
    except ValueError:
        raise McmotError(f"--start {given!r} is not a date and time. Write it as 2026-03-02T08:00.") from None
    moment = ClockOptions(timezone=zone).of_datetime(written, "--start")
    if moment.repeat_seconds:
        first, second = (
            f"{written.isoformat()}{offset_name(own)}"
            for own in _offsets(zone, int(written.replace(tzinfo=UTC).timestamp() // 900))
        )
        raise McmotError(f"--start: the clocks of {zone} showed that time twice. Write {first} or {second}.")
    return moment


def _zone_name(given: str) -> str:
    if match := _OFFSET.fullmatch(given):
        return offset_name(int(f"{match[1]}1") * (int(match[2]) * 3600 + int(match[3] or 0) * 60))
    names = {name.lower(): name for name in available_timezones() if name not in ("localtime", "Factory")}
    wanted = given.lower().replace(" ", "_")
    if wanted in names:
        return names[wanted]
    near = [name for name in sorted(names) if name.endswith(f"/{wanted}")] or get_close_matches(wanted, names, 1)
    hint = f" Do you mean {names[near[0]]}?" if near else ""
    raise McmotError(
        f"--timezone {given!r} is unknown. Give a name like Europe/Berlin, or an offset like +01:00.{hint}"
    )


@cache
def time_zone(name: str) -> tzinfo:
    """From a name as tables hold it."""
    if name[0] in "+-":
        return timezone(int(f"{name[0]}1") * timedelta(hours=int(name[1:3]), minutes=int(name[4:])))
    return ZoneInfo(name)


@lru_cache(maxsize=4096)
def _offsets(zone: str, quarter_hour: int) -> tuple[float, float]:
    """A local quarter hour's offset before and after a change of clocks; the same one twice if there is none."""
    local = _wall(quarter_hour * 900).replace(tzinfo=time_zone(zone))
    first, second = ((local.replace(fold=fold).utcoffset() or timedelta()).total_seconds() for fold in (0, 1))
    return first, second


def _wall(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
