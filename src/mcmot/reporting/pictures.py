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
from mcmot.reporting.wording import clock
from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View

_CROP_SIZE = (144, 108)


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
    """One box to show: its crop, or else its place in the frame."""

    view: View
    row: int
    picture: str | None = None

    def to_json(self) -> dict[str, Any]:
        step = self.view.step[self.row]
        place = self.view.boxes.xywh[self.row] / np.tile(self.view.frames.size[step], 2)
        shown = {"picture": self.picture} if self.picture else {"place": np.rint(100 * place).astype(int).tolist()}
        return {"time": clock(self.view.frames.time[step]), **shown}


@dataclass
class PictureReader:
    """Reads pixels for so many `seconds`, and remembers what it could not read."""

    seconds: float = math.inf
    faults: dict[tuple[str, str], str] = field(default_factory=dict)  # by recording and camera

    @property
    def out_of_time(self) -> bool:
        return self.seconds <= 0

    def backdrop(self, view: View, step: int, largest: tuple[int, int]) -> str | None:
        """The whole frame in row `step` of a view's frames."""
        if not self._can_read(view):
            return None
        began = time.monotonic()
        try:
            return data_uri(dict(read_pixels(view.frames.take(slice(step, step + 1))))[0], largest)
        except (McmotError, KeyError) as error:
            self._give_up(view, error)
            return None
        finally:
            self.seconds -= time.monotonic() - began

    def develop(self, shots: Sequence[Snapshot]) -> None:
        """Give these shots their pictures, in one pass over each camera's footage."""
        cameras: dict[tuple[str, str], list[Snapshot]] = {}
        for shot in shots:
            cameras.setdefault((shot.view.recording, shot.view.camera), []).append(shot)
        deadline = time.monotonic() + self.seconds
        for own in cameras.values():
            if not self._can_read(view := own[0].view):
                continue
            try:
                for n, crop in read_crops(_surroundings(own), view.frames):
                    own[n].picture = data_uri(crop, _CROP_SIZE)
                    if time.monotonic() > deadline:
                        break
            except McmotError as error:
                self._give_up(view, error)
            self.seconds = deadline - time.monotonic()

    def _can_read(self, view: View) -> bool:
        return bool(view.frames.source[0]) and not self.out_of_time and (view.recording, view.camera) not in self.faults

    def _give_up(self, view: View, error: Exception) -> None:
        cause = str(error) if isinstance(error, McmotError) else "A frame cannot be decoded."
        self.faults[view.recording, view.camera] = cause


def _surroundings(shots: Sequence[Snapshot]) -> Boxes:
    """One camera's shots, of tracks or of labels, as boxes of a tile's shape, with a margin, moved into the frame."""
    xywh = np.array([shot.view.boxes.xywh[shot.row] for shot in shots])
    frames = shots[0].view.frames.take(np.array([shot.view.step[shot.row] for shot in shots]))
    size = 1.12 * (xywh[:, 2:] / _CROP_SIZE).max(axis=1, keepdims=True) * _CROP_SIZE
    corner = np.minimum(xywh[:, :2] + (xywh[:, 2:] - size) / 2, frames.size - size).clip(min=0)
    return Boxes(frames.recording, frames.camera, frames.frame, np.hstack([corner, size]))
