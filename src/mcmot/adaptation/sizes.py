"""How large things usually are at each place in a camera's view."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_LEAST_FOR_A_SLOPE = 12


def log_side(xywh: np.ndarray) -> np.ndarray:
    return np.log(xywh[:, 2] * xywh[:, 3]) / 2


@dataclass(frozen=True)
class SizeMap:
    """On flat ground, a vehicle's side in pixels is a linear function of its place in the picture."""

    plane: np.ndarray  # (3,) for x, y and 1
    least: float

    @classmethod
    def fit(cls, xywh: np.ndarray) -> Self:
        """From one box or more. Unusually large and small ones have little say."""
        side, places = np.exp(log_side(xywh)), _places(xywh)
        fitted = cls(np.array([0, 0, np.median(side)]), float(np.percentile(side, 5)))
        for _ in range(20 if len(xywh) >= _LEAST_FOR_A_SLOPE else 0):
            weight = 1 / fitted.side(xywh) / np.sqrt(np.abs(fitted.excess(xywh)) + 0.03)
            fitted = cls(np.linalg.lstsq(places * weight[:, None], side * weight)[0], fitted.least)
        return fitted

    def side(self, xywh: np.ndarray) -> np.ndarray:
        """The usual root of the area at each box's place."""
        return np.maximum(_places(xywh) @ self.plane, self.least)

    def excess(self, xywh: np.ndarray) -> np.ndarray:
        """The logarithm of each box's side over the usual one."""
        return log_side(xywh) - np.log(self.side(xywh))


def _places(xywh: np.ndarray) -> np.ndarray:
    """By the box's middle, since the lower edge of a large box is lower for that alone."""
    return np.column_stack([xywh[:, :2] + xywh[:, 2:] / 2, np.ones(len(xywh))])
