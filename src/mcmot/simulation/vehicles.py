"""The kinds of vehicle and their bodies in 3D."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from mcmot.tables.columns import text_column


class Prism(NamedTuple):
    """A prism with cut corners, in fractions of the vehicle's size. Each pair is (at its floor, at its roof)."""

    rear: tuple[float, float]
    front: tuple[float, float]
    width: tuple[float, float]
    level: tuple[float, float]

    def vertices(self) -> np.ndarray:
        """(2, 8, 3) the floor's ring and the roof's: forward, left, up; anticlockwise from the front right."""
        along = np.array([1, 1, 0.95, 0.05, 0, 0, 0.05, 0.95])
        across = np.array([-0.38, 0.38, 0.5, 0.5, 0.38, -0.38, -0.5, -0.5])
        rings = [
            np.column_stack([rear + along * (front - rear), across * width, np.full(8, level)])
            for rear, front, width, level in zip(*self, strict=True)
        ]
        return np.array(rings)


class Kind(NamedTuple):
    """A type of body."""

    label: str
    size: tuple[float, float, float]  # metres: length, width, height
    body: Prism
    cabin: Prism  # a truck's load, or a motorcycle's rider


def _hull(top: float, bottom: float = 0.12) -> Prism:
    return Prism((-0.5, -0.49), (0.5, 0.48), (1, 0.98), (bottom, top))


KINDS = {
    "saloon": Kind("car", (4.6, 1.8, 1.45), _hull(0.6), Prism((-0.36, -0.22), (0.24, 0.08), (0.94, 0.76), (0.6, 1))),
    "hatch": Kind("car", (3.9, 1.72, 1.5), _hull(0.58), Prism((-0.48, -0.38), (0.26, 0.08), (0.94, 0.78), (0.58, 1))),
    "estate": Kind("car", (4.7, 1.9, 1.72), _hull(0.6), Prism((-0.48, -0.43), (0.24, 0.11), (0.94, 0.8), (0.6, 1))),
    "van": Kind("car", (5.2, 1.95, 2.1), _hull(0.54), Prism((-0.49, -0.48), (0.38, 0.26), (0.97, 0.88), (0.54, 1))),
    "truck": Kind(
        "truck",
        (7.6, 2.35, 3.2),
        Prism((0.25, 0.25), (0.5, 0.47), (0.94, 0.9), (0.12, 0.78)),
        Prism((-0.5, -0.5), (0.24, 0.24), (1, 1), (0.25, 1)),
    ),
    "bus": Kind(
        "bus",
        (11, 2.5, 3.1),
        Prism((-0.5, -0.5), (0.5, 0.5), (1, 1), (0.1, 0.45)),
        Prism((-0.5, -0.495), (0.5, 0.485), (1, 0.95), (0.45, 1)),
    ),
    "motorcycle": Kind(
        "motorcycle",
        (2, 0.75, 1.65),
        Prism((-0.42, -0.5), (0.42, 0.4), (0.5, 0.65), (0.15, 0.52)),
        Prism((-0.25, -0.14), (0.22, 0.1), (1, 0.65), (0.45, 0.88)),
    ),
}
MOTORCYCLE = list(KINDS).index("motorcycle")
LABELS = text_column([kind.label for kind in KINDS.values()])
# (kinds, 2 blocks, 2 rings, 8, 3)
VERTICES = np.array([[kind.body.vertices(), kind.cabin.vertices()] for kind in KINDS.values()])
_SIZES = np.array([kind.size for kind in KINDS.values()])


@dataclass(frozen=True, eq=False)
class Fleet:
    """V vehicles."""

    kind: np.ndarray  # (V,) position in KINDS
    size: np.ndarray  # (V, 3) metres: length, width, height

    @classmethod
    def random(cls, rng: Generator, count: int, shares: Sequence[float] | np.ndarray, spread: float) -> "Fleet":
        """Kinds in these proportions, whose sizes differ by the fraction `spread`."""
        kind = rng.choice(len(KINDS), count, p=np.divide(shares, np.sum(shares)))
        size = _SIZES[kind] * np.exp(spread * rng.normal(0, (1, 0.5, 1), (count, 3)))
        size[:, 0] *= np.where(LABELS[kind] == "truck", np.exp(spread * rng.uniform(-5, 10, count)), 1)
        return cls(kind, size)

    @property
    def label(self) -> pd.Categorical:
        """(V,) class names."""
        return LABELS[self.kind]
