"""Is there any sign that two cameras share vehicles?

Similarity alone is none, since strangers look alike too. But strangers that look alike do not keep the same time lag.
So go down the best matches, and bet that each has about the lag of the better ones before it. The winnings are an
e-value: whatever the embedder, chance multiplies the stake by E or more at most once in E tries.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from mcmot.tracking.cross_camera.pairs import CameraTracks, compare
from mcmot.tracking.cross_camera.visits import route_similarity

_MATCHES = 48
_BINS = 300
_WIDTHS = np.array([1.5, 5, 15], np.float32)  # of the bets, in bins
_HEDGE = 0.01  # the bet on every other lag: a match with no teacher stakes next to nothing
_STAKES = np.array([0.4, 0.85], np.float32)
_FALSE_ALARMS = 0.005  # at most, the chance that a recording whose cameras share nothing is taken for a connected one
_BET = np.exp(-(((np.arange(_BINS)[:, None] - np.arange(_BINS)) / _WIDTHS[:, None, None]) ** 2) / 2).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Connectivity:
    """What the best matches between two cameras say."""

    evidence: float  # the logarithm of the e-value
    i: np.ndarray  # the matches, down to where betting on them stopped paying
    j: np.ndarray


def connectivity(a: CameraTracks, b: CameraTracks, reach: float) -> Connectivity:
    """Look at a bounded sample of `a`'s tracks, against `b`'s within `reach` seconds."""
    i, j = _best_matches(a, b, reach)
    if len(i) < 2:
        return Connectivity(0, i[:0], j[:0])
    chance, lag = _chance_lags(a, b, i, j, reach)
    # A match learns from better ones on like routes, but not from its own look-alikes: they may be one broken track.
    teaches = route_similarity(a.visits.route[i], a.visits.route[i]) * route_similarity(
        b.visits.route[j], b.visits.route[j]
    )
    own, other = a.appearance.vectors[i], b.appearance.vectors[j]
    distinct = np.minimum(own @ own.T, other @ other.T) < 0.8 * (own * other).sum(axis=1)[:, None]
    teaches = np.tril(np.sqrt(teaches) * distinct, -1)
    bets = teaches @ _BET[:, lag] + _HEDGE
    gain = bets[:, np.arange(len(i)), lag] / (bets * chance).sum(axis=2)
    wealth = np.log1p(_STAKES[:, None, None] * (gain - 1)).cumsum(axis=2).reshape(-1, len(i))
    stop = 1 / np.arange(4, len(i) + 4)
    evidence = logsumexp(wealth + np.log(stop / stop.sum() / len(wealth)))
    last = wealth.max(axis=0).argmax() + 1
    return Connectivity(float(evidence), i[:last], j[:last])


def shows_connection(evidence: np.ndarray, cameras: int) -> bool:
    """Whether the tests of all camera pairs together rule out chance: one pair clearly, or many a little."""
    connected = np.array([[1 / (len(evidence) + 1)], [min(2.5 / cameras, 0.6)]])
    pooled = np.logaddexp(np.log1p(-connected), np.log(connected) + evidence).sum(axis=1)
    return bool(logsumexp(pooled) - np.log(2) > -np.log(_FALSE_ALARMS))


def _best_matches(a: CameraTracks, b: CameraTracks, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Tracks that are each other's best match, best first."""
    found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))]
    for block in compare(a, b, (-reach, reach), probes=True):
        column = block.score.argmax(axis=1)
        row = np.arange(len(column))
        found.append((row + block.rows.start, column + block.columns.start, block.score[row, column]))
    i, j, score = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(-score, kind="stable")[: np.isfinite(score).sum()]
    order = order[np.sort(np.unique(j[order], return_index=True)[1])[:_MATCHES]]
    return i[order], j[order]


def _chance_lags(
    a: CameraTracks, b: CameraTracks, i: np.ndarray, j: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """(M, bins) the lags that each match could have had by chance, and (M,) the bin of the lag that it has.

    Chance picks among the tracks that go the way its partner does: an embedder may match vehicles by the side that
    they show, and traffic lights send those in waves.
    """
    start, middle = a.visits.middle[i], b.visits.middle

    def lag_bin(lag: np.ndarray) -> np.ndarray:
        return ((lag + reach) * (_BINS / (2 * reach))).astype(int).clip(0, _BINS - 1)

    low, high = np.searchsorted(middle, start - reach), np.searchsorted(middle, start + reach, "right")
    rival = low[:, None] + np.arange((high - low).max())
    inside, rival = rival < high[:, None], np.minimum(rival, len(middle) - 1)
    weight = inside * route_similarity(b.visits.route[j][:, None], b.visits.route[rival])[:, 0]
    cell = np.arange(len(i))[:, None] * _BINS + lag_bin(middle[rival] - start[:, None])
    chance = np.bincount(cell.ravel(), weight.ravel(), len(i) * _BINS).reshape(len(i), _BINS)
    return chance / chance.sum(axis=1, keepdims=True), lag_bin(middle[j] - start)
