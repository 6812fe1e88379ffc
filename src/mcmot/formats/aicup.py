"""The AI CUP submission: MOTChallenge text, one file a recording, whose frames run on from camera to camera."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcmot.errors import McmotError
from mcmot.formats import motchallenge
from mcmot.formats.box_table import MAX_FRAME, TableFile
from mcmot.formats.naming import Setting
from mcmot.tables.boxes import Boxes, arrow_column
from mcmot.tables.frames import Frames


def is_submission(file: TableFile, setting: Setting) -> bool:
    """Whether a MOTChallenge file is named after a recording of several cameras."""
    name, camera = file.hints
    cameras = setting.cameras_of(name)
    return name == camera and setting.camera is None and len(cameras) > 1 and name not in cameras


def split_cameras(file: TableFile, frames: Frames) -> TableFile:
    """Give each row the camera and the frame that its running number stands for."""
    cells, name = file.cells, file.hints[0]
    rows = np.concatenate([rows for (recording, _), rows in frames.camera_rows().items() if recording == name])
    number = cells.whole_numbers("frame")
    cause = f"the cameras of {name} have frames 1 to {len(rows)} between them."
    cells.refuse((number < 1) | (number > len(rows)), "frame", cause)
    shown = frames.take(rows[number - 1])
    table = cells.table.drop_columns("frame").append_column("frame", arrow_column(shown.frame))
    table = table.append_column("camera", arrow_column(shown.camera))
    return TableFile(cells.with_exact_names(table), file.hints)


def texts(boxes: Boxes, frames: Frames | None, length: int | None) -> Iterator[tuple[str, bytes]]:
    """Each recording's file. With no `frames`, every camera has `length` frames, or as many as its recording."""
    number = _counted(boxes, frames) if frames is not None else _spaced(boxes, length)
    numbered = replace(boxes, frame=number)
    for recording in dict.fromkeys(own for own, _ in (boxes if frames is None else frames).camera_rows()):
        yield recording, motchallenge.text(numbered.take(boxes.recording == recording), score_digits=2)


def _counted(boxes: Boxes, frames: Frames) -> np.ndarray:
    number, box_rows = np.zeros(len(boxes), np.int64), boxes.camera_rows()
    passed: dict[str, int] = {}
    for (recording, camera), rows in frames.camera_rows().items():
        before = passed.get(recording, 0)
        if (own := box_rows.get((recording, camera))) is not None:
            number[own] = before + np.searchsorted(frames.frame[rows], boxes.frame[own]) + 1
        passed[recording] = before + len(rows)
    return number


def _spaced(boxes: Boxes, length: int | None) -> np.ndarray:
    if length is not None and length < (last := boxes.frame.max(initial=1)):
        raise McmotError(f"--frames is {length}, but there is a box in frame {last}. Give at least that many.")
    if length is not None and length > MAX_FRAME:
        raise McmotError(f"--frames is past the limit of {MAX_FRAME:,}.")
    number = boxes.frame.copy()
    for code in range(len(boxes.recording.categories)):
        own = boxes.recording.codes == code
        place = np.unique(boxes.camera.codes[own], return_inverse=True)[1]
        number[own] += place * (length or boxes.frame[own].max(initial=0))
    return number
