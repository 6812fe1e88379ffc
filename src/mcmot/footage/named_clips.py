"""Clips whose clock comes from the names of their files and folders."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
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
    members = name_cameras(rests, walls, [one.is_video for one in named], insist)
    cameras: dict[str, list[tuple[_Named, Moment]]] = defaultdict(list)
    for one, wall, member in zip(named, walls, members, strict=True):
        moment = clock.moment(wall + member.fraction, one.time.zone, one.file.location)
        cameras[member.camera or folder.name].append((one, moment))
    if not insist and (len(untimed) > _STRAY_SHARE * len(files) or any(map(_is_video, untimed))):
        if len(cameras) == len(named):
            return []
        raise McmotError(
            f"{untimed[0].location} has no time in its name, but {named[0].file.location.name} has. Move or rename "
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
    return _without_counters(named, len(files))


def _without_counters(named: list[_Named], files: int) -> list[_Named]:
    """Bare digits in dated folders are times of day only if no file's digits say otherwise."""
    bare = [one for one in named if one.time.may_count]
    if not bare:
        return named
    seconds = {one.time.seconds for one in bare}
    has_seconds = any(second % 60 for second in seconds)
    if all(one.is_video for one in bare):
        are_times = max(seconds) >= 3600 or min(seconds) == 0 < len(seconds) - 1 < max(seconds) / 120
    else:
        are_times = max(seconds) >= 60 and (has_seconds or len(seconds) < (max(seconds) - min(seconds)) / 120)
    is_counter = not are_times or files - len(named) > _STRAY_SHARE * files
    return [one for one in named if not one.time.may_count] if is_counter else named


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
        for one, moment in files:
            if _counts(one):
                runs[one.file.location.parent, moment].append(one.file)
        clips = [
            at(moment, own, image_clip(blank.recording, blank.camera, own).image_frames)
            for (_, moment), own in runs.items()
        ]
        clips += snapshot_clips(blank, [(one.file, moment) for one, moment in files if not _counts(one)])
    return sorted(clips, key=lambda clip: clip.start or 0)
