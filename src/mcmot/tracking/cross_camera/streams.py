"""A stream is the traffic from one camera's exit gate to another's entry gate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from mcmot.tables.columns import natural_key
from mcmot.tracking.cross_camera.gates import Gate
from mcmot.tracking.cross_camera.handover import Handover
from mcmot.tracking.cross_camera.matching import PairOdds
from mcmot.tracking.cross_camera.pairs import CameraTracks, Key

LEAST_LINKS = 8
_STRETCH = 800  # departures at most, that are learned from together
_EARLIER_LINKS = 20  # how many of a stream's own links the camera link's odds are worth


@dataclass(frozen=True, eq=False)
class Stream:
    """From a gate of `origin` to one of `destination`."""

    origin: CameraTracks
    destination: CameraTracks
    exit: Gate
    entry: Gate

    @property
    def key(self) -> Key:
        first, second = sorted((self.origin.visits.camera, self.destination.visits.camera), key=natural_key)
        return first, second

    def stretches(self, reach: float) -> Iterator["Stream"]:
        """The stream in spans of time, each with a bounded number of departures and the arrivals in their reach."""
        for rows in np.array_split(np.arange(len(self.exit)), -(-len(self.exit) // _STRETCH)):
            if len((stretch := self.of_departures(rows, reach)).entry) >= LEAST_LINKS:
                yield stretch

    def of_departures(self, rows: np.ndarray | slice, reach: float) -> "Stream":
        exit_ = self.exit.take(rows)
        low, high = self.entry.reached(exit_.time, reach)
        return replace(self, exit=exit_, entry=self.entry.take(slice(low[0], high[-1])))

    def locate(self, pairs: PairOdds) -> tuple[np.ndarray, Handover]:
        """Which pairs of the cameras of `key` pass both gates, and those as rows of the gates."""
        pairs = self._turned(pairs)
        near = np.flatnonzero((pairs.i >= self.exit.tracks.min()) & (pairs.i <= self.exit.tracks.max()))
        i, j = self.exit.rows_of(pairs.i[near]), self.entry.rows_of(pairs.j[near])
        inside = (i >= 0) & (j >= 0)
        return near[inside], Handover(self.exit, self.entry, i[inside], j[inside])

    def revised(self, pairs: PairOdds, followed: Sequence[tuple["Stream", PairOdds]]) -> PairOdds:
        """The pairs of the cameras of `key`, mixed with what some stretches found: the more links, the more say."""
        odds, parts = pairs.odds.copy(), []
        for stretch, found in followed:
            earlier = stretch.locate(pairs)[0]
            kept = _EARLIER_LINKS / (_EARLIER_LINKS + found.probability().sum()) if len(earlier) else 0
            odds[earlier] *= kept
            parts.append(self._turned(replace(found, odds=found.odds * (1 - kept))))
        return PairOdds.pooled([replace(pairs, odds=odds), *parts])

    def _turned(self, pairs: PairOdds) -> PairOdds:
        """From the order of `key` to that of the traffic, or back."""
        return pairs if self.origin.visits.camera == self.key[0] else replace(pairs, i=pairs.j, j=pairs.i)


def streams_between(origin: CameraTracks, destination: CameraTracks) -> list[Stream]:
    """Every stream that there could be, one way."""
    return [Stream(origin, destination, *gates) for gates in product(origin.exits, destination.entries)]


def busy_streams(a: CameraTracks, b: CameraTracks, links: PairOdds) -> Iterator[Stream]:
    """The streams that account for the links between two cameras.

    Clocks may be wrong, so a link could run either way. The right way spans less road, and so has the steadier lag.
    """
    located = [(stream, *stream.locate(links)) for stream in streams_between(a, b) + streams_between(b, a)]
    busy = [
        (len(rows) / (spread(found.lag) + 0.5) * (1.2 if np.median(found.lag) > 0 else 1), stream, rows)
        for stream, rows, found in located
        if len(rows) >= LEAST_LINKS
    ]
    free = np.ones(len(links.odds), bool)
    for _, stream, rows in sorted(busy, key=lambda found: -found[0]):
        if free[rows].mean() > 0.5:
            free[rows] = False
            yield stream


def spread(lag: np.ndarray) -> float:
    """The median distance from the median."""
    return float(np.median(np.abs(lag - np.median(lag))))
