"""Embeddings for loose crops."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcmot.config import ExtractSettings
from mcmot.errors import McmotError
from mcmot.models.engine import Engine, start_engine
from mcmot.models.resolving import resolve_embedder


@dataclass(frozen=True)
class Embedder:
    """Gives the same vectors as extraction does."""

    identity: str
    engine: Engine

    def embed(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        """(N, D) unit vectors for one or more (H, W, 3) BGR crops."""
        wholes = (np.array([[0, 0, 0, crop.shape[1], crop.shape[0]]]) for crop in crops)
        pairs = zip(crops, wholes, strict=True)
        return np.concatenate([self.engine.embed(self.engine.hold([crop]), whole) for crop, whole in pairs])


def load_embedder(settings: ExtractSettings, device: str = "cpu") -> Embedder:
    weights = resolve_embedder(settings)
    if weights is None:
        raise McmotError("These features were extracted with no embedder.")
    return Embedder(weights.identity, start_engine(None, weights, device, cores=1))
