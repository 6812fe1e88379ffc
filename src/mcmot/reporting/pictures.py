"""Frames and crops as data URIs. A page is still whole without them, where the footage is gone or slow to read."""

import base64
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from mcmot.errors import McmotError
from mcmot.footage import read_pixels
from mcmot.footage.crops import read_crops
from mcmot.reporting.sharing import shareable
from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View

_CROP_SIZE = (144, 108)
_MARGIN, _BOXED_MARGIN = 1.12, 1.6


def data_uri(pixels: np.ndarray, largest: tuple[int, int], suffix: str = "jpeg") -> str:
    """BGR or BGRA pixels, shrunk to fit a width and a height."""
    size = np.array(pixels.shape[1::-1])
    if (scale := (largest / size).min()) < 1:
        pixels = cv2.resize(pixels, np.rint(size * scale).clip(1).astype(int).tolist(), interpolation=cv2.INTER_AREA)
    options = [cv2.IMWRITE_JPEG_QUALITY, 80, cv2.IMWRITE_JPEG_OPTIMIZE, 1] if suffix == "jpeg" else []
    return (
        f"data:image/{suffix};base64,{base64.b64encode(cv2.imencode(f'.{suffix}', pixels, options)[1].data).decode()}"
    )


@dataclass
class Snapshot:
    """One box to show: its crop, or else its place in the frame. A `boxed` crop shows more, with the box drawn in."""

    view: View
    row: int
    boxed: bool = False
    picture: str | None = None

    def window(self) -> np.ndarray:
        """What the crop shows: the box in a tile's shape, with a margin, moved into the frame."""
        xywh, frame_size = self.view.boxes.xywh[self.row], self.view.frames.size[self.view.step[self.row]]
        margin = _BOXED_MARGIN if self.boxed else _MARGIN
        size = np.minimum(margin * (xywh[2:] / _CROP_SIZE).max() * np.array(_CROP_SIZE), frame_size).clip(min=1)
        return np.r_[(xywh[:2] + (xywh[2:] - size) / 2).clip(0, frame_size - size), size]

    def vehicles(self) -> np.ndarray:
        """(N, 4) the boxes that reach into the crop."""
        step, window = self.view.step[self.row], self.window()
        xywh = self.view.boxes.xywh[self.view.starts[step] : self.view.starts[step + 1]]
        return xywh[((xywh[:, :2] < window[:2] + window[2:]) & (xywh[:, :2] + xywh[:, 2:] > window[:2])).all(axis=1)]

    def to_json(self) -> dict[str, Any]:
        """The `picture`, and the `box` to draw in percent of it, or of the frame where there is no picture."""
        if self.picture and not self.boxed:
            return {"picture": self.picture}
        window = self.window() if self.picture else np.r_[0, 0, self.view.frames.size[self.view.step[self.row]]]
        box = (self.view.boxes.xywh[self.row] - np.r_[window[:2], 0, 0]) / np.tile(window[2:], 2)
        return {"picture": self.picture, "box": np.rint(100 * box).astype(int).tolist()}


@dataclass
class PictureReader:
    """Reads pixels for so many `seconds`, as `pictures` lets them be shown, and remembers what it could not read."""

    seconds: float = math.inf
    pictures: str = "all"
    faults: dict[tuple[str, str], str] = field(default_factory=dict)  # by recording and camera

    @property
    def out_of_time(self) -> bool:
        return self.seconds <= 0

    def frame(self, view: View, step: int) -> np.ndarray | None:
        """The pixels of the frame in row `step` of a view's frames."""
        if not self._can_read(view) or not view.frames.source[step]:
            return None
        began = time.monotonic()
        try:
            pixels = dict(read_pixels(view.frames.take(slice(step, step + 1))))[0]
            return shareable(pixels, self.pictures, view.boxes.xywh)
        except (McmotError, KeyError) as error:
            self._give_up(view, error)
            return None
        finally:
            self.seconds -= time.monotonic() - began

    def backdrop(self, view: View, step: int, largest: tuple[int, int]) -> str | None:
        """`frame`, for a page."""
        pixels = self.frame(view, step)
        return None if pixels is None else data_uri(pixels, largest)

    def fill(self, shots: Sequence[Snapshot]) -> None:
        """Give these shots their pictures, in one pass over each camera's footage."""
        cameras: dict[tuple[str, str], list[Snapshot]] = {}
        for shot in shots:
            if shot.view.frames.source[shot.view.step[shot.row]]:
                cameras.setdefault((shot.view.recording, shot.view.camera), []).append(shot)
        deadline = time.monotonic() + self.seconds
        for own in cameras.values():
            if not self._can_read(view := own[0].view):
                continue
            frames = view.frames.take(np.array([shot.view.step[shot.row] for shot in own]))
            windows = Boxes(frames.recording, frames.camera, frames.frame, np.array([shot.window() for shot in own]))
            try:
                for n, crop in read_crops(windows, view.frames):
                    if (shown := shareable(crop, self.pictures, own[n].vehicles())) is not None:
                        own[n].picture = data_uri(shown, _CROP_SIZE)
                    if time.monotonic() > deadline:
                        break
            except McmotError as error:
                self._give_up(view, error)
            self.seconds = deadline - time.monotonic()

    def _can_read(self, view: View) -> bool:
        return self.pictures != "none" and not self.out_of_time and (view.recording, view.camera) not in self.faults

    def _give_up(self, view: View, error: Exception) -> None:
        cause = str(error) if isinstance(error, McmotError) else "A frame cannot be decoded."
        self.faults[view.recording, view.camera] = cause
