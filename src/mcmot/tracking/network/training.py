"""The camera network from tracks whose vehicles are known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from mcmot.tracking.network.likeness import Likeness
from mcmot.tracking.network.network import Key, Network, clock_shift
from mcmot.tracking.network.pairs import Camera, Pairs
from mcmot.tracking.network.roads import Road

_LEAST_PASSAGES = 3
_LEAST_TO_CALIBRATE = 20
_LEAST_LINKS_PER_TRACK = 0.02
_LEAST_USUAL_SHARE = 0.3  # of the links that other recordings have between the same cameras
_SURE = 100.0  # the likelihood ratio that stands for a label


@dataclass(frozen=True, eq=False)
class Labelled:
    """One recording's cameras by name, with the vehicle of each track: 0 or more, or -1 where no label matches."""

    name: str
    cameras: Mapping[str, Camera]
    vehicles: Mapping[str, np.ndarray]
    reach: float

    @cached_property
    def passages(self) -> dict[Key, Pairs]:
        """For every two cameras, the pairs of tracks that are one vehicle."""
        tracks = {name: pd.Series(own, name="vehicle")[own >= 0].reset_index() for name, own in self.vehicles.items()}
        found = {}
        for (one, a), (other, b) in combinations(self.cameras.items(), 2):
            i, j = tracks[one].merge(tracks[other], on="vehicle")[["index_x", "index_y"]].to_numpy().T
            near = np.abs(b.visits.middle[j] - a.visits.middle[i]) <= self.reach
            found[one, other] = Pairs(a, b, i[near], j[near], np.zeros(near.sum()), np.arange(len(a.visits)), 0)
        return found

    def examples(self) -> Iterator[tuple[Pairs, np.ndarray]]:
        """The candidates between connected cameras, and which of them are one vehicle."""
        for (a, b), passages in self.passages.items():
            if len(passages) >= _LEAST_PASSAGES:
                pairs = Pairs.best(passages.a, passages.b, (-self.reach, self.reach), probes=True)
                in_a, in_b = self.vehicles[a][pairs.i], self.vehicles[b][pairs.j]
                yield pairs, ((in_a == in_b) & (in_a >= 0)).astype(float)


def never_linked(recordings: Sequence[Labelled]) -> list[str]:
    """The recordings whose labels give a vehicle a new id in each camera.

    They have next to no ids in two cameras, or far fewer than other recordings have between the same cameras.
    """
    shares: dict[Key, list[float]] = {}
    for recording in recordings:
        for key, pairs in recording.passages.items():
            shares.setdefault(key, []).append(len(pairs) / _fewer_tracks(pairs))
    usual = {key: np.quantile(own, 0.75) for key, own in shares.items()}
    names = []
    for recording in recordings:
        expected = sum(usual[key] * _fewer_tracks(pairs) for key, pairs in recording.passages.items())
        tracks = sum((own >= 0).sum() for own in recording.vehicles.values())
        if sum(map(len, recording.passages.values())) <= max(
            _LEAST_USUAL_SHARE * expected, _LEAST_LINKS_PER_TRACK * tracks
        ):
            names.append(recording.name)
    return names


def train_network(recordings: Sequence[Labelled]) -> Network | None:
    """From recordings whose labels are linked across cameras; None if they hold too few links."""
    examples = [example for recording in recordings for example in recording.examples()]
    if sum(same.sum() for _, same in examples) < _LEAST_TO_CALIBRATE:
        return None
    passages: dict[Key, list[Pairs]] = {}
    for recording in recordings:
        for key, pairs in recording.passages.items():
            passages.setdefault(key, []).append(pairs)
    reach = recordings[0].reach
    roads = {key: _road(own, reach) for key, own in passages.items() if sum(map(len, own)) >= _LEAST_PASSAGES}
    return Network(roads, Likeness.fit(examples))


def _road(recordings: Sequence[Pairs], reach: float) -> Road:
    """The passages of all recordings, each put on the clocks of those before it, and at last on the median clocks."""
    busiest, *others = sorted(recordings, key=len, reverse=True)
    road, shifts = _from_elsewhere(busiest), [0.0]
    for pairs in others:
        if len(pairs):
            shifts.append(clock_shift(road, pairs, np.full(len(pairs), _SURE), reach))
        road = road.joined(_from_elsewhere(pairs).shifted(-shifts[-1])).thinned()
    return road.shifted(float(np.median(shifts)))


def _from_elsewhere(pairs: Pairs) -> Road:
    road = Road.of(pairs, np.ones(len(pairs)))
    return replace(road, tracks=np.full_like(road.tracks, -1))


def _fewer_tracks(pairs: Pairs) -> int:
    return min(len(pairs.a.visits), len(pairs.b.visits))
