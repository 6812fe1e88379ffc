"""Candidate joins between a track that ends and one that starts later, as when a bus hides a queue."""

import numpy as np

from mcmot.tracking.learned.assignment import margins
from mcmot.tracking.learned.context import track_features
from mcmot.tracking.learned.kernels import ABSENT, elapsed, kernel, norm, offer, put
from mcmot.tracking.learned.links import Chains, Links
from mcmot.tracking.learned.motion import trails
from mcmot.tracking.learned.scene import Scene

_CANDIDATES = 4
_MOST_COST = 4.5
_PASSERS_SOUGHT = 40


def join_candidates(scene: Scene, chains: Chains, max_gap_seconds: float) -> Links:
    """The likeliest few starts for each end. Their logits are a rough guess."""
    ends, starts = np.flatnonzero(chains.following < 0), np.flatnonzero(chains.preceding < 0)
    return Links(*_shortlist(scene.boxes, *trails(scene.boxes, chains), ends, starts, float(max_gap_seconds)))


def join_features(scene: Scene, links: Links, chains: Chains, joins: Links) -> np.ndarray:
    """(P, F) for scored joins between the tracks that `links` gave."""
    source, target = joins.source, joins.target
    past, future = trails(scene.boxes, chains)
    own = _compare(scene.boxes, scene.starts, past, future, chains.following, source, target)
    earlier = np.append(links.logit, ABSENT)[_find(links, source, target, len(scene))]
    return np.hstack(
        [
            np.array([joins.logit, earlier], np.float32).T,
            margins(source, target, joins.logit, -8.0, len(scene)),
            own,
            track_features(scene, chains, links, source, target),
        ]
    )


def _find(links: Links, source: np.ndarray, target: np.ndarray, count: int) -> np.ndarray:
    """Each pair's row among the links, or -1."""
    _, wanted, found = np.intersect1d(source * count + target, links.source * count + links.target, True, True)
    rows = np.full(len(source), -1)
    rows[wanted] = found
    return rows


@kernel
def _forecast_miss(boxes: np.ndarray, row: int, anchor: int, other: np.record) -> float:
    """The ground distance from `other` to where a track would be, had it kept its velocity."""
    box = boxes[row]
    if anchor < 0:
        return norm(other.east - box.east, other.north - box.north)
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
            if cost < _MOST_COST:
                held = offer(costs, items, held, _CANDIDATES, cost, start)
        for k in range(held):
            source[count], target[count], guess[count] = end, items[k], -costs[k]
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
        skipped = b.step - a.step - 1
        looks, visits, queue = min(skipped, _PASSERS_SOUGHT), 0.0, 0.0
        for look in range(looks):
            step, standing = a.step + 1 + look * skipped // looks, 0.0
            for row in range(starts[step], starts[step + 1]):
                apart = (boxes[row].east - a.east) ** 2 + (boxes[row].north - a.north) ** 2
                visits += 1 / (1 + apart) ** 2
                if following[row] >= 0 and future[row].speed < 1:
                    standing = max(standing, 1 / (1 + apart / 50))
            queue += standing / looks
        misses = (forward / elapsed(a, b), backward / elapsed(a, b), min(forward, backward))
        put(out, pair, 0, (*misses, visits, queue, past[end].seconds, future[start].seconds, b.time - a.until))
    return out
