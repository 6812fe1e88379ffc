"""The dates and times that recorders write into the names of files and folders."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import NamedTuple

from mcmot.errors import McmotError
from mcmot.tables.clock import offset_name

DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_YEAR, _MARK = r"(?:199|20[0-9])[0-9]", r"[-_./ ]"
# Each spelling of a date, with the orders in which its three groups may stand. The last two have years of two digits.
_DATES = [
    (rf"({_YEAR})([01][0-9])([0-3][0-9])", ("ymd",)),
    (rf"({_YEAR})(?:{_MARK}|年)([01]?[0-9]|{_MONTH})(?:{_MARK}|月)([0-3]?[0-9])(?![0-9])日?", ("ymd",)),
    (rf"({_YEAR}){_MARK}?([01][0-9]){_MARK}?([0-3][0-9])", ("ymd",)),
    (rf"([0-3]?[0-9])[-_. ]([0-3]?[0-9])[-_. ]({_YEAR})", ("dmy", "mdy")),
    (rf"([0-3]?[0-9])[-_. ]?({_MONTH})[-_. ]?({_YEAR})", ("dmy",)),
    (rf"({_MONTH})[-_. ]?([0-3]?[0-9]),?[-_. ]({_YEAR})", ("mdy",)),
    (rf"([0-3][0-9])([0-3][0-9])({_YEAR})", ("dmy", "mdy")),
    (
        r"([0-3][0-9])[-_.]([0-3][0-9])[-_.]([0-3][0-9])(?=[-_ T][0-9]{2}[-_.:]?[0-9]{2}[-_.:]?[0-9]{2})",
        (*DATE_ORDERS,),
    ),
    (r"([0-3][0-9])([0-3][0-9])([0-3][0-9])(?=[-_ T]?[0-9]{6}(?![0-9]))", (*DATE_ORDERS,)),
]
_FIND_DATES = [(re.compile(rf"(?<![0-9]){text}", re.IGNORECASE), orders) for text, orders in _DATES]
_TIME = (
    r"(?:(?P<hour>[012]?[0-9])[-_.:h时](?P<minute>[0-5][0-9])"
    r"(?:(?:min|[-_.:m分])(?:(?P<second>[0-5][0-9])(?![0-9])(?:s(?P<ms>[0-9]{3})ms|[s秒])?)?)?"
    r"|(?P<hour2>[012][0-9])[/]?(?P<minute2>[0-5][0-9])(?:[-_./]?(?P<second2>[0-5][0-9])(?P<milli>[0-9]{3})?)?)"
    r"(?:[.,](?P<fraction>[0-9]{1,9}))?(?![0-9])"
    r"(?:[-_ \u202f]?(?P<half>[AP])(?:M|\.\s?M\.?)(?![a-z]))?"
    r"(?:[-_ ]?\(?(?:UTC|GMT)(?P<ahead>[+-](?:1[0-4]|0?[0-9]))(?:[_:.]?(?P<ahead_minutes>00|30|45))?(?![0-9])\)?"
    r"|(?P<zone>Z(?![a-z])|[-_ ]?(?:UTC|GMT)|[+-](?:0[0-9]|1[0-4]):?(?:00|30|45)(?![0-9])))?"
)
_TIME_AFTER_DATE = re.compile(r"(?:[-_.,T ]{0,3}|[-_ ]at[-_ ])" + _TIME, re.IGNORECASE)
_TIME_ALONE = re.compile(r"(?<![0-9])" + _TIME, re.IGNORECASE)
_HOUR_FOLDER = re.compile(r"(?<=/)([01][0-9]|2[0-3])/(.*/)?([0-5][0-9])[-_.M]([0-5][0-9])S?(?![-_.]?[0-9]{2}(?![0-9]))")
_UNIX = re.compile(r"(?<![0-9])((?:1[2-9]|2[01])[0-9]{8})(?:((?:[0-9]{3}){1,3})|[.,]([0-9]{1,9}))?(?![0-9])")
_DATE_AND_HOUR = re.compile(rf"(?<![0-9])({_YEAR}[01][0-9][0-3][0-9])[-_T]?([01][0-9]|2[0-3])$")
# A folder like 1001_151105_152105 names a day with no year, a start and an end.
_TWO_TIMES = re.compile(r"(?<![0-9])[0-9]{4}[-_][0-9]{6}[-_][0-9]{6}(?![0-9])")
_ENOUGH_DIGITS = re.compile(r"(?:[^0-9]*[0-9]){8}")
CAMERA_WORD = r"(?:[ck]am(?:era)?|ch(?:an(?:nel)?)?|site|station)"
# What stands before the number of a file or a camera, as in IMG_1234, cam1001 and GoPro's GH010123.
_BEFORE_NUMBER = re.compile(rf"(?:[a-z]|(?:{CAMERA_WORD}|img|image|frame|mvi|dsc|dji|mov|vid|clip)[-_ ])$", re.I)
_GOPRO = re.compile(r"G[HXPLS][0-9]{6}")
_BARE_DIGITS = re.compile(r"[-_. ]+([0-9]{4}|[0-9]{6})")
# Stands where the date and time were taken out of a name.
CUT = "\0"


class NameTime(NamedTuple):
    """What a path says, before the order of day and month is settled."""

    days: dict[str, int]  # since 1970, by each order of day, month and year that gives a date; "" if it has one only
    seconds: float  # into the day
    zone: str  # "" for a local time
    rest: str  # the path with `CUT` in place of the date and time
    digits: str = ""  # the time as written, if it is bare digits that could be a counter
    is_alone: bool = False  # the date is a folder's
    is_folders: bool = False  # the time is a folder's, and the file's name has none


def read_name(path: str, above: str = "") -> NameTime | None:
    """The time in a path that has no suffix. The folders `above` it may give the date, but no time of day."""
    if not _ENOUGH_DIGITS.match(above + path):
        return None
    cut = path.rfind("/") + 1
    folders, name = path[:cut], path[cut:]
    # Under a dated folder, 08.14.15-08.15.00 is a start and an end, not a date of 2015 and a time.
    may_be_short = not _folder_date(above + folders)[0]
    if found := _whole(name, may_be_short) or _with_hour(name) or _unix(name):
        return found._replace(rest=_undated(folders) + found.rest)
    if (whole := _whole_in(folders)) is not None:
        return whole._replace(rest=whole.rest + name, digits="", is_folders=True)
    days, folders = _folder_date(folders)
    days = days or _folder_date(above)[0]
    if not days:
        return None
    rest = _HOUR_FOLDER.sub(r"\2\1:\3:\4", f"/{folders}{name}")[1:]
    cut = rest.rfind("/") + 1
    for time in _TIME_ALONE.finditer(rest, cut):
        if (clock := _time_of_day(time)) is not None and not _is_number(time, rest[cut:], rest[cut : time.start()]):
            rest = rest[: time.start()] + CUT + _without_end(rest[time.end() :])
            return NameTime(days, *clock, rest, time[0] if time[0].isdigit() else "", is_alone=True)
    return None


def _is_number(time: re.Match[str], name: str, before: str) -> bool:
    """Whether what could be a time of day with no date beside it is a file's or a camera's number."""
    if time["second"] or time["second2"] or time["half"]:
        return bool(_GOPRO.fullmatch(name))
    return bool(_BEFORE_NUMBER.search(before) or re.match(r"[0-9]_", time[0]))


def settle_order(names: Sequence[tuple[str, NameTime]], date_order: str | None) -> list[float]:
    """Each name's time in seconds since 1970 on its own clock. One order must fit all, and only one."""
    unsure = [(name, found) for name, found in names if "" not in found.days]
    orders = [order for order in DATE_ORDERS if all(order in found.days for _, found in unsure)]
    if date_order is not None:
        orders = [order for order in orders if order == date_order]
    if not orders:
        name = next((name for name, found in unsure if (date_order or next(iter(unsure[0][1].days))) not in found.days))
        given = f"--date-order {date_order}" if date_order else f"The order of day and month in {unsure[0][0]}"
        raise McmotError(f"{given} gives no date for {name}. Extract files that are named differently apart.")
    for name, found in unsure if len(orders) > 1 else ():
        if len({found.days[order] for order in orders}) > 1:
            days = {order: datetime.fromtimestamp(found.days[order] * 86400, UTC) for order in orders}
            ways = "".join(f"\n  --date-order {order}: {day.day} {day:%B %Y}" for order, day in days.items())
            raise McmotError(f"The date in {name} can be read in more than one way. Choose one:{ways}")
    return [found.days["" if "" in found.days else orders[0]] * 86400 + found.seconds for _, found in names]


