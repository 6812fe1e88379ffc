"""`mcmot export`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from mcmot import answers
from mcmot.config import Config
from mcmot.errors import McmotError
from mcmot.formats import Table, aicup, cityflow, cvat, motchallenge, read_tracks
from mcmot.formats.delimited import write_csv
from mcmot.formats.names import file_name
from mcmot.io.locations import Location, Place
from mcmot.io.outputs import claim_file, replace_export
from mcmot.reporting.sharing import check_pictures
from mcmot.reporting.workbook import workbook
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames

Files = Iterable[tuple[str, bytes]]  # a path without its extension, and the content

_FRAMES_MISUSED = "--frames serves only the aicup export of a box table; a tracks folder lists its own frames."
_NOT_TEXT = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers", ".parquet", ".json", ".pdf", ".zip", ".gz")


@dataclass(frozen=True)
class Request:
    """What the formats of boxes are made from."""

    boxes: Boxes
    frames: Frames | None  # None for a box table
    length: int | None  # --frames


def export(
    tracks: Table,
    *,
    format: str,
    out: Place,
    config: Place | Config | None = None,
    frames: int | None = None,
    interval_seconds: float = 900,
    pictures: str = "all",
    overwrite: bool = False,
) -> Location:
    """Write tracks for another tool, or the answers that they give, and return the file or the folder.

    A format of many files takes a folder, or a name with the format's extension when there is only one to write.
    `frames` is each camera's length, for the `aicup` export of a box table. `interval_seconds` serves the survey, and
    `config` gives it other lines and names than those that the tracks were made with. `pictures` is "all",
    "blurred" or "none": how much footage the workbook shows.
    """
    if format not in (formats := [*FOLDERS, "csv", "workbook", *ANSWERS]):
        raise McmotError(f"There is no format {format!r}. Give --format one of {', '.join(formats)}.")
    if frames is not None and format != "aicup":
        raise McmotError(_FRAMES_MISUSED)
    check_pictures(pictures)
    if format == "workbook":
        file = _claim_workbook(out, overwrite)
        (survey := answers.Survey.of(tracks, config, interval_seconds)).warn()
        file.write_bytes(workbook(survey, pictures))
        return file
    if format in ANSWERS:
        file = _claim_table(out, overwrite)
        survey = answers.Survey.of(tracks, config, interval_seconds)
        write_csv(pa.Table.from_pandas(ANSWERS[format](survey), preserve_index=False), file)
        return file
    request = Request(*read_tracks(tracks), frames)
    if frames is not None and request.frames is not None:
        raise McmotError(_FRAMES_MISUSED)
    if format == "csv":
        file = _claim_table(out, overwrite)
        write_csv(_csv(request), file)
        return file
    suffix, make = FOLDERS[format]
    files = {name + suffix: content for name, content in make(request)}
    if not files:
        raise McmotError(f"{tracks} has no boxes, so there is nothing to export.")
    return _write(files, Location.of(out), suffix, overwrite)


def _claim_workbook(out: Place, overwrite: bool) -> Location:
    if Location.of(out).suffix.lower() != ".xlsx":
        raise McmotError(f"A workbook is an .xlsx file, so --out must end in .xlsx, and {out} does not.")
    return claim_file(out, overwrite=overwrite)


def _claim_table(out: Place, overwrite: bool) -> Location:
    if (suffix := Location.of(out).suffix.lower()) in _NOT_TEXT:
        raise McmotError(
            f"This format is CSV text, which a {suffix} file cannot hold. End --out in .csv, or give --format workbook "
            "for an .xlsx file."
        )
    return claim_file(out, overwrite=overwrite)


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
    table = replace(boxes, xywh=boxes.xywh.round(3), embedding=None).to_arrow()
    if request.frames is None or boxes.time is None or np.isnan(request.frames.clock).all():
        return table
    return table.append_column("clock", pa.array(request.frames.local_clock(boxes.recording, boxes.time).iso(True)))


def _counted(name: str, needs: str | None = None) -> Callable[[answers.Survey], pd.DataFrame]:
    """A table of the survey, with a warning for each camera in doubt. It `needs` some camera to have that setting."""

    def table(survey: answers.Survey) -> pd.DataFrame:
        if needs and not any(getattr(camera.settings, needs) for camera in survey.cameras.values()):
            raise McmotError(f"No camera has `{needs}`. Draw them with `mcmot zones`, and give that file as --config.")
        survey.warn()
        return getattr(survey, name)

    return table


# The formats of many files, with their extension, and the answers that are one CSV table.
FOLDERS: dict[str, tuple[str, Callable[[Request], Files]]] = {
    "mot": (".txt", _mot),
    "aicup": (".txt", _aicup),
    "cityflow": (".txt", _cityflow),
    "cvat": (".xml", _cvat),
}
ANSWERS: dict[str, Callable[[answers.Survey], pd.DataFrame]] = {
    "counts": _counted("counts"),
    "movements": _counted("movements"),
    "crossings": _counted("crossings", "lines"),
    "speeds": _counted("speeds", "sections"),
    "parked": lambda survey: survey.parked,
    "journeys": lambda survey: survey.journeys,
    "od": lambda survey: answers.origin_destination(survey.journeys),
    "links": lambda survey: answers.camera_links(survey.journeys),
}
