"""Does the traffic at one camera's exit come by again at another's entry? This needs no appearance.

If it does, the irregular rhythm of its vehicles, their lanes and their sizes repeats at a lag that changes slowly. A
hidden Markov model follows that lag. Traffic lights that share a cycle send strangers in step too, so only the rhythm
within a platoon counts, and the lag must do far better than every other, such as the one a cycle later.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from mcmot.runtime.kernels import compiled
from mcmot.tracking.cross_camera.gates import Gate, pairs_within

LONGEST_LAG_SECONDS = 300
_BIN_SECONDS = 0.5
_BINS = 2 * round(LONGEST_LAG_SECONDS / _BIN_SECONDS) + 1
_ONWARD = 0.65  # the share of departures that is expected to arrive on time
# From one departure to the next the lag may move by so many bins, with this chance each way.
_NEAR, _FAR, _FARTHEST = 1, 3, 8
_DRIFTS = np.array([0.1, 0.04, 0.015], np.float32)
_JUMP = 1e-12
# How well a vehicle's two lanes agree, and its two sizes: correlations that are all thought as likely.
_LANE_AGREEMENT, _SIZE_AGREEMENT = np.array([0, 0.8, 0.93, 0.98]), np.array([0, 0.7, 0.85, 0.96])
_LEAST_IN_LANE = 20  # departures, on average, for lanes to have lags of their own
_LANE_BLUR, _LANE_CELLS = 0.1, 30  # in the spread of all lanes
_SAME_LAG_SECONDS = 12
_ALLOWANCE = 0.06  # the evidence for each departure that queues, all leaving at the same headway, can give
_MARGIN = 2.0  # times the evidence of the best other lag
_OFFSETS = np.arange(-12, 13) * _BIN_SECONDS
_WIDTHS_SECONDS = np.array([[0.6], [2.0]])
# (K,) the density of a vehicle's own lag about the traffic's.
_SCATTER = (np.exp(-((_OFFSETS / _WIDTHS_SECONDS) ** 2) / 2) / (2.507 * _WIDTHS_SECONDS)).mean(axis=0, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Echo:
    """An exit's traffic, sought at an entry."""

    i: np.ndarray  # (P,) rows of the exit
    j: np.ndarray  # (P,) rows of the entry
    step: np.ndarray  # (P,) when the model comes to that departure
    lag_bin: np.ndarray  # (P,)
    weight: np.ndarray  # (P,) the likelihood ratio of each pair, over the density of its lag
    ratios: np.ndarray  # (G, bins) the likelihood ratio of each step at each lag
    forward: np.ndarray  # (G, bins) the probability of each lag, given the departures before
    evidence: float  # the logarithm of the likelihood ratio of all departures

    def lags(self) -> np.ndarray:
        """(G, bins) the probability of each lag, given all departures."""
        lags = self.forward * self.ratios * _follow(self.ratios[::-1].copy())[0][::-1]
        return lags / lags.sum(axis=1, keepdims=True)

    def stands_out(self, least_evidence: float) -> bool:
        """Whether neither chance nor a cycle of traffic lights explains it."""
        least_evidence += _ALLOWANCE * len(self.ratios)
        if self.evidence < least_evidence:
            return False
        taken = maximum_filter1d(self.lags() > 0.01, 2 * round(_SAME_LAG_SECONDS / _BIN_SECONDS) + 1)
        rival = _follow(np.where(taken, np.float32(1 - _ONWARD), self.ratios))[1]
        return self.evidence > least_evidence + _MARGIN * max(rival, 0)

    def probability(self) -> np.ndarray:
        """(P,) that each pair is one vehicle."""
        share, reach = self.lags() / self.ratios, len(_SCATTER) // 2
        near = np.lib.stride_tricks.sliding_window_view(np.pad(share, ((0, 0), (reach, reach))), len(_SCATTER), axis=1)
        return (self.weight * (near @ _SCATTER)[self.step, self.lag_bin]).clip(max=1)


def best_echo(exit_: Gate, entry: Gate) -> Echo:
    return max(_echoes(exit_, entry), key=lambda echo: echo.evidence)


