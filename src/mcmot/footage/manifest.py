"""A table that lists an archive's files: `recording, camera, path, start`."""

import logging
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby

import pyarrow.fs as pafs

from mcmot.errors import McmotError
from mcmot.footage.clips import IMAGE_SUFFIXES, Clip, File
from mcmot.footage.folders import Folder, image_clip, listed
from mcmot.footage.local_time import ClockOptions, Moment
from mcmot.footage.name_times import CUT, read_name, settle_order
from mcmot.footage.named_clips import with_named_times
from mcmot.footage.timeline import snapshot_clips
from mcmot.formats.box_table import ALIASES
from mcmot.formats.cells import Cells
from mcmot.formats.clock_cells import UNIX_SECONDS
from mcmot.formats.delimited import read_text_table
from mcmot.io.locations import Location

log = logging.getLogger(__name__)

FROM_MANIFEST = "the manifest"
_COLUMNS = ("recording", "camera", "path", "start")
_ALIASES = {**{alias: name for alias, name in ALIASES.items() if name in _COLUMNS}, "start_time": "start"}
_CLOCK = re.compile(r"([0-9]+):([0-5][0-9]):([0-5][0-9](?:[.,][0-9]+)?)")
_SPREADSHEET_DATE = re.compile(r"[45][0-9]{4}(?:[.,]([0-9]+))?")
_PLAIN = re.compile(r"[0-9.,]+$|[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9:.,+Z-]+$")
_SECONDS = re.compile(r"[0-9]+(?:[.,][0-9]+)?")


def read_manifest(file: Location, clock: ClockOptions) -> list[Clip]:
    """Paths count from the table's folder. A file with no `start` follows the row before it of its camera."""
    cells = read_text_table(file, {"camera", "path"}, _ALIASES)
    if not len(cells.table):
        raise McmotError(f"{file} lists no footage.")
    lacking = [name for name in _COLUMNS if name not in cells]
    if lacking and (unread := [name for name in cells.table.column_names if name and name not in _COLUMNS]):
        log.warning(f"{file} has no `{'` or `'.join(lacking)}` column. These are not read: {', '.join(unread)}.")
    cameras, paths = list(cells.names("camera")), list(cells.names("path"))
    recordings = list(cells.names("recording")) if "recording" in cells else [file.stem] * len(paths)
    with ThreadPoolExecutor(16) as pool:
        locations = [file.parent.resolve(path) for path in paths]
        infos = list(pool.map(Location.info, locations))
    clips: dict[str, list[Clip]] = {name: [] for name in recordings}
    snapshots: dict[Clip, list[tuple[File, Moment]]] = {}
    seen: dict[tuple[tuple[str, str], Location], int] = {}
    for row, (start, dated) in enumerate(_starts(cells, recordings, clock)):
        names, location, info = (recordings[row], cameras[row]), locations[row], infos[row]
        if seen.setdefault((names, location), row) != row:
            raise McmotError(f"{cells.where(row)}: {paths[row]} is listed twice for camera {cameras[row]}.")
        if info.type == pafs.FileType.NotFound:
            raise McmotError(f"{cells.where(row)}: {location} does not exist.")
        blank = Clip(*names, (), start=None, dated=dated, clock_from=FROM_MANIFEST if dated else "")
        if info.type == pafs.FileType.File:
            files, is_image = (listed(location, info),), location.suffix in IMAGE_SUFFIXES
            if is_image and start is not None:
                snapshots.setdefault(blank, []).append((files[0], start))
                continue
            clip = replace(blank, files=files, image_frames=(1,) if is_image else ())
        elif images := Folder(location).images:
            clip = replace(blank, files=tuple(images), image_frames=image_clip(*names, images).image_frames)
        else:
            raise McmotError(f"{cells.where(row)}: the folder {location} holds no images.")
        clips[recordings[row]] += _placed(clip, start, clock)
    for blank, own in snapshots.items():
        clips[blank.recording] += snapshot_clips(blank, own)
    return [clip for own in clips.values() for clip in _finished(own, file.parent, clock)]


def _placed(clip: Clip, start: Moment | None, clock: ClockOptions) -> list[Clip]:
    """A row's clips. Images whose names have times keep their distances, with the first at `start`."""
    if start is None:
        return [clip]
    unix_seconds, zone, repeat_seconds = start
    timed = with_named_times([clip], clip.location, clock) if len(clip.files) > 1 else [clip]
    if not timed[0].image_times:
        return [replace(clip, start=unix_seconds, timezone=zone, repeat_seconds=repeat_seconds)]
    later = unix_seconds - (timed[0].start or 0)
    return [
        replace(one, start=(one.start or 0) + later, timezone=zone, dated=clip.dated, clock_from=clip.clock_from)
        for one in timed
    ]


