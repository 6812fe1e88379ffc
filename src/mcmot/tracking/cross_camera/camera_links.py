"""What joins two cameras: which routes through one lead to which through the other, how often, and how long it takes.

A camera link is a sample of passages, and a new pair is as likely as it is near to them in both routes and in time.
That covers both directions and overlapping views, and is blind to an error in either clock.
"""

from dataclasses import dataclass, replace

import numpy as np

from mcmot.tracking.cross_camera.appearance import spread_by_weight
from mcmot.tracking.cross_camera.estimation import student
from mcmot.tracking.cross_camera.pairs import Pairs
from mcmot.tracking.cross_camera.visits import route_similarity

_PASSAGES = 96
_WIDTHS_SECONDS = (1, 2, 4, 8, 16, 32)  # a narrow one must be earned by many passages
_DELAYED = 0.1  # the share of vehicles whose time is known only to within the next figure
_DELAY_SECONDS = 50
_STRAYS = 0.3  # vehicles expected to pass both cameras in a way never seen
_LEAST_UNMATCHED = 0.25
_CHUNK = 4096


@dataclass(frozen=True, eq=False)
class CameraLink:
    """M passages between cameras `a` and `b`."""

    routes: np.ndarray  # (2, M, 6) through `a` and through `b`
    gaps: np.ndarray  # (M, 2) as `Pairs.gaps`
    vehicles: np.ndarray  # (M,) how many each stands for
    tracks: np.ndarray  # (2, M) its tracks in the recording at hand; -1 for a passage from another recording
    asked: float  # how many of `a`'s tracks these passages were found among

    @staticmethod
    def of(pairs: Pairs, probability: np.ndarray) -> "CameraLink":
        """From candidates and the probability that each is one vehicle."""
        likely = np.flatnonzero(probability > 0.05)
        i, j = pairs.i[likely], pairs.j[likely]
        routes = np.stack([pairs.a.visits.route[i], pairs.b.visits.route[j]])
        return CameraLink(routes, pairs.gaps[likely], probability[likely], np.stack([i, j]), len(pairs.asked)).thinned()

    def thinned(self) -> "CameraLink":
        """The same traffic in a bounded number of passages."""
        if len(self.gaps) <= _PASSAGES:
            return self
        keep, count = np.unique(spread_by_weight(self.vehicles, _PASSAGES), return_counts=True)
        vehicles = count * self.vehicles.sum() / _PASSAGES
        return CameraLink(self.routes[:, keep], self.gaps[keep], vehicles, self.tracks[:, keep], self.asked)

    def joined(self, other: "CameraLink") -> "CameraLink":
        """The passages of both."""
        return CameraLink(
            np.concatenate([self.routes, other.routes], axis=1),
            np.concatenate([self.gaps, other.gaps]),
            np.concatenate([self.vehicles, other.vehicles]),
            np.concatenate([self.tracks, other.tracks], axis=1),
            self.asked + other.asked,
        )

    def worth(self, tracks: float) -> "CameraLink":
        """The same shares of traffic, with the weight of having been found among at most so many tracks."""
        weight = min(tracks / self.asked, 1)
        return replace(self, vehicles=self.vehicles * weight, asked=self.asked * weight)

    def shifted(self, seconds: float) -> "CameraLink":
        """As seen when `b`'s clock is put forward."""
        return replace(self, gaps=self.gaps + np.float32(seconds))

    def window(self) -> tuple[float, float]:
        """The lags worth looking at."""
        lag = self.gaps.mean(axis=1)
        return float(lag.min()) - _DELAY_SECONDS, float(lag.max()) + _DELAY_SECONDS

    def width(self) -> float:
        """How closely, in seconds, one passage's time predicts another's: chosen by leaving each out."""
        near = route_similarity(self.routes, self.routes).prod(axis=0) * self.vehicles
        np.fill_diagonal(near, 0)
        widths = [w for w in _WIDTHS_SECONDS if w * max(self.vehicles.sum(), 1) >= _WIDTHS_SECONDS[-1]]
        fits = [self.vehicles @ np.log((near * _timing(self.gaps, self.gaps, w)).sum(axis=1) + 1e-30) for w in widths]
        return float(widths[np.argmax(fits)])


