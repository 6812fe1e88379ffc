"""How much a similarity score says, for whichever embedder made it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from mcmot.tracking.cross_camera.pairs import Pairs

_KNOTS = 7
_SMOOTHNESS = 0.5
_GENTLENESS = 0.02  # holds the curve back where one vehicle and two never look the same
_MOST_PAIRS = 150_000


@dataclass(frozen=True, eq=False)
class ScoreCalibration:
    """The logarithm of how much more often one vehicle gives a score than two do: a rising, piecewise linear curve."""

    scores: np.ndarray  # (K,)
    log_ratios: np.ndarray  # (K,)
    doubt_weight: float  # a glimpse scores low even against itself

    def ratio(self, pairs: Pairs) -> np.ndarray:
        """(P,) the likelihood ratio of each pair."""
        return np.exp(np.interp(pairs.score, self.scores, self.log_ratios) + self.doubt_weight * pairs.doubt)

    @staticmethod
    def fit(examples: Sequence[tuple[Pairs, np.ndarray]]) -> "ScoreCalibration":
        """Logistic regression on candidates, each with the probability that it is one vehicle."""
        examples = sorted(examples, key=lambda example: -example[1].sum())
        examples = examples[: 1 + np.searchsorted(np.cumsum([len(pairs) for pairs, _ in examples]), _MOST_PAIRS)]
        score = np.concatenate([pairs.score for pairs, _ in examples])
        doubt = np.concatenate([pairs.doubt for pairs, _ in examples])
        same = np.concatenate([same for _, same in examples])
        base = np.concatenate(
            [np.full(len(pairs), logit((same.sum() + 0.1) / (pairs.compared + 1))) for pairs, same in examples]
        )
        top = np.quantile(score, 0.9, weights=same + 1e-9, method="inverted_cdf")
        bottom = min(np.quantile(score, 0.05), top - 0.01)
        knots = np.linspace(bottom, top, _KNOTS)
        basis = np.column_stack([*(np.interp(score, knots, unit) for unit in np.eye(_KNOTS)), doubt - doubt.mean()])
        *curve, doubt_weight = _logistic_regression(basis, same, base)
        rising = np.maximum.accumulate(curve) - doubt_weight * doubt.mean()
        # Scores below those of any candidate speak against a pair, and more so the lower they are.
        return ScoreCalibration(
            np.r_[2 * bottom - top, knots], np.r_[min(rising[0], 0) - 5, rising], float(doubt_weight)
        )


def _logistic_regression(basis: np.ndarray, same: np.ndarray, base: np.ndarray) -> np.ndarray:
    """Newton's method, with steps kept short; the weights are the curve's heights and then the doubt's weight."""
    heights = np.eye(_KNOTS, _KNOTS + 1)
    slopes, bends = np.diff(heights, axis=0), np.diff(heights, 2, axis=0)
    penalty = _SMOOTHNESS * bends.T @ bends + _GENTLENESS * slopes.T @ slopes + np.diag([1e-3] * _KNOTS + [0.2])
    weights = np.zeros(_KNOTS + 1)
    for _ in range(30):
        predicted = expit(base + basis @ weights)
        curvature = basis.T @ (basis * (predicted * (1 - predicted))[:, None]) + penalty
        step = np.linalg.solve(curvature, basis.T @ (same - predicted) - penalty @ weights)
        longest = np.abs(step).max()
        weights += step / max(longest / 2, 1)
        if longest < 0.01:
            break
    return weights
