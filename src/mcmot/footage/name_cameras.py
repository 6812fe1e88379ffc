"""Which camera a timed file belongs to, from what is left of its path once the time is taken out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import count, pairwise
from time import gmtime
from typing import NamedTuple

from mcmot.errors import McmotError
from mcmot.footage.name_times import CUT

# Folders that recorders make for a kind of file, and people for a day, name no camera.
_NO_CAMERA = re.compile(
    r"dav|jpe?g|mp4|(snap(shot)?|image|picture|photo|video|record(ing)?|clip)s?|(mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(day|week)[-_ ]?[0-9]+",
    re.IGNORECASE,
)
# Why a file was recorded, or that it is a copy.
_TAGS = re.compile(r"\[[^]]*]|\([0-9]+\)|(?<![a-z])(timing|motion(_detection)?|alarm)(?![a-z])", re.IGNORECASE)
_SERIAL = re.compile(
    r"(?:img|image|frame|part|seq|dsc|vid|clip|event|file)?([0-9]+)|(?=.*[0-9])[0-9a-f]{6,}", re.IGNORECASE
)
_SEPARATORS = re.compile(r"([-_ ]+)")
_TWO_DIGITS = re.compile(f"{CUT}([0-9]{{2}}){CUT}")
_TRIM = "-_., "
# Files of different cameras that were started together may be this far apart.
_TOGETHER_SECONDS = 5


class Member(NamedTuple):
    """A file's place in its camera."""

    camera: str  # "" where the path has nothing but the time
    fraction: float = 0.0  # of a second, where a number after the time gives it


class _Words(NamedTuple):
    folders: tuple[str, ...]
    text: tuple[str, ...]  # the name's words and separators, with # for each number that may be serial
    numbers: tuple[tuple[int, str], ...]  # those numbers, each with its place in `text`
    time_at: int  # the place in `text` from which words follow the time


def name_cameras(
    rests: Sequence[str], times: Sequence[float], are_videos: Sequence[bool], insist: bool
) -> list[Member]:
    """A camera for each file. With `insist`, a number that could count the images of a second is a camera's."""
    families: dict[tuple[object, ...], list[int]] = defaultdict(list)
    paths = [rest.rpartition("/") for rest in rests]
    calendar = _calendar_folders([folders for folders, _, _ in paths], times)
    words = [_Words(_folder_words(folders, calendar), *_name_words(name)) for folders, _, name in paths]
    for n, own in enumerate(words):
        families[own.folders, own.text, are_videos[n]].append(n)
    names, fractions = [""] * len(words), [0.0] * len(words)
    for rows in families.values():
        first, kept = words[rows[0]], []
        for column, (place, _) in enumerate(first.numbers):
            values, own_times = [words[n].numbers[column][1] for n in rows], [times[n] for n in rows]
            follows, is_video = place >= first.time_at, are_videos[rows[0]]
            if follows and not is_video and _are_fractions(values):
                for n, value in zip(rows, values, strict=True):
                    fractions[n] = float(f"0.{value}")
            elif _are_cameras(values, own_times, follows, is_video, insist):
                kept.append(column)
        for n in rows:
            names[n] = _spelled(first.text, tuple(words[n].numbers[column] for column in kept))
    in_folder = defaultdict(set)
    for own, name, is_video in zip(words, names, are_videos, strict=True):
        in_folder[own.folders, is_video].add(name)
    return [
        Member("-".join(filter(None, [*own.folders, name if is_needed else ""])), fraction)
        for own, name, fraction, is_video in zip(words, names, fractions, are_videos, strict=True)
        for is_needed in [not own.folders or len(in_folder[own.folders, is_video]) > 1]
    ]


def _calendar_folders(folders: Sequence[str], times: Sequence[float]) -> tuple[int, ...]:
    """The places of the two-digit folders under a date that nearly always hold their files' day, hour or minute."""
    fits: dict[int, list[bool]] = defaultdict(list)
    for own, time in zip(folders, times, strict=True):
        for place, number in enumerate(_TWO_DIGITS.findall(own)):
            fits[place].append(int(number) in gmtime(time)[1:5])
    return tuple(place for place, own in fits.items() if sum(own) >= 0.9 * len(own))


@lru_cache(maxsize=4096)
def _folder_words(folders: str, calendar: tuple[int, ...]) -> tuple[str, ...]:
    places = count()
    folders = _TWO_DIGITS.sub(lambda match: "" if next(places) in calendar else match[1], folders)
    names = (name.replace(CUT, "").strip(_TRIM) for name in folders.split("/"))
    return tuple(name for name in names if name and not _NO_CAMERA.fullmatch(name))


@lru_cache(maxsize=4096)
def _name_words(name: str) -> tuple[tuple[str, ...], tuple[tuple[int, str], ...], int]:
    before, _, after = _TAGS.sub("", name).partition(CUT)
    early, late = (_SEPARATORS.split(part.strip(_TRIM)) for part in (before, after))
    text = [*early, "_", *late]
    numbers = tuple((place, word) for place, word in enumerate(text) if _SERIAL.fullmatch(word))
    return tuple("#" if _SERIAL.fullmatch(word) else word for word in text), numbers, len(early)


@lru_cache(maxsize=4096)
def _spelled(text: tuple[str, ...], numbers: tuple[tuple[int, str], ...]) -> str:
    kept = dict(numbers)
    words = [kept.get(place, "" if word == "#" else word) for place, word in enumerate(text)]
    return re.sub(r"([-_ ])[-_ ]*_", r"\1", "".join(words)).strip(_TRIM)


def _are_fractions(values: Sequence[str]) -> bool:
    """Milliseconds or microseconds spread over the whole second, where a counter would rise by ones."""
    if not all(value.isdigit() and len(value) in (3, 6) for value in values):
        return False
    numbers = sorted(set(map(int, values)))
    is_counter = len(numbers) == len(values) and numbers[-1] - numbers[0] < 2 * len(numbers)
    return numbers[-1] >= 10 ** (len(values[0]) - 1) and not is_counter


def _are_cameras(values: Sequence[str], times: Sequence[float], follows: bool, is_video: bool, insist: bool) -> bool:
    """Numbers are cameras' if they are in use at the same time; a serial number's files come one after another."""
    spans: dict[str, tuple[float, float]] = {}
    for value, time in zip(values, times, strict=True):
        first, last = spans.get(value, (time, time))
        spans[value] = min(first, time), max(last, time)
    if len(spans) == 1:
        return not follows
    if not is_video and len(spans) == len(values):
        return False
    slack = _TOGETHER_SECONDS if is_video else 0
    are_together = any(later[0] < earlier[1] + slack for earlier, later in pairwise(sorted(spans.values())))
    if not are_together or is_video or not follows:
        return are_together
    if any(not value.strip("0") for value in spans) or len(spans) > 64:  # They count the images of each second.
        return False
    if not insist:
        raise McmotError(
            f"The numbers after the images' times ({', '.join(sorted(spans)[:3])}) can be read in more than one way. "
            "Choose one:\n  --layout timed: each is a camera\n  --layout images: they count one camera's images"
        )
    return True
