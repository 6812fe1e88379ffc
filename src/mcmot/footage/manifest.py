"""A table that lists an archive's files: `recording, camera, path, start`."""

import logging
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pyarrow.fs as pafs

from mcmot.errors import McmotError
from mcmot.footage.clips import Clip
from mcmot.footage.folders import Folder, image_clip, listed
from mcmot.formats.box_table import ALIASES
from mcmot.formats.cells import Cells
from mcmot.formats.delimited import read_text_table
from mcmot.io.locations import Location

log = logging.getLogger(__name__)

_COLUMNS = ("recording", "camera", "path", "start")
_ALIASES = {**{alias: name for alias, name in ALIASES.items() if name in _COLUMNS}, "start_time": "start"}
_UNIX_SECONDS = (1e9, 1e10)  # from 2001 to 2286
_CLOCK = re.compile(r"([0-9]+):([0-5][0-9]):([0-5][0-9](?:[.,][0-9]+)?)")
_SPREADSHEET_DATE = re.compile(r"[45][0-9]{4}(?:[.,]([0-9]+))?")
_SECONDS = re.compile(r"[0-9]+(?:[.,][0-9]+)?")


def read_manifest(file: Location) -> list[Clip]:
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
    clips = []
    seen: dict[tuple[tuple[str, str], Location], int] = {}
    for row, (start, dated) in enumerate(_starts(cells, recordings)):
        names, location, info = (recordings[row], cameras[row]), locations[row], infos[row]
        if seen.setdefault((names, location), row) != row:
            raise McmotError(f"{cells.where(row)}: {paths[row]} is listed twice for camera {cameras[row]}.")
        if info.type == pafs.FileType.NotFound:
            raise McmotError(f"{cells.where(row)}: {location} does not exist.")
        if info.type == pafs.FileType.File:
            clip = Clip(*names, (listed(location, info),))
        elif images := Folder(location).images:
            clip = image_clip(*names, images)
        else:
            raise McmotError(f"{cells.where(row)}: the folder {location} holds no images.")
        clips.append(replace(clip, start=start, dated=dated))
    return clips


def _starts(cells: Cells, recordings: list[str]) -> list[tuple[float | None, bool]]:
    """Each row's start in seconds, and whether its recording's starts are dates."""
    if "start" not in cells:
        return [(None, False)] * len(recordings)
    texts = cells.names("start", optional=True)
    serials = [_SPREADSHEET_DATE.fullmatch(text) for text in texts.categories]
    if all(serials) and any(serial and len(serial[1] or "") > 4 for serial in serials):
        cause = "it looks like a spreadsheet's count of days. Write 2026-03-01T14:30:00, or seconds to 3 decimals."
        cells.refuse(texts.codes >= 0, "start", cause)
    kinds: dict[str, str] = {}
    starts = []
    for row, text in enumerate(texts):
        try:
            start, kind = _parse_start(text) if isinstance(text, str) else (None, None)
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


def _parse_start(text: str) -> tuple[float, str]:
    """A ValueError refuses also what could be read two ways: 1,234, and dates or times in bare digits like 080000."""
    if _SECONDS.fullmatch(text):
        seconds = float(text.replace(",", "."))
        if seconds >= _UNIX_SECONDS[1] or re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}|0[0-9]{3,}", text):
            raise ValueError(text)
        return seconds, "a date with a time zone" if seconds >= _UNIX_SECONDS[0] else "in seconds"
    if clock := _CLOCK.fullmatch(text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", ".")), "in seconds"
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        return moment.replace(tzinfo=UTC).timestamp(), "a date with no time zone"
    return moment.timestamp(), "a date with a time zone"
