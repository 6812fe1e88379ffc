"""How boxes overlap. Each takes two arrays whose last axis is x, y, w, h, and broadcasts over the others."""

import numpy as np


def shared_area(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    far = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    return (far - np.maximum(first[..., :2], second[..., :2])).clip(min=0).prod(axis=-1)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The shared area over the area that either covers."""
    shared = shared_area(first, second)
    return shared / np.maximum(first[..., 2:].prod(axis=-1) + second[..., 2:].prod(axis=-1) - shared, 1e-12)
