"""Trails: the waypoints of one camera's vehicles, and the ground that they drive on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mcmot.answers.summary import WAYPOINT

_FOCAL_LENGTH = 0.75  # in frame diagonals. A wrong one stretches the ground, which keeps lines straight.
_FIT_POINTS = 2000
# Part of a vehicle stays in sight after its lower edge has left by the bottom, and its box never quite reaches a side.
_BELOW_SIZES, _BESIDE_SIZES = 0.6, 0.4


def spread(count: int, most: int) -> np.ndarray:
    """At most `most` of the numbers below `count`, evenly apart, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def ranges(first: np.ndarray, count: np.ndarray) -> np.ndarray:
    """`count` numbers from each of `first`, end to end."""
    return np.arange(count.sum()) + np.repeat(first - count.cumsum() + count, count)


def places(points: np.ndarray) -> np.ndarray:
    """(..., 2) waypoints in fractions of the frame."""
    return np.stack([points["x"], points["y"]], axis=-1).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Trails:
    """T trails of one waypoint or more, each in order of time."""

    points: np.ndarray  # (P,) of WAYPOINT
    starts: np.ndarray  # (T + 1,)
    shape: np.ndarray  # (2,) the frame's width and height in diagonals

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def first(self) -> np.ndarray:
        return self.points[self.starts[:-1]]

    @property
    def last(self) -> np.ndarray:
        return self.points[self.starts[1:] - 1]

    @property
    def owner(self) -> np.ndarray:
        """(P,) each waypoint's trail."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def size(self) -> np.ndarray:
        """(T,) each vehicle's mean size, in diagonals."""
        return np.add.reduceat(self.points["size"], self.starts[:-1]) / np.diff(self.starts)

    @cached_property
    def extent(self) -> np.ndarray:
        """(T,) how far apart the waypoints of each trail lie in the image, in diagonals."""
        place = places(self.points) * self.shape
        return np.hypot(
            *(np.maximum.reduceat(place, self.starts[:-1]) - np.minimum.reduceat(place, self.starts[:-1])).T
        )

    def take(self, trails: np.ndarray) -> "Trails":
        """The trails of these numbers."""
        count = np.diff(self.starts)[trails]
        return Trails(self.points[ranges(self.starts[trails], count)], np.r_[0, count.cumsum()], self.shape)

    def merged(self, begins: np.ndarray) -> "Trails":
        """Each trail that `begins` does not mark is added to the one before."""
        return Trails(self.points, self.starts[np.r_[begins, True]], self.shape)

    def outlines(self, count: int) -> np.ndarray:
        """(T, count) waypoints from each trail's first to its last, evenly apart in the image."""
        outlines = np.zeros((len(self), count), WAYPOINT)
        if len(self):
            steps = np.hypot(*(np.diff(places(self.points), axis=0) * self.shape).T)
            along = np.r_[0, np.cumsum(steps + 1e-6)]
            wanted = np.linspace(along[self.starts[:-1]], along[self.starts[1:] - 1], count, axis=1)
            for name in ("time", "x", "y", "size"):
                outlines[name] = np.interp(wanted, along, self.points[name])
        return outlines


@dataclass(frozen=True, eq=False)
class Ground:
    """The road seen from above, in vehicle sizes. Lanes are parallel on it, and a steady speed is steady.

    It follows from how vehicles grow towards the bottom of the frame: size = `middle` + `slope` * y, with y in
    diagonals below `level`.
    """

    shape: np.ndarray
    level: float  # in diagonals from the frame's top: its middle, unless the road lies well below that
    middle: float
    slope: float
    top: float  # the y above which the ground is too near the horizon to be measured

    @classmethod
    def fit(cls, moving: Trails) -> Self:
        points = (
            moving.points
            if moving.points["cut_off"].mean(dtype=float) > 0.8
            else moving.points[~moving.points["cut_off"]]
        )
        points = points[spread(len(points), _FIT_POINTS)]
        y, size = points["y"].astype(float) * moving.shape[1], np.log(points["size"])
        far = y.min()
        # Try growths of 1 to 30 times from the farthest vehicle to the frame's bottom. Little evidence means none.
        growth = np.geomspace(1, 30, 60)
        slopes = (growth - 1) / max(moving.shape[1] - far, 0.05)
        left = size - np.log1p(slopes[:, None] * (y - far))
        usual = np.median(left, axis=1)
        best = np.argmin(np.abs(left - usual[:, None]).sum(axis=1) + 0.2 * np.log(growth))
        smallest, slope = np.exp(usual[best]), np.exp(usual[best]) * slopes[best]
        top, level = max(0, far - smallest / 2 / max(slope, 1e-9)), max(moving.shape[1] / 2, np.quantile(y, 0.25))
        return cls(moving.shape, level, smallest + slope * (level - far), slope, top - level)

    @property
    def _stretch(self) -> float:
        """By how much the camera's tilt shortens the road."""
        return float(np.hypot(1, self.slope * _FOCAL_LENGTH / self.middle))

    def size(self, place: np.ndarray) -> np.ndarray:
        """(...) a usual vehicle's size at places in the image, in diagonals."""
        return self.middle + self.slope * np.maximum(place[..., 1] * self.shape[1] - self.level, self.top)

    def from_image(self, place: np.ndarray) -> np.ndarray:
        """(..., 2) fractions of the frame as places on the ground."""
        centred = np.maximum(place * self.shape - (self.shape[0] / 2, self.level), (-1, self.top))
        return centred * (1, self._stretch) / self.size(place)[..., None]

    def to_image(self, place: np.ndarray) -> np.ndarray:
        """The reverse of `from_image`."""
        flat = place / (1, self._stretch)
        size = self.middle / np.maximum(1 - self.slope * flat[..., 1:], 1e-6)
        return (flat * size + (self.shape[0] / 2, self.level)) / self.shape

    def out_by_side(self, place: np.ndarray, rightward: np.ndarray) -> np.ndarray:
        """(N,) the x of places in the image, carried to the frame's side for those that have reached its border."""
        side = (rightward > 0).astype(float)
        reached = np.abs(side - place[:, 0]) * self.shape[0] < 1.25 * _BESIDE_SIZES * self.size(place)
        return np.where(reached & (rightward != 0), side, place[:, 0])

    @cached_property
    def borders(self) -> np.ndarray:
        """(4, 3) the frame's edges: a place (x, y) is inside where a x + b y + c is above 0 for each row."""
        bottom = 1 + _BELOW_SIZES * self.size(np.ones(2)) / self.shape[1]
        corners = self.from_image(np.array([[0, 0], [1, 0], [1, bottom], [0, bottom]]))
        along = np.roll(corners, -1, axis=0) - corners
        inward = np.column_stack([-along[:, 1], along[:, 0]]) / np.hypot(*along.T)[:, None]
        return np.column_stack([inward, -(inward * corners).sum(axis=1) - np.array([0, 1, 0, 1]) * _BESIDE_SIZES])