class Expectation:
    """A camera link laid over the tracks of the recording at hand."""

    def __init__(self, link: CameraLink, pairs: Pairs, reach: float) -> None:
        self._link, self._pairs, self._reach, self._width = link, pairs, reach, link.width()
        a, b = pairs.a.visits, pairs.b.visits
        # Each passage is shared out among the tracks whose routes are like its own.
        self._in_a, self._in_b = (
            route_similarity(a.route, link.routes[0]),
            route_similarity(b.route, link.routes[1]),
        )
        self._in_a /= self._in_a[pairs.asked].mean(axis=0)
        self._in_b /= self._in_b.mean(axis=0)
        self._share = (link.vehicles / link.asked).astype(np.float32)
        self._stray = (_STRAYS + 0.03 * link.vehicles.sum()) / link.asked / (2 * reach)
        self._unmatched_a = np.maximum(1 - self._in_a @ self._share, _LEAST_UNMATCHED)
        self._unmatched_b = np.maximum(1 - self._in_b @ self._share * (len(a) / len(b)), _LEAST_UNMATCHED)

    def odds(self, rows: np.ndarray, shift: float = 0) -> np.ndarray:
        """The odds, before appearance, that each of these candidates is one vehicle and not two without partners."""
        pairs, link, odds = self._pairs, self._link, np.zeros(len(rows))
        for start in range(0, len(rows), _CHUNK):
            chunk = rows[start : start + _CHUNK]
            i, j = pairs.i[chunk], pairs.j[chunk]
            near = (
                self._in_a[i] * self._in_b[j] * _timing(pairs.gaps[chunk] - np.float32(shift), link.gaps, self._width)
            )
            near *= self._others(i, j)
            odds[start : start + _CHUNK] = (near @ self._share + self._stray) / self._strangers(i, j)
        return odds

    def untimed_odds(self) -> np.ndarray:
        """(P,) the odds of all candidates if routes alone mattered, and any lag that could be seen were as likely."""
        pairs = self._pairs
        near = self._in_a[pairs.i] * self._in_b[pairs.j] * self._others(pairs.i, pairs.j)
        middle, watched = pairs.a.visits.middle[pairs.i], pairs.b.visits.middle[[0, -1]]
        seconds = np.minimum(middle + self._reach, watched[1]) - np.maximum(middle - self._reach, watched[0]) + 10
        return (near @ self._share / seconds + self._stray) / self._strangers(pairs.i, pairs.j)

    def _others(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """(P, M) a pair's own passage never speaks for it."""
        return (i[:, None] != self._link.tracks[0]) & (j[:, None] != self._link.tracks[1])

    def _strangers(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        return self._pairs.b.visits.rate[j] * self._unmatched_a[i] * self._unmatched_b[j]

    def evidence(self, odds: np.ndarray) -> float:
        """The logarithm of how much better the candidates' full odds are explained with the link than without."""
        unmatched, asked = self._unmatched_a, self._pairs.asked
        return float(np.log(unmatched * (1 + np.bincount(self._pairs.i, odds, len(unmatched))))[asked].sum())


def _timing(gaps: np.ndarray, known: np.ndarray, width: float) -> np.ndarray:
    """(P, M) a density per second. Either gap may be the travel time, since the direction is not known."""
    one, other = ((gaps[:, None, k] - known[:, k]) ** 2 for k in range(2))
    on_time = student(one, width) + student(other, width)
    return (1 - _DELAYED) / 2 * on_time + _DELAYED * student(np.minimum(one, other), _DELAY_SECONDS)
