"""CityFlow (the AI City Challenge): its scoring rules, and its submission, `camera id frame x y w h -1 -1`."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.formats.box_table import TableFile
from mcmot.formats.cells import Cells
from mcmot.formats.delimited import headerless_text
from mcmot.formats.naming import Names, Setting
from mcmot.formats.scope import Scope
from mcmot.io.locations import Location
from mcmot.tables.boxes import BOX, Boxes
from mcmot.tables.frames import Frames

COLUMNS = ("camera", "id", "frame", *BOX, "column 8", "column 9")
ROI_FILE = "roi.jpg"

_MIN_TELLING_ROWS = 20
_CAMERA_FOLDER = re.compile(r"/S\d\d/c\d{3}\Z")

log = logging.getLogger(__name__)


def fits(cells: Cells) -> bool:
    """Nine columns of which the seventh is a height. MOTChallenge has a flag or a confidence there."""
    names = cells.table.column_names
    if len(names) != len(COLUMNS) or not len(cells) or np.median(cells.numbers(names[6])) <= 1:
        return False
    # A confidence in percent is as large, but MOTChallenge has an id once in a frame, or no ids.
    first, second = (cells.numbers(name) for name in names[:2])
    is_unique = len(cells) >= _MIN_TELLING_ROWS and not pd.MultiIndex.from_arrays([first, second]).has_duplicates
    return not (is_unique or (second == -1).all())


def camera_numbers(cameras: Sequence[str]) -> dict[str, int]:
    """The number that each name ends in (`c006` is 6) if these tell the cameras apart, else 1, 2, ..."""
    own = {name: int(end[0]) for name in cameras if (end := re.search(r"[0-9]{1,9}\Z", name))}
    return own if len({*own.values()}) == len(cameras) else {name: n for n, name in enumerate(cameras, 1)}


def read_rows(cells: Cells, file: Location, hints: Names, setting: Setting) -> list[TableFile]:
    """Cameras get back their names where the frames table has them."""
    cells = replace(cells, table=cells.table.rename_columns(COLUMNS))
    known = setting.cameras_of(setting.recording or hints[0]) or [*dict.fromkeys(own for _, own in setting.cameras)]
    names = {number: name for name, number in camera_numbers(known).items()}
    numbers, rows = np.unique(cells.whole_numbers("camera"), return_inverse=True)
    camera = pa.array([names.get(number, str(number)) for number in numbers.tolist()]).take(rows)
    cells = cells.with_exact_names(cells.table.set_column(0, "camera", camera))
    if setting.role != "labels" or pd.Series(rows).groupby(cells.whole_numbers("id")).nunique().min() < 2:
        return [TableFile(cells, hints)]
    # Every vehicle passes two cameras, as in the evaluation kit's truth. The kit keeps the regions in ROIs/.
    masks = {own.parent.name: own for own in (file.parent / "ROIs").entries(recursive=True) if own.name == ROI_FILE}
    return [
        TableFile(cells.keep(rows == n), hints, Scope(interest=_region(masks.get(f"c{number:03}")), multi_camera=True))
        for n, number in enumerate(numbers)
    ]


def with_rules(table: TableFile, file: Location) -> TableFile:
    """A camera's `gt/gt.txt` under CityFlow's rules, if it lies in a folder such as `S01/c001` or beside a roi.jpg."""
    folder = file.parent.parent
    mask = folder / ROI_FILE if (folder / ROI_FILE).exists() else None
    if mask is None and not _CAMERA_FOLDER.search(folder.path):
        return table
    return replace(table, scope=replace(table.scope or Scope(), interest=_region(mask), multi_camera=True))


def _region(mask: Location | None) -> np.ndarray | None:
    """(H, W) the white pixels."""
    from PIL import Image

    if mask is None:
        return None
    try:
        with mask.open() as stream, Image.open(stream) as picture:
            return np.asarray(picture.convert("L")) == 255
    except (OSError, Image.DecompressionBombError) as error:
        raise McmotError(f"{mask} should show the camera's region of interest, but it is no readable image.") from error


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
