"""Frames that are image files."""

import io
import re
from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from mcmot.errors import DamagedError
from mcmot.footage.fingerprints import read_unchanged
from mcmot.io.locations import Location
from mcmot.tables.limits import MAX_CAMERA_FRAMES, frame_size_fault

_LAST_NUMBER = re.compile(r"(.*?)([0-9]+)([^0-9]*)", re.DOTALL)
# Six digits with no leading zero are more likely a time of day, as in 120059 and 120100, than a count.
_TIME_OF_DAY = re.compile(r"([01][0-9]|2[0-3])[0-5][0-9][0-5][0-9]")


def frame_numbers(stems: Sequence[str]) -> list[int]:
    """The frame of each image, given in natural order.

    Names that differ only in a counter take its value, so a missing image leaves a gap; a counter from 0 is raised
    by 1. Other names, such as timestamps, count 1, 2, 3.
    """
    matches = [match for stem in stems if (match := _LAST_NUMBER.fullmatch(stem))]
    numbers = [int(match[2]) for match in matches]
    is_counter = (
        len(set(numbers)) == len(stems)
        and len({(match[1], match[3]) for match in matches}) == 1
        and numbers[-1] < MAX_CAMERA_FRAMES
        and not (numbers[0] >= 10_000 and all(_TIME_OF_DAY.fullmatch(match[2]) for match in matches))
    )
    return [number + (numbers[0] == 0) for number in numbers] if is_counter else list(range(1, len(stems) + 1))


def strays(stems: Sequence[str]) -> list[str]:
    """The few names, such as `background`, that lie among numbered frames without being one."""
    forms = [re.sub(r"[0-9]+", "0", stem) for stem in stems]
    usual, count = Counter(forms).most_common(1)[0]
    return [stem for stem, form in zip(stems, forms, strict=True) if form != usual] if count >= 0.9 * len(stems) else []


def read_image(file: Location, fingerprint: str | None = None) -> np.ndarray:
    """(H, W, 3) BGR pixels, turned as the file's EXIF orientation says. A `fingerprint` must be the file's."""
    data = file.read_bytes() if fingerprint is None else read_unchanged(file, fingerprint)
    try:
        fault = frame_size_fault(*Image.open(io.BytesIO(data)).size)
    # ultralytics wraps Pillow, so that a file of no known type raises an ImportError for a HEIF plug-in.
    except (OSError, ValueError, ImportError, Image.DecompressionBombError) as error:
        fault = "it has too many pixels" if isinstance(error, Image.DecompressionBombError) else "it is not an image"
    pixels = None if fault else cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    if pixels is None:
        raise DamagedError(f"Cannot read {file.name}: {fault or 'it is damaged or cut short'}.")
    return pixels
