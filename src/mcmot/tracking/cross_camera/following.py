"""Following a stream for a stretch of time: its first links teach the handover, which finds more links."""

import numpy as np
from scipy.ndimage import median_filter

from mcmot.tracking.cross_camera.appearance import spread_by_weight
from mcmot.tracking.cross_camera.calibration import ScoreCalibration
from mcmot.tracking.cross_camera.estimation import LIVE
from mcmot.tracking.cross_camera.gates import Gate, pairs_within
from mcmot.tracking.cross_camera.handover import Handover
from mcmot.tracking.cross_camera.matching import NO_PAIRS, PairOdds, match_probabilities
from mcmot.tracking.cross_camera.metric import adapted
from mcmot.tracking.cross_camera.pairs import Pairs
from mcmot.tracking.cross_camera.streams import LEAST_LINKS, Stream

_SEARCHES = 5  # for candidates, at most
_ROUNDS = 3  # of learning, after each
_SETTLED = 0.01  # the share of the links that a search may add or take, and be the last
_NEARBY_LINKS = 9
_MARGIN_SECONDS = 8
_ARRIVALS = 30  # at most, before and after a departure is due
_RIVALS = 8  # candidates that are kept for each departure, on average
_LINKS_TO_CALIBRATE = 60


def follow(stream: Stream, first: Handover, likely: np.ndarray, calibration: ScoreCalibration | None) -> PairOdds:
    """The plausible pairs of tracks, from some pairs and how likely each is, by expectation and maximisation."""
    handover, probability, found = first, likely, NO_PAIRS
    for _ in range(_SEARCHES):
        live = probability > LIVE
        if (before := probability[live].sum()) < LEAST_LINKS / 2:
            break
        handover, probability = _candidates(handover.take(live), probability[live], first.entry)
        odds = handover.odds(probability)
        rivals = np.argsort(-np.where(probability > 0, np.inf, odds))[: _RIVALS * len(handover.exit)]
        handover, probability, odds = handover.take(rivals), probability[rivals], odds[rivals]
        pairs = adapted(_scored(stream, handover), probability)
        for step in range(_ROUNDS):
            odds = (handover.odds(probability) if step else odds) * _appearance_ratio(pairs, probability, calibration)
            probability = match_probabilities(handover.i, handover.j, odds)
            if probability.max() <= LIVE:
                break
        found = PairOdds(pairs.i, pairs.j, odds).plausible()
        if abs(probability.sum() - before) < _SETTLED * before:
            break
    return found


def _candidates(links: Handover, probability: np.ndarray, entry: Gate) -> tuple[Handover, np.ndarray]:
    """The links, and for each departure the arrivals about when the links around it would have it come."""
    exit_, order = links.exit, np.argsort(links.i, kind="stable")
    sample = order[spread_by_weight(probability[order], round(probability.sum()))]
    left, lag = exit_.time[links.i[sample]], links.lag[sample]
    due = exit_.time + np.interp(exit_.time, left, median_filter(lag, min(_NEARBY_LINKS, len(lag)), mode="mirror"))
    soon, late = np.quantile(lag, (0.02, 0.98))
    margin, middle = (late - soon) / 2 + _MARGIN_SECONDS, np.searchsorted(entry.time, due)
    low = np.maximum(np.searchsorted(entry.time, exit_.time + soon - margin), middle - _ARRIVALS)
    high = np.minimum(np.searchsorted(entry.time, exit_.time + late + margin), middle + _ARRIVALS)
    i, j = pairs_within(low, np.maximum(low, high))
    codes, pair = np.unique(
        np.r_[links.i, i] * len(entry) + np.r_[entry.rows_of(links.entry.tracks[links.j]), j], return_inverse=True
    )
    i, j = np.divmod(codes, len(entry))
    watched = Handover(exit_, entry.take(slice(j.min(), j.max() + 1)), i, j - j.min())
    return watched, np.bincount(pair[: len(links.i)], probability, len(codes))


def _scored(stream: Stream, handover: Handover) -> Pairs:
    i, j = handover.exit.tracks[handover.i], handover.entry.tracks[handover.j]
    score = stream.origin.appearance.pair_scores(i, stream.destination.appearance, j)
    return Pairs(stream.origin, stream.destination, i, j, score, handover.exit.tracks, len(i))


def _appearance_ratio(
    pairs: Pairs, probability: np.ndarray, calibration: ScoreCalibration | None
) -> np.ndarray | float:
    """A busy stream learns what a score says against the rivals that are left when all else has been weighed."""
    if not pairs.a.appearance.known:
        return 1
    if calibration is None or probability.sum() >= _LINKS_TO_CALIBRATE:
        calibration = ScoreCalibration.fit([(pairs, probability)])
    return calibration.ratio(pairs)
