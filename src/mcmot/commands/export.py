"""`mcmot export`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa

from mcmot import answers
from mcmot.errors import McmotError
from mcmot.formats import Table, aicup, cityflow, cvat, motchallenge, read_tracks
from mcmot.formats.delimited import write_csv
from mcmot.formats.names import file_name
from mcmot.io.locations import Location, Place
from mcmot.io.outputs import claim_file, replace_export
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames

Files = Iterable[tuple[str, bytes]]  # a path without its extension, and the content


@dataclass(frozen=True)
class Request:
    """What every format is made from."""

    boxes: Boxes
    frames: Frames | None  # None for a box table
    length: int | None  # --frames
    interval_seconds: float


def export(
    tracks: Table,
    *,
    format: str,
    out: Place,
    frames: int | None = None,
    interval_seconds: float = 900,
    overwrite: bool = False,
) -> Location:
    """Write tracks for another tool, and return the file or the folder.

    A format of many files takes a folder, or a name with the format's extension when there is only one to write.
    `frames` is each camera's length, for the `aicup` export of a box table. `interval_seconds` serves `counts`.
    """
    if format not in FOLDERS and format not in TABLES:
        raise McmotError(f"There is no format {format!r}. Give --format one of {', '.join([*FOLDERS, *TABLES])}.")
    request = Request(*read_tracks(tracks), frames, interval_seconds)
    if frames is not None and (format != "aicup" or request.frames is not None):
        raise McmotError("--frames serves only the aicup export of a box table; a tracks folder lists its own frames.")
    if format in TABLES:
        file = claim_file(out, overwrite=overwrite)
        write_csv(TABLES[format](request), file)
        return file
    suffix, make = FOLDERS[format]
    files = {name + suffix: content for name, content in make(request)}
    if not files:
        raise McmotError(f"{tracks} has no boxes, so there is nothing to export.")
    return _write(files, Location.of(out), suffix, overwrite)


def _write(files: dict[str, bytes], out: Location, suffix: str, overwrite: bool) -> Location:
    if out.suffix == suffix and not out.is_folder():
        if len(files) > 1:
            raise McmotError(f"{out} names one file, but this export has {len(files)}. Give --out a folder.")
        claim_file(out, overwrite=overwrite).write_bytes(*files.values())
        return out
    return replace_export(out, files, suffix, overwrite=overwrite)


def _cameras(request: Request) -> Iterator[tuple[str, Boxes, Frames | None]]:
    """The path, boxes and frames of each camera, also of one that saw nothing."""
    box_rows = request.boxes.camera_rows()
    for names, rows in (box_rows if request.frames is None else request.frames.camera_rows()).items():
        frames = None if request.frames is None else request.frames.take(rows)
        yield "/".join(map(file_name, names)), request.boxes.take(box_rows.get(names, slice(0))), frames


def _mot(request: Request) -> Files:
    return [(path, motchallenge.text(boxes)) for path, boxes, _ in _cameras(request)]


def _aicup(request: Request) -> Files:
    return [(file_name(name), text) for name, text in aicup.texts(request.boxes, request.frames, request.length)]


def _cityflow(request: Request) -> Files:
    return [(file_name(name), text) for name, text in cityflow.texts(request.boxes, request.frames)]


def _cvat(request: Request) -> Files:
    return [(path, cvat.text(boxes, path, frames)) for path, boxes, frames in _cameras(request)]


def _csv(request: Request) -> pa.Table:
    boxes = request.boxes
    return replace(boxes, xywh=boxes.xywh.round(3), embedding=None).to_arrow()


def _answer(ask: Callable[[pd.DataFrame, Request], pd.DataFrame]) -> Callable[[Request], pa.Table]:
    """A table that is made from the journeys."""
    return lambda request: pa.Table.from_pandas(ask(answers.journeys(request.boxes), request), preserve_index=False)


# The formats of many files, with their extension, and those that are one CSV table.
FOLDERS: dict[str, tuple[str, Callable[[Request], Files]]] = {
    "mot": (".txt", _mot),
    "aicup": (".txt", _aicup),
    "cityflow": (".txt", _cityflow),
    "cvat": (".xml", _cvat),
}
TABLES: dict[str, Callable[[Request], pa.Table]] = {
    "csv": _csv,
    "journeys": _answer(lambda journeys, _: journeys),
    "counts": _answer(lambda journeys, request: answers.counts(journeys, request.interval_seconds, request.frames)),
    "od": _answer(lambda journeys, _: answers.origin_destination(journeys)),
    "links": _answer(lambda journeys, _: answers.camera_links(journeys)),
}
