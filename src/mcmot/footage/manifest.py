"""A table that lists an archive's files: `recording, camera, path, start`."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pyarrow.fs as pafs

from mcmot.errors import McmotError
from mcmot.footage.clips import Clip
from mcmot.footage.folders import Folder, image_clip, listed
from mcmot.formats.cells import Cells
from mcmot.formats.delimited import read_text_table
from mcmot.locations import Location

_CLOCK = re.compile(r"([0-9]+):([0-5][0-9]):([0-5][0-9](?:[.,][0-9]+)?)")
_SECONDS = re.compile(r"[0-9]+(?:[.,][0-9]+)?")


def read_manifest(file: Location) -> list[Clip]:
    """Paths count from the table's folder. A file with no `start` follows the row before it of its camera."""
    cells = read_text_table(file, {"camera", "path"})
    if not len(cells.table):
        raise McmotError(f"{file} lists no footage.")
    cameras, paths = list(cells.names("camera")), list(cells.names("path"))
    recordings = list(cells.names("recording")) if "recording" in cells else [file.stem] * len(paths)
    with ThreadPoolExecutor(16) as pool:
        locations = [file.parent.resolve(path) for path in paths]
        infos = list(pool.map(Location.info, locations))
    clips, seen = [], {}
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
    kinds: dict[str, str] = {}
    starts = []
    for row, text in enumerate(cells.table["start"].to_pylist()):
        start, kind = _parse_start(text.strip(), cells.where(row)) if text and text.strip() else (None, None)
        if kind is not None and kinds.setdefault(recordings[row], kind) != kind:
            raise McmotError(
                f"{cells.where(row)}: `start` is {kind}, but earlier in this recording it is {kinds[recordings[row]]}. "
                "Write them all in one way."
            )
        starts.append(start)
    return [(start, "date" in kinds.get(recording, "")) for start, recording in zip(starts, recordings, strict=True)]


def _parse_start(text: str, where: str) -> tuple[float, str]:
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", text):
        raise McmotError(f"{where}: `start` {text} could be thousands or decimals. Write it with no comma.")
    if _SECONDS.fullmatch(text):
        return float(text.replace(",", ".")), "in seconds"
    if clock := _CLOCK.fullmatch(text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", ".")), "in seconds"
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise McmotError(
            f"{where}: `start` is {text!r:.60}. Write seconds, 14:30:00, or a date like 2026-03-01T14:30:00+08:00."
        ) from None
    if moment.tzinfo is None:
        return moment.replace(tzinfo=UTC).timestamp(), "a date with no time zone"
    return moment.timestamp(), "a date with a time zone"