def _whole(name: str, may_be_short: bool = True) -> NameTime | None:
    """A date with its time of day right after it. `may_be_short` allows one like 26-03-02."""
    for pattern, orders in _FIND_DATES if may_be_short else _FIND_DATES[:-2] + _FIND_DATES[-1:]:
        match = pattern.search(name)
        while match:
            time = _TIME_AFTER_DATE.match(name, match.end())
            if time and (days := _days(match.groups(), orders)) and (clock := _time_of_day(time)) is not None:
                rest = name[: match.start()] + CUT + _without_end(name[time.end() :])
                return NameTime(days, *clock, rest, bare[1] if (bare := _BARE_DIGITS.fullmatch(time[0])) else "")
            match = pattern.search(name, match.start() + 1)
    return None


def _with_hour(name: str) -> NameTime | None:
    """A date and an hour with no minutes, at the name's end."""
    found = _whole(_DATE_AND_HOUR.sub(r"\1_\g<2>00", name), False)
    return found and found._replace(digits="" if name[-3].isdigit() else name[-2:])


@lru_cache(maxsize=1024)
def _whole_in(folders: str) -> NameTime | None:
    cut = len(folders)
    for name in reversed(folders.split("/")[:-1]):
        cut -= len(name) + 1
        if (found := _whole(name, False)) and not _TWO_TIMES.search(name):
            return found._replace(rest=_undated(folders[:cut]) + found.rest + folders[cut + len(name) :])
    return None


