"""An appearance score that is adapted to two cameras, from the links between them that are already sure.

Canonical correlation finds what survives from one view to the other, such as colour, and what one view turns into in
the other. No pair is scored by a fit that has seen its own departure.
"""

from dataclasses import replace

import numpy as np

from mcmot.tracking.cross_camera.pairs import Pairs

_SURE = 0.8
_LEAST_LINKS = 80
_DIMENSIONS = 40
_FOLDS = 4
_SHRINKAGE = 0.9  # of the correlations, which a fit overstates
_MOST_EVIDENCE = 30


def adapted(pairs: Pairs, probability: np.ndarray) -> Pairs:
    """The pairs with a score that is half their own and half the adapted one, if enough of them are sure."""
    sure = probability > _SURE
    if sure.sum() < _LEAST_LINKS or not pairs.score.std():
        return pairs
    one, other = pairs.a.appearance.vectors[pairs.i], pairs.b.appearance.vectors[pairs.j]
    axes = np.linalg.eigh(one[sure].T @ one[sure] + other[sure].T @ other[sure])[1][:, -_DIMENSIONS:]
    one, other, evidence = one @ axes, other @ axes, np.zeros(len(pairs))
    fold = np.unique(pairs.i, return_inverse=True)[1] % _FOLDS
    for own in (fold == number for number in range(_FOLDS)):
        into_one, into_other, correlation = _canonical(one[sure & ~own], other[sure & ~own])
        x, y, r = one[own] @ into_one, other[own] @ into_other, _SHRINKAGE * correlation
        # The logarithm of the likelihood ratio of correlated normal variables, less a constant.
        evidence[own] = ((r * x * y - r**2 * (x**2 + y**2) / 2) / (1 - r**2)).sum(axis=1)
    evidence = evidence.clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)
    return replace(pairs, score=(pairs.score + evidence * pairs.score.std() / (evidence.std() + 1e-9)) / 2)


def _canonical(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two maps under which matching rows correlate most, column by column, and those correlations."""
    white_one, white_other = _whitening(one), _whitening(other)
    left, correlation, right = np.linalg.svd((one @ white_one).T @ (other @ white_other) / len(one))
    return white_one @ left, white_other @ right.T, correlation


def _whitening(vectors: np.ndarray) -> np.ndarray:
    variance, axes = np.linalg.eigh(vectors.T @ vectors / len(vectors))
    return axes / np.sqrt(variance + 2 * variance.sum() / len(vectors) + 1e-9)
