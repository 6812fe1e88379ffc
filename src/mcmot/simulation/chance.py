"""Distributions that NumPy's generator lacks."""

import numpy as np
from numpy.random import Generator


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A number whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def sometimes(rng: Generator, share: float, low: float, high: float) -> float:
    """Log-uniform in this share of the draws, else zero."""
    return log_uniform(rng, low, high) if rng.random() < share else 0.0


def drift(rng: Generator, owner: np.ndarray, time: np.ndarray, columns: int) -> np.ndarray:
    """(N, columns) noise of unit variance that changes over seconds, apart for each owner (a number from 0)."""
    shape = (int(owner.max(initial=0)) + 1, columns)
    pace, phase, swing = rng.uniform(0.1, 2.5, shape), rng.uniform(0, 2 * np.pi, shape), rng.rayleigh(1, shape)
    return swing[owner] * np.sin(pace[owner] * time[:, None] + phase[owner])