def _unix(name: str) -> NameTime | None:
    if (match := _UNIX.search(name)) is None:
        return None
    day, seconds = divmod(int(match[1]), 86400)
    rest = name[: match.start()] + CUT + _UNIX.sub("", name[match.end() :])
    return NameTime({"": day}, seconds + float(f"0.{match[2] or match[3] or 0}"), "UTC", rest)


def _without_end(tail: str) -> str:
    """What follows a time, less the time at which the file ends, as in 08.00.00-08.15.00."""
    if len(tail) < 5:
        return tail
    if (end := _whole(tail)) is not None:
        return end.rest.replace(CUT, "")
    time = _TIME_AFTER_DATE.match(tail)
    return tail[time.end() :] if time and (time["second"] or time["second2"]) else tail


@lru_cache(maxsize=1024)
def _folder_date(folders: str) -> tuple[dict[str, int], str]:
    """The last date in a path of folders, and the path without its dates."""
    for pattern, orders in _FIND_DATES[:-2]:
        for match in reversed(list(pattern.finditer(folders))):
            if not folders[match.end() :][:1].isdigit() and (days := _days(match.groups(), orders)):
                return days, _undated(folders[: match.start()]) + CUT + folders[match.end() :]
    return {}, folders


@lru_cache(maxsize=1024)
def _undated(folders: str) -> str:
    """Folders without their dates, years and months."""
    whole = _whole_in(folders)
    rest = whole.rest if whole else _folder_date(folders)[1]
    return re.sub(rf"(?<![^/]){_YEAR}(?:{_MARK}?[01][0-9])?/", f"{CUT}/", rest)


@lru_cache(maxsize=4096)
def _days(groups: tuple[str, ...], orders: tuple[str, ...]) -> dict[str, int]:
    numbers = [int(text) if text.isdigit() else _MONTHS.index(text[:3].lower()) + 1 for text in groups]
    days = {}
    for order in orders:
        year, month, day = (numbers[order.index(letter)] for letter in "ymd")
        with suppress(ValueError):
            if year >= 10:
                days[order if len(orders) > 1 else ""] = (
                    date(year + 2000 * (year < 100), month, day) - date(1970, 1, 1)
                ).days
    return days


def _time_of_day(match: re.Match[str]) -> tuple[float, str] | None:
    """The seconds into the day, and the time zone if one is written."""
    hour, minute = int(match["hour"] or match["hour2"]), int(match["minute"] or match["minute2"])
    second, zone = match["second"] or match["second2"], match["zone"] or ""
    if hour > (12 if match["half"] else 23) or (match["fraction"] and not second):
        return None
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] in "pP")
    if ahead := match["ahead"]:
        zone = offset_name(int(f"{ahead[0]}1") * (int(ahead[1:]) * 3600 + int(match["ahead_minutes"] or 0) * 60))
    elif zone[:1] in ("+", "-") and zone[1].isdigit():
        # After a minus, only ISO 8601's own spelling is an offset. Else it is a counter, or the time of the end.
        is_offset = zone[0] == "+" or (second and match[0][0] in "tT")
        zone = offset_name(int(f"{zone[0]}1") * (int(zone[1:3]) * 3600 + int(zone[-2:]) * 60)) if is_offset else ""
    elif zone:
        zone = "UTC"
    fraction = match["milli"] or match["ms"] or match["fraction"] or 0
    return hour * 3600 + minute * 60 + float(f"{second or 0}.{fraction}"), zone
