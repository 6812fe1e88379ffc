"""What is noted of each picture besides its boxes: signs of life, and the scene's shift."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mcmot.footage.dead import CARD_FLAT, SIGNS, signs_of_life
from mcmot.footage.shift import background, shifts_from, small_size

# A store keeps this much of the empty scene: enough to align by, too little to show a face or a number plate.
_BACKGROUND_SIDE, _JPEG_QUALITY = 160, 85
_BUSY_SHARE, _BESIDE = 0.25, 4


class PictureLog(NamedTuple):
    """For the F frames of a shard."""

    signs: np.ndarray  # (F, 4): see `mcmot.footage.dead`
    shift: np.ndarray  # (F, 2) pixels from the background's pose
    background: bytes  # a small grey JPEG, by which shards are laid over each other

    @staticmethod
    def unknown(frames: int) -> "PictureLog":
        return PictureLog(np.full((frames, len(SIGNS)), np.nan), np.full((frames, 2), np.nan), b"")


def log_pictures(small: Sequence[np.ndarray], sizes: np.ndarray, xywh: np.ndarray | None = None) -> PictureLog:
    """From consecutive frames' `small_grey` copies, the (F, 2) sizes of the frames, and all their boxes."""
    if not small:
        return PictureLog.unknown(0)
    signs = np.array([signs_of_life(one, before) for one, before in zip(small, [None, *small], strict=False)])
    busy = None if xywh is None else _busy(xywh * np.tile(small[0].shape[::-1] / sizes[0], 2), small)
    scene = background([one for one, own in zip(small, signs, strict=True) if own[2] < CARD_FLAT] or small, busy)
    shift = shifts_from(scene, small, busy) * sizes / scene.shape[::-1]
    kept = cv2.resize(scene, small_size(scene.shape[::-1], _BACKGROUND_SIDE), interpolation=cv2.INTER_AREA)
    return PictureLog(signs, shift, cv2.imencode(".jpg", kept, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes())


def _busy(xywh: np.ndarray, small: Sequence[np.ndarray]) -> np.ndarray:
    """Which of the small pictures' pixels are often on or beside a vehicle."""
    limit = small[0].shape[::-1]
    (left, top), (right, bottom) = (
        corner.round().clip(0, limit).astype(int).T
        for corner in (xywh[:, :2] - _BESIDE, xywh[:, :2] + xywh[:, 2:] + _BESIDE)
    )
    edges = np.zeros(np.add(small[0].shape, 1))
    for rows, columns, sign in ((top, left, 1), (top, right, -1), (bottom, left, -1), (bottom, right, 1)):
        np.add.at(edges, (rows, columns), sign)
    return edges.cumsum(axis=0).cumsum(axis=1)[:-1, :-1] > _BUSY_SHARE * len(small)


def camera_shifts(logs: Sequence[PictureLog], sizes: Sequence[np.ndarray]) -> np.ndarray:
    """(F, 2) pixels from the camera's usual pose, for all frames of its shards in order. NaN where unknown."""
    shifts = [log.shift for log in logs]
    known = [n for n, log in enumerate(logs) if log.background and not np.isnan(log.shift).all()]
    if len(known) > 1:
        scenes = _Backgrounds([logs[n].background for n in known])
        offset = np.zeros(2)
        for n, found in zip(known, shifts_from(scenes[0], scenes), strict=True):
            offset = offset if np.isnan(found[0]) else found * sizes[n][0] / small_size(sizes[n][0], _BACKGROUND_SIDE)
            shifts[n] = shifts[n] + offset
    shift = np.concatenate(shifts)
    return shift - np.nanquantile(shift, 0.5, axis=0, method="lower") if known else shift


class _Backgrounds(Sequence[np.ndarray]):
    """Decodes a picture when it is asked for, since a month of one camera has 20,000."""

    def __init__(self, jpegs: Sequence[bytes]) -> None:
        self._jpegs = jpegs

    def __len__(self) -> int:
        return len(self._jpegs)

    def __getitem__(self, n: int) -> np.ndarray:  # type: ignore[override]
        return np.asarray(cv2.imdecode(np.frombuffer(self._jpegs[n], np.uint8), cv2.IMREAD_GRAYSCALE))
