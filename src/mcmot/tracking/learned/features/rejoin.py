"""Candidate joins between a track that ends and one that starts later, as when a bus hides a queue."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mcmot.tracking.learned.association.assignment import marginal_logits, margins
from mcmot.tracking.learned.association.links import Links, Tracklets
from mcmot.tracking.learned.features.context import TRACK_FEATURES, track_features
from mcmot.tracking.learned.features.motion import trails
from mcmot.tracking.learned.features.names import named
from mcmot.tracking.learned.features.pairs import engulfs
from mcmot.tracking.learned.kernels import (
    ABSENT,
    elapsed,
    ground_distance,
    kernel,
    norm,
    offer,
    put,
    skipped_step,
)
from mcmot.tracking.learned.scene import Scene

_DRAFT_PROBABILITY = 0.3
_SURE_LOGIT = 3.0
_HOPELESS_LOGIT = -3.5
_CANDIDATES = 3
_MOST_COST = 4.2
_PASSERS_SOUGHT = 40

_OWN_FEATURES = named("""
    logit marginal link_logit source_probability target_probability same_track source_margin target_margin
    forward_miss backward_miss least_miss passers queue past_seconds future_seconds gap_seconds
""")
JOIN_FEATURES = _OWN_FEATURES + TRACK_FEATURES


@dataclass(frozen=True, eq=False)
class Draft:
    """Tracks whose sure links are settled. Their doubtful links must compete with joins across longer gaps."""

    links: Links
    tracklets: Tracklets
    settled: Links

    @classmethod
    def of(cls, links: Links, count: int) -> Self:
        """From the links that the last pass scored."""
        tracklets = links.choose(_DRAFT_PROBABILITY, count)
        return cls(
            links,
            tracklets,
            links.take((tracklets.following[links.source] == links.target) & (links.logit > _SURE_LOGIT)),
        )

    def loose(self) -> tuple[np.ndarray, np.ndarray]:
        """(N,) which boxes have no settled link after them, and which have none before."""
        after, before = np.ones((2, len(self.tracklets.following)), bool)
        after[self.settled.source], before[self.settled.target] = False, False
        return after, before


def join_candidates(scene: Scene, draft: Draft, max_gap_seconds: float) -> Links:
    """The doubtful links, and the likeliest few other starts for each loose end, whose logits are a rough guess."""
    is_end, is_start = draft.loose()
    doubtful = draft.links.take(is_end[draft.links.source] & is_start[draft.links.target]).above(_HOPELESS_LOGIT)
    ends, starts = np.flatnonzero(is_end), np.flatnonzero(is_start)
    further = Links(
        *_shortlist(scene.boxes, *trails(scene.boxes, draft.tracklets), ends, starts, float(max_gap_seconds))
    )
    return doubtful + further.take(_find(doubtful, further, len(scene)) < 0)


def join_features(scene: Scene, draft: Draft, joins: Links) -> np.ndarray:
    """(P, F) for scored joins."""
    source, target, tracklets, count = joins.source, joins.target, draft.tracklets, len(scene)
    past, future = trails(scene.boxes, tracklets)
    columns = [
        joins.logit,
        marginal_logits(source, target, joins.logit, count),
        np.append(draft.links.logit, ABSENT)[_find(draft.links, joins, count)],
        tracklets.probability[source],
        tracklets.probability_before[target],
        tracklets.track[source] == tracklets.track[target],
    ]
    return np.hstack(
        [
            np.array(columns, np.float32).T,
            margins(source, target, joins.logit, -8.0, count),
            _compare(scene.boxes, scene.starts, past, future, tracklets.following, source, target),
            *track_features(scene, tracklets, draft.links, source, target),
        ]
    )


def _find(links: Links, wanted: Links, count: int) -> np.ndarray:
    """Each wanted pair's row among the links, or -1."""
    sought, known = (pairs.source * count + pairs.target for pairs in (wanted, links))
    _, present, found = np.intersect1d(sought, known, assume_unique=True, return_indices=True)
    rows = np.full(len(wanted.source), -1)
    rows[present] = found
    return rows


@kernel
def _forecast_miss(boxes: np.ndarray, row: int, anchor: int, other: np.record) -> float:
    """The ground distance from `other` to where a track would be, had it kept its velocity."""
    box = boxes[row]
    if anchor < 0:
        return ground_distance(box, other)
    ahead = elapsed(box, other) / elapsed(boxes[anchor], box)
    east, north = (
        box.east + ahead * (box.east - boxes[anchor].east),
        box.north + ahead * (box.north - boxes[anchor].north),
    )
    return norm(other.east - east, other.north - north)


@kernel
def _shortlist(
    boxes: np.ndarray, past: np.ndarray, future: np.ndarray, ends: np.ndarray, starts: np.ndarray, max_gap: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    room = len(ends) * _CANDIDATES
    source, target, guess = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    costs, items = np.empty(_CANDIDATES), np.empty(_CANDIDATES, np.int64)
    count = first = 0
    for end in ends:
        a, held = boxes[end], 0
        while first < len(starts) and boxes[starts[first]].step <= a.step:
            first += 1
        for start in starts[first:]:
            b = boxes[start]
            if b.time - a.until > max_gap:
                break
            seconds = elapsed(a, b)
            shift = norm(b.x - a.x, b.y - a.y) / (a.size + b.size)
            speed = min(max(past[end].speed, 0.0), max(future[start].speed, 0.0))
            cost = 2 * np.sqrt(shift) + 0.3 * np.log1p(seconds * (1 + speed))
            if seconds < 15:
                miss = min(
                    _forecast_miss(boxes, end, past[end].anchor, b),
                    _forecast_miss(boxes, start, future[start].anchor, a),
                )
                cost = min(cost, 0.5 + np.sqrt(miss / (0.5 + seconds)) + 0.7 * np.log1p(seconds))
            cost += 2 * abs(past[end].own_tall - future[start].own_tall) + abs(
                past[end].own_wide - future[start].own_wide
            )
            if cost < _MOST_COST and not engulfs(a, b):
                held = offer(costs, items, held, _CANDIDATES, cost, start)
        for k in range(held):
            source[count], target[count], guess[count] = end, items[k], -1 - costs[k]
            count += 1
    return source[:count].copy(), target[:count].copy(), guess[:count].copy()


@kernel
def _compare(
    boxes: np.ndarray,
    starts: np.ndarray,
    past: np.ndarray,
    future: np.ndarray,
    following: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
) -> np.ndarray:
    out = np.empty((len(source), 8), np.float32)
    for pair in range(len(source)):
        end, start = source[pair], target[pair]
        a, b = boxes[end], boxes[start]
        forward = _forecast_miss(boxes, end, past[end].anchor, b)
        backward = _forecast_miss(boxes, start, future[start].anchor, a)
        # Others that stood on the very spot meanwhile show that it was vacated; others at rest, that a queue stood.
        samples, visits, queue = min(b.step - a.step - 1, _PASSERS_SOUGHT), 0.0, 0.0
        for sample in range(samples):
            step, standing = skipped_step(a, b, sample, samples), 0.0
            for row in range(starts[step], starts[step + 1]):
                apart = (boxes[row].east - a.east) ** 2 + (boxes[row].north - a.north) ** 2
                visits += 1 / (1 + apart) ** 2
                if following[row] >= 0 and future[row].speed < 1:
                    standing = max(standing, 1 / (1 + apart / 50))
            queue += standing / samples
        misses = (forward / elapsed(a, b), backward / elapsed(a, b), min(forward, backward))
        put(out, pair, 0, (*misses, visits, queue, past[end].seconds, future[start].seconds, b.time - a.until))
    return out
