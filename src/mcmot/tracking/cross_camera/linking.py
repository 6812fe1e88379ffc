"""From what is known of each camera's tracks to the pairs of them that may be one vehicle."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mcmot.config import AcrossSettings
from mcmot.tracking.cross_camera.calibration import ScoreCalibration
from mcmot.tracking.cross_camera.discovery import echoing_streams
from mcmot.tracking.cross_camera.estimation import Teachers, student
from mcmot.tracking.cross_camera.following import follow
from mcmot.tracking.cross_camera.handover import Handover
from mcmot.tracking.cross_camera.matching import NO_PAIRS, PairOdds
from mcmot.tracking.cross_camera.merging import TrackLinks
from mcmot.tracking.cross_camera.network import CameraNetwork, learn_network, network_odds
from mcmot.tracking.cross_camera.pairs import CameraTracks, Key
from mcmot.tracking.cross_camera.rhythm import LONGEST_LAG_SECONDS, best_echo
from mcmot.tracking.cross_camera.streams import LEAST_LINKS, Stream, busy_streams, spread

_LEAST_PROBABILITY = 0.01
_LEAST_GAIN = 0.4  # for each link, as a logarithm, that a handover must add to the usual travel time
_LEAST_ECHO = 5.0  # the evidence for a stretch of a stream that is known to exist
_LEAST_PRECISION = 0.8  # that a stretch must expect of its links, if timing alone found them
_TRICKLE, _WELL_LINKED = 0.3, 0.4  # shares of a gate's tracks
_SURE = 0.8  # the mean probability of some links


def likely_links(cameras: Sequence[CameraTracks], settings: AcrossSettings, fitted: CameraNetwork | None) -> TrackLinks:
    """Find the streams of traffic between cameras, by appearance and then by timing, and follow each."""
    named = {camera.visits.camera: camera for camera in cameras}
    # Lags are told apart in steps that grow with the reach, so a raised reach stops at the recording's length.
    length = np.ptp([camera.visits.middle[[0, -1]] for camera in cameras])
    reach = min(settings.max_travel_seconds, max(float(length), AcrossSettings().max_travel_seconds))
    found: dict[Key, PairOdds] = defaultdict(lambda: NO_PAIRS)
    known: list[Stream] = []
    if cameras[0].appearance.known and (network := learn_network(named, reach, fitted)):
        for key, pairs in network_odds(named, network, reach).items():
            probability, found[key] = pairs.probability(), pairs
            for stream in busy_streams(named[key[0]], named[key[1]], pairs.take(probability > 0.5)):
                followed = list(_from_appearance(stream, pairs, probability, network.calibration, reach))
                found[key] = stream.revised(found[key], followed)
                if _well_linked(stream, found[key]):
                    known.append(stream)
    for stream in echoing_streams(cameras, known):
        found[stream.key] = stream.revised(found[stream.key], list(_from_timing(stream)))
    return _numbered(named, found, reach)


def _from_appearance(
    stream: Stream, pairs: PairOdds, probability: np.ndarray, calibration: ScoreCalibration, reach: float
) -> Iterator[tuple[Stream, PairOdds]]:
    """The stretches in which lanes, speeds, sizes or neighbours have something to add."""
    for stretch in stream.stretches(reach):
        rows, first = stretch.locate(pairs)
        if _unsettled(stretch, probability[rows]) and _gain(first, probability[rows]) > _LEAST_GAIN:
            yield stretch, follow(stretch, first, probability[rows], calibration)


def _from_timing(stream: Stream) -> Iterator[tuple[Stream, PairOdds]]:
    """The stretches in which most vehicles can be told from their neighbours."""
    for stretch in stream.stretches(LONGEST_LAG_SECONDS):
        if (echo := best_echo(stretch.exit, stretch.entry)).evidence > _LEAST_ECHO:
            pairs = follow(stretch, Handover(stretch.exit, stretch.entry, echo.i, echo.j), echo.probability(), None)
            links = (probability := pairs.probability())[probability > 0.5]
            if len(links) >= LEAST_LINKS and links.mean() > _LEAST_PRECISION:
                yield stretch, pairs


def _unsettled(stretch: Stream, probability: np.ndarray) -> bool:
    """Whether there are links to learn from, and more to find than in a trickle of which appearance is sure."""
    links, tracks = (probability > 0.5).sum(), min(len(stretch.exit), len(stretch.entry))
    return links >= LEAST_LINKS and (links > _TRICKLE * tracks or probability @ probability < _SURE * probability.sum())


def _gain(first: Handover, probability: np.ndarray) -> float:
    """How much better a handover foretells the links than their usual lag does."""
    lag, teachers = first.lag[probability > 0.5], Teachers.of(first.i, probability)
    plain = student((first.lag - np.median(lag)) ** 2, 1.3 * spread(lag) + 0.3)
    return teachers.mean(np.log(first.likelihood(teachers) / plain))


def _well_linked(stream: Stream, pairs: PairOdds) -> bool:
    links = pairs.take(stream.locate(pairs)[0]).probability().sum()
    return bool(links > _WELL_LINKED * min(len(stream.exit), len(stream.entry)))


def _numbered(cameras: Mapping[str, CameraTracks], found: Mapping[Key, PairOdds], reach: float) -> TrackLinks:
    """Let the pairs of every two cameras compete for tracks, and number the tracks on through the cameras."""
    start = dict(zip(cameras, np.cumsum([0, *(len(camera.visits) for camera in cameras.values())]), strict=False))
    tracks, probabilities = [np.zeros((0, 2), np.int64)], [np.zeros(0)]
    for (a, b), pairs in found.items():
        probability, lag = pairs.probability(), cameras[b].visits.middle[pairs.j] - cameras[a].visits.middle[pairs.i]
        likely = (probability > _LEAST_PROBABILITY) & (np.abs(lag) <= reach)
        tracks.append(np.column_stack([pairs.i + start[a], pairs.j + start[b]])[likely])
        probabilities.append(probability[likely])
    return TrackLinks(np.concatenate(tracks), np.concatenate(probabilities))
