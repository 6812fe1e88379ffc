"""The camera network: learning it from the appearance of one recording's tracks, and weighing pairs by it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mcmot.tracking.cross_camera.alignment import align_clocks
from mcmot.tracking.cross_camera.calibration import ScoreCalibration
from mcmot.tracking.cross_camera.camera_links import CameraLink, Expectation
from mcmot.tracking.cross_camera.connectivity import Connectivity, connectivity, shows_connection
from mcmot.tracking.cross_camera.matching import PairOdds, match_probabilities
from mcmot.tracking.cross_camera.pairs import CameraTracks, Key, Pairs

_NEIGHBOURS = 10  # each camera's likeliest partners, to which camera links are tried
_ROUNDS = 4
_FIRST_SHARE = 0.05  # of a camera's vehicles that are taken to reach another, until more is known
_LEAST_EVIDENCE = 5.0  # for a camera link, as the logarithm of a likelihood ratio
_TIMING_WORTH = 2.5  # a camera link needs 1 / this of that evidence from its timing alone
_SCEPTICISM = 1.2  # a match counts half when its timing makes it this much likelier
_HOPELESS = -3.0
_CLOCK_EVIDENCE = 2.0  # what chance gains from each clock that is free to be set
_FITTED_TRACKS = 300  # how many of a recording's own tracks the fitted network is worth


@dataclass(frozen=True, eq=False)
class CameraNetwork:
    """Camera links by the names of their two cameras, and what a similarity score says."""

    camera_links: Mapping[Key, CameraLink]
    calibration: ScoreCalibration


@dataclass(frozen=True, eq=False)
class _Verdict:
    """What a camera link makes of its candidates."""

    probability: np.ndarray  # (P,)
    # Without labels only good timing tells one vehicle from two of a rare kind. If matches at odd times counted in
    # full, they would teach that such similarity is enough, which would let in more of them.
    timely: np.ndarray  # (P,) the probability, less for a match at an odd time
    evidence: float  # for the camera link
    timing: float  # the part of the evidence that is owed to travel times


def learn_network(
    cameras: Mapping[str, CameraTracks], reach: float, fitted: CameraNetwork | None
) -> CameraNetwork | None:
    """The network as this recording shows it, by expectation and maximisation; None with no sign of a connection.

    Only a bounded sample of each camera's tracks is looked at. A fitted network is the starting point where given.
    """
    connectivities = {(a, b): connectivity(cameras[a], cameras[b], reach) for a, b in combinations(cameras, 2)}
    connected = shows_connection(np.array([found.evidence for found in connectivities.values()]), len(cameras))
    if fitted is None and not connected:
        return None
    tried = sorted(
        _likeliest(connectivities) | (set() if fitted is None else fitted.camera_links.keys() & connectivities.keys())
    )
    candidates = {key: Pairs.best(cameras[key[0]], cameras[key[1]], (-reach, reach), probes=True) for key in tried}
    candidates = {key: pairs for key, pairs in candidates.items() if len(pairs)}
    if fitted is None:
        return _refined(candidates, {}, _first_calibration(candidates, connectivities), reach)
    known = _priors(fitted, candidates, reach)
    if connected or _in_use(known, candidates, fitted.calibration, reach):
        return _refined(candidates, known, fitted.calibration, reach)
    return None


def _refined(
    candidates: Mapping[Key, Pairs], known: Mapping[Key, CameraLink], calibration: ScoreCalibration, reach: float
) -> CameraNetwork:
    """Weigh the candidates by the links and make links of the likely ones, in turn. Labels settle the calibration."""
    links = {key: known.get(key) or _first_link(pairs, calibration) for key, pairs in candidates.items()}
    for _ in range(_ROUNDS):
        verdicts = {key: _weigh(link, candidates[key], calibration, reach) for key, link in links.items()}
        links, sure = {}, []
        for key, verdict in verdicts.items():
            if key in known:
                links[key] = CameraLink.of(candidates[key], verdict.probability).joined(known[key])
                margin = verdict.evidence
            else:
                link = CameraLink.of(candidates[key], verdict.timely)
                evidence = min(verdict.evidence, _TIMING_WORTH * verdict.timing)
                if not len(link.gaps) or evidence < _HOPELESS:
                    continue
                links[key], margin = link, evidence - _LEAST_EVIDENCE
            if margin > 0:
                sure.append(key)
        if sure and not known:
            calibration = ScoreCalibration.fit([(candidates[key], verdicts[key].timely) for key in sure])
    return CameraNetwork({key: links[key] for key in sure}, calibration)


def network_odds(cameras: Mapping[str, CameraTracks], network: CameraNetwork, reach: float) -> dict[Key, PairOdds]:
    """Every plausible pair of tracks, sought only along the network's camera links and within their travel times."""
    found = {}
    for (a, b), link in network.camera_links.items():
        early, late = link.window()
        pairs = Pairs.best(cameras[a], cameras[b], (max(early, -reach), min(late, reach)), probes=False)
        ratio = network.calibration.ratio(pairs)
        rows = np.flatnonzero(ratio > 0.02)
        odds = Expectation(link, pairs, reach).odds(rows) * ratio[rows]
        found[a, b] = PairOdds(pairs.i[rows], pairs.j[rows], odds).plausible()
    return found


