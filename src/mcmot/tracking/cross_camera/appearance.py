"""One vector for each track, comparable across cameras, made from any embedder's output without labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.ndimage import uniform_filter1d

from mcmot.tables.boxes import unit_length
from mcmot.tables.views import View
from mcmot.tracking.cross_camera.visits import Visits, view_quality

_PLACES = 6  # a camera's bias is smooth over a grid of this many places each way
_PLACE_RIDGE = 0.15
_TRACK_SHARE = 0.8  # of a track's mean is put down to the vehicle, and so teaches nothing about places
_LIGHT_NEIGHBOURS = 101  # tracks over which a camera's bias counts as steady
_LIGHT_LAGS = 3
_LIGHT_CORRELATION = 0.25
_LIGHT_DIRECTIONS = 8
_ROUNDING = 1e-4
_SAMPLE = 20_000  # tracks, and boxes, that the space is fitted on
_DIMENSIONS = 256
_COHORT = 600
_OWN_SIGHTINGS = 4  # a track's nearest neighbours may be the vehicle itself
_COMMON_WEIGHT = 0.25


@dataclass(frozen=True, eq=False)
class Means:
    """One camera's tracks in the embedder's own space."""

    vectors: np.ndarray  # (T, D) weighted by view quality, less the camera's bias
    bias: np.ndarray  # (D,) the camera's mean
    support: np.ndarray  # (T,) the summed quality of each track's boxes
    scatter: np.ndarray  # (S, D) how a sample of boxes differs from their tracks: what says nothing about identity

    @staticmethod
    def of(view: View, visits: Visits, views: int) -> "Means":
        """From a view with embeddings and at least one box, which is one of so many that will be compared."""
        embedding, track = np.asarray(view.boxes.embedding), visits.of_box
        quality = view_quality(view) + 1e-9
        support = np.bincount(track, quality)
        weight = (quality / support[track]).astype(np.float32)
        average = sparse.csr_array((weight, (track, np.arange(len(track)))))
        means = average @ embedding
        bias = means.mean(axis=0)
        means -= bias

        # Background and viewpoint change over the frame. Ridge regression on place learns that from moving tracks.
        place = _place_weights(view)
        place -= (average @ place).mean(axis=0)
        track_place = average @ place
        moving = place - _TRACK_SHARE * track_place[track]
        weighted = moving * weight[:, None]
        products = weighted.T @ embedding - np.outer(weighted.sum(axis=0), bias)
        products -= _TRACK_SHARE * (average @ moving).T @ means
        effect = np.linalg.solve(weighted.T @ moving + _PLACE_RIDGE * np.eye(_PLACES**2, dtype=np.float32), products)
        means -= track_place @ effect

        rows = np.argsort(track, kind="stable")
        rows = rows[spread_by_weight(weight[rows], min(_SAMPLE // views + 1, 8 * len(means)))]
        scatter = embedding[rows] - bias - place[rows] @ effect - means[track[rows]]
        if len(means) > _LIGHT_NEIGHBOURS:
            means -= uniform_filter1d(means, _LIGHT_NEIGHBOURS, axis=0)
        # Rounding errors follow the boxes' sizes, and scaled to unit length they would pass for appearance.
        means[np.linalg.norm(means, axis=1) < _ROUNDING * np.linalg.norm(bias)] = 0
        return Means(means, bias, support, scatter)


@dataclass(frozen=True, eq=False)
class Appearance:
    """T tracks or crops, ready to compare."""

    vectors: np.ndarray  # (T, d) float32 of unit length
    common: np.ndarray  # (T,) how near its look-alikes are: a match between two white cars says little
    doubt: np.ndarray  # (T,) from 0 for a track seen well and often to 1 for a glimpse

    @staticmethod
    def unknown(tracks: int) -> "Appearance":
        """For tracks without embeddings: every pair scores 0."""
        return Appearance(np.zeros((tracks, 0), np.float32), np.zeros(tracks, np.float32), np.ones(tracks))

    @property
    def known(self) -> bool:
        return self.vectors.shape[1] > 0

    def scores(self, rows: slice | np.ndarray, other: "Appearance", columns: slice) -> np.ndarray:
        """The re-ranked similarity of some of these tracks to some of `other`'s: cosine, less how common both are."""
        return self.vectors[rows] @ other.vectors[columns].T - self.common[rows, None] - other.common[columns]

    def pair_scores(self, rows: np.ndarray, other: "Appearance", columns: np.ndarray) -> np.ndarray:
        """The same for a list of pairs."""
        return np.vecdot(self.vectors[rows], other.vectors[columns]) - self.common[rows] - other.common[columns]


