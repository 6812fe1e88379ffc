"""When a camera's frames were really exposed: uneven gaps, jitter and streams that freeze."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mcmot.simulation.chance import log_uniform, sometimes

_RATES = {0.25: 6, 1 / 3: 16, 0.5: 22, 1: 27, 2: 4, 3: 1, 5: 2, 10: 1.5, 12.5: 0.5, 15: 0.5, 25: 1.5, 30: 1}


@dataclass(frozen=True, eq=False)
class Timing:
    """F frames that show E exposures. A frozen frame shows the same exposure as the one before."""

    stamp: np.ndarray  # (F,) the time that each frame claims
    exposure: np.ndarray  # (F,) which exposure it shows
    exposed: np.ndarray  # (E,) the true time of each exposure, rising


def random_fps(rng: Generator) -> float:
    """From 0.25 to 30 frames a second, most often a round rate near 1."""
    if rng.random() < 0.15:
        return log_uniform(rng, 0.25, 4 if rng.random() < 0.7 else 30)
    weights = np.array(list(_RATES.values()))
    return float(rng.choice(list(_RATES), p=weights / weights.sum()))


def random_timing(rng: Generator, fps: float, count: int) -> Timing:
    """`count` frames at about `fps`. Sparser frames are taken from a stream of about one frame a second."""
    every = max(round(1 / fps), 1)
    ticks, rate = count * every, fps * every
    gaps = rng.lognormal(0, sometimes(rng, 0.15, 0.05, 0.45), ticks)
    gaps *= 1 + (rng.random(ticks) < sometimes(rng, 0.15, 0.01, 0.2)) * rng.geometric(0.6, ticks)
    gaps[rng.random(ticks) < sometimes(rng, 0.05, 0.002, 0.01)] += log_uniform(rng, 5, 200)  # the recorder was off
    stamp = (gaps.cumsum() - gaps[0]) / rate
    frozen, paused = np.zeros(ticks, bool), np.zeros(ticks, bool)
    if rng.random() < 0.5:
        frozen = rng.random(ticks) < log_uniform(rng, 0.01, 0.9)
        frozen &= (np.arange(ticks) % 2 == 0) | (rng.random(ticks) < sometimes(rng, 0.5, 0.1, 0.5))
        # After a stall some streams leap to the present, and some play on from where they stopped.
        paused = rng.random(ticks) < sometimes(rng, 0.5, 0.005, 0.06)
        for start in np.flatnonzero(rng.random(ticks) < sometimes(rng, 0.5, 0.002, 0.04)):
            (paused if rng.random() < 0.25 else frozen)[start : start + rng.integers(2, 8)] = True
        gaps = gaps + (rng.random(ticks) < sometimes(rng, 0.5, 0.003, 0.05)) * rng.uniform(0.5, 3, ticks)  # lost frames
    fresh = ~(frozen | paused)
    fresh[0] = True
    jitter = (rng.standard_t(4, ticks) * log_uniform(rng, 0.003, 0.16)).clip(-0.45, 0.45)
    true = np.sort(((gaps * ~paused).cumsum() + jitter)[fresh]) / rate
    shown, exposure = np.unique((fresh.cumsum() - 1)[::every], return_inverse=True)
    return Timing(stamp[::every], exposure, true[shown])


def paired_timing(rng: Generator, fps: float, count: int) -> Timing:
    """`count` frames at a mean rate of `fps`, in close pairs: a key frame, and one that is cheap to decode after it."""
    pair, second = np.divmod(np.arange(count), 2)
    stamp = 2 * pair / fps + second * min(rng.uniform(0.15, 0.7), 0.6 / fps)
    return Timing(stamp, np.arange(count), stamp)


def even_timing(rng: Generator, fps: float, count: int) -> Timing:
    """`count` frames taken from a video whose clock is sound."""
    return Timing(np.arange(count) / fps, np.arange(count), np.arange(count) / fps)


CLOCKS = {"stream": random_timing, "even": even_timing, "paired": paired_timing}
