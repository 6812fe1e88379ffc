"""From the odds of pairs taken alone to their probabilities when they compete for tracks."""

import numpy as np

SECOND_PARTNER_ODDS = 0.003  # in one camera: a vehicle that came back, or a broken track
_ROUNDS = 15
_LEAST_ODDS, _MOST_ODDS = 1e-3, 1e7


def match_probabilities(i: np.ndarray, j: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """(P,) the probability of each pair of tracks (i, j), by belief propagation.

    A set of pairs weighs the product of its odds, times `SECOND_PARTNER_ODDS` for each track that is in two of them.
    No track is in three.
    """
    probability, live = np.zeros(len(odds)), odds > _LEAST_ODDS
    i, j, odds = i[live], j[live], np.minimum(odds[live], _MOST_ODDS)
    room_in_j = np.ones(len(odds))
    for _ in range(_ROUNDS):
        room_in_i = _room(i, odds * room_in_j)
        room_in_j = _room(j, odds * room_in_i)
    final = odds * room_in_i * room_in_j
    probability[live] = final / (1 + final)
    return probability


def _room(track: np.ndarray, offers: np.ndarray) -> np.ndarray:
    """By how much the other offers for its track lower each pair's odds."""
    one = np.maximum(np.bincount(track, offers)[track] - offers, 0)
    two = np.maximum(one**2 - (np.bincount(track, offers**2)[track] - offers**2), 0) / 2
    return (1 + SECOND_PARTNER_ODDS * one) / (1 + one + SECOND_PARTNER_ODDS * two)
