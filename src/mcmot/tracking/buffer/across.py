"""Algorithm 2: ids across the cameras of a recording."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mcmot.config import AcrossSettings
from mcmot.runtime.kernels import compiled
from mcmot.tables.views import View
from mcmot.tracking.buffer.within import embeddings_of

SIMILARITIES_AT_ONCE = 8_000_000


def link_cameras(views: Sequence[View], settings: AcrossSettings, models: Mapping[str, bytes]) -> list[View]:
    """Turn each camera's own ids into ids for the recording. With no threshold, nothing links."""
    groups = [group_tracks(view) for view in views]
    vehicles = link_groups([sums for _, sums in groups], settings.threshold)
    return [
        view.with_boxes(replace(view.boxes, id=vehicle[group]))
        for view, (group, _), vehicle in zip(views, groups, vehicles, strict=True)
    ]


def group_tracks(view: View) -> tuple[np.ndarray, np.ndarray]:
    """Each box's group (N,), and each group's summed embedding (G, D), which points the way of its mean."""
    assert view.boxes.id is not None
    _, group, sizes = np.unique(view.boxes.id, return_inverse=True, return_counts=True)
    embedding = embeddings_of(view)[np.argsort(group, kind="stable")]
    return group, np.add.reduceat(embedding, np.cumsum(sizes) - sizes).astype(np.float64)


def link_groups(cameras: Sequence[np.ndarray], threshold: float | None) -> list[np.ndarray]:
    """Each camera's groups' ids from 1, given their summed embeddings. A matched group joins its vehicle's mean."""
    total = sum(map(len, cameras))
    known = np.zeros((total, max((sums.shape[1] for sums in cameras if len(sums)), default=1)))
    count, vehicles = 0, []
    for sums in cameras:
        vehicle = np.full(len(sums), -1)
        if threshold is not None and count and len(sums):
            _take_greedily(*_ranked_pairs(_directions(sums), _directions(known[:count]), threshold), vehicle, count)
        new = np.flatnonzero(vehicle < 0)
        vehicle[new] = np.arange(count, count + len(new))
        count += len(new)
        known[vehicle] += sums if len(sums) else 0
        vehicles.append(vehicle + 1)
    return vehicles


def _directions(sums: np.ndarray) -> np.ndarray:
    return sums / np.maximum(np.sqrt(np.einsum("gd,gd->g", sums, sums)), 1e-12)[:, None]


def _ranked_pairs(groups: np.ndarray, known: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """The (group, vehicle) pairs above the threshold, most similar first."""
    found, block = [], max(1, SIMILARITIES_AT_ONCE // len(known))
    for first in range(0, len(groups), block):
        # Rounding to float32 hides the last digits, which vary with the number of threads.
        cosine = (groups[first : first + block] @ known.T).astype(np.float32).ravel()
        above = np.flatnonzero(cosine > np.float64(threshold))
        found.append((above + first * len(known), cosine[above]))
    pair, cosine = map(np.concatenate, zip(*found, strict=True))
    return np.divmod(pair[np.argsort(-cosine, kind="stable")], len(known))


@compiled()
def _take_greedily(groups: np.ndarray, vehicles: np.ndarray, vehicle_of: np.ndarray, count: int) -> None:
    taken = np.full(count, False)
    for pair in range(len(groups)):
        if vehicle_of[groups[pair]] < 0 and not taken[vehicles[pair]]:
            vehicle_of[groups[pair]], taken[vehicles[pair]] = vehicles[pair], True
