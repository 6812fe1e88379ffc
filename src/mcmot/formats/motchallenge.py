"""MOTChallenge text: `frame, id, x, y, w, h, score, ...` with no header, one file a camera."""

import configparser
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.formats.box_table import TableFile
from mcmot.formats.cells import Cells
from mcmot.formats.delimited import fixed_point, headerless_text
from mcmot.formats.naming import Names
from mcmot.io.locations import Location
from mcmot.tables.boxes import BOX, Boxes

COLUMNS = ("frame", "id", *BOX, "score", "column 8", "column 9", "column 10")


def read_rows(cells: Cells, file: Location, hints: Names) -> TableFile:
    """In ground truth, the seventh column is no score: 0 there marks a row that is not scored."""
    width = cells.table.num_columns
    cells = replace(cells, table=cells.table.rename_columns(COLUMNS[:width]))
    ignored = None
    if "score" in cells:
        score = cells.numbers("score")
        is_truth = (file.stem == "gt" or width == 9) and np.isin(score, (0, 1)).all()
        if is_truth or (score == -1).all():
            cells = replace(cells, table=cells.table.drop_columns("score"))
        if is_truth:
            unscored = cells.keep(score == 0)
            ignored = np.column_stack([unscored.numbers(name) for name in ("frame", *BOX)])
            cells = cells.keep(score == 1)
    if is_in_sequence(file) and (rate := frame_rate(file.parent)):
        cells = replace(cells, table=cells.table.append_column("time", pa.array((cells.numbers("frame") - 1) / rate)))
    return TableFile(cells, hints, ignored)


def is_in_sequence(file: Location) -> bool:
    """Whether a file is a sequence folder's `gt/gt.txt` or `det/det.txt`."""
    return file.stem in ("gt", "det") and file.parent.name == file.stem


def sequence_file(inner: Location) -> Location | None:
    """The `seqinfo.ini`, in any case, that lies beside a sequence's `gt/`, `det/` or `img1/`."""
    if inner.name.lower() not in ("gt", "det", "img1"):
        return None
    return min((file for file in inner.parent.entries() if file.name.lower() == "seqinfo.ini"), default=None)


def frame_rate(inner: Location) -> float | None:
    """The rate that the `seqinfo.ini` beside a folder gives."""
    if (about := sequence_file(inner)) is None:
        return None
    settings = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        settings.read_file(about.read_bytes().decode("utf-8-sig").splitlines(), about.name)
        rate = settings.getfloat("Sequence", "frameRate", fallback=None)
    except (configparser.Error, ValueError) as error:
        raise McmotError(f"{about} needs a [Sequence] section in UTF-8 whose frameRate is a number: {error}") from error
    if rate is not None and not 1e-6 < rate < 1e6:
        raise McmotError(f"{about}: frameRate is {rate}, but it must be a positive number of frames a second.")
    return rate


def text(boxes: Boxes, *, score_digits: int = 4) -> bytes:
    """One file's rows, in order of frame and id."""
    boxes = boxes.take(np.lexsort((boxes.ids, boxes.frame)))
    corner, size = boxes.xywh[:, :2].T, np.maximum(boxes.xywh[:, 2:].T, 0.01)
    place = [fixed_point(values, 2) for values in (*corner, *size)]
    unused = [np.full(len(boxes), -1)] * 3
    return headerless_text([boxes.frame, boxes.ids, *place, fixed_point(boxes.confidence, score_digits), *unused], ",")
