"""From the odds of pairs taken alone to their probabilities when they compete for tracks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SECOND_PARTNER_ODDS = 0.003  # in one camera: a vehicle that came back, or a broken track
_ROUNDS = 15
_LEAST_ODDS, _MOST_ODDS = 1e-3, 1e7


@dataclass(frozen=True, eq=False)
class PairOdds:
    """P pairs of track `i` of one camera and `j` of another, with the odds that each, taken alone, is one vehicle."""

    i: np.ndarray
    j: np.ndarray
    odds: np.ndarray

    @staticmethod
    def pooled(parts: Sequence["PairOdds"]) -> "PairOdds":
        """The pairs of one or more parts. A pair that is in several has the sum of its odds."""
        i, j, odds = (np.concatenate(column) for column in zip(*(vars(part).values() for part in parts), strict=True))
        _, first, pair = np.unique(i * (j.max(initial=0) + 1) + j, return_index=True, return_inverse=True)
        return PairOdds(i[first], j[first], np.bincount(pair, odds)).plausible()

    def plausible(self) -> "PairOdds":
        return self.take(self.odds > _LEAST_ODDS)

    def take(self, rows: np.ndarray) -> "PairOdds":
        return PairOdds(self.i[rows], self.j[rows], self.odds[rows])

    def probability(self) -> np.ndarray:
        return match_probabilities(self.i, self.j, self.odds)


NO_PAIRS = PairOdds(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))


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
