"""The changes that a crop goes through in ReID training."""

import cv2
import numpy as np
from numpy.random import Generator

PART_MIN_PIXELS = 128
# Top-left, top-right, upper, left and right, as left, top, right and bottom in halves of the crop.
_PARTS = ((0, 0, 1, 1), (1, 0, 2, 1), (0, 0, 2, 1), (0, 0, 1, 2), (1, 0, 2, 2))
_PAD = 10 / 224
_IMAGENET_MEAN_BGR = (104, 116, 124)


def scaled(crop: np.ndarray, size: int) -> np.ndarray:
    """As extraction scales a crop."""
    return cv2.resize(crop, (size, size))


def augmented(rng: Generator, crop: np.ndarray, size: int, part_probability: float, light_jitter: float) -> np.ndarray:
    """(size, size, 3) from (H, W, 3) BGR: perhaps a part, then a flip, a shift and an erasure at even odds each."""
    if min(crop.shape[:2]) > PART_MIN_PIXELS and rng.random() < part_probability:
        crop = _part(rng, crop)
    image = scaled(crop, size)
    if light_jitter:
        image = _relit(rng, image, light_jitter)
    for change in (_flipped, _padded_and_cropped, _erased):
        if rng.random() < 0.5:
            image = change(rng, image)
    return image


def _part(rng: Generator, crop: np.ndarray) -> np.ndarray:
    """What is left of a vehicle at the frame's edge."""
    left, top, right, bottom = rng.choice(_PARTS) * np.tile(crop.shape[1::-1], 2) // 2
    return crop[top:bottom, left:right]


def _relit(rng: Generator, image: np.ndarray, strength: float) -> np.ndarray:
    """Another camera's exposure, contrast and, more slightly, white balance."""
    gain = np.exp(rng.uniform(-strength, strength) + rng.uniform(-strength, strength, 3) / 5)
    curve = 255 * gain * np.linspace(0, 1, 256)[:, None] ** np.exp(rng.uniform(-strength, strength))
    return cv2.LUT(image, curve.clip(0, 255).round().astype(np.uint8)[None])


def _flipped(_: Generator, image: np.ndarray) -> np.ndarray:
    return cv2.flip(image, 1)


def _padded_and_cropped(rng: Generator, image: np.ndarray) -> np.ndarray:
    size, pad = len(image), round(_PAD * len(image))
    left, top = rng.integers(2 * pad + 1, size=2)
    return cv2.copyMakeBorder(image, pad, pad, pad, pad, cv2.BORDER_CONSTANT)[top : top + size, left : left + size]


def _erased(rng: Generator, image: np.ndarray) -> np.ndarray:
    """Random Erasing: 2% to 33% of the area, with sides in a ratio of 0.3 to 3.3."""
    area, ratio = rng.uniform(0.02, 0.33), np.exp(rng.uniform(-1.2, 1.2))
    extent = (np.sqrt([area * ratio, area / ratio]).clip(max=1) * len(image)).astype(int)
    left, top = rng.integers(len(image) - extent + 1)
    image[top : top + extent[1], left : left + extent[0]] = _IMAGENET_MEAN_BGR
    return image
