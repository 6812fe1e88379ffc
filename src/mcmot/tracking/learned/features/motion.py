"""How well a link carries on the motion before it and after it."""

import numpy as np

from mcmot.scoring.assignment import grouped
from mcmot.tracking.learned.association.links import Tracklets
from mcmot.tracking.learned.features.names import named
from mcmot.tracking.learned.kernels import (
    ABSENT,
    between,
    elapsed,
    ground_speed,
    kernel,
    norm,
    put,
)

# At high frame rates one step is mostly noise, so velocities are measured over this long.
_BASELINE_SECONDS = 0.6
TRAIL_RECORD = np.dtype(
    [
        ("anchor", np.int64),  # the box of the track from which the velocity is measured, or -1
        ("probability", np.float64),  # of the adjoining link
        ("count", np.float64),  # boxes on this side
        ("seconds", np.float64),  # the track's duration on this side
        ("rest_seconds", np.float64),  # how long it has stood still
        ("speed", np.float64),
        ("own_wide", np.float64),  # running means, this box included
        ("own_tall", np.float64),
        ("score", np.float64),
        ("weight", np.float64),  # of the running means
    ],
    align=True,
)

CONTINUATION_FEATURES = named("""
    probability count rest_seconds speed velocity_change speed_ratio heading_cosine miss off_line tall_miss
    wide_miss acceleration baseline_seconds last_speed_change older_velocity_change
""")
TRAIL_FEATURES = named("""
    wide_change tall_change weight score
""")


def trails(boxes: np.ndarray, tracklets: Tracklets) -> tuple[np.ndarray, np.ndarray]:
    """What each box's track did before it, and what it does after it, as TRAIL_RECORDs."""
    rows = np.arange(len(boxes))
    past, future = np.zeros(len(boxes), TRAIL_RECORD), np.zeros(len(boxes), TRAIL_RECORD)
    _follow(boxes, tracklets.preceding, tracklets.probability_before, rows, past)
    _follow(boxes, tracklets.following, tracklets.probability, rows[::-1].copy(), future)
    return past, future


@kernel
def _follow(boxes: np.ndarray, link: np.ndarray, probability: np.ndarray, order: np.ndarray, out: np.ndarray) -> None:
    for row in order:
        box, trail = boxes[row], out[row]
        trail.anchor, trail.probability, trail.speed = link[row], probability[row], ABSENT
        trail.weight = (1.0 if box.edge > 0.006 else 0.1) * (1.05 - box.hidden)
        trail.own_wide, trail.own_tall, trail.score = box.own_wide, box.own_tall, box.score
        if link[row] < 0:
            continue
        last, older = boxes[link[row]], out[link[row]]
        while link[trail.anchor] >= 0 and elapsed(boxes[trail.anchor], box) < _BASELINE_SECONDS:
            trail.anchor = link[trail.anchor]
        anchor = boxes[trail.anchor]
        trail.speed = ground_speed(anchor, box)
        trail.count, trail.seconds = older.count + 1, older.seconds + abs(box.time - last.time)
        if norm(box.x - anchor.x, box.y - anchor.y) < 0.15 * box.size:
            trail.rest_seconds = older.rest_seconds + abs(box.time - last.time)
        carried = 0.8 * probability[row] * older.weight
        trail.weight += carried
        trail.own_wide += carried / trail.weight * (older.own_wide - box.own_wide)
        trail.own_tall += carried / trail.weight * (older.own_tall - box.own_tall)
        trail.score += carried / trail.weight * (older.score - box.score)


@kernel
def _bend(
    first: np.record, middle: np.record, last: np.record
) -> tuple[float, float, float, float, float, float, float]:
    """How three boxes, in either order of time, depart from steady travel."""
    before, after = elapsed(first, middle), elapsed(middle, last)
    ue, un = (middle.east - first.east) / before, (middle.north - first.north) / before
    ve, vn = (last.east - middle.east) / after, (last.north - middle.north) / after
    old, new = norm(ue, un), norm(ve, vn)
    x, y, w, h = between(first, last, before / (before + after))
    dx, dy = last.x - first.x, last.y - first.y
    off_line = abs((middle.x - first.x) * dy - (middle.y - first.y) * dx) / (norm(dx, dy) + 1e-9)
    return (
        norm(ve - ue, vn - un) / (0.5 + 0.25 * (old + new) + (before + after) / 2),
        (new + 0.3) / (old + 0.3),
        (ue * ve + un * vn) / (old * new + 1e-9),
        norm((x - middle.x) / middle.w, (y - middle.y) / middle.h) * (before + after) / before,
        off_line / middle.size,
        abs(h - middle.h) / (h + middle.h),
        abs(w - middle.w) / (w + middle.w),
    )


@kernel
def _steadiness(first: np.record, middle: np.record, last: np.record) -> float:
    """A rough likelihood, at most 1, that three boxes are one vehicle."""
    change, _, _, miss, off_line, tall, wide = _bend(first, middle, last)
    motion = 1 + (min(change, miss) / 0.25) ** 2 + (off_line / 0.15) ** 2
    return 1 / (motion**2 * (1 + (tall / 0.05) ** 2 + (wide / 0.08) ** 2))


@kernel
def continuation(boxes: np.ndarray, trail: np.ndarray, near: np.ndarray, far: np.ndarray) -> np.ndarray:
    """(P, F): how going from box `near` to box `far` continues the trail that leads to `near`."""
    out = np.full((len(near), len(CONTINUATION_FEATURES)), ABSENT, np.float32)
    for pair in range(len(near)):
        a, b, own = boxes[near[pair]], boxes[far[pair]], trail[near[pair]]
        put(out, pair, 0, (own.probability, own.count, own.rest_seconds, own.speed))
        if own.anchor >= 0:
            anchor, older = boxes[own.anchor], trail[own.anchor]
            put(out, pair, 4, _bend(anchor, a, b))
            speed = ground_speed(a, b)
            put(out, pair, 11, ((speed - own.speed) / (elapsed(a, b) + elapsed(anchor, a)), elapsed(anchor, a)))
            if older.anchor >= 0:
                put(out, pair, 13, (own.speed - older.speed, _bend(boxes[older.anchor], a, b)[0]))
    return out


@kernel
def best_triplets(
    boxes: np.ndarray, near: np.ndarray, far: np.ndarray, probability: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The steadiness of each pair with any link on the other side of `near`: its expectation, and its best."""
    starts, order = grouped(far, len(boxes))
    expected, best = np.zeros(len(near)), np.zeros(len(near))
    for pair in range(len(near)):
        for k in range(starts[near[pair]], starts[near[pair] + 1]):
            other = order[k]
            if probability[other] > 0.01:
                fit = _steadiness(boxes[near[other]], boxes[near[pair]], boxes[far[pair]])
                expected[pair] += probability[other] * fit
                best[pair] = max(best[pair], fit)
    return expected, best


@kernel
def trail_similarity(past: np.ndarray, future: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(P, F): how the track up to the source compares with the track from the target on."""
    out = np.empty((len(source), len(TRAIL_FEATURES)), np.float32)
    for pair in range(len(source)):
        a, b = past[source[pair]], future[target[pair]]
        sizes = (abs(a.own_wide - b.own_wide), abs(a.own_tall - b.own_tall))
        put(out, pair, 0, (*sizes, min(a.weight, b.weight), min(a.score, b.score)))
    return out
