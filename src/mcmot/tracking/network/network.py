"""The camera network: learning it from one recording's tracks, and using it to find links."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mcmot.tracking.network.likeness import Likeness
from mcmot.tracking.network.matching import match_probabilities
from mcmot.tracking.network.merging import Links
from mcmot.tracking.network.pairs import Camera, Pairs
from mcmot.tracking.network.roads import Expectation, Road
from mcmot.tracking.network.survey import Survey, shows_connection, survey

Key = tuple[str, str]

_NEIGHBOURS = 10  # each camera's likeliest partners, to which roads are tried
_ROUNDS = 4
_FIRST_SHARE = 0.05  # of a camera's vehicles that are taken to reach another, until more is known
_LEAST_EVIDENCE = 5.0  # for a road, as the logarithm of a likelihood ratio
_TIMING_WORTH = 2.5  # a road needs 1 / this of that evidence from its timing alone
_SCEPTICISM = 1.2  # a match counts half when its timing makes it this much likelier
_SHIFT_SECONDS = 40  # how far clocks are expected to drift from one recording to another
_FITTED_TRACKS = 300  # how many of a recording's own tracks the fitted network is worth


@dataclass(frozen=True, eq=False)
class Network:
    """Roads by the names of their two cameras, and what a similarity score says."""

    roads: Mapping[Key, Road]
    likeness: Likeness


def learn_network(cameras: Sequence[Camera], reach: float, fitted: Network | None) -> Network | None:
    """The network as this recording shows it, by expectation and maximisation; None with no sign of a connection.

    Only a bounded sample of each camera's tracks is looked at. A fitted network is the starting point where given.
    """
    named = {camera.visits.camera: camera for camera in cameras}
    surveys = {(a, b): survey(named[a], named[b], reach) for a, b in combinations(named, 2)}
    if fitted is None and not shows_connection(np.array([found.evidence for found in surveys.values()]), len(named)):
        return None
    known = {} if fitted is None else {key: road for key, road in fitted.roads.items() if key in surveys}
    tried = sorted(_likeliest(surveys) | known.keys())
    candidates = {key: Pairs.best(named[key[0]], named[key[1]], (-reach, reach), probes=True) for key in tried}
    candidates = {key: pairs for key, pairs in candidates.items() if len(pairs)}
    likeness = _first_likeness(candidates, surveys) if fitted is None else fitted.likeness
    known = {key: _prior(known[key], pairs, likeness, reach) for key, pairs in candidates.items() if key in known}

    roads = {key: known.get(key) or _first_road(pairs, likeness) for key, pairs in candidates.items()}
    for _ in range(_ROUNDS):
        found, evidence = {}, {}
        for key, road in roads.items():
            found[key], evidence[key] = _weigh(road, candidates[key], likeness, reach, trusted=key in known)
        roads = {key: Road.of(candidates[key], found[key]) for key in roads}
        roads = {key: road.joined(known[key]) if key in known else road for key, road in roads.items()}
        roads = {key: road for key, road in roads.items() if len(road.gaps) and (key in known or evidence[key] > -3)}
        sure = [key for key in roads if evidence[key] > (0 if key in known else _LEAST_EVIDENCE)]
        if sure and fitted is None:
            likeness = Likeness.fit([(candidates[key], found[key]) for key in sure])
    return Network({key: roads[key] for key in sure}, likeness)


def find_links(cameras: Sequence[Camera], network: Network, reach: float) -> Links:
    """Every likely pair of tracks, sought only along the network's roads and within their travel times."""
    named = {camera.visits.camera: camera for camera in cameras}
    start = dict(zip(named, np.cumsum([0, *(len(camera.visits) for camera in cameras)]), strict=False))
    tracks, probabilities = [np.zeros((0, 2), np.int64)], [np.zeros(0)]
    for (a, b), road in network.roads.items():
        early, late = road.window()
        pairs = Pairs.best(named[a], named[b], (max(early, -reach), min(late, reach)), probes=False)
        ratio = network.likeness.ratio(pairs)
        rows = np.flatnonzero(ratio > 0.02)
        i, j = pairs.i[rows], pairs.j[rows]
        probability = match_probabilities(i, j, Expectation(road, pairs, reach).odds(rows) * ratio[rows])
        likely = probability > 0.01
        tracks.append(np.column_stack([i + start[a], j + start[b]])[likely])
        probabilities.append(probability[likely])
    return Links(np.concatenate(tracks), np.concatenate(probabilities))


