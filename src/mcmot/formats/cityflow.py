"""The CityFlow (AI City Challenge) submission: `camera id frame x y w h -1 -1` in whole numbers."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mcmot.formats.box_table import TableFile
from mcmot.formats.cells import Cells
from mcmot.formats.delimited import headerless_text
from mcmot.formats.naming import Names, Setting
from mcmot.tables.boxes import BOX, Boxes
from mcmot.tables.frames import Frames

COLUMNS = ("camera", "id", "frame", *BOX, "column 8", "column 9")

log = logging.getLogger(__name__)


def fits(cells: Cells) -> bool:
    """Nine columns of which the seventh is a height. MOTChallenge has a flag or a confidence there."""
    names = cells.table.column_names
    return len(names) == len(COLUMNS) and len(cells) > 0 and np.median(cells.numbers(names[6])) > 1


def camera_numbers(cameras: Sequence[str]) -> dict[str, int]:
    """The number that each name ends in (`c006` is 6) if these tell the cameras apart, else 1, 2, ..."""
    own = {name: int(end[0]) for name in cameras if (end := re.search(r"[0-9]{1,9}\Z", name))}
    return own if len({*own.values()}) == len(cameras) else {name: n for n, name in enumerate(cameras, 1)}


def read_rows(cells: Cells, hints: Names, setting: Setting) -> TableFile:
    """Cameras get back their names where the frames table has them."""
    cells = replace(cells, table=cells.table.rename_columns(COLUMNS))
    known = setting.cameras_of(setting.recording or hints[0]) or [*dict.fromkeys(own for _, own in setting.cameras)]
    names = {number: name for name, number in camera_numbers(known).items()}
    numbers, rows = np.unique(cells.whole_numbers("camera"), return_inverse=True)
    camera = pa.array([names.get(number, str(number)) for number in numbers.tolist()]).take(rows)
    return TableFile(cells.with_exact_names(cells.table.set_column(0, "camera", camera)), hints)


def texts(boxes: Boxes, frames: Frames | None) -> Iterator[tuple[str, bytes]]:
    """Each recording's file."""
    cameras = list((boxes if frames is None else frames).camera_rows())
    for recording in dict.fromkeys(own for own, _ in cameras):
        numbers = camera_numbers([camera for own, camera in cameras if own == recording])
        if renamed := [f"{name} is {number}" for name, number in numbers.items() if name != str(number)]:
            log.info("CityFlow numbers its cameras. In %s, %s.", recording, ", ".join(renamed))
        own = boxes.take(boxes.recording == recording)
        camera = np.array([numbers.get(name, 0) for name in own.camera.categories], np.int64)[own.camera.codes]
        pixels = np.rint(own.xywh).astype(np.int64).T
        columns = [camera, own.ids, own.frame, *pixels[:2], *np.maximum(pixels[2:], 1), *[np.full(len(own), -1)] * 2]
        order = np.lexsort((own.ids, own.frame, camera))
        yield recording, headerless_text([column[order] for column in columns], " ")