def _weigh(link: CameraLink, pairs: Pairs, calibration: ScoreCalibration, reach: float) -> _Verdict:
    expectation, ratio = Expectation(link, pairs, reach), calibration.ratio(pairs)
    timed, untimed = expectation.odds(np.arange(len(pairs))), expectation.untimed_odds()
    probability, evidence = match_probabilities(pairs.i, pairs.j, timed * ratio), expectation.evidence(timed * ratio)
    timely = probability * timed / (timed + _SCEPTICISM * untimed)
    return _Verdict(probability, timely, evidence, evidence - expectation.evidence(untimed * ratio))


def _likeliest(connectivities: Mapping[Key, Connectivity]) -> set[Key]:
    chosen: dict[str, list[Key]] = {}
    for key in sorted(connectivities, key=lambda key: -connectivities[key].evidence):
        for camera in key:
            chosen.setdefault(camera, []).append(key)
    return {key for keys in chosen.values() for key in keys[:_NEIGHBOURS]}


def _first_calibration(candidates: Mapping[Key, Pairs], connectivities: Mapping[Key, Connectivity]) -> ScoreCalibration:
    """From the matches of the camera pairs whose connection was clearest."""
    best = max(connectivities[key].evidence for key in candidates)
    examples = []
    for key, pairs in candidates.items():
        if (found := connectivities[key]).evidence >= min(best, 3):
            count = len(pairs.b.visits)
            examples.append((pairs, 0.7 * np.isin(pairs.i * count + pairs.j, found.i * count + found.j)))
    return ScoreCalibration.fit(examples)


def _first_link(pairs: Pairs, calibration: ScoreCalibration) -> CameraLink:
    """From appearance alone."""
    odds = calibration.ratio(pairs) * _FIRST_SHARE * len(pairs.asked) / pairs.compared
    return CameraLink.of(pairs, match_probabilities(pairs.i, pairs.j, odds))


def _priors(fitted: CameraNetwork, candidates: Mapping[Key, Pairs], reach: float) -> dict[Key, CameraLink]:
    """The fitted links on this recording's clocks, weighed so that the recording's own passages can outvote them."""
    links = {key: fitted.camera_links[key].worth(_FITTED_TRACKS) for key in candidates if key in fitted.camera_links}
    ahead = align_clocks(links, candidates, {key: fitted.calibration.ratio(candidates[key]) for key in links}, reach)
    return {(a, b): link.shifted(ahead[b] - ahead[a]) for (a, b), link in links.items()}


def _in_use(
    links: Mapping[Key, CameraLink], candidates: Mapping[Key, Pairs], calibration: ScoreCalibration, reach: float
) -> bool:
    """Whether look-alikes keep the times of the fitted links, better than setting each clock to suit them explains."""
    timing = sum(_weigh(link, candidates[key], calibration, reach).timing for key, link in links.items())
    return timing > _LEAST_EVIDENCE + _CLOCK_EVIDENCE * (len({camera for key in links for camera in key}) - 1)
