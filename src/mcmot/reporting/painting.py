"""One camera's picture in a video: boxes, ids, trails, zones and a caption."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mcmot.reporting.colours import vehicle_bgr
from mcmot.reporting.sharing import shareable
from mcmot.reporting.times import Times
from mcmot.tables.views import View

TRAIL_SECONDS = 4
NIGHT = (40, 28, 21)
_INK, _WHITE, _RED = (29, 21, 16), (255, 255, 255), (107, 107, 255)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
# Pillow's own font has Latin letters only. These come with Linux, Windows and macOS.
_WIDE_FONTS = ("NotoSansCJK-Regular.ttc", "msyh.ttc", "Arial Unicode.ttf")


class Painter:
    """Draws a view's frames as tiles of one size."""

    def __init__(
        self, view: View, zones: Sequence[Sequence[Sequence[float]]], size: tuple[int, int], pictures: str = "all"
    ) -> None:
        self.view, self.size, self.pictures = view, size, pictures
        self._moments = Times(view.frames).texts(view.recording, view.frames.time, dated=True)
        self._unit = max(size[1] / 480, 0.75)
        self._zones = [np.array(zone) for zone in zones]
        self._name = _name_plate(view.camera, round(15 * self._unit), size[0])[: size[1]]
        self._scale = (size / view.frames.size).min(axis=1)
        self._margin = (size - np.rint(view.frames.size * self._scale[:, None]).astype(int).clip(1)) // 2
        xywh, scale = view.boxes.xywh, self._scale[view.step, None]
        self._largest = (xywh * scale).max(axis=0, initial=0)[None]
        near = xywh[:, :2] * scale + self._margin[view.step]
        self._corners = np.rint(np.hstack([near, near + xywh[:, 2:] * scale])).astype(np.int32)
        # A track's boxes lie side by side in this order, so that a trail is one slice.
        order = np.lexsort((view.step, view.boxes.ids))
        self._rank = np.argsort(order)
        self._feet = np.rint(near + xywh[:, 2:] * scale * (0.5, 1)).astype(np.int32)[order]
        time = view.frames.time[view.step[order]] - view.frames.time.min()
        track = np.unique(view.boxes.ids[order], return_inverse=True)[1]
        key = track * (time.max(initial=0) + 2 * TRAIL_SECONDS) + time
        self._trail_start = np.searchsorted(key, key - TRAIL_SECONDS - 1e-3)

    def blank(self) -> np.ndarray:
        """The tile while this camera has no frame."""
        return self._captioned(np.full((*self.size[::-1], 3), NIGHT, np.uint8), "no footage")

    def paint(self, step: int, pixels: np.ndarray | None) -> np.ndarray:
        """The frame in row `step`, drawn over its `pixels`, which are spent."""
        tile = self._fitted(step, pixels)
        for zone in self._zones:
            self._shade(
                tile, np.rint(self._margin[step] + zone * (self.size - 2 * self._margin[step])).astype(np.int32)
            )
        rows = np.arange(self.view.starts[step], self.view.starts[step + 1])
        rows = rows[np.argsort(self._corners[rows, 3])]  # Near vehicles go over far ones.
        ids, weight = self.view.boxes.ids[rows].tolist(), round(2 * self._unit)
        for vehicle, rank in zip(ids, self._rank[rows].tolist(), strict=True):
            trail = self._feet[self._trail_start[rank] : rank + 1]
            cv2.polylines(tile, [trail], False, vehicle_bgr(vehicle), weight, cv2.LINE_AA)
        for vehicle, (left, top, right, bottom) in zip(ids, self._corners[rows].tolist(), strict=True):
            cv2.rectangle(tile, (left, top), (right, bottom), vehicle_bgr(vehicle), weight)
            _put(tile, _tag(str(vehicle), 0.4 * self._unit, _INK, vehicle_bgr(vehicle)), left - weight // 2, top)
        return self._captioned(tile, "not filmed  " * bool(self.view.frames.dead[step]) + self._moments[step])

    def _fitted(self, step: int, pixels: np.ndarray | None) -> np.ndarray:
        x, y = self._margin[step].tolist()
        size = (self.size[0] - 2 * x, self.size[1] - 2 * y)
        if pixels is not None and pixels.shape[1::-1] != size:
            pixels = cv2.resize(
                pixels, size, interpolation=cv2.INTER_AREA if self._scale[step] < 0.5 else cv2.INTER_LINEAR
            )
        if pixels is None or (pixels := shareable(pixels, self.pictures, self._largest)) is None:
            return np.full((*self.size[::-1], 3), NIGHT, np.uint8)
        return cv2.copyMakeBorder(pixels, y, y, x, x, cv2.BORDER_CONSTANT, value=NIGHT) if x or y else pixels

    def _shade(self, tile: np.ndarray, corners: np.ndarray) -> None:
        x, y, width, height = cv2.boundingRect(corners)
        if (part := tile[y : y + height, x : x + width]).size:
            cv2.addWeighted(cv2.fillPoly(part.copy(), [corners], _RED, offset=(-x, -y)), 0.25, part, 0.75, 0, part)
        cv2.polylines(tile, [corners], True, _RED, 1, cv2.LINE_AA)

    def _captioned(self, tile: np.ndarray, time: str) -> np.ndarray:
        gap = round(8 * self._unit)
        plate = _tag(time, 0.5 * self._unit, _WHITE, _INK)
        is_crowded = self._name.shape[1] + plate.shape[1] + 3 * gap > self.size[0]
        _put(tile, self._name, gap, gap if is_crowded else self.size[1] - gap)
        _put(tile, plate, self.size[0] - gap - plate.shape[1], self.size[1] - gap)
        return tile


def _put(tile: np.ndarray, plate: np.ndarray, left: int, bottom: int) -> None:
    """Paste a plate by its lower left corner, moved into the tile."""
    plate = plate[: tile.shape[0], : tile.shape[1]]
    height, width = plate.shape[:2]
    x, y = min(max(left, 0), tile.shape[1] - width), min(max(bottom - height, 0), tile.shape[0] - height)
    tile[y : y + height, x : x + width] = plate


@lru_cache(maxsize=4096)
def _tag(text: str, scale: float, ink: tuple[int, ...], paper: tuple[int, ...]) -> np.ndarray:
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
    pad = round(6 * scale)
    plate = np.full((height + 2 * pad + 1, width + 2 * pad + 2, 3), paper, np.uint8)
    return cv2.putText(plate, text, (pad + 1, pad + height - 1), _FONT, scale, ink, 1, cv2.LINE_AA)


def _name_plate(name: str, height: int, widest: int) -> np.ndarray:
    """Without a font for its script, a name is written in escapes, which still tell cameras apart."""
    name = " ".join(name.split())[:200]
    font = None if name.isascii() else _wide_font(height)
    if font is None:
        name, font = name.encode("ascii", "backslashreplace").decode(), ImageFont.load_default(height)
    plate = Image.new("RGB", (max(min(round(font.getlength(name)) + height, widest), 1), round(1.6 * height)), _INK)
    ImageDraw.Draw(plate).text((height / 2, plate.height / 2), name, _WHITE, font, anchor="lm")
    return np.asarray(plate)


@cache
def _wide_font(height: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont | None:
    for name in _WIDE_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, height)
    return None
