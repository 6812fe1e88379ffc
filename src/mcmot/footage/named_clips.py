"""Clips whose clock comes from the names of their files and folders."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from mcmot.errors import McmotError
from mcmot.footage.clips import VIDEO_SUFFIXES, Clip, File
from mcmot.footage.folders import Folder, image_clip
from mcmot.footage.local_time import ClockOptions, Moment
from mcmot.footage.name_cameras import name_cameras
from mcmot.footage.name_times import CUT, NameTime, read_name, settle_order
from mcmot.footage.timeline import snapshot_clips
from mcmot.io.locations import Location

log = logging.getLogger(__name__)

FROM_NAMES = "the names of the files"
_MAX_DEPTH = 8
# Up to this share of the files may be named otherwise than the rest, as a background or an old export is.
_STRAY_SHARE = 0.1
# So many images in a folder of their own, or under one time, are a camera's frames.
_RUN_IMAGES = 10
_LAST_NUMBER = re.compile(r"[0-9]+(?=[^0-9]*$)")


class _Named(NamedTuple):
    file: File
    is_video: bool
    time: NameTime


def timed_clips(folder: Folder, clock: ClockOptions, insist: bool = False) -> list[Clip]:
    """All the footage under a folder as one recording, or nothing if its names have no times.

    Without `insist`, also nothing if the folder is better read as one whose names have none.
    """
    files = list(_walk(folder, _MAX_DEPTH))
    named = _read_names(files, folder.location)
    untimed = sorted({*files} - {one.file for one in named}) if 0 < len(named) < len(files) else []
    if not named or (not insist and len(named) <= _STRAY_SHARE * len(files)):
        return []
    walls = settle_order([(one.file.location.name, one.time) for one in named], clock.date_order)
    rests = [CUT.join([one.time.rest.rpartition("/")[0] + "/", ""]) if _counts(one) else one.time.rest for one in named]
    is_utc = all(one.time.zone == "UTC" for one in named)
    members = name_cameras(rests, walls, [one.is_video for one in named], is_utc, insist)
    cameras: dict[str, list[tuple[_Named, Moment]]] = defaultdict(list)
    for one, wall, member in zip(named, walls, members, strict=True):
        moment = clock.moment(wall + member.fraction, one.time.zone, one.file.location)
        cameras[member.camera or folder.name].append((one, moment))
    if not insist and (footage := _untimed_footage(untimed, named)):
        if len(cameras) == len(named):
            return []
        raise McmotError(
            f"{footage[0].location} has no time in its name, but {named[0].file.location.name} has. Move or rename "
            "it, or give --layout timed to leave out the files that have none."
        )
    _say_left_out(untimed)
    blanks = {name: Clip(folder.name, name, (), dated=True, clock_from=FROM_NAMES) for name in cameras}
    return [clip for name, own in cameras.items() for clip in _camera_clips(blanks[name], own)]


def with_named_times(clips: Sequence[Clip], root: Location, clock: ClockOptions) -> list[Clip]:
    """Clips that have their cameras already, timed by their names if nearly all their files have times."""
    files = [file for clip in clips for file in clip.files]
    named = _read_names(files, root)
    lacking = {*files} - {one.file for one in named}
    if len(lacking) > _STRAY_SHARE * len(files) or any(lacking.issuperset(clip.files) for clip in clips):
        return list(clips)
    walls = settle_order([(one.file.location.name, one.time) for one in named], clock.date_order)
    timed = {
        one.file: (one, clock.moment(wall, one.time.zone, one.file.location))
        for one, wall in zip(named, walls, strict=True)
    }
    cameras: dict[tuple[str, str], list[tuple[_Named, Moment]]] = defaultdict(list)
    for clip in clips:
        cameras[clip.recording, clip.camera] += [timed[file] for file in clip.files if file in timed]
    for own in cameras.values():
        shared = [moment for one, moment in own if one.is_video and one.time.is_folders]
        if len({*shared}) < len(shared):  # A folder's time is not the start of each of several videos in it.
            return list(clips)
    _say_left_out(sorted(lacking))
    blanks = {names: Clip(*names, (), dated=True, clock_from=FROM_NAMES) for names in cameras}
    return [clip for names, own in cameras.items() for clip in _camera_clips(blanks[names], own)]


def _untimed_footage(untimed: Sequence[File], named: Sequence[_Named]) -> Sequence[File]:
    """Those of the files with no time that are too much to leave out."""
    if not untimed or len(untimed) > _STRAY_SHARE * (len(untimed) + len(named)):
        return untimed
    apart = Counter(map(_folder_of, untimed))
    for folder in {_folder_of(one.file) for one in named}:
        del apart[folder]
    return [file for file in untimed if _is_video(file) or apart[_folder_of(file)] >= _RUN_IMAGES]


def _folder_of(file: File) -> str:
    return file.location.path.rpartition("/")[0]


def _say_left_out(untimed: Sequence[File]) -> None:
    if untimed:
        log.warning(f"Left out {len(untimed):,} file(s) with no time in their names, such as {untimed[0].location}.")


def _walk(folder: Folder, depth: int) -> Iterator[File]:
    yield from (*folder.videos, *folder.images)
    for inner in folder.folders if depth else ():
        yield from _walk(inner, depth - 1)


def _is_video(file: File) -> bool:
    return file.location.suffix in VIDEO_SUFFIXES


def _counts(one: _Named) -> bool:
    """Whether it is one of a run of numbered images, in a folder that is named by the run's start."""
    return one.time.is_folders and not one.is_video


