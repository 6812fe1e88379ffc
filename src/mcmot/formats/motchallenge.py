"""MOTChallenge text: `frame, id, x, y, w, h, score, ...` with no header, one file a camera."""

import configparser
import logging
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.formats.box_table import TableFile
from mcmot.formats.cells import Cells
from mcmot.formats.delimited import decoded, fixed_point, headerless_text
from mcmot.formats.naming import Names, Role
from mcmot.formats.scope import Scope
from mcmot.io.locations import Location
from mcmot.tables.boxes import BOX, Boxes

COLUMNS = ("frame", "id", *BOX, "score", "class", "column 9", "column 10")
CLASS_FILE = "labels.txt"  # CVAT writes it beside gt.txt: line N names class N

# The classes of MOT16, MOT17 and MOT20, from 1.
_CLASSES = (
    *("pedestrian", "person on vehicle", "car", "bicycle", "motorbike", "non-motorized vehicle", "static person"),
    *("distractor", "occluder", "occluder on the ground", "occluder full", "reflection", "crowd"),
)
_VEHICLES = ("car", "motorbike")
_DISTRACTORS = ("person on vehicle", "static person", "distractor", "reflection")

log = logging.getLogger(__name__)


def read_rows(cells: Cells, file: Location, hints: Names, role: Role) -> TableFile:
    """In ground truth, the seventh column is no score: 0 there marks a row that is left out."""
    cells = replace(cells, table=cells.table.rename_columns(COLUMNS[: cells.table.num_columns]))
    if is_in_sequence(file) and (rate := frame_rate(file.parent)):
        cells = cells.with_column("time", pa.array((cells.numbers("frame") - 1) / rate))
    if "score" not in cells:
        return TableFile(cells, hints)
    score, number, listed = cells.numbers("score"), _class_numbers(cells), _listed_classes(file)
    is_flag = np.isin(score, (0, 1)).all() and (score.any() or file.stem == "gt")
    if role != "labels" and not (is_flag and (role == "boxes" or file.stem == "gt")):
        return TableFile(_with_classes(cells, number, listed), hints)
    cells = replace(cells, table=cells.table.drop_columns("score")) if is_flag else cells
    scored, distracting = score != 0, np.zeros(len(cells), bool)
    if number is not None and listed:
        distracting = np.isin(number, [n for n, name in enumerate(listed, 1) if name.lower() in _DISTRACTORS])
    elif number is not None and number.max() <= len(_CLASSES) and number.min() >= 1:
        scored, distracting, listed = _by_standard_classes(file, number, scored)
    scored &= ~distracting
    scope = Scope(distractors=cells.keep(distracting).placed(), bystanders=cells.keep(~scored & ~distracting).placed())
    return TableFile(_with_classes(cells, number, listed).keep(scored), hints, None if scored.all() else scope)


def _by_standard_classes(
    file: Location, number: np.ndarray, flagged: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Sequence[str]]:
    """The rows to score, the distractors, and the classes' names, in ground truth that has no list of its own.

    Where no vehicle is flagged for scoring, class 1 is scored, as in TrackEval: many tools write 1 for everything.
    """
    name = np.array(_CLASSES)[number - 1]
    has_vehicles = (flagged & np.isin(name, _VEHICLES)).any()
    scored = flagged & (np.isin(name, _VEHICLES) if has_vehicles else number == 1)
    if not scored.any():  # Classes of some other list.
        return flagged, np.zeros(len(number), bool), ()
    if left := [f"{n} ({_CLASSES[n - 1]})" for n in np.unique(number[flagged & ~scored])]:
        log.warning(
            f"{file}: MOTChallenge's class {', '.join(left)} is no vehicle, and is left out. If the numbers mean "
            f"something else, name them in a {CLASS_FILE} beside it, one a line."
        )
    return scored, np.isin(name, _DISTRACTORS), _CLASSES if has_vehicles else ("vehicle", *_CLASSES[1:])


def _class_numbers(cells: Cells) -> np.ndarray | None:
    """The eighth column, unless it is -1 throughout or holds MOT15's places in the world."""
    if "class" not in cells or not len(cells) or cells.blank("class").any():
        return None
    number = cells.numbers("class")
    is_class = (number == np.rint(number)).all() and number.min() >= -1 and 0 <= number.max() < 10_000
    return number.astype(np.int64) if is_class else None


def _listed_classes(file: Location) -> Sequence[str]:
    names = file.parent / CLASS_FILE
    return decoded(names.read_bytes(), str(names)).strip().splitlines() if is_class_list(names) else ()


def is_class_list(file: Location) -> bool:
    """Whether a file is a `labels.txt` of names, and not one of boxes."""
    if file.name != CLASS_FILE or not file.info().is_file:
        return False
    with file.reading() as stream:
        return re.search(rb"([-\d.]+[ ,;\t]+){4}", stream.read(4096)) is None


def _with_classes(cells: Cells, number: np.ndarray | None, names: Sequence[str]) -> Cells:
    """A class that has no name goes by its number."""
    if number is None:
        return cells
    distinct, row = np.unique(number, return_inverse=True)
    texts = [names[n - 1] if 0 < n <= len(names) else str(n) if n >= 0 else "" for n in distinct.tolist()]
    return cells.with_column("label", pa.array(texts, pa.string()).take(row))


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
