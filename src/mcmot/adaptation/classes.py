"""Classes from size. From far above a detector calls most cars lorries, but lorries are larger than cars."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mcmot.adaptation.sample import SampledFrame
from mcmot.adaptation.sizes import SizeMap
from mcmot.models.detection import CAR, Found
from mcmot.tables.boxes import edge_distance

HEAVY = ("truck", "lorry", "bus")
# Times a car's side at the same place. Between the two, the teacher is believed.
_LARGEST_CAR, _SMALLEST_HEAVY = 1.35, 1.75
_LEAST_CARS = 5


def classes_by_size(
    found: Sequence[Found], tracks: Sequence[np.ndarray], frames: Sequence[SampledFrame]
) -> list[Found]:
    """The same boxes, with one class for each track and the classes that their sizes rule out mended."""
    counts = [len(own.score) for own in found]
    xywh, score = np.concatenate([own.xywh for own in found]), np.concatenate([own.score for own in found])
    names = pd.Series([name for own in found for name in own.label], dtype=object)
    size = np.repeat([frame.image.shape[1::-1] for frame in frames], counts, axis=0)
    ratio = size_against_cars(xywh, names, size)
    is_heavy = names.str.lower().isin(HEAVY).to_numpy()
    if is_heavy.any() and (is_car := names.str.lower() == CAR).any():
        car, heavy = names[is_car].iloc[0], names[is_heavy].mode()[0]
        # A box that the frame cuts is at least this large, and most such are cars.
        is_small = (ratio < _LARGEST_CAR) & ((edge_distance(xywh, size) > 0.005) | (score < 0.4))
        names = names.mask(is_heavy & is_small, car).mask(is_car & (ratio > _SMALLEST_HEAVY) & (score < 0.4), heavy)
    track = np.concatenate(tracks)
    votes = pd.DataFrame({"track": track, "name": names, "weight": score * xywh[:, 2:].prod(axis=1) ** 2})
    totals = votes[track >= 0].groupby(["track", "name"], as_index=False)["weight"].sum()
    winners = totals.sort_values("weight").groupby("track")["name"].last()
    named = np.split(np.where(track >= 0, votes["track"].map(winners), names), np.cumsum(counts)[:-1])
    return [own._replace(label=list(label)) for own, label in zip(found, named, strict=True)]


def size_against_cars(xywh: np.ndarray, names: pd.Series, frame_size: np.ndarray) -> np.ndarray:
    """Each box's side over that of what the detector calls a car at its place; NaN where it knows too few cars."""
    lower, is_whole = names.str.lower(), edge_distance(xywh, frame_size) > 0.005
    cars = (lower == CAR).to_numpy() & is_whole
    if cars.sum() < _LEAST_CARS:
        return np.full(len(xywh), np.nan)
    xywh = xywh / frame_size.max(axis=1, keepdims=True)
    excess = SizeMap.fit(xywh[lower.isin([CAR, *HEAVY]).to_numpy() & is_whole]).excess(xywh)
    return np.exp(excess - np.median(excess[cars]))


def miscalled_share(found: Sequence[Found], frames: Sequence[SampledFrame]) -> float:
    """The share of the boxes that are called lorries or buses, and are no larger than a car."""
    named = classes_by_size(found, [np.full(len(own.score), -1) for own in found], frames)
    changed = [
        old != new
        for own, mended in zip(found, named, strict=True)
        for old, new in zip(own.label, mended.label, strict=True)
    ]
    return sum(changed) / max(len(changed), 1)
