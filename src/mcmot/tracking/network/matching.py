"""From the odds of pairs taken alone to their probabilities when they compete for tracks."""

import numpy as np

_ROUNDS = 15
_RETURN_ODDS = 0.01  # that a track has a second partner in one camera: a vehicle that came back, or a broken track
_MOST_ODDS = 1e12


def match_probabilities(i: np.ndarray, j: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """(P,) the probability of each pair (i, j), given that a track seldom has two partners in one camera."""
    probability = np.zeros(len(odds))
    live = odds > 1e-3
    i, j, odds = i[live], j[live], np.minimum(odds[live], _MOST_ODDS)
    first = one_to_one(i, j, odds)
    taken = np.bincount(i, first)[i] + np.bincount(j, first)[j] - 2 * first
    second = one_to_one(i, j, odds * _RETURN_ODDS**taken * (first < 0.5)) * np.minimum(taken, 1)
    probability[live] = np.maximum(first, second)
    return probability


def one_to_one(i: np.ndarray, j: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Marginals over all matchings, each weighted by the product of its odds, by belief propagation."""
    free = np.ones(len(odds))  # that j is not taken by another
    for _ in range(_ROUNDS):
        offer = odds * free
        claim = odds / (1 + np.maximum(np.bincount(i, offer)[i] - offer, 0))
        free = 1 / (1 + np.maximum(np.bincount(j, claim)[j] - claim, 0))
    offer = odds * free
    return offer / (1 + np.bincount(i, offer)[i])
