"""Regression and densities that bear outliers, and in which no link speaks for itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.special import ndtri

LIVE = 0.02  # a pair that is less likely teaches nothing
_RIDGES = (1.0, 8.0, 64.0)  # in links
_REWEIGHTINGS = 2
_LEAST_SPREAD = 0.01
_MOST_DEVIATIONS = 8
_DENSITY_BINS = 32  # to a standard deviation


@dataclass(frozen=True, eq=False)
class Teachers:
    """The likely ones among P candidate pairs."""

    departure: np.ndarray  # (P,) each pair's track in the first camera
    rows: np.ndarray  # (L,)
    weight: np.ndarray  # (L,) their probabilities

    @staticmethod
    def of(departure: np.ndarray, probability: np.ndarray) -> "Teachers":
        rows = np.flatnonzero(probability > LIVE)
        return Teachers(departure, rows, probability[rows])

    def mean(self, values: np.ndarray) -> float:
        """Of (P,) values, over the links."""
        return float(self.weight @ values[self.rows] / self.weight.sum())

    def predict(self, target: np.ndarray, columns: Sequence[np.ndarray]) -> np.ndarray:
        """(P,) each pair's target by a ridge regression on the links of all other departures."""
        basis, weight = _basis(columns, self.rows, self.weight), self.weight
        known, wanted, departure = basis[self.rows], target[self.rows], self.departure[self.rows]
        for _ in range(_REWEIGHTINGS):
            weight = self.weight * _trust(wanted - known @ _ridge(known, wanted, weight, _RIDGES[0])[0], self.weight)
        own = (departure[:, None] * known.shape[1] + np.arange(known.shape[1])).ravel()
        shape = (self.departure.max() + 1, known.shape[1])
        fits = []
        for ridge in _RIDGES:
            slopes, inverse = _ridge(known, wanted, weight, ridge)
            pull = known @ inverse * weight[:, None]
            leverage = np.bincount(departure, np.vecdot(pull, known), shape[0]).clip(max=0.95)
            moved = np.bincount(own, (pull * (wanted - known @ slopes)[:, None]).ravel(), np.prod(shape))
            fits.append(slopes - moved.reshape(shape) / (1 - leverage[:, None]))
        best = min(fits, key=lambda slopes: weight @ np.abs(wanted - np.vecdot(known, slopes[departure])))
        return np.vecdot(basis, best[self.departure])


def residuals(target: np.ndarray, columns: Sequence[np.ndarray]) -> np.ndarray:
    """What a regression on the columns leaves of the target."""
    even = weight = np.ones(len(target))
    basis = _basis(columns, slice(None), even)
    for _ in range(_REWEIGHTINGS + 1):
        left = target - basis @ _ridge(basis, target, weight, _RIDGES[0])[0]
        weight = _trust(left, even)
    return left


def standardised(values: np.ndarray) -> np.ndarray:
    centred = values - np.median(values)
    return (centred / (1.25 * np.abs(centred).mean() + _LEAST_SPREAD)).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Values with the same order that are spread as a standard normal; ties share their middle rank."""
    ordered = np.sort(values)
    return ndtri((np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / (2 * len(values)))


def densities(values: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """(W, N) the density of standardised values at each of them, with no detail lost that is as fine as a width."""
    cell, bins = ((values + _MOST_DEVIATIONS) * _DENSITY_BINS).astype(int), 4 * _MOST_DEVIATIONS * _DENSITY_BINS
    blur = np.minimum(widths, 0.5 * len(values) ** -0.2)[:, None] * _DENSITY_BINS
    spectrum = fft.rfft(np.bincount(cell), bins) * np.exp(-2 * (np.pi * blur * fft.rfftfreq(bins)) ** 2)
    return fft.irfft(spectrum, bins)[:, cell] * (_DENSITY_BINS / len(values))


def student(squared: np.ndarray, width: float | np.ndarray) -> np.ndarray:
    """Student's density with three degrees of freedom, from squared errors."""
    return 0.3676 / width / (1 + squared * (1 / (3 * width**2))) ** 2


def _basis(columns: Sequence[np.ndarray], rows: slice | np.ndarray, weight: np.ndarray) -> np.ndarray:
    """A constant and the columns, which get a mean of 0 and a variance of 1 over the weighted rows."""
    table, share = np.column_stack([np.ones(len(columns[0])), *columns]), weight / weight.sum()
    table -= share @ table[rows]
    table /= np.sqrt(share @ table[rows] ** 2) + _LEAST_SPREAD
    table[:, 0] = 1
    return table


def _ridge(basis: np.ndarray, target: np.ndarray, weight: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """The slopes, and the inverse of the normal equations. The constant is not held back."""
    weighted, penalty = basis.T * weight, np.full(basis.shape[1], ridge)
    penalty[0] = 0
    inverse = np.linalg.inv(weighted @ basis + np.diag(penalty))
    return inverse @ (weighted @ target), inverse


def _trust(error: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Near 1 for a usual error, and near 0 for an outlier."""
    size = np.abs(error) + _LEAST_SPREAD
    return 1 / (1 + (size / (3 * np.exp(weight @ np.log(size) / weight.sum()))) ** 2)
