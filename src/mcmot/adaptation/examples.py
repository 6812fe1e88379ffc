"""What a student sees: the camera's own frames, in which every vehicle is either labelled or gone."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator

from mcmot.adaptation.pseudo_labels import PseudoLabels
from mcmot.adaptation.sample import SampledFrame, regions
from mcmot.adaptation.standing import road_of
from mcmot.models.detection import PAD_GREY
from mcmot.training.task import Batch, rgb_batch

_LEAST_VISIBLE = 0.3  # of a box that a crop cuts
_PASTED = 4  # vehicles and patches of background, in each crop
_TURNED = 0.5  # of those
_ROUNDED_BOX = np.array([(0.08, 0), (0.92, 0), (1, 0.15), (1, 0.85), (0.92, 1), (0.08, 1), (0, 0.85), (0, 0.15)])


class CleanFrame(NamedTuple):
    """At the student's scale."""

    image: np.ndarray
    xywh: np.ndarray
    classes: np.ndarray


def clean_frames(
    frames: Sequence[SampledFrame], labels: Sequence[PseudoLabels], number: Mapping[str, int], side: int
) -> list[CleanFrame]:
    """Paint the road over with its background, but for the labelled vehicles: one that the teacher missed is absent.

    Off the road the frame stays, so that real leaves and signs are seen. What stands and may be a vehicle is blurred
    away, so that it is learned as neither.
    """
    roads = {n: road_of(frames, frame) for n, frame in {frame.stretch: frame for frame in frames}.items()}
    cleaned = []
    for frame, (vehicles, doubtful, bystanders) in zip(frames, labels, strict=True):
        scale = side / max(frame.image.shape[:2])
        size = [round(length * scale) for length in frame.image.shape[1::-1]]
        image = cv2.resize(frame.image, size)  # As extraction scales it.
        painted = _erased(_painted(image, frame, roads[frame.stretch]), _mask(image, doubtful * scale, 0))
        shown = _blended(
            painted, image, _mask(image, np.vstack([vehicles.xywh, bystanders]) * scale, 0.12).astype(np.float32)
        )
        cleaned.append(
            CleanFrame(shown, vehicles.xywh * scale, np.array([number[str(n)] for n in vehicles.label], int))
        )
    return cleaned


def _painted(image: np.ndarray, frame: SampledFrame, road: np.ndarray) -> np.ndarray:
    size, where = image.shape[1::-1], cv2.dilate(road, np.ones((9, 9))) | cv2.dilate(frame.moving, None)
    return _blended(image, cv2.resize(frame.background, size), cv2.resize(where.astype(np.float32), size))


def _mask(like: np.ndarray, xywh: np.ndarray, margin: float) -> np.ndarray:
    mask, rim = np.zeros(like.shape[:2], np.uint8), xywh[:, 2:].min(axis=1, keepdims=True) * margin
    for region in regions(xywh + np.hstack([-rim, -rim, 2 * rim, 2 * rim])):
        mask[region] = 1
    return mask


