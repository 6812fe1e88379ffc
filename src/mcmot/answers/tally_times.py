"""The periods of a manual count, as people type them. Where a time has several readings, the footage decides."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from dateutil import parser

_EPOCH, _DAY = datetime(1970, 1, 1), 86400
_RANGE = re.compile(
    r"(.*\d[:.h]?\d\d(?:\s*[ap]\.?m\.?)?)\s*(?:[-\N{EN DASH}\N{EM DASH}]|to)\s*(\d\d?[:.h]?\d\d.*)", re.I
)
_OF_DAY = re.compile(r"(\d\d?)(?:[:.,h]?(\d\d))?(?::(\d\d(?:\.\d+)?))?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
_ELAPSED = re.compile(r"\d+(:\d\d){0,2}([.,]\d+)?")


class Period(NamedTuple):
    """From `start` up to `end`, in seconds on a `scale`: "time" in the recording, the "wall" clock, or "unix"."""

    scale: str
    start: float
    end: float


def split_range(text: str) -> tuple[str, str]:
    """The two ends of "08:00-08:15"; the text and "" if it is one time."""
    found = None if re.search(r"\dT\d|\d{4}-\d\d-\d\d$", text) else _RANGE.fullmatch(text)
    return (found[1], found[2]) if found else (text, "")


def readings(date: str, start: str, end: str, days: np.ndarray) -> set[Period]:
    """Every period that the cells could mean. `days` are those filmed, since 1970; none if the clock is unknown."""
    if not date and (not len(days) or all(re.fullmatch(r"0|[1-9]\d*", text) for text in (start, end))):
        found = {Period("time", *both) for both in _elapsed(start, end)}
    else:
        found = set()
    for scale, begins, offset in _moments(date, start, days) if len(days) else ():
        day = (begins + offset) // _DAY
        for end_scale, ends, _ in _moments("", end, np.array([day])):
            ends -= offset * (end_scale != scale)
            past_midnight = ends <= begins and _OF_DAY.fullmatch(end) and begins - ends >= _DAY / 2
            found.add(Period(scale, begins, ends + _DAY * bool(past_midnight)))
    return {period for period in found if period.start < period.end}


def _elapsed(*texts: str) -> list[list[float]]:
    """Seconds since the start. "1:30" is ninety seconds or ninety minutes."""
    if not all(_ELAPSED.fullmatch(text) for text in texts):
        return []
    parts = [[float(part) for part in text.replace(",", ".").split(":")] for text in texts]
    return [[float(np.polyval(own, 60)) * (unit if len(own) == 2 else 1) for own in parts] for unit in (1, 60)]


def _moments(date: str, text: str, days: np.ndarray) -> set[tuple[str, float, float]]:
    """The scale, the seconds and the offset from UTC of each reading. A time with no date is on any of `days`."""
    if of_day := _OF_DAY.fullmatch(text):
        hour, minute, second = (float(part or 0) for part in of_day.groups()[:3])
        if hour > 24 or max(minute, second) >= 60 or not (of_day[2] or of_day[4]):
            return set()
        hour = hour % 12 + 12 * (of_day[4].lower() == "p") if of_day[4] else hour
        midnights = {seconds // _DAY * _DAY for _, seconds, _ in _dated(date, days)} if date else days * _DAY
        return {("wall", midnight + 3600 * hour + 60 * minute + second, 0) for midnight in midnights}
    return _dated(f"{date} {text}", days)


def _dated(text: str, days: np.ndarray) -> set[tuple[str, float, float]]:
    found, usual = set(), _EPOCH + timedelta(days=float(days[0]))
    text = text.strip()
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):  # A spreadsheet's own count of days.
        return {("wall", round((float(text.replace(",", ".")) - 25569) * _DAY), 0.0)}
    for day_first in (False,) if re.match(r"\d{4}", text) else (False, True):
        with suppress(ValueError, OverflowError):
            moment = parser.parse(text, default=usual, dayfirst=day_first)
            wall, offset = (moment.replace(tzinfo=None) - _EPOCH).total_seconds(), moment.utcoffset()
            found.add(("wall", wall, 0.0) if offset is None else ("unix", moment.timestamp(), offset.total_seconds()))
    return found
