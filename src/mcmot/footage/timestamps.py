"""Mending a video's timestamps. All arrays are seconds, one entry a packet, in the order of decoding."""

from itertools import product

import numpy as np

# A step this many times the usual one may be where an excursion begins or ends.
_BREAK_STEPS = 2.5
_NEARBY_BREAKS = 6
_BRIEF_PACKETS = 8
# A lone first or last packet this far from the rest, in seconds and in usual steps, is not believed.
_LONE_SECONDS, _LONE_STEPS = 10, 100
# No codec shows a frame more packets than this before or after it is decoded.
_REORDER_PACKETS = 34


def usual_step(stamps: np.ndarray, default: float) -> float:
    """The usual time from one packet to the next, even if a third of the stamps are astray."""
    steps = np.diff(stamps)
    return float(np.quantile(steps[steps > 0], 0.4, method="lower")) if (steps > 0).any() else default


def filled(stamps: np.ndarray, period: float) -> np.ndarray:
    """Stamps for the packets that have NaN, counted on from the last one that has a stamp, or back from the first."""
    rows, known = np.arange(len(stamps)), np.flatnonzero(~np.isnan(stamps))
    rates = np.diff(stamps[known]) / np.diff(known)
    step = float(np.median(rates[rates > 0])) if (rates > 0).any() else period
    last = (np.searchsorted(known, rows, side="right") - 1).clip(0)
    own_step = np.minimum(np.r_[np.where(rates > 0, rates, step), step], step)[last]
    return stamps[known[last]] + (rows - known[last]) * own_step


def without_excursions(stamps: np.ndarray, step: float) -> np.ndarray:
    """Decoding stamps in which a clock that leaves and comes back has never left. A gap stays a gap."""
    stamps, steps = stamps.copy(), np.diff(stamps)
    breaks = np.flatnonzero((steps < 0) | (steps > _BREAK_STEPS * step)) + 1
    for n in np.flatnonzero(steps[breaks - 1] < 0):
        if stamps[breaks[n]] >= stamps[breaks[n] - 1]:  # It ended the excursion before.
            continue
        spans = product(breaks[max(0, n - _NEARBY_BREAKS) : n + 1], breaks[n : n + _NEARBY_BREAKS + 1])
        for begin, end in sorted((span for span in spans if span[0] < span[1]), key=lambda span: span[1] - span[0]):
            count, passed = end - begin + 1, stamps[end] - stamps[begin - 1]
            resumes = abs(passed - count * step) <= (2 + 0.1 * count) * step
            if passed > 0 and (resumes or count <= _BRIEF_PACKETS):
                pace = passed / count if resumes else min(step, passed / count)
                stamps[begin:end] = stamps[begin - 1] + pace * np.arange(1, count)
                break
    if len(stamps) > _BRIEF_PACKETS:
        far = max(_LONE_SECONDS, _LONE_STEPS * step)
        if stamps[1] - stamps[0] > far:
            stamps[0] = stamps[1] - step
        if stamps[-1] - stamps[-2] > far:
            stamps[-1] = stamps[-2] + step
    return stamps


def carried_on(shown: np.ndarray, decoded: np.ndarray, period: float) -> np.ndarray:
    """The times of showing. Where the clock jumps back for good, time carries on one frame after the last."""
    time = shown.copy()
    jumps = np.flatnonzero(np.diff(decoded) < 0) + 1
    for begin, end in zip(jumps, [*jumps[1:], len(time)], strict=False):
        time[begin:end] += time[:begin].max() + period - time[begin:end].min()
    return time


def are_astray(shown: np.ndarray, decoded: np.ndarray, step: float) -> np.ndarray:
    """Which packets claim to be shown at a time far from those at which their neighbours are decoded."""
    padded = np.pad(decoded, _REORDER_PACKETS, "edge")
    near = np.lib.stride_tricks.sliding_window_view(padded, 2 * _REORDER_PACKETS + 1)
    astray = (shown < near.min(axis=1) - 2 * step) | (shown > near.max(axis=1) + _REORDER_PACKETS * step)
    # The last frames may be shown after a real gap, which no decoding stamp has reached yet.
    last = slice(-_BRIEF_PACKETS, None)
    if np.count_nonzero(shown[last] > decoded[-1] + _REORDER_PACKETS * step) > 1 or len(shown) <= _BRIEF_PACKETS:
        astray[last] = False
    return astray
