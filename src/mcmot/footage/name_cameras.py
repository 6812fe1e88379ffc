"""Which camera a timed file belongs to, from what is left of its path once the time is taken out."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from mcmot.errors import McmotError
from mcmot.footage.name_folders import TRIM, camera_folders
from mcmot.footage.name_times import CAMERA_WORD, CUT

# Why a file was recorded, or that it is a copy. Before the time, brackets hold a camera's name.
_REASONS = re.compile(r"(?<![a-z])(timing|motion(_detection)?|alarm)(?![a-z])|[][]", re.IGNORECASE)
_TAGS = re.compile(r"\[([a-z]|[0-9@]+)]|\([0-9]+\)", re.IGNORECASE)
_CAMERA_WORD = re.compile(CAMERA_WORD, re.IGNORECASE)
# Recorders also give each file an id of its own, after the time.
_FILE_ID = re.compile(r"[0-9A-F]{4}|[a-z]{2}[0-9]{5,}")
_SERIAL = re.compile(
    r"(?:img|image|frame|part|seq|dsc|vid|clip|event|file)?([0-9]+)|(?=.*[0-9])[0-9a-f]{6,}", re.IGNORECASE
)
_SEPARATORS = re.compile(r"([-_ ]+)")
# Files of different cameras that were started together may be this far apart.
_TOGETHER_SECONDS = 5
_MAX_IMAGES_A_SECOND = 64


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
    rests: Sequence[str], times: Sequence[float], are_videos: Sequence[bool], is_utc: bool, insist: bool
) -> list[Member]:
    """A camera for each file. With `insist`, a number that could count the images of a second is a camera's."""
    families: dict[tuple[object, ...], list[int]] = defaultdict(list)
    paths = [rest.rpartition("/") for rest in rests]
    folder_words = camera_folders([folders for folders, _, _ in paths], times, is_utc)
    words = [_Words(folder_words[folders], *_name_words(name)) for folders, _, name in paths]
    for n, own in enumerate(words):
        families[own.folders, own.text, are_videos[n]].append(n)
    names, fractions = [""] * len(words), [0.0] * len(words)
    for rows in families.values():
        first, own_times, is_video = words[rows[0]], [times[n] for n in rows], are_videos[rows[0]]
        columns = [[words[n].numbers[column][1] for n in rows] for column in range(len(first.numbers))]
        kept: list[int] = []
        # Each number is judged within the cameras that those with fewer values make.
        for column, values in sorted(enumerate(columns), key=lambda pair: len(set(pair[1]))):
            follows = first.numbers[column][0] >= first.time_at
            if follows and not is_video and _are_fractions(values, own_times):
                for n, value in zip(rows, values, strict=True):
                    fractions[n] = float(f"0.{value}")
                continue
            cameras: dict[tuple[str, ...], list[tuple[str, float]]] = defaultdict(list)
            for value, time, *camera in zip(values, own_times, *(columns[n] for n in kept), strict=True):
                cameras[*camera,].append((value, time))
            if any(_are_cameras(own, follows, is_video, insist) for own in cameras.values()):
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


@lru_cache(maxsize=4096)
def _name_words(name: str) -> tuple[tuple[str, ...], tuple[tuple[int, str], ...], int]:
    before, _, after = name.partition(CUT)
    early, late = (_SEPARATORS.split(_REASONS.sub("", part).strip(TRIM)) for part in (before, _TAGS.sub("", after)))
    text = [*early, "_", *late]
    numbers = {
        place: word
        for place, word in enumerate(text)
        if _SERIAL.fullmatch(word) or (place > len(early) and _FILE_ID.fullmatch(word))
        if place in (0, len(early) + 1) or not _CAMERA_WORD.fullmatch(text[place - 2])
    }
    return tuple("#" if place in numbers else word for place, word in enumerate(text)), (*numbers.items(),), len(early)


@lru_cache(maxsize=4096)
def _spelled(text: tuple[str, ...], numbers: tuple[tuple[int, str], ...]) -> str:
    kept = dict(numbers)
    words = [kept.get(place, "" if word == "#" else word) for place, word in enumerate(text)]
    return re.sub(r"([-_ ])[-_ ]*_", r"\1", "".join(words)).strip(TRIM)


def _are_fractions(values: Sequence[str], times: Sequence[float]) -> bool:
    """Milliseconds or microseconds spread over the whole second, where a counter would rise by ones."""
    if not all(value.isdigit() and len(value) in (3, 6) for value in values):
        return False
    numbers = sorted(set(map(int, values)))
    is_counter = len(numbers) == len(values) and numbers[-1] - numbers[0] < 2 * len(numbers)
    is_counter |= max(Counter(times).values()) > _MAX_IMAGES_A_SECOND
    return numbers[-1] >= 10 ** (len(values[0]) - 1) and not is_counter


def _are_cameras(files: Sequence[tuple[str, float]], follows: bool, is_video: bool, insist: bool) -> bool:
    """Numbers are cameras' if they are in use at the same time; a serial number's files come one after another."""
    spans: dict[str, tuple[float, float]] = {}
    for value, time in files:
        first, last = spans.get(value, (time, time))
        spans[value] = min(first, time), max(last, time)
    if len(spans) == 1:
        return not follows
    if not is_video and len(spans) == len(files):
        return False
    if is_video and not follows and len(spans) <= len(files) / 2:  # No two videos share a serial number.
        return True
    slack = _TOGETHER_SECONDS if is_video else 0
    are_together = any(later[0] < earlier[1] + slack for earlier, later in pairwise(sorted(spans.values())))
    if not are_together or is_video or not follows:
        return are_together
    if any(re.match("0+$|0000", value) for value in spans) or len(spans) > _MAX_IMAGES_A_SECOND:
        return False  # They count the images of each second.
    if not insist:
        raise McmotError(
            f"The numbers after the images' times ({', '.join(sorted(spans)[:3])}) can be read in more than one way. "
            "Choose one:\n  --layout timed: each is a camera\n  --layout images: they count one camera's images"
        )
    return True
