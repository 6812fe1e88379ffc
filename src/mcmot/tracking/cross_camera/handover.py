"""From one camera's exit to another's entry: what a vehicle that left will be like when it arrives, and when.

Everything is learned from the likely links of a stretch of time, so the two views need no calibration.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from mcmot.tracking.cross_camera.estimation import Teachers, densities, student
from mcmot.tracking.cross_camera.gates import Gate

_NEIGHBOURS = 30  # each way, in the order of leaving
# Which neighbours tell a vehicle's travel time: within so many seconds, and so much of the road's spread of lanes.
_NEIGHBOURHOODS = ((3, 0.3), (12, 0.3), (5, np.inf))
_LEAST_ERROR_SECONDS = 0.08
_TIMING_WIDTHS = np.array([1, 1.5, 3, 8, 24])  # in usual errors
_TRAIT_WIDTHS = np.array([0.05, 0.08, 0.12, 0.18, 0.27, 0.4, 0.6, 0.9])
_TRAIT_CHANGES = np.array([0.02, 0.06, 0.15, 0.4, 1])  # the share of vehicles for which a trait says nothing
_TRAIT_EVIDENCE = 2.5  # that a trait must have over the links to count at all
_LEAST_UNMATCHED = 0.1


@dataclass(frozen=True, eq=False)
class Handover:
    """P candidate pairs: row `i` of an exit and row `j` of an entry."""

    exit: Gate
    entry: Gate
    i: np.ndarray
    j: np.ndarray

    @cached_property
    def lag(self) -> np.ndarray:
        """(P,) seconds from gate to gate; negative where the views overlap, or by a wrong clock."""
        return self.entry.time[self.j] - self.exit.time[self.i]

    def take(self, rows: np.ndarray) -> "Handover":
        return Handover(self.exit, self.entry, self.i[rows], self.j[rows])

    def odds(self, probability: np.ndarray) -> np.ndarray:
        """(P,) the odds, before appearance, that each pair is one vehicle, given how likely all the others are."""
        onward, arrived = _matched(self.exit, self.i, probability), _matched(self.entry, self.j, probability)
        leaving = onward / np.maximum(1 - onward, _LEAST_UNMATCHED)
        arriving = arrived / arrived.mean() / np.maximum(1 - arrived, _LEAST_UNMATCHED) / self.entry.flow
        return leaving[self.i] * arriving[self.j] * self.likelihood(Teachers.of(self.i, probability))

    def likelihood(self, teachers: Teachers) -> np.ndarray:
        """(P,) the density of each pair's lag, times the likelihood ratio of its lanes, sizes, speeds and classes."""
        left, came, i = self.exit, self.entry, self.i
        body = [left.size[i], left.shape[i]]
        return (
            self._timing(teachers)
            * self._trait(teachers, came.lane, [left.lane[i], left.lane[i] ** 2])
            * self._trait(teachers, came.size, body)
            * self._trait(teachers, came.shape, body)
            * self._trait(teachers, came.haste, [left.haste[i]])
            * self._classes(teachers)
        )

    def _timing(self, teachers: Teachers) -> np.ndarray:
        """A vehicle takes as long as its two speeds suggest, and is delayed as its neighbours were.

        Where vehicles keep their order in a lane, the neighbours' term is what says so.
        """
        i, j, lag = self.i, self.j, self.lag
        out, back = self.exit.pace[i], self.entry.pace[j]
        own = [out, back, np.sqrt(out * back), self.exit.lane[i]]
        delay = lag - teachers.predict(lag, own)
        usual = teachers.mean(np.abs(delay)) + _LEAST_ERROR_SECONDS
        delay = delay.clip(-6 * usual, 6 * usual)
        around = [self._around(teachers, near, delay) for near in self._neighbours]
        around.append(self._around(teachers, self._neighbours[0], lag - teachers.mean(lag)))
        error = lag - teachers.predict(lag, own + around)

        size = np.log(np.abs(error) + _LEAST_ERROR_SECONDS)
        unrest = self._around(teachers, self._neighbours[1], size - teachers.mean(size))
        unseen = np.log1p(self.exit.unseen[i] + self.entry.unseen[j])
        width = np.exp(teachers.predict(size, [np.log(out), np.log(back), unseen, unrest]))
        spreads = student(error**2, _TIMING_WIDTHS[:, None] * np.maximum(width, _LEAST_ERROR_SECONDS))
        known, shares = spreads[:, teachers.rows], np.ones(len(_TIMING_WIDTHS))
        for _ in range(8):
            shares = shares * (known @ (teachers.weight / (shares @ known))) + 0.3
        return shares @ spreads / shares.sum()

    @cached_property
    def _neighbours(self) -> list[sparse.csr_array]:
        """For each neighbourhood, (G, G) how near each departure is to the others."""
        count, steps = len(self.exit), np.r_[-_NEIGHBOURS:0, 1 : _NEIGHBOURS + 1]
        other = np.arange(count)[:, None] + steps
        inside, other = (other >= 0) & (other < count), other.clip(0, count - 1)
        seconds, lanes = (np.abs(column[other] - column[:, None]) for column in (self.exit.time, self.exit.lane))
        nears = (inside * np.exp(-seconds / span - (lanes / width) ** 2 / 2) for span, width in _NEIGHBOURHOODS)
        starts = np.arange(count + 1) * len(steps)
        return [sparse.csr_array((near.ravel(), other.ravel(), starts), (count, count)) for near in nears]

    def _around(self, teachers: Teachers, near: sparse.csr_array, values: np.ndarray) -> np.ndarray:
        """(P,) the mean of (P,) values over the links of each departure's neighbours; 0 where it has none."""
        departure, count = self.i[teachers.rows], len(self.exit)
        total = near @ np.bincount(departure, teachers.weight * values[teachers.rows], count)
        return (total / (near @ np.bincount(departure, teachers.weight, count) + 0.15))[self.i]

    def _trait(self, teachers: Teachers, trait: np.ndarray, columns: list[np.ndarray]) -> np.ndarray | float:
        """How much likelier each arrival's trait is for the departure's own vehicle than for any."""
        usual, seen = densities(trait, _TRAIT_WIDTHS), trait[self.j]
        squared = (seen - teachers.predict(seen, columns)) ** 2
        ratios = student(squared[teachers.rows], _TRAIT_WIDTHS[:, None]) / usual[:, self.j[teachers.rows]]
        changes = _TRAIT_CHANGES[:, None, None]
        evidence = np.log(changes + (1 - changes) * ratios) @ teachers.weight
        if evidence.max() < _TRAIT_EVIDENCE:
            return 1
        change, width = np.unravel_index(evidence.argmax(), evidence.shape)
        ratio = student(squared, _TRAIT_WIDTHS[width]) / usual[width, self.j]
        return _TRAIT_CHANGES[change] + (1 - _TRAIT_CHANGES[change]) * ratio

    def _classes(self, teachers: Teachers) -> np.ndarray:
        """The same for classes. Size tells much the same, and a detector confuses them, so they count half."""
        usual = np.bincount(self.entry.label) / len(self.entry)
        left, came = self.exit.label[self.i], self.entry.label[self.j]
        counts = np.tile(5 * usual, (self.exit.label.max() + 1, 1))
        np.add.at(counts, (left[teachers.rows], came[teachers.rows]), teachers.weight)
        return np.sqrt(counts[left, came] / counts.sum(axis=1)[left] / usual[came])


def _matched(gate: Gate, rows: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """(G,) the share of tracks that have a partner, among the whole ones or among those astray."""
    partners = np.bincount(rows, probability, len(gate)).clip(max=1)
    return ((np.bincount(gate.astray, partners) + 0.5) / (np.bincount(gate.astray) + 2))[gate.astray.astype(int)]