def clock_shift(road: Road, pairs: Pairs, ratio: np.ndarray, reach: float) -> float:
    """How much further ahead `b`'s clock is than when the road was learned, judged by the likeliest candidates."""
    rows = np.argsort(-ratio, kind="stable")[:100]
    expectation = Expectation(road, pairs, reach)

    def fit(shift: float) -> float:
        odds = np.bincount(pairs.i[rows], expectation.odds(rows, shift) * ratio[rows])
        return np.log1p(odds).sum() - 2 * np.log1p(abs(shift) / _SHIFT_SECONDS)

    rough = max(np.linspace(-reach, reach, 61), key=fit)
    return float(max(rough + np.linspace(-reach, reach, 13) / 50, key=fit))


def _weigh(road: Road, pairs: Pairs, likeness: Likeness, reach: float, *, trusted: bool) -> tuple[np.ndarray, float]:
    """How far each candidate is to count as a passage, and the evidence for the road.

    Without labels only good timing tells one vehicle from two of a rare kind. If matches at odd times counted in full,
    they would teach that such likeness is enough, which would let in more of them.
    """
    expectation, ratio = Expectation(road, pairs, reach), likeness.ratio(pairs)
    timed = expectation.odds(np.arange(len(pairs)))
    probability, evidence = match_probabilities(pairs.i, pairs.j, timed * ratio), expectation.evidence(timed * ratio)
    if trusted:
        return probability, evidence
    untimed = expectation.untimed_odds()
    from_timing = evidence - expectation.evidence(untimed * ratio)
    return probability * timed / (timed + _SCEPTICISM * untimed), min(evidence, _TIMING_WORTH * from_timing)


def _likeliest(surveys: Mapping[Key, Survey]) -> set[Key]:
    chosen: dict[str, list[Key]] = {}
    for key in sorted(surveys, key=lambda key: -surveys[key].evidence):
        for camera in key:
            chosen.setdefault(camera, []).append(key)
    return {key for keys in chosen.values() for key in keys[:_NEIGHBOURS]}


def _first_likeness(candidates: Mapping[Key, Pairs], surveys: Mapping[Key, Survey]) -> Likeness:
    """From the matches of the camera pairs whose surveys were clearest."""
    best = max(surveys[key].evidence for key in candidates)
    examples = []
    for key, pairs in candidates.items():
        if (found := surveys[key]).evidence >= min(best, 3):
            count = len(pairs.b.visits)
            examples.append((pairs, 0.7 * np.isin(pairs.i * count + pairs.j, found.i * count + found.j)))
    return Likeness.fit(examples)


def _first_road(pairs: Pairs, likeness: Likeness) -> Road:
    """From appearance alone."""
    odds = likeness.ratio(pairs) * _FIRST_SHARE * len(pairs.asked) / pairs.compared
    return Road.of(pairs, match_probabilities(pairs.i, pairs.j, odds))


def _prior(road: Road, pairs: Pairs, likeness: Likeness, reach: float) -> Road:
    """A fitted road on this recording's clocks, weighed so that the recording's own passages can outvote it."""
    weight = min(_FITTED_TRACKS / road.asked, 1)
    road = Road(road.routes, road.gaps, road.vehicles * weight, road.tracks, road.asked * weight)
    return road.shifted(clock_shift(road, pairs, likeness.ratio(pairs), reach))
