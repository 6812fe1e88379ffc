"""ReID data: crops with their vehicles, from a VeRi-776 folder or from labelled footage."""

import logging
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from mcmot.errors import McmotError
from mcmot.footage.crops import read_crops
from mcmot.footage.folders import Folder
from mcmot.footage.images import read_image
from mcmot.io.locations import Location
from mcmot.runtime.progress import progress_bar
from mcmot.scoring.label_fit import some
from mcmot.scoring.overlaps import find_overlaps
from mcmot.tables.boxes import Boxes
from mcmot.training.labelled import LabelledFootage
from mcmot.training.task import encoded

log = logging.getLogger(__name__)

TRAIN, QUERY, GALLERY = "image_train", "image_query", "image_test"
MIN_VEHICLES = 10
MIN_DETECTION_IOU = 0.6
_HELD_OUT_VIEWS = 8
_MAX_SIDE = 448
_VERI_NAME = re.compile(r"([^_]+)_c([0-9]+).*", re.DOTALL)


@dataclass(frozen=True)
class Crops:
    """N crops. One vehicle's come in order of time within a camera."""

    jpeg: np.ndarray  # (N,) bytes
    vehicle: np.ndarray  # (N,) names
    camera: np.ndarray  # (N,) names

    def __len__(self) -> int:
        return len(self.jpeg)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, jpeg=self.jpeg[rows], vehicle=self.vehicle[rows], camera=self.camera[rows])

    @property
    def identity(self) -> np.ndarray:
        """The vehicles, numbered from 0."""
        return np.unique(self.vehicle, return_inverse=True)[1]


class Test(NamedTuple):
    """A folder's own test, which is scored once, after training."""

    queries: Crops
    gallery: Crops


def is_crop_folder(data: Location) -> bool:
    return data.is_folder() and (data / TRAIN).is_folder()


def read_crop_folder(folder: Location) -> tuple[Crops, Test | None]:
    """The training crops, and the test where the folder has one."""
    train = _read_images(folder / TRAIN)
    if not all((folder / name).is_folder() for name in (QUERY, GALLERY)):
        return train, None
    test = Test(_read_images(folder / QUERY), _read_images(folder / GALLERY))
    for name, crops in zip((QUERY, GALLERY), test, strict=True):
        if len(both := np.intersect1d(train.vehicle, crops.vehicle)):
            raise McmotError(
                f"{folder}: vehicle {some(both)} is in both {TRAIN} and {name}, so the test would score what was "
                "trained on. Keep each vehicle in one split."
            )
    cameras: dict[str, set[str]] = {}
    for vehicle, camera in zip(test.gallery.vehicle, test.gallery.camera, strict=True):
        cameras.setdefault(vehicle, set()).add(camera)
    if not any(cameras.get(v, set()) - {c} for v, c in zip(test.queries.vehicle, test.queries.camera, strict=True)):
        raise McmotError(f"{folder}: no vehicle of {QUERY} is in {GALLERY} under another camera. Check the names.")
    return train, test


def _read_images(folder: Location) -> Crops:
    files = [file.location for file in Folder(folder).images]
    if not files:
        raise McmotError(f"{folder} holds no images.")
    names = []
    for file in files:
        if not (match := _VERI_NAME.fullmatch(file.stem)):
            raise McmotError(f"{file} is not named <vehicle>_c<camera>_..., as in 0012_c003_00030600_0.jpg.")
        names.append([name.lstrip("0").zfill(width) for name, width in zip(match.groups(), (4, 3), strict=True)])
    jpegs = []
    with progress_bar(f"Reading {folder.name}", len(files), "crops") as advance, ThreadPoolExecutor(8) as pool:
        for jpeg in pool.map(_read_crop, files):
            jpegs.append(jpeg)
            advance(1)
    return Crops(np.array(jpegs, object), *np.array(names).T)


def _read_crop(file: Location) -> bytes:
    """A small file stays as it is, since encoding it again would change its pixels."""
    crop = read_image(file)
    return file.read_bytes() if max(crop.shape) <= _MAX_SIDE else _stored(crop)


def _stored(crop: np.ndarray) -> bytes:
    return encoded(cv2.resize(crop, np.minimum(crop.shape[1::-1], _MAX_SIDE).tolist()))


def cut_crops(labelled: LabelledFootage, detections: Boxes | None) -> Crops:
    """The labels' crops, and those of the detections that stand on a label."""
    boxes = labelled.labels
    if detections is not None:
        found = identified(detections, labelled)
        log.info(f"{len(found):,} of the detector's boxes overlap a label by more than {MIN_DETECTION_IOU}.")
        boxes = Boxes.concat([boxes, found]).sorted()
    jpegs = {}
    with progress_bar("Cutting", len(boxes), "crops") as advance:
        for row, crop in read_crops(boxes, labelled.frames):
            jpegs[row] = _stored(crop)
            advance(1)
    rows = sorted(jpegs)
    vehicle = np.array([f"{boxes.ids[row]} of {boxes.recording[row]}" for row in rows])
    return Crops(np.array([jpegs[row] for row in rows], object), vehicle, np.asarray(boxes.camera[rows], str))


def identified(detections: Boxes, labelled: LabelledFootage) -> Boxes:
    """The detections that overlap a label by enough, each with the id of the label that it overlaps most."""
    frame_of = labelled.frames.rows_of
    found, true = (table.take(np.argsort(frame_of(table), kind="stable")) for table in (detections, labelled.labels))
    pairs = find_overlaps(frame_of(found), found.xywh, frame_of(true), true.xywh, true.ids)
    label = np.repeat(np.arange(len(true)), np.diff(pairs.pair_starts))
    close = np.argsort(-pairs.iou, kind="stable")[: np.count_nonzero(pairs.iou > MIN_DETECTION_IOU)]
    rows, best = np.unique(pairs.box[close], return_index=True)
    return replace(found.take(rows), id=true.ids[label[close[best]]])


def split_vehicles(crops: Crops, share: float, seed: int, origin: str) -> tuple[Crops, Crops]:
    """The crops to train on, and up to eight of each held-out vehicle. No vehicle is in both."""
    names, counts = np.unique(crops.vehicle, return_counts=True)
    usable, lone = names[counts > 1], names[counts == 1]
    if len(usable) < MIN_VEHICLES:
        raise McmotError(
            f"Too few identities: {origin} has {len(usable)} vehicle(s) with two or more crops"
            f" ({some(usable) or 'none'}) and {len(lone)} with one. Label at least {MIN_VEHICLES}, better hundreds."
        )
    if len(lone):
        log.warning(f"Left out for having one crop only: vehicle {some(lone, 5)}.")
    held = np.random.default_rng(seed).permutation(usable)[: max(3, round(share * len(usable)))]
    rows = np.concatenate([_spread(np.flatnonzero(crops.vehicle == name)) for name in held])
    return crops.take(np.isin(crops.vehicle, np.setdiff1d(usable, held))), crops.take(rows)


def _spread(rows: np.ndarray) -> np.ndarray:
    return rows[np.unique(np.linspace(0, len(rows) - 1, _HELD_OUT_VIEWS).round().astype(int))]


def ranking_groups(crops: Crops) -> np.ndarray:
    """Each crop's camera; for a vehicle that one camera alone saw, the earlier or the later half of its crops."""
    group, identity = np.unique(crops.camera, return_inverse=True)[1], crops.identity
    for rows in (np.flatnonzero(identity == n) for n in range(identity.max() + 1)):
        if len(set(group[rows])) == 1:
            group[rows[len(rows) // 2 :]] = -1
    return group