def _finished(clips: list[Clip], folder: Location, clock: ClockOptions) -> list[Clip]:
    """A recording's clips: timed by their names if no row has a start, and with runs of lone images joined."""
    if all(clip.start is None for clip in clips):
        clips = with_named_times(clips, folder, clock)
    joined: list[Clip] = []
    by_camera = sorted(clips, key=lambda clip: clip.camera)
    for (_, folder_of_run), group in groupby(by_camera, lambda clip: (clip.camera, _run_of(clip))):
        run = list(group)
        if folder_of_run is not None:
            files = tuple(clip.files[0] for clip in run)
            run = [replace(run[0], files=files, image_frames=tuple(range(1, len(files) + 1)))]
        for clip in run:
            joined.append(replace(clip, timezone=joined[-1].timezone) if clip.start is None and joined else clip)
    return joined


def _run_of(clip: Clip) -> Location | None:
    return clip.location if clip.start is None and clip.image_frames == (1,) else None


def _starts(cells: Cells, recordings: list[str], clock: ClockOptions) -> list[tuple[Moment | None, bool]]:
    """Each row's start, and whether its recording's starts are dates."""
    if "start" not in cells:
        return [(None, False)] * len(recordings)
    texts = cells.names("start", optional=True)
    serials = [_SPREADSHEET_DATE.fullmatch(text) for text in texts.categories]
    if all(serials) and any(serial and len(serial[1] or "") > 4 for serial in serials):
        cause = "it looks like a spreadsheet's count of days. Write 2026-03-01T14:30:00, or seconds to 3 decimals."
        cells.refuse(texts.codes >= 0, "start", cause)
    respelled = _as_iso(list(texts.categories), clock.date_order)
    kinds: dict[str, str] = {}
    starts = []
    for row, text in enumerate(texts):
        try:
            start, kind = (
                _parse_start(respelled.get(text, text), clock, cells.where(row))
                if isinstance(text, str)
                else (None, None)
            )
        except ValueError:
            raise McmotError(
                f"{cells.where(row)}: `start` is {text!r:.60}. Write seconds with no separator of thousands, "
                "14:30:00, or a date like 2026-03-01T14:30:00+08:00."
            ) from None
        if kind is not None and kinds.setdefault(recordings[row], kind) != kind:
            raise McmotError(
                f"{cells.where(row)}: `start` is {kind}, but earlier in this recording it is {kinds[recordings[row]]}. "
                "Write them all in one way."
            )
        starts.append(start)
    return [(start, "date" in kinds.get(recording, "")) for start, recording in zip(starts, recordings, strict=True)]


def _as_iso(texts: list[str], date_order: str | None) -> dict[str, str]:
    """The local times that are spelled as a spreadsheet saves them, such as 22/03/2026 8:14, in ISO 8601."""
    found = ((text, read_name(text.replace("/", "-"))) for text in texts if not _PLAIN.match(text))
    named = [(text, time) for text, time in found if time and time.rest == CUT and not time.zone]
    walls = (datetime.fromtimestamp(wall, UTC).replace(tzinfo=None) for wall in settle_order(named, date_order))
    return {text: wall.isoformat() for (text, _), wall in zip(named, walls, strict=True)}


def _parse_start(text: str, clock: ClockOptions, where: str) -> tuple[Moment, str]:
    """A ValueError refuses also what could be read two ways: 1,234, and dates or times in bare digits like 080000."""
    if _SECONDS.fullmatch(text):
        seconds = float(text.replace(",", "."))
        if seconds >= UNIX_SECONDS[1] or re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}|0[0-9]{3,}", text):
            raise ValueError(text)
        if seconds >= UNIX_SECONDS[0]:
            return clock.moment(seconds, "UTC", where), "a date with a time zone"
        return Moment(seconds, ""), "in seconds"
    if time := _CLOCK.fullmatch(text):
        return Moment(int(time[1]) * 3600 + int(time[2]) * 60 + float(time[3].replace(",", ".")), ""), "in seconds"
    written = datetime.fromisoformat(text)
    return clock.of_datetime(
        written, where
    ), f"a date with {'a' if written.tzinfo or clock.timezone else 'no'} time zone"