def _erased(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Filled in from around the mask, at a quarter of the size, since no detail is wanted."""
    small, hole = (cv2.resize(one, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA) for one in (image, mask * 255))
    filled = cv2.resize(cv2.inpaint(small, hole, 2, cv2.INPAINT_NS), image.shape[1::-1])
    return _blended(image, filled, mask.astype(np.float32))


def _blended(under: np.ndarray, over: np.ndarray, share: np.ndarray) -> np.ndarray:
    share = cv2.blur(share, (3, 3))
    return cv2.blendLinear(under, over, 1 - share, share)


class StudentExamples:
    """Random crops. Rare classes are drawn more often, and vehicles are also pasted where none drove."""

    def __init__(self, frames: Sequence[CleanFrame], crop: int) -> None:
        self._frames, self._crop = frames, crop
        self._vehicles = [(frame, row) for frame in frames for row in range(len(frame.xywh))]
        classes = np.concatenate([frame.classes for frame in frames])
        weight = np.bincount(classes)[classes] ** -0.5
        self._chance = weight / weight.sum()

    def batch(self, rng: Generator, count: int) -> Batch:
        crops = [self._example(rng) for _ in range(count)]
        xywh = np.concatenate([crop.xywh for crop in crops]) / self._crop
        return {
            "img": rgb_batch([crop.image for crop in crops]) / 255,
            "bboxes": torch.tensor(np.hstack([xywh[:, :2] + xywh[:, 2:] / 2, xywh[:, 2:]]), dtype=torch.float32),
            "cls": torch.tensor(np.concatenate([crop.classes for crop in crops]), dtype=torch.float32)[:, None],
            "batch_idx": torch.tensor(np.repeat(np.arange(count), [len(crop.xywh) for crop in crops])).float(),
        }

    def _vehicle(self, rng: Generator) -> tuple[CleanFrame, int]:
        return self._vehicles[rng.choice(len(self._vehicles), p=self._chance)]

    def _example(self, rng: Generator) -> CleanFrame:
        (frame, row), crop = self._vehicle(rng), self._crop
        extent = np.array(frame.image.shape[1::-1])
        around = frame.xywh[row, :2] + frame.xywh[row, 2:] / 2 + rng.uniform(-0.4, 0.4, 2) * crop
        middle = around if rng.random() < 0.6 else rng.uniform(0, extent)
        zoom = np.exp(rng.uniform(-0.15, 0.15) + rng.uniform(-0.06, 0.06, 2))
        corner = np.minimum((middle * zoom - crop / 2).clip(0), (extent * zoom - crop).clip(0))
        move = np.column_stack([np.diag(zoom), (zoom - 1) / 2 - corner])
        image = cv2.warpAffine(frame.image, move, (crop, crop), borderValue=(PAD_GREY,) * 3)
        near = frame.xywh[:, :2] * zoom - corner
        near, far = near.clip(0, crop), (near + frame.xywh[:, 2:] * zoom).clip(0, crop)
        keep = (far - near).prod(axis=1) >= _LEAST_VISIBLE * (frame.xywh[:, 2:] * zoom).prod(axis=1)
        example = CleanFrame(image, np.hstack([near, far - near])[keep], frame.classes[keep])
        for _ in range(_PASTED):
            example = self._pasted(rng, example)
        if rng.random() < 0.5:
            example = CleanFrame(example.image[:, ::-1], example.xywh.copy(), example.classes)
            example.xywh[:, 0] = crop - example.xywh[:, 0] - example.xywh[:, 2]
        return example._replace(image=_recoloured(rng, example.image))

    def _pasted(self, rng: Generator, example: CleanFrame) -> CleanFrame:
        """With one more vehicle, as if parked; or with an empty patch, so that a patch's seam means nothing."""
        frame, row = self._vehicle(rng)
        box, is_vehicle = frame.xywh[row].copy(), rng.random() < 0.7
        if not is_vehicle:
            box[:2] = rng.uniform(0, np.subtract(frame.image.shape[1::-1], box[2:]).clip(0))
        others = np.delete(frame.xywh, row, 0) if is_vehicle else frame.xywh
        # Seen from above, a vehicle may point any way, but the teacher finds those that lie level.
        angle = rng.uniform(0, 360) if rng.random() < _TURNED else 0
        move = cv2.getRotationMatrix2D(tuple(box[:2] + box[2:] / 2), angle, 1)
        extent = np.abs(move[:, :2]) @ box[2:] / 2 + np.hypot(*(move[:, :2] * box[2:]).T) / 2  # of a rounded box
        if (extent >= self._crop).any() or _touches(others, box):
            return example
        pasted = np.r_[rng.uniform(0, self._crop - extent), extent]
        if _touches(example.xywh, pasted):
            return example
        move[:, 2] += pasted[:2] + extent / 2 - box[:2] - box[2:] / 2
        share = np.zeros(example.image.shape[:2], np.float32)
        cv2.fillConvexPoly(
            share, cv2.transform(box[:2] + box[2:] * _ROUNDED_BOX[None], move).round().astype(np.int32), 1
        )
        image = _blended(example.image, cv2.warpAffine(frame.image, move, share.shape), share)
        if not is_vehicle:
            return example._replace(image=image)
        return CleanFrame(image, np.vstack([example.xywh, pasted]), np.r_[example.classes, frame.classes[row]])


def _touches(xywh: np.ndarray, box: np.ndarray) -> bool:
    return bool(((xywh[:, :2] < box[:2] + box[2:]) & (xywh[:, :2] + xywh[:, 2:] > box[:2])).all(axis=1).any())


def _recoloured(rng: Generator, image: np.ndarray) -> np.ndarray:
    """Other paint and other light: the teacher finds bright vehicles first, and the sample may lack dusk."""
    order = np.eye(3)[rng.permutation(3)] if rng.random() < 0.4 else np.eye(3)
    saturation, contrast = rng.uniform(0.3, 1.2), np.exp(rng.uniform(-0.45, 0.2))
    mix = (saturation * order + (1 - saturation) / 3) * contrast
    level = image[::8, ::8].mean() * (np.exp(rng.uniform(-0.35, 0.2)) - contrast)
    return cv2.transform(np.ascontiguousarray(image), np.column_stack([mix, np.full(3, level)]))
