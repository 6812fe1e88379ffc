"""From rows of a frames table back to their pixels."""

from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from mcmot.errors import McmotError
from mcmot.footage.clips import IMAGE_SUFFIXES
from mcmot.footage.images import read_image
from mcmot.footage.video import decode_frames
from mcmot.footage.video_index import VideoIndex, index_video
from mcmot.io.locations import Location
from mcmot.tables.frames import Frames


def read_pixels(frames: Frames) -> Iterator[tuple[int, np.ndarray]]:
    """Each row's number and its (H, W, 3) BGR pixels. One camera's rows come in their order, if that is rising."""
    codes = frames.source.codes
    _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1])
    for n in np.argsort(firsts):
        rows = groups[n]
        if not frames.source[rows[0]]:
            raise McmotError("These boxes have no pixels: they were imported, or their file now holds other footage.")
        file = Location.of(frames.source[rows[0]])
        for row, pixels in _read_file(file, rows, frames.source_frame[rows], frames.size):
            if pixels.shape[1::-1] != tuple(frames.size[row]):
                raise McmotError(
                    f"{file} has changed since it was extracted, or is not the size of its camera's other frames. "
                    "Run `mcmot extract` again; to train on it, give the camera's frames one size."
                )
            yield row, pixels


def _read_file(
    file: Location, rows: np.ndarray, numbers: np.ndarray, sizes: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    if file.suffix in IMAGE_SUFFIXES:
        yield from ((row, read_image(file)) for row in rows.tolist())
        return
    info = file.info()
    index = _index(file, info.size, info.mtime_ns)
    if numbers.max() > len(index.packet_of_frame):
        raise McmotError(f"{file} is shorter than when it was extracted. Run `mcmot extract` again.")
    rows_of: dict[int, list[int]] = {}
    for row, number in zip(rows.tolist(), numbers.tolist(), strict=True):
        rows_of.setdefault(number, []).append(row)
    for number, picture in decode_frames(file, index, np.unique(numbers)):
        for row in rows_of[number]:
            # Tables of format version 1 count in a video's stored pixels, also where these are not square.
            yield row, cv2.resize(picture(), sizes[row].tolist()) if index.aspect else picture()


@lru_cache(maxsize=16)
def _index(file: Location, size: int, modified_ns: int) -> VideoIndex:
    """The size and time are there to key the cache."""
    return index_video(file)
