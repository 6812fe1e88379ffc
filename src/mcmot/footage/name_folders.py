"""Which folders of a timed file's path name its camera, and which only sort its files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median_low
from time import gmtime, strftime

from mcmot.footage.name_times import CUT

TRIM = "-_., "
# Folders that recorders make for a kind of file, and people for a day, name no camera.
_NO_CAMERA = re.compile(
    r"dav|jpe?g|mp4|(snap(shot)?|image|picture|photo|video|record(ing)?|clip)s?|(mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(day|week)[-_ ]?[0-9]+|dcim|[0-9]{3}media|(date|dt)=",
    re.IGNORECASE,
)
_CALENDAR = "%Y %m %d %H %M %m%d %d%m %y%m%d %d%m%y %m%d%y %Y%m%d%H %a %b %B %p"
_KEY = re.compile(r"(year|month|day|hour)=", re.IGNORECASE)
_AGREEING_SHARE = 0.9

# A folder's depth, and whether its name is a number.
_Level = tuple[int, bool]


def camera_folders(folders: Sequence[str], times: Sequence[float], is_utc: bool) -> dict[str, tuple[str, ...]]:
    """For each file's folders, with `CUT` for their dates, the names that tell its camera.

    A level of folders sorts by the calendar if nearly all its files agree with their folder in the same way, as with
    their hour. Where the files' names are in UTC, the folders' hours may be local.
    """
    held: dict[str, list[float]] = defaultdict(list)
    for path, time in zip(folders, times, strict=True):
        held[path].append(time)
    files, agreeing = Counter[_Level](), Counter[tuple[_Level, int]]()
    for path, own in held.items():
        moment = gmtime(median_low(own))
        spellings = strftime(_CALENDAR, moment).lower().split()
        for level, _, text in _levels(path):
            ways = [n for n, spelling in enumerate(spellings) if spelling == text]
            if is_utc and len(text) == 2 and text.isdecimal() and max(own) - min(own) < 3600:
                ways.append(len(spellings) + (int(text) - moment.tm_hour) % 24)
            files[level] += len(own)
            agreeing.update({(level, way): len(own) for way in ways})
    calendar = {level for (level, _), count in agreeing.items() if count >= _AGREEING_SHARE * files[level]}
    return {path: tuple(name for level, name, _ in _levels(path) if level not in calendar) for path in held}


def _levels(path: str) -> Iterator[tuple[_Level, str, str]]:
    """Each folder that could name a camera, with its name as the calendar would spell it."""
    is_dated = False
    for depth, folder in enumerate(path.split("/")):
        name = folder.replace(CUT, "").strip(TRIM)
        is_dated |= CUT in folder or bool(_KEY.match(name))
        if name and not _NO_CAMERA.fullmatch(name):
            words = re.split(r"[-_. ]", _KEY.sub("", name).lower())
            text = "".join(word.zfill(2) for word in words)
            # A short number that is under no date is a camera's.
            yield (depth, text.isdecimal()), name, text if is_dated or len(text) > 2 or not text.isdecimal() else ""
