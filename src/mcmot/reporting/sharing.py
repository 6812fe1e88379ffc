"""What an output may give away: how much of the footage it shows, and no place on its author's machine."""

import cv2
import numpy as np

from mcmot.errors import McmotError

PICTURES = ("all", "blurred", "none")

DETAIL_PIXELS = 24
# Missed vehicles and those in restricted zones have no box, so one of this share of the picture is always allowed for.
_UNSEEN_SHARE = 0.25


def check_pictures(pictures: str) -> None:
    """Refuse a mistyped choice, which must never come to mean `all`."""
    if pictures not in PICTURES:
        raise McmotError(f"--pictures must be all, blurred or none, not {pictures!r}.")


def shareable(pixels: np.ndarray, pictures: str, xywh: np.ndarray) -> np.ndarray | None:
    """A frame or a crop as `--pictures` lets it be shown, at its own size; None for `none`.

    `xywh` (N, 4) are the boxes of vehicles that the picture may show, at its scale: for a frame, all of its camera's.
    `blurred` leaves the largest of them `DETAIL_PIXELS` across, and everything else as coarse.
    """
    check_pictures(pictures)
    if pictures != "blurred":
        return pixels if pictures == "all" else None
    size = np.array(pixels.shape[1::-1])
    scale = DETAIL_PIXELS / max(xywh[:, 2:].max(initial=DETAIL_PIXELS), _UNSEEN_SHARE * size.max())
    coarse = cv2.resize(pixels, (size * scale).astype(int).clip(1).tolist(), interpolation=cv2.INTER_AREA)
    return cv2.resize(coarse, size.tolist(), interpolation=cv2.INTER_CUBIC)
