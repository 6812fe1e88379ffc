"""Scored candidate links, and the tracks that a choice among them gives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mcmot.tracking.learned.assignment import assign, track_numbers
from mcmot.tracking.learned.kernels import sigmoid


@dataclass(frozen=True, eq=False)
class Links:
    """P pairs of a scene's boxes, each with the log odds that the target is the source's next box."""

    source: np.ndarray
    target: np.ndarray
    logit: np.ndarray

    def above(self, least_logit: float) -> Self:
        """The pairs that are still worth a thought."""
        kept = self.logit > least_logit
        return type(self)(self.source[kept], self.target[kept], self.logit[kept])

    def choose(self, least_probability: float, count: int) -> "Chains":
        """The best set of links among `count` boxes, where staying unlinked is worth `least_probability`."""
        gain = self.logit - np.log(least_probability / (1 - least_probability))
        chosen = assign(self.source, self.target, gain, count)
        return Chains(np.append(self.target, -1)[chosen], np.append(sigmoid(self.logit), 0)[chosen])


@dataclass(frozen=True, eq=False)
class Chains:
    """Tracks, as each box's next box."""

    following: np.ndarray  # (N,) -1 at a track's end
    probability: np.ndarray  # (N,) of the link to the next box; 0 at a track's end

    @cached_property
    def preceding(self) -> np.ndarray:
        """(N,) each box's previous box; -1 at a track's start."""
        preceding = np.full(len(self.following) + 1, -1)
        preceding[self.following] = np.arange(len(self.following))
        return preceding[:-1]

    @cached_property
    def probability_before(self) -> np.ndarray:
        """(N,) of the link from the previous box; 0 at a track's start."""
        return np.append(self.probability, 0)[self.preceding]

    @cached_property
    def track(self) -> np.ndarray:
        """(N,) each box's track, numbered from 0."""
        return track_numbers(self.following)

    def joined(self, more: "Chains") -> "Chains":
        """With further links, which run from these tracks' ends to their starts."""
        return Chains(np.maximum(self.following, more.following), self.probability + more.probability)
