"""The gate that an embedder must pass to run in 16 bits. Some, MobileNetV3 among them, drift badly in bf16."""

import cv2
import numpy as np

from mcmot.tables.boxes import unit_length

_MIN_COSINE = 0.998


def probe_crops(size: int) -> np.ndarray:
    """(8, 3, size, size) seeded images in 0..1, from blurred to sharp and from dull to vivid."""
    random = np.random.default_rng(0)
    grids = [
        random.uniform(0.4 - spread, 0.4 + spread, (side, side, 3)) for side in (4, 8, 16, 32) for spread in (0.1, 0.4)
    ]
    return np.stack([cv2.resize(grid, (size, size)) for grid in grids]).transpose(0, 3, 1, 2).astype(np.float32)


def embeddings_agree(fast: np.ndarray, exact: np.ndarray) -> bool:
    cosines = (unit_length(fast.astype(np.float32)) * unit_length(exact)).sum(axis=1)
    return bool((cosines >= _MIN_COSINE).all())
