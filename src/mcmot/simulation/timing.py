"""When a camera's frames were really exposed: uneven gaps, jitter and streams that freeze."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mcmot.simulation.chance import log_uniform, sometimes

_RATES = {0.25: 3, 1 / 3: 7, 0.5: 9, 1: 27, 2: 7, 3: 2, 5: 4, 10: 3, 12.5: 1, 15: 1, 25: 3, 30: 2}


@dataclass(frozen=True, eq=False)
class Timing:
    """F frames that show E exposures. A frozen frame shows the same exposure as the one before."""

    stamp: np.ndarray  # (F,) the time that each frame claims
    exposure: np.ndarray  # (F,) which exposure it shows
    exposed: np.ndarray  # (E,) the true time of each exposure, rising


def random_fps(rng: Generator) -> float:
    """From 0.25 to 30 frames a second, most often a round rate near 1."""
    if rng.random() < 0.25:
        return log_uniform(rng, 0.25, 4 if rng.random() < 0.7 else 30)
    weights = np.array(list(_RATES.values()))
    return float(rng.choice(list(_RATES), p=weights / weights.sum()))


def random_timing(rng: Generator, fps: float, count: int) -> Timing:
    """`count` frames at about `fps`."""
    gaps = rng.lognormal(0, sometimes(rng, 0.15, 0.05, 0.45), count)
    gaps *= 1 + (rng.random(count) < sometimes(rng, 0.15, 0.01, 0.2)) * rng.geometric(0.6, count)
    stamp = (gaps.cumsum() - gaps[0]) / fps
    # A stream freezes as often whatever the rate at which it is sampled, so sparser frames repeat less.
    frozen = rng.random(count) < sometimes(rng, 0.5, 0.02, 0.4) * min(fps, 1) ** 1.5
    paused = np.zeros(count, bool)
    if frozen.any():
        for start in np.flatnonzero(rng.random(count) < sometimes(rng, 0.4, 0.002, 0.015)):
            # After a long stall some streams leap to the present, and some play on from where they stopped.
            (paused if rng.random() < 0.4 else frozen)[start : start + rng.integers(2, 10)] = True
    fresh = ~(frozen | paused)
    fresh[0] = True
    jitter = rng.normal(0, log_uniform(rng, 0.005, 0.16), count).clip(-0.4, 0.4) / max(fps, 1)
    true = (gaps * ~paused).cumsum() / fps + jitter
    return Timing(stamp, fresh.cumsum() - 1, np.sort(true[fresh]))
