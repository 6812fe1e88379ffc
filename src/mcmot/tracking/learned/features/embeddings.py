"""Embeddings made fit for comparing the vehicles of one camera."""

from functools import cache

import numpy as np

from mcmot.tables.boxes import unit_length

_MOST_DIMENSIONS = 128


def appearance(embedding: np.ndarray, boxes: np.ndarray, passing: np.ndarray) -> np.ndarray:
    """(N, D) unit vectors, rid of what the camera and the place add, with their strongest directions damped."""
    vectors = unit_length(np.nan_to_num(embedding, posinf=0, neginf=0))
    if vectors.shape[1] > _MOST_DIMENSIONS:
        vectors = vectors @ _projection(vectors.shape[1])
    # A vehicle that stands for minutes must not become the look of its place.
    weight = np.where(passing, 1, 0.03).astype(np.float32)[:, None]
    vectors = vectors - (weight * vectors).sum(axis=0) / weight.sum()

    waves = np.column_stack([boxes["x"], boxes["y"], np.log(boxes["size"]) / 8]) @ _waves()
    pose = np.hstack([np.sin(waves), np.cos(waves)]).astype(np.float32)
    pose -= (weight * pose).sum(axis=0) / weight.sum()
    ridge = 30 * np.eye(pose.shape[1], dtype=np.float32)
    vectors -= pose @ np.linalg.solve((weight * pose).T @ pose + ridge, (weight * pose).T @ vectors)

    spread = ((weight * vectors).T @ vectors).astype(np.float64)
    damping = (np.trace(spread) / len(spread) + 1e-9) * (0.5 + 4 * len(spread) / weight.sum())
    whitening = np.linalg.inv(np.linalg.cholesky(spread + damping * np.eye(len(spread))))
    return unit_length(vectors @ whitening.T.astype(np.float32))


@cache
def _projection(length: int) -> np.ndarray:
    return np.linalg.qr(np.random.default_rng(0).normal(size=(length, _MOST_DIMENSIONS)))[0].astype(np.float32)


@cache
def _waves() -> np.ndarray:
    return np.random.default_rng(0).normal(0, 6, (3, 16))
