"""COCO JSON: a data set of images and annotations, or a detector's list of results."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.formats.box_table import TableFile
from mcmot.formats.cells import Cells
from mcmot.formats.classes import people_among
from mcmot.formats.cvat import ID_ATTRIBUTE
from mcmot.formats.image_names import NO_CAMERA, NUMBERED, frame_numbers
from mcmot.formats.naming import Names, Setting
from mcmot.formats.scope import Scope
from mcmot.io.locations import Location
from mcmot.tables.boxes import BOX
from mcmot.tables.columns import natural_key

Entry = dict[str, Any]

_ID_KEYS = (ID_ATTRIBUTE, "track_id", "instance_id")
_NO_VEHICLES = {
    *("person", "outdoor", "animal", "accessory", "sports", "kitchen"),
    *("food", "furniture", "electronic", "appliance", "indoor"),
}  # COCO's own supercategories, all but `vehicle`
_PLAIN_FOLDERS = ("images", "img1", "default", "train", "val", "valid", "test")
_ROBOFLOW_TAIL = re.compile(r"_(jpe?g|png)\.rf\.\w+\Z", re.IGNORECASE)

log = logging.getLogger(__name__)


def read_file(file: Location, hints: Names, setting: Setting) -> list[TableFile]:
    """One table a camera. The images that are listed are the frames that were labelled."""
    try:
        document = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise McmotError(f"{file} is not valid JSON: {error}.") from error
    with _well_formed(file):
        is_results = isinstance(document, list)
        annotations = document if is_results else document["annotations"]
        if is_results:
            named = {own["image_id"]: own.get("file_name", f"{own['image_id']}.jpg") for own in annotations}
            document = {"images": [{"id": key, "file_name": name} for key, name in named.items()]}
        classes, others = _classes(document.get("categories", ()), {own.get("category_id") for own in annotations})
        by_image: dict[object, list[int]] = {image["id"]: [] for image in document["images"]}
        for n, own in enumerate(annotations):
            if own["image_id"] not in by_image:
                raise McmotError(f"{file}, annotation {n + 1}: no image has the id {own['image_id']!r}.")
            if own.get("category_id") not in others:
                by_image[own["image_id"]].append(n)
        from_zero = any("occluded" in own.get("attributes", ()) for own in annotations[:1])  # CVAT wrote it.
        cameras, tables = _cameras(document, hints), []
        for own_hints, images in cameras.items():
            names = setting.choose(("", ""), own_hints, {*cameras})
            frames = _frames(file, images, names, setting, from_zero)
            rows = [(n, frame) for image, frame in zip(images, frames, strict=True) for n in by_image[image["id"]]]
            cells = _cells(file, [(n, {**annotations[n], "frame": frame}) for n, frame in rows], names, classes)
            crowd = np.array(
                [bool(annotations[n].get("iscrowd") or annotations[n].get("ignore")) for n, _ in rows], bool
            )
            scope = Scope(None if is_results else np.array(frames), regions=cells.keep(crowd).placed())
            tables.append(TableFile(cells.keep(~crowd), names, scope))
    if not tables:
        raise McmotError(f"{file} lists no image.")
    return tables


@contextmanager
def _well_formed(file: Location) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else str(error)
        raise McmotError(
            f"{file} is not COCO JSON: {cause}. That has `images`, each with an `id` and a `file_name`, and "
            "`annotations`, each with an `image_id` and a `bbox`."
        ) from error


def _classes(categories: Sequence[Entry], used: set[object]) -> tuple[dict[object, str], set[object]]:
    """The name of each category, and those that are no vehicles, unless none is."""
    names = {own["id"]: str(own["name"]) for own in categories if own["id"] in used}
    people = people_among(names.values())
    kinds = {own["id"]: own.get("supercategory") for own in categories}
    others = {key for key, name in names.items() if name in people or kinds[key] in _NO_VEHICLES}
    if others == used:
        return names, set()
    if others:
        log.info(f"Left out for being no vehicles: {', '.join(sorted(names[key] for key in others))}.")
    return names, others


def _path(image: Entry) -> PurePosixPath:
    path = PurePosixPath(image["file_name"].replace("\\", "/"))
    return path.with_name(_ROBOFLOW_TAIL.sub("", path.stem) + path.suffix)


def _cameras(document: Entry, hints: Names) -> dict[Names, list[Entry]]:
    """The images by their video, else by the folder and the prefix in their names, else by the file's own name."""
    videos = {own["id"]: own.get("name") or own.get("file_name") for own in document.get("videos", ())}
    numbered = all(NUMBERED.fullmatch(_path(image).stem) for image in document["images"])
    cameras: dict[Names, list[Entry]] = {}
    for image in document["images"]:
        path = _path(image)
        folders = [name for name in path.parts[:-1] if name.lower() not in _PLAIN_FOLDERS]
        name = NUMBERED.fullmatch(path.stem)
        if video := videos.get(image.get("video_id")):
            names = (PurePosixPath(video).stem,) * 2
        elif numbered and name and name["prefix"].lower() not in NO_CAMERA:
            names = (folders[-1] if folders else name["prefix"], name["prefix"])
        else:
            names = (folders[-2:][0], folders[-1]) if folders else hints
        cameras.setdefault(names, []).append(image)
    return cameras


def _frames(file: Location, images: Sequence[Entry], names: Names, setting: Setting, from_zero: bool) -> list[int]:
    """By `frame_id`, else by the number that each name ends in, else in the order of the names."""
    stems = [_path(image).stem for image in images]
    if all("frame_id" in image for image in images):
        numbers = [int(image["frame_id"]) for image in images]
    elif len(found := [name for stem in stems if (name := NUMBERED.fullmatch(stem))]) == len(stems):
        numbers = [int(name["number"]) for name in found]
    else:
        place = {stem: n for n, stem in enumerate(sorted(stems, key=natural_key), 1)}
        numbers, from_zero = [place[stem] for stem in stems], False
    by_number = dict(zip(numbers, stems, strict=True))
    if len(by_number) < len(images):
        twin = next(image for n, image in enumerate(images) if numbers[n] in numbers[:n])
        raise McmotError(f"{file}: {twin['file_name']} and an earlier image are one frame of a camera. Remove one.")
    frame_of = frame_numbers(by_number, names, setting, from_zero=from_zero or 0 in by_number)
    return [frame_of[number] for number in numbers]


def _cells(file: Location, rows: Sequence[tuple[int, Entry]], names: Names, classes: dict[object, str]) -> Cells:
    """`rows` are annotations with their place in the file, and their frame."""
    for n, own in rows:
        if not isinstance(own["bbox"], list) or len(own["bbox"]) != len(BOX):
            raise McmotError(f"{file}, annotation {n + 1}: `bbox` must be a list of x, y, width and height.")
    entries = [{**own.get("attributes", {}), **own} for _, own in rows]
    columns = {name: [own["bbox"][n] for own in entries] for n, name in enumerate(BOX)}
    columns |= {name: [own.get(name) for own in entries] for name in ("frame", "score")}
    columns["label"] = [classes.get(own.get("category_id"), own.get("category_id")) for own in entries]
    key = next((key for key in _ID_KEYS if any(own.get(key) not in (None, "") for own in entries)), _ID_KEYS[0])
    columns["id"] = [own.get(key) for own in entries]
    table = {
        name: pa.array([None if value is None else str(value) for value in values], pa.string())
        for name, values in columns.items()
    }
    table |= {"recording": pa.repeat(names[0], len(rows)), "camera": pa.repeat(names[1], len(rows))}
    return Cells(pa.table(table), str(file), lambda row: f"annotation {rows[row][0] + 1}")