def _read_names(files: Sequence[File], root: Location) -> list[_Named]:
    """Those of the files that have a time. `root` may give its own files a start, and the folders above it a date."""
    named, inside = [], root.path.rstrip("/") + "/"
    own = read_name(f"{root.name}/")
    for file in files:
        path = file.location.path.rpartition(".")[0]
        above, path = (inside, path[len(inside) :]) if path.startswith(inside) else ("", path)
        time = read_name(path, above) or (own._replace(rest=path) if own and above and "/" not in path else None)
        if time is not None:
            named.append(_Named(file, _is_video(file), time))
    named = _without_counters(named, len(files))
    bare = [one for one in named if one.time.digits and not one.time.is_alone]
    return [one for one in named if not one.time.digits] if bare and _count_files(bare, named, files) else named


def _count_files(bare: Sequence[_Named], named: Sequence[_Named], files: Sequence[File]) -> bool:
    """Whether the digits after dates, as in 20260302_0001, rise by ones from the first or go on past any time."""
    if len(files) - len(named) > _STRAY_SHARE * len(bare):
        timed, forms = {one.file for one in named}, {_without_number(one.file) for one in bare}
        if sum(_without_number(file) in forms for file in files if file not in timed) > _STRAY_SHARE * len(bare):
            return True
    days: dict[tuple[object, ...], set[int]] = defaultdict(set)
    for one in bare:
        days[one.time.rest, *one.time.days.values()].add(int(one.time.digits))
    firsts = (1,) if len(bare[0].time.digits) == 2 else (0, 1)  # Hours begin at 0.
    rise_by_ones = all(min(own) in firsts and max(own) - min(own) < len(own) for own in days.values())
    return rise_by_ones and max(map(len, days.values())) > 1


def _without_number(file: File) -> str:
    return _LAST_NUMBER.sub("", file.location.path.rpartition(".")[0])


def _without_counters(named: list[_Named], files: int) -> list[_Named]:
    """Bare digits in dated folders are times of day only if no file's digits say otherwise."""
    bare = [one for one in named if one.time.digits and one.time.is_alone]
    if not bare:
        return named
    seconds = {one.time.seconds for one in bare}
    has_seconds = any(second % 60 for second in seconds)
    if len(seconds) == 1 and len(bare[0].time.digits) == 4:  # As likely a year, unless it is a round time.
        are_times = bare[0].is_video and max(seconds) >= 3600 and max(seconds) % 900 == 0
    elif all(one.is_video for one in bare):
        are_times = max(seconds) >= 3600 or min(seconds) == 0 < len(seconds) - 1 < max(seconds) / 120
    else:
        are_times = max(seconds) >= 60 and (has_seconds or len(seconds) < (max(seconds) - min(seconds)) / 120)
    is_counter = not are_times or files - len(named) > _STRAY_SHARE * files
    return [one for one in named if not (one.time.digits and one.time.is_alone)] if is_counter else named


def _camera_clips(blank: Clip, files: Sequence[tuple[_Named, Moment]]) -> list[Clip]:
    """A camera's clips in order of time. Images beside its videos are their thumbnails."""

    def at(moment: Moment, own: Sequence[File], image_frames: tuple[int, ...] = ()) -> Clip:
        start, zone, repeat = moment
        return replace(
            blank, files=tuple(own), image_frames=image_frames, start=start, timezone=zone, repeat_seconds=repeat
        )

    clips = [at(moment, [one.file]) for one, moment in files if one.is_video]
    if clips and len(clips) < len(files):
        log.warning(f"Camera {blank.camera} has videos, so its {len(files) - len(clips):,} image(s) are left out.")
    elif not clips:
        runs: dict[tuple[Location, Moment], list[File]] = defaultdict(list)
        are_runs = _are_named_by_start([moment.unix_seconds for _, moment in files])
        for one, moment in files:
            if are_runs or _counts(one):
                runs[one.file.location.parent, moment].append(one.file)
        clips = [
            at(moment, own, image_clip(blank.recording, blank.camera, own).image_frames)
            for (_, moment), own in runs.items()
        ]
        snapshots = [(one.file, moment) for one, moment in files if not (are_runs or _counts(one))]
        clips += snapshot_clips(blank, snapshots)
    return sorted(clips, key=lambda clip: clip.start or 0)


def _are_named_by_start(times: Sequence[float]) -> bool:
    """Whether images are frames that were cut from videos, and keep the time in their video's name."""
    starts = sorted(set(times))
    if len(starts) == 1:
        return len(times) > 1
    return len(times) >= _RUN_IMAGES * len(starts) and all(later - one > 60 for one, later in pairwise(starts))
