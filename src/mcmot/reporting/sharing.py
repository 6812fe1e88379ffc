"""What an output may give away: how much of the footage it shows, and no place on its author's machine."""

import re

import cv2
import numpy as np

from mcmot.errors import McmotError

PICTURES = ("all", "blurred", "none")

DETAIL_PIXELS = 24
# Missed vehicles and those in restricted zones have no box, so one of this share of the picture is always allowed for.
_UNSEEN_SHARE = 1 / 3
# The folders of a path or a URI, whose names may hold spaces, and then the file's name and the URI's options.
_ROOT = r"(?:[a-z][\w+.-]+://|[a-z]:[/\\]|~?/|\\\\)"
_PLACE = re.compile(rf"(?<![\w./\\:]){_ROOT}(?:(?:(?!: | {_ROOT})[^/\\\n])*[/\\])*([^\s?]+)(?:\?\S+)?", re.IGNORECASE)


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


def without_folders(text: str) -> str:
    """A message with each absolute path or URI cut down to its file's name."""
    return _PLACE.sub(r"\1", text)
