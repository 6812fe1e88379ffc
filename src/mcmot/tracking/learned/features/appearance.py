"""Evidence from any embedder, calibrated on one camera with no labels.

Two boxes of one frame are different vehicles, and confident links are the same vehicle. Both kinds of pair look
less alike the more the view changed, so the expected similarity of each kind is a regression on that change.
"""

import numpy as np

from mcmot.tracking.learned.association.assignment import margins
from mcmot.tracking.learned.association.links import Tracklets
from mcmot.tracking.learned.features.names import named
from mcmot.tracking.learned.kernels import ABSENT, kernel, norm, overlap, put, vector_kernel
from mcmot.tracking.learned.scene import Scene

_CONFIDENT = 0.7
_FEWEST_PAIRS = 8
# Links must be more alike than strangers by this many standard errors and deviations, or embeddings are ignored.
_LEAST_SIGNIFICANCE = 4.0
_LEAST_SEPARATION = 0.6

APPEARANCE_FEATURES = named("""
    evidence against_same against_others separation_here trail_similarity separation sample source_margin target_margin
""")


def appearance_features(scene: Scene, tracklets: Tracklets, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(P, F), all ABSENT where there are no embeddings or they do not tell this camera's vehicles apart."""
    absent = np.full((len(source), len(APPEARANCE_FEATURES)), ABSENT, np.float32)
    vectors = scene.appearance
    if vectors is None:
        return absent
    linked = np.flatnonzero(tracklets.probability > _CONFIDENT)
    first, second = _strangers(scene, tracklets)
    if min(len(linked), len(first)) < _FEWEST_PAIRS:
        return absent
    same, same_spread, sample, count = _regress(scene.boxes, vectors, linked, tracklets.following[linked])
    other, other_spread, _, other_count = _regress(scene.boxes, vectors, first, second)
    lead = float(sample @ (same - other))
    variance, error = (same_spread**2 + other_spread**2) / 2, same_spread**2 / count + other_spread**2 / other_count
    if lead < max(_LEAST_SIGNIFICANCE * np.sqrt(error), _LEAST_SEPARATION * np.sqrt(variance)):
        return absent
    change = _view_change(scene.boxes, source, target)
    similarity = _similarity(vectors, vectors, source, target)
    high, low = change @ same, change @ other
    evidence = np.maximum(high - low, 0) * (similarity - (high + low) / 2) / variance
    rows = np.arange(len(scene))
    past = _running_appearance(vectors, tracklets.preceding, tracklets.probability_before, rows)
    future = _running_appearance(vectors, tracklets.following, tracklets.probability, rows[::-1].copy())
    columns = [
        evidence,
        (similarity - high) / same_spread,
        (similarity - low) / other_spread,
        (high - low) / np.sqrt(variance),
        (_similarity(past, future, source, target) - low) / other_spread,
        np.full(len(source), lead / np.sqrt(variance)),
        np.full(len(source), count),
    ]
    return np.hstack([np.array(columns, np.float32).T, margins(source, target, evidence, -10.0, len(scene))])


def _strangers(scene: Scene, tracklets: Tracklets) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of different vehicles: neighbours in a frame, and passing boxes of other tracks at the same place."""
    rows = np.flatnonzero(scene.passing)
    first, second = np.repeat(rows, 4), np.hstack([scene.in_frame[rows, :2], scene.at_place[rows][:, [3, -1]]]).ravel()
    kept = (second >= 0) & (tracklets.track[first] != tracklets.track[second])
    return first[kept], second[kept].astype(np.int64)


def _regress(
    boxes: np.ndarray, vectors: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray, float]:
    """Similarity against the change of view: the coefficients, the spread, the mean change and the sample size."""
    change, similarity = _view_change(boxes, first, second), _similarity(vectors, vectors, first, second)
    weight = 1.05 - change[:, 1]  # pairs that hardly moved are many, and are never in doubt
    weighted = change.T * weight
    ridge = np.diag([1e-6] + [0.3] * (change.shape[1] - 1))
    coefficients = np.linalg.solve(weighted @ change + ridge, weighted @ similarity)
    spread = np.sqrt(weight @ (similarity - change @ coefficients) ** 2 / weight.sum() + 1e-4)
    return coefficients, spread, weighted.sum(axis=1) / weight.sum(), weight.sum() ** 2 / (weight @ weight)


@kernel
def _view_change(boxes: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    out = np.empty((len(first), 7))
    for pair in range(len(first)):
        a, b = boxes[first[pair]], boxes[second[pair]]
        shift, small = norm(b.x - a.x, b.y - a.y), min(a.size, b.size)
        cut = max(a.hidden, b.hidden, 1.0 if min(a.edge, b.edge) < 0.006 else 0.0)
        moved = (shift / (shift + a.size + b.size), shift / (shift + 0.15), 1 - small / max(a.size, b.size))
        put(out, pair, 0, (1.0, overlap(a, b) ** 2, *moved, small / (small + 0.03), cut))
    return out


@vector_kernel
def _similarity(left: np.ndarray, right: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    out = np.empty(len(first))
    for pair in range(len(first)):
        total, a, b = np.float32(0), first[pair], second[pair]
        for k in range(left.shape[1]):
            total += left[a, k] * right[b, k]
        out[pair] = total
    return out


@vector_kernel
def _running_appearance(
    vectors: np.ndarray, link: np.ndarray, probability: np.ndarray, order: np.ndarray
) -> np.ndarray:
    """Each box's appearance, averaged with those that lead to it along its track."""
    out = vectors.copy()
    for row in order:
        if link[row] >= 0:
            carried, length, last = np.float32(1.2 * probability[row] ** 2), np.float32(1e-12), link[row]
            for k in range(vectors.shape[1]):
                out[row, k] += carried * out[last, k]
                length += out[row, k] * out[row, k]
            scale = np.float32(1 / np.sqrt(length))
            for k in range(vectors.shape[1]):
                out[row, k] *= scale
    return out