def _echoes(exit_: Gate, entry: Gate) -> Iterator[Echo]:
    """With the lanes in the same order or mirrored, and a lag that is the same for all or grows with their pace."""
    i, j = pairs_within(*entry.reached(exit_.time, LONGEST_LAG_SECONDS))
    lanes = exit_.lane_rank[i], entry.lane_rank[j]
    sizes = _agreement(exit_.size_rank[i], entry.size_rank[j], _SIZE_AGREEMENT)
    # Where departures come faster than arrivals, they cannot all be those arrivals.
    weight = _ONWARD * sizes / np.maximum(exit_.platoon_flow[i], entry.platoon_flow[j])
    weights = [weight * _agreement(*lanes, sign * _LANE_AGREEMENT) for sign in (1, -1)]
    orders = _orders(exit_)
    for scale in (np.ones(len(exit_)), np.sqrt(exit_.pace)):
        lag_bin = _lag_bin((entry.time[j] - exit_.time[i]) / scale[i])
        rows = np.flatnonzero((lag_bin >= 0) & (lag_bin < _BINS))
        watched = _lag_bin((entry.time[[0, -1]] - exit_.time[:, None]) / scale[:, None]).clip(-1, _BINS)
        for weight in weights:
            pairs = lag_bin[rows], (weight / scale[i])[rows]
            for order in orders:
                ratios = _ratios(step := np.argsort(order)[i[rows]], *pairs, watched[order])
                yield Echo(i[rows], j[rows], step, *pairs, ratios, *_follow(ratios))


def _orders(exit_: Gate) -> list[np.ndarray]:
    """The departures by time; and on a busy road, whose lanes jam apart, down one lane and back up the next."""
    by_time = np.arange(len(exit_))
    cell = ((exit_.lane - exit_.lane.min()) * _LANE_CELLS).astype(int)
    height = gaussian_filter1d(np.bincount(cell) * 1.0, _LANE_BLUR * _LANE_CELLS)
    middles = np.flatnonzero(np.diff(np.r_[0, height > height.max() / 3, 0])).reshape(-1, 2).mean(axis=1)
    lane = np.abs(cell[:, None] - middles).argmin(axis=1)
    if not 0 < lane.max() < len(exit_) // _LEAST_IN_LANE:
        return [by_time]
    return [by_time, np.lexsort((by_time * (-1) ** lane, lane))]


def _lag_bin(lag: np.ndarray) -> np.ndarray:
    return np.rint(lag / _BIN_SECONDS).astype(np.int64) + _BINS // 2


def _agreement(one: np.ndarray, other: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """The likelihood ratio of two normal scores of one vehicle. Between strangers its mean is 1."""
    one, other, correlation = (values.astype(np.float32) for values in (one, other, correlations[:, None]))
    free = 1 - correlation**2
    return (np.exp((other**2 - (other - correlation * one) ** 2 / free) / 2) / np.sqrt(free)).mean(axis=0)


@compiled(fastmath=True)
def _ratios(i: np.ndarray, lag_bin: np.ndarray, weight: np.ndarray, watched: np.ndarray) -> np.ndarray:
    """(G, bins). `watched` is each departure's span of bins in which the entry has traffic; others say nothing."""
    reach = len(_SCATTER) // 2
    ratios = np.ones((len(watched), _BINS + 2 * reach), np.float32)
    for row in range(len(watched)):
        ratios[row, max(watched[row, 0], 0) : watched[row, 1] + 2 * reach + 1] = 1 - _ONWARD
    for pair in range(len(i)):
        near, height = ratios[i[pair], lag_bin[pair] :], np.float32(weight[pair])
        for step in range(len(_SCATTER)):
            near[step] += height * _SCATTER[step]
    return ratios[:, reach:-reach].copy()


@compiled(fastmath=True)
def _follow(ratios: np.ndarray) -> tuple[np.ndarray, float]:
    """The forward algorithm: each lag's probability before each departure, and the logarithm of the whole ratio."""
    count, bins = ratios.shape
    before, after = np.empty_like(ratios), np.full(bins + 2 * _FARTHEST, 1 / bins, np.float32)
    evidence, total, own = 0.0, np.float32(1), after[_FARTHEST:]
    for row in range(count):
        (near, far, farthest), stay = _DRIFTS / total, np.float32((1 - 2 * _DRIFTS.sum()) / total)
        chance, ratio, total = before[row], ratios[row], np.float32(0)
        for lag in range(bins):
            chance[lag] = (
                stay * own[lag]
                + near * (after[lag + (_FARTHEST - _NEAR)] + own[lag + _NEAR])
                + far * (after[lag + (_FARTHEST - _FAR)] + own[lag + _FAR])
                + farthest * (after[lag] + own[lag + _FARTHEST])
                + np.float32(_JUMP)
            )
        for lag in range(bins):
            own[lag] = chance[lag] * ratio[lag]
            total += own[lag]
        after[:_FARTHEST], own[bins:] = own[0], own[bins - 1]
        evidence += np.log(total)
    return before, evidence
