"""The camera network from tracks whose vehicles are known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from mcmot.tracking.cross_camera.alignment import align_clocks
from mcmot.tracking.cross_camera.calibration import ScoreCalibration
from mcmot.tracking.cross_camera.camera_links import CameraLink
from mcmot.tracking.cross_camera.network import CameraNetwork
from mcmot.tracking.cross_camera.pairs import CameraTracks, Key, Pairs

_LEAST_PASSAGES = 3
_LEAST_TO_CALIBRATE = 20
_LEAST_LINKS_PER_TRACK = 0.02
_LEAST_USUAL_SHARE = 0.3  # of the links that other recordings have between the same cameras
_SURE = 100.0  # the likelihood ratio that stands for a label


@dataclass(frozen=True, eq=False)
class LabelledTracks:
    """One recording's cameras by name, with the vehicle of each track: 0 or more, or -1 where no label matches."""

    name: str
    cameras: Mapping[str, CameraTracks]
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

    @property
    def links(self) -> int:
        return sum(map(len, self.passages.values()))

    def examples(self) -> Iterator[tuple[Pairs, np.ndarray]]:
        """The candidates between connected cameras, and which of them are one vehicle."""
        for (a, b), passages in self.passages.items():
            if len(passages) >= _LEAST_PASSAGES:
                pairs = Pairs.best(passages.a, passages.b, (-self.reach, self.reach), probes=True)
                in_a, in_b = self.vehicles[a][pairs.i], self.vehicles[b][pairs.j]
                yield pairs, ((in_a == in_b) & (in_a >= 0)).astype(float)


def never_linked(recordings: Sequence[LabelledTracks]) -> list[str]:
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
        if recording.links <= max(_LEAST_USUAL_SHARE * expected, _LEAST_LINKS_PER_TRACK * tracks):
            names.append(recording.name)
    return names


def train_network(recordings: Sequence[LabelledTracks]) -> CameraNetwork | None:
    """From recordings whose labels are linked across cameras; None if they hold too few links."""
    examples = [example for recording in recordings for example in recording.examples()]
    if sum(same.sum() for _, same in examples) < _LEAST_TO_CALIBRATE:
        return None
    return CameraNetwork(_pooled_links(recordings), ScoreCalibration.fit(examples))


def _pooled_links(recordings: Sequence[LabelledTracks]) -> dict[Key, CameraLink]:
    """The passages of all recordings, each put on the clocks of busier ones, and at last on the median clocks."""
    links: dict[Key, CameraLink] = {}
    clocks = []
    for recording in sorted(recordings, key=lambda recording: -recording.links):
        passages = recording.passages
        shared = {
            key: links[key] for key, pairs in passages.items() if len(pairs) and key in links and len(links[key].gaps)
        }
        ahead = align_clocks(
            shared, passages, {key: np.full(len(passages[key]), _SURE) for key in shared}, recording.reach
        )
        for (a, b), pairs in passages.items():
            link = _from_elsewhere(pairs).shifted(ahead[a] - ahead[b])
            links[a, b] = links[a, b].joined(link).thinned() if (a, b) in links else link
        clocks.append({name: ahead[name] - np.median(list(ahead.values())) for name in recording.cameras})
    usual = pd.DataFrame(clocks).median()
    busy = {key: link for key, link in links.items() if link.vehicles.sum() >= _LEAST_PASSAGES}
    return {(a, b): link.shifted(usual[b] - usual[a]) for (a, b), link in busy.items()}


def _from_elsewhere(pairs: Pairs) -> CameraLink:
    link = CameraLink.of(pairs, np.ones(len(pairs)))
    return replace(link, tracks=np.full_like(link.tracks, -1))


def _fewer_tracks(pairs: Pairs) -> int:
    return min(len(pairs.a.visits), len(pairs.b.visits))
