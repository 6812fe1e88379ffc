"""The camera network: learning it from one recording's tracks, and using it to find links."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mcmot.tracking.network.alignment import align_clocks
from mcmot.tracking.network.likeness import Likeness
from mcmot.tracking.network.matching import match_probabilities
from mcmot.tracking.network.merging import Links
from mcmot.tracking.network.pairs import Camera, Key, Pairs
from mcmot.tracking.network.roads import Expectation, Road
from mcmot.tracking.network.survey import Survey, shows_connection, survey

_NEIGHBOURS = 10  # each camera's likeliest partners, to which roads are tried
_ROUNDS = 4
_FIRST_SHARE = 0.05  # of a camera's vehicles that are taken to reach another, until more is known
_LEAST_EVIDENCE = 5.0  # for a road, as the logarithm of a likelihood ratio
_TIMING_WORTH = 2.5  # a road needs 1 / this of that evidence from its timing alone
_SCEPTICISM = 1.2  # a match counts half when its timing makes it this much likelier
_HOPELESS = -3.0
_CLOCK_EVIDENCE = 2.0  # what chance gains from each clock that is free to be set
_FITTED_TRACKS = 300  # how many of a recording's own tracks the fitted network is worth


@dataclass(frozen=True, eq=False)
class Network:
    """Roads by the names of their two cameras, and what a similarity score says."""

    roads: Mapping[Key, Road]
    likeness: Likeness


@dataclass(frozen=True, eq=False)
class _Verdict:
    """What a road makes of its candidates."""

    probability: np.ndarray  # (P,)
    # Without labels only good timing tells one vehicle from two of a rare kind. If matches at odd times counted in
    # full, they would teach that such likeness is enough, which would let in more of them.
    timely: np.ndarray  # (P,) the probability, less for a match at an odd time
    evidence: float  # for the road
    timing: float  # the part of the evidence that is owed to travel times


def learn_network(cameras: Sequence[Camera], reach: float, fitted: Network | None) -> Network | None:
    """The network as this recording shows it, by expectation and maximisation; None with no sign of a connection.

    Only a bounded sample of each camera's tracks is looked at. A fitted network is the starting point where given.
    """
    named = {camera.visits.camera: camera for camera in cameras}
    surveys = {(a, b): survey(named[a], named[b], reach) for a, b in combinations(named, 2)}
    connected = shows_connection(np.array([found.evidence for found in surveys.values()]), len(named))
    if fitted is None and not connected:
        return None
    tried = sorted(_likeliest(surveys) | (set() if fitted is None else fitted.roads.keys() & surveys.keys()))
    candidates = {key: Pairs.best(named[key[0]], named[key[1]], (-reach, reach), probes=True) for key in tried}
    candidates = {key: pairs for key, pairs in candidates.items() if len(pairs)}
    if fitted is None:
        return _refined(candidates, {}, _first_likeness(candidates, surveys), reach)
    known = _priors(fitted, candidates, reach)
    if connected or _in_use(known, candidates, fitted.likeness, reach):
        return _refined(candidates, known, fitted.likeness, reach)
    return None


def _refined(candidates: Mapping[Key, Pairs], known: Mapping[Key, Road], likeness: Likeness, reach: float) -> Network:
    """Weigh the candidates by the roads and make roads of the likely ones, in turn. Labels settle the likeness."""
    roads = {key: known.get(key) or _first_road(pairs, likeness) for key, pairs in candidates.items()}
    for _ in range(_ROUNDS):
        verdicts = {key: _weigh(road, candidates[key], likeness, reach) for key, road in roads.items()}
        roads, sure = {}, []
        for key, verdict in verdicts.items():
            if key in known:
                roads[key] = Road.of(candidates[key], verdict.probability).joined(known[key])
                margin = verdict.evidence
            else:
                road = Road.of(candidates[key], verdict.timely)
                evidence = min(verdict.evidence, _TIMING_WORTH * verdict.timing)
                if not len(road.gaps) or evidence < _HOPELESS:
                    continue
                roads[key], margin = road, evidence - _LEAST_EVIDENCE
            if margin > 0:
                sure.append(key)
        if sure and not known:
            likeness = Likeness.fit([(candidates[key], verdicts[key].timely) for key in sure])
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


def _weigh(road: Road, pairs: Pairs, likeness: Likeness, reach: float) -> _Verdict:
    expectation, ratio = Expectation(road, pairs, reach), likeness.ratio(pairs)
    timed, untimed = expectation.odds(np.arange(len(pairs))), expectation.untimed_odds()
    probability, evidence = match_probabilities(pairs.i, pairs.j, timed * ratio), expectation.evidence(timed * ratio)
    timely = probability * timed / (timed + _SCEPTICISM * untimed)
    return _Verdict(probability, timely, evidence, evidence - expectation.evidence(untimed * ratio))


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


def _priors(fitted: Network, candidates: Mapping[Key, Pairs], reach: float) -> dict[Key, Road]:
    """The fitted roads on this recording's clocks, weighed so that the recording's own passages can outvote them."""
    roads = {key: fitted.roads[key].worth(_FITTED_TRACKS) for key in candidates if key in fitted.roads}
    ahead = align_clocks(roads, candidates, {key: fitted.likeness.ratio(candidates[key]) for key in roads}, reach)
    return {(a, b): road.shifted(ahead[b] - ahead[a]) for (a, b), road in roads.items()}


def _in_use(roads: Mapping[Key, Road], candidates: Mapping[Key, Pairs], likeness: Likeness, reach: float) -> bool:
    """Whether look-alikes keep the times of the fitted roads, better than setting each clock to suit them explains."""
    timing = sum(_weigh(road, candidates[key], likeness, reach).timing for key, road in roads.items())
    return timing > _LEAST_EVIDENCE + _CLOCK_EVIDENCE * (len({camera for key in roads for camera in key}) - 1)
