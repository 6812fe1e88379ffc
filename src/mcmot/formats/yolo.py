"""YOLO text, as in the AI CUP's label folders: a file an image, a line a box, in fractions of the frame."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.formats.box_table import TableFile
from mcmot.formats.cells import Cells
from mcmot.formats.delimited import decoded
from mcmot.formats.image_names import NO_CAMERA, NUMBERED, frame_numbers
from mcmot.formats.naming import Names, Setting
from mcmot.io.locations import Location
from mcmot.tables.boxes import BOX

CLASS_FILES = ("classes.txt", "obj.names")

_LINE = re.compile(r"\s*\d+(\.0*)?(\s+-?([01]?\.\d+|[01]|[\d.]+e-\d+)){4}(\s+\S+){0,2}\s*")
_NO_RECORDING = ("labels", "obj_train_data")
_IMAGES = (".jpg", ".jpeg", ".png", ".JPG", ".JPEG", ".PNG")


def label_files(files: Sequence[Location]) -> list[Location]:
    """The numbered text files, if the first that holds anything is YOLO text."""
    numbered = [file for file in files if file.suffix == ".txt" and NUMBERED.fullmatch(file.stem)]
    for file in numbered:
        with file.open() as stream:
            head = stream.read(1024).decode("utf-8-sig", errors="replace").strip()
        if head:
            return numbered if _LINE.fullmatch(head.splitlines()[0]) else []
    return []


def read_files(files: Sequence[Location], root: Location, setting: Setting) -> list[TableFile]:
    """One table a camera."""
    cameras: dict[Names, dict[int, Location]] = {}
    for file in files:
        name = NUMBERED.fullmatch(file.stem)
        assert name is not None
        numbered = cameras.setdefault(_hints(file, name["prefix"], root), {})
        if (other := numbered.setdefault(int(name["number"]), file)) != file:
            raise McmotError(f"{other} and {file} label the same frame of one camera. Remove one.")
    classes = next((_lines(root / name) for name in CLASS_FILES if root.is_folder() and (root / name).exists()), None)
    return [
        _camera(numbered, setting.choose(("", ""), hints, {*cameras}), setting, classes)
        for hints, numbered in cameras.items()
    ]


def _hints(file: Location, prefix: str, root: Location) -> Names:
    """`<recording>/<camera>_<frame>.txt`, or `<recording>/<camera>/<frame>.txt`."""
    folder = file.parent
    if prefix.lower() not in NO_CAMERA:
        return prefix if folder.name in _NO_RECORDING else folder.name, prefix
    folder = folder.parent if folder.name in _NO_RECORDING else folder
    inside = len(folder.parent.path) >= len(root.path) and folder.parent.name not in _NO_RECORDING
    return folder.parent.name if inside else folder.name, folder.name


def _lines(file: Location) -> list[str]:
    return decoded(file.read_bytes(), str(file)).splitlines()


def _camera(files: Mapping[int, Location], names: Names, setting: Setting, classes: list[str] | None) -> TableFile:
    stems = {number: file.stem for number, file in files.items()}
    frame_of = {files[n]: frame for n, frame in frame_numbers(stems, names, setting, from_zero=0 in files).items()}
    rows = [
        (file, line, values)
        for _, file in sorted(files.items())
        for line, text in enumerate(_lines(file), 1)
        if (values := text.split())
    ]
    first = min(files.values())
    cells = Cells(pa.table({}), str(first.parent), lambda row: f"{rows[row][0].name}, line {rows[row][1]}")
    width = len(rows[0][2]) if rows else 6
    for row, (_, _, values) in enumerate(rows):
        if len(values) != width or not 5 <= width <= 7:
            raise McmotError(
                f"{cells.where(row)} has {len(values)} values. Every line needs the same: "
                "class, centre x, centre y, width and height, then perhaps a score and an id."
            )
    columns = ["class", *BOX, *["score", "id"][7 - width :]]
    if width == 6 and not all(re.fullmatch(r"-?\d+(\.0*)?", values[5]) for _, _, values in rows):
        columns[5] = "score"
    table = {name: pa.array([values[n] for _, _, values in rows], pa.string()) for n, name in enumerate(columns)}
    cells = replace(cells, table=pa.table(table))
    frame = np.array([frame_of[file] for file, _, _ in rows], np.int64)
    table |= dict(zip(BOX, _pixels(cells, _sizes(frame, first, names, setting)).T, strict=True))
    if classes is not None:
        number = cells.whole_numbers("class")
        cells.refuse((number < 0) | (number >= len(classes)), "class", f"the list of classes has {len(classes)} names.")
        table["label"] = pa.array([name.strip() for name in classes], pa.string()).take(number)
    table |= {"recording": pa.repeat(names[0], len(rows)), "camera": pa.repeat(names[1], len(rows))}
    return TableFile(replace(cells, table=pa.table({**table, "frame": frame})), names)


def _sizes(frame: np.ndarray, file: Location, names: Names, setting: Setting) -> np.ndarray:
    """(N, 2) or (2,): from the frames table, the caller, or the image that lies by a label file."""
    if setting.frames is not None and (rows := setting.cameras.get(names)) is not None:
        return setting.frames.size[rows[np.searchsorted(setting.frames.frame[rows], frame).clip(max=len(rows) - 1)]]
    if setting.frame_size is not None:
        return np.array(setting.frame_size)
    mirrored = replace(file.parent, path="/images/".join(f"{file.parent.path}/".rsplit("/labels/", 1)))
    for image in (folder / (file.stem + suffix) for folder in (mirrored, file.parent) for suffix in _IMAGES):
        if image.exists():
            return _image_size(image)
    if setting.frames is not None and len(setting.frames):  # A camera that was not looked at, and is not scored.
        return setting.frames.size[0]
    raise McmotError(
        f"{file} gives boxes in fractions, and the frame's size is unknown. "
        "Keep the images in `images/` beside `labels/`, or use the labels with a tracks folder or a store."
    )


def _image_size(image: Location) -> np.ndarray:
    from PIL import Image, ImageOps

    try:
        with image.open() as stream, Image.open(stream) as picture:
            return np.array(ImageOps.exif_transpose(picture).size)
    except (OSError, Image.DecompressionBombError) as error:
        raise McmotError(
            f"{image} should give the size of the labelled frames, but it is no readable image."
        ) from error


def _pixels(cells: Cells, size: np.ndarray) -> np.ndarray:
    fractions = np.column_stack([cells.numbers(name) for name in BOX])
    for name, values in zip(BOX, fractions.T, strict=True):
        cells.refuse(np.abs(values) > 2, name, "YOLO text is in fractions of the frame, from 0 to 1.")
    return np.hstack([(fractions[:, :2] - fractions[:, 2:] / 2) * size, fractions[:, 2:] * size])
