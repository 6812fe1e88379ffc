"""Tracks as H.264 video: one camera, or several in a grid aligned by time."""

import math
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import av
import cv2
import numpy as np

from mcmot.config import Config
from mcmot.errors import McmotError
from mcmot.footage import read_pixels
from mcmot.io.locations import Location
from mcmot.reporting.painting import NIGHT, Painter
from mcmot.runtime.progress import progress_bar
from mcmot.tables.views import View

MAX_WIDTH = 3840
_USUAL_WIDTH = 1920
_SLOWEST_FPS, _FASTEST_FPS = 4, 60
# A camera's last frame stays up for this many of its periods.
_HOLD = 1.5
_SEAM = (84, 66, 54)
_ENCODER = {"preset": "ultrafast", "crf": "17.5", "x264-params": "colormatrix=smpte170m"}


def write_video(
    views: Sequence[View], config: Config, file: Location, width: int | None, speed: float | None, pictures: str
) -> None:
    """Every frame that was looked at, at `speed` times real time. Stretches with no footage at all are cut."""
    period = min(view.period for view in views)
    speed = speed or max(_SLOWEST_FPS * period, 1)
    period = max(period, speed / _FASTEST_FPS)
    began = min(view.frames.time[0] for view in views)
    ticks = [np.rint((view.frames.time - began) / period) for view in views]
    shown = np.unique(np.concatenate(ticks))
    columns, size = _layout(views, width)
    painters = [Painter(view, config.camera(view.camera).zones, size, pictures) for view in views]
    films = [_film(painter, own, shown, period) for painter, own in zip(painters, ticks, strict=True)]
    canvas = np.full((-(-len(views) // columns) * size[1], columns * size[0], 3), NIGHT, np.uint8)
    with (
        progress_bar("Rendering", len(shown), "frames") as advance,
        _encoder(file, canvas.shape[1::-1], speed / period) as encode,
        ThreadPoolExecutor() as pool,
    ):
        pending = [pool.submit(next, film, None) for film in films]
        for _ in shown:
            tiles = [own.result() for own in pending]
            pending = [pool.submit(next, film, None) for film in films]  # Decoded while this frame is encoded.
            encode(tiles[0] if len(tiles) == 1 else _tiled(canvas, tiles, columns))
            advance(1)


def _layout(views: Sequence[View], width: int | None) -> tuple[int, tuple[int, int]]:
    """The grid's columns and a tile's size, in even pixels. By default nothing is enlarged."""
    columns = math.ceil(math.sqrt(len(views)))
    own_width, own_height = np.median([view.frames.size[0] for view in views], axis=0)
    tile = (width or min(columns * own_width, _USUAL_WIDTH)) / columns
    tile = min(tile, MAX_WIDTH / columns * own_width / own_height)
    return columns, (max(int(tile / 2), 1) * 2, max(round(tile * own_height / own_width / 2), 1) * 2)


def _film(painter: Painter, ticks: np.ndarray, shown: np.ndarray, period: float) -> Iterator[np.ndarray]:
    """A camera's tile at each tick that is shown."""
    view = painter.view
    steps = np.searchsorted(ticks, shown, "right") - 1
    steps[(shown - ticks[steps]) * period > _HOLD * view.period] = -1
    has_pixels = (view.frames.source != "") & (painter.pictures != "none")
    needed = np.unique(steps[steps >= 0])
    pictures = read_pixels(view.frames.take(needed[has_pixels[needed]]))
    blank, tile, last, count = painter.blank(), None, -1, 0
    for step in steps.tolist():
        if step > last:
            row, pixels = next(pictures, (None, None)) if has_pixels[step] else (count, None)
            if row != count:
                raise McmotError(f"Cannot decode frame {view.frames.frame[step]} of {view.frames.source[step]}.")
            tile, last, count = painter.paint(step, pixels), step, count + int(has_pixels[step])
        yield blank if tile is None or step < 0 else tile


def _tiled(canvas: np.ndarray, tiles: Sequence[Any], columns: int) -> np.ndarray:
    height, width = tiles[0].shape[:2]
    for n, tile in enumerate(tiles):
        y, x = n // columns * height, n % columns * width
        canvas[y : y + height, x : x + width] = tile
    canvas[height - 1 : -1 : height] = canvas[height::height] = _SEAM
    canvas[:, width - 1 : -1 : width] = canvas[:, width::width] = _SEAM
    return canvas


@contextmanager
def _encoder(file: Location, size: tuple[int, ...], fps: float) -> Iterator[Any]:
    """Yields the function that takes each BGR frame. A browser needs the index first, so the draft is a local file."""
    with file.writing() as target, tempfile.TemporaryDirectory() as folder:
        draft = f"{folder}/draft.mp4"
        with av.open(draft, "w", options={"movflags": "+faststart"}) as container:
            rate = max(Fraction(fps).limit_denominator(1001), Fraction(1, 1001))
            stream = container.add_stream("libx264", rate, options=_ENCODER)
            codec = stream.codec_context
            codec.width, codec.height, codec.pix_fmt = *size, "yuv420p"
            codec.thread_type = "FRAME"

            def encode(pixels: np.ndarray) -> None:
                planes = cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420)
                container.mux(stream.encode(av.VideoFrame.from_numpy_buffer(planes, "yuv420p")))

            yield encode
            container.mux(stream.encode())
        with Location.of(draft).open() as finished:
            shutil.copyfileobj(finished, target)
