"""A clip: one video, or one run of images, of a camera."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcmot.io.locations import Location

VIDEO_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .mkv .webm .avi .ts .mts .m2ts .mpg .mpeg .wmv .asf .flv .3gp .dav "  # noqa: SIM905
    ".h264 .264 .h265 .265 .hevc .mjpeg .mjpg".split()
)
IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"})


class File(NamedTuple):
    """A file as its folder's listing showed it."""

    location: Location
    size: int
    modified_ns: int


@dataclass(frozen=True)
class Clip:
    """`files` is one video, or a folder's images in order with their `image_frames`."""

    recording: str
    camera: str
    files: tuple[File, ...]
    image_frames: tuple[int, ...] = ()
    start: float | None = 0.0  # seconds; None where it begins when the camera's last clip ends
    dated: bool = False  # `start` counts from 1970
    timezone: str = ""  # of a dated start: see `mcmot.tables.clock`
    clock_from: str = ""  # what gave a dated start, in words
    repeat_seconds: float = 0.0  # how much later it may have begun, if in the hour that a change of clocks repeats
    image_times: tuple[float, ...] = ()  # seconds from `start`, where images have times of their own
    source_fps: float | None = None  # the user's rate for a video with no timestamps

    @property
    def location(self) -> Location:
        """The video, or the images' folder."""
        first = self.files[0].location
        return first.parent if self.image_frames else first


# Gives a frame's (H, W, 3) BGR pixels. Calling it is the slow part of reading a frame, and any thread may.
Picture = Callable[[], np.ndarray]
