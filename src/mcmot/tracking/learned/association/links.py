"""Scored candidate links, and the tracks that a choice among them gives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mcmot.scoring.assignment import heaviest_matching
from mcmot.tracking.learned.association.assignment import marginal_logits, track_numbers
from mcmot.tracking.learned.kernels import sigmoid

# The share of its rivals' case that counts against a pair in pruning. They may yet prove wrong themselves.
_RIVALRY = 0.6


@dataclass(frozen=True, eq=False)
class Links:
    """P pairs of a scene's boxes, each with the log odds that the target is the source's next box."""

    source: np.ndarray
    target: np.ndarray
    logit: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        """The pairs that a mask picks."""
        return type(self)(self.source[rows], self.target[rows], self.logit[rows])

    def above(self, least_logit: float) -> Self:
        """The pairs that are still worth a thought."""
        return self.take(self.logit > least_logit)

    def contending(self, least_logit: float, count: int) -> Self:
        """The pairs above a logit, less those whose rivals leave them no hope."""
        links = self.above(least_logit)
        marginal = marginal_logits(links.source, links.target, links.logit, count)
        return links.take(links.logit + _RIVALRY * (marginal - links.logit) > least_logit)

    def __add__(self, more: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(more).values(), strict=True)))

    def choose(self, least_probability: float, count: int) -> "Tracklets":
        """The best set of links among `count` boxes, where staying unlinked is worth `least_probability`."""
        gain = self.logit - np.log(least_probability / (1 - least_probability))
        chosen = heaviest_matching(self.source, self.target, gain, count)
        return Tracklets(np.append(self.target, -1)[chosen], np.append(sigmoid(self.logit), 0)[chosen])


@dataclass(frozen=True, eq=False)
class Tracklets:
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
