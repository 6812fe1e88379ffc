"""Which frames are looked at."""

import numpy as np

SHARD_FRAMES = 128


def sample(time: np.ndarray, fps: float, slack_seconds: float = 0) -> np.ndarray:
    """The rows of rising times that are the first at or after a tick of 1 / `fps` seconds.

    `slack_seconds` is how far the container may have rounded a time down.
    """
    ticks = np.floor((time + slack_seconds + 1e-7) * fps)
    return np.flatnonzero(np.diff(ticks, prepend=-1) > 0)


def sample_snapshots(time: np.ndarray, fps: float) -> np.ndarray:
    """`sample` for images with times of their own. Those taken at about the rate asked for are all looked at."""
    is_slow_enough = len(time) < 2 or np.median(np.diff(time)) * fps >= 0.9
    return np.arange(len(time)) if is_slow_enough else sample(time, fps)