@dataclass(frozen=True, eq=False)
class AppearanceSpace:
    """A whitened space in which the directions that vary most, within tracks or between them, do not drown the rest."""

    projection: np.ndarray  # (D, d)
    cohort: np.ndarray  # (K, d) a sample of tracks

    @staticmethod
    def fit(cameras: Sequence[Means]) -> "AppearanceSpace":
        tracks = _sample([camera.vectors for camera in cameras], _SAMPLE)
        scatter = _sample([camera.scatter for camera in cameras], _SAMPLE)
        between, within = tracks.T @ tracks / len(tracks), scatter.T @ scatter / len(scatter)
        # Where tracks hardly vary within, what little they do is rounding, and is not scaled up.
        size = max(np.trace(between), 1e-12)
        variance, axes = np.linalg.eigh((between / size + within / max(np.trace(within), size / 10)) / 2)
        # The floor keeps a few tracks in many dimensions from being whitened until all are equally far apart.
        floor = max(0.2 / len(variance), 1 / len(tracks))
        projection = (axes / np.sqrt(np.abs(variance) + floor))[:, -_DIMENSIONS:].astype(np.float32)
        projection = _without_light(projection, [camera.vectors[: _SAMPLE // len(cameras) + 1] for camera in cameras])
        return AppearanceSpace(projection, unit_length(_sample([tracks], _COHORT) @ projection))

    def appearance(self, vectors: np.ndarray, support: np.ndarray) -> Appearance:
        """From (T, D) vectors without their camera's bias."""
        placed = unit_length(vectors @ self.projection)
        common = np.zeros(len(placed), np.float32)
        if len(self.cohort) >= 10 * _OWN_SIGHTINGS:
            for start in range(0, len(placed), 4096):
                nearest = np.sort(placed[start : start + 4096] @ self.cohort.T, axis=1)
                common[start : start + 4096] = nearest[:, -_OWN_SIGHTINGS - 5 : -_OWN_SIGHTINGS].mean(axis=1)
        return Appearance(placed, _COMMON_WEIGHT * common, 1 / (1 + support))


def _without_light(projection: np.ndarray, cameras: Sequence[np.ndarray]) -> np.ndarray:
    """Drop the few directions in which a track resembles the next ones in its camera.

    Those tell the light, not the vehicle. A cloud over two cameras would otherwise match what passes at the same time.
    """
    placed = [vectors @ projection for vectors in cameras]
    lagged = sum(own[lag:].T @ own[:-lag] for own in placed for lag in range(1, _LIGHT_LAGS + 1)) / _LIGHT_LAGS
    covariance, axes = np.linalg.eigh((lagged + np.transpose(lagged)) / 2)
    tracks = np.concatenate(placed)
    light = covariance > _LIGHT_CORRELATION * ((tracks @ axes) ** 2).sum(axis=0)
    light[: len(light) - min(_LIGHT_DIRECTIONS, len(light) // 8, len(tracks) // 25)] = False
    return projection @ axes[:, ~light]


def spread_by_weight(weight: np.ndarray, count: int) -> np.ndarray:
    """`count` rows, each as often as its weight deserves: a sample that needs no random numbers."""
    total = np.cumsum(weight, dtype=np.float64)
    return np.searchsorted(total, (np.arange(count) + 0.5) * total[-1] / count)


def _sample(tables: Sequence[np.ndarray], most: int) -> np.ndarray:
    stride = -(-sum(map(len, tables)) // most)
    return np.concatenate([table[::stride] for table in tables])


def _place_weights(view: View) -> np.ndarray:
    """(N, places) how near each box is to each point of the grid."""
    centre = (view.boxes.xywh[:, :2] + view.boxes.xywh[:, 2:] / 2) / view.frame_size
    near = np.exp(-((centre[:, :, None] * (_PLACES - 1) - np.arange(_PLACES)) ** 2) / 2).astype(np.float32)
    return (near[:, 0, :, None] * near[:, 1, None, :]).reshape(len(centre), -1)
