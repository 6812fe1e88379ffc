"""Candidate links between boxes a few frames apart, and what two boxes alone say about being one vehicle."""

import numpy as np

from mcmot.tracking.common_motion import tolerance
from mcmot.tracking.learned.association.assignment import margins
from mcmot.tracking.learned.features.names import named
from mcmot.tracking.learned.kernels import (
    elapsed,
    ground_distance,
    kernel,
    norm,
    offer,
    overlap,
    put,
    shared_area,
)
from mcmot.tracking.learned.scene import Scene

# How many boxes of the next frame, the one after, and the third are tried for each box.
_CANDIDATES = (40, 10, 6)
# In vehicle heights a second: about 200 km/h for a car.
_TOP_SPEED = 40.0

_OWN_FEATURES = named("""
    steps seconds frozen_seconds period crowd room shift shift_down shift_sideways iou likeness travel speed
    speed_by_size travel_eastward growth reshaping tall_change wide_change own_tall_change own_wide_change own_tall
    aspect size source_edge target_edge edge hidden source_score target_score likeness_source_margin
    likeness_target_margin
""")
_SETTING_FEATURES = named("""
    common_miss common_support common_share common_shift source_lane target_lane steps_before steps_after
    width_change height_change
""")
PAIR_FEATURES = _OWN_FEATURES + _SETTING_FEATURES


def candidate_pairs(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """(source, target) rows of the scene, in rising order of source."""
    return _candidates(scene.boxes, scene.starts)


def pair_features(scene: Scene, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(P, F) features in seconds and box sizes, none of them a place in the image."""
    features, similarity = _compare(scene.boxes, scene.starts, source, target, scene.period)
    features[:, -2:] = margins(source, target, similarity, -20.0, len(scene))
    return np.hstack([features, _setting(scene.boxes, scene.starts, *scene.common[:2], scene.lanes, source, target)])


@kernel
def _unlikeness(a: np.record, b: np.record) -> float:
    """A rough cost of joining two boxes, good enough to shortlist by."""
    travel = ground_distance(a, b)
    shift = norm(b.x - a.x, b.y - a.y) / (a.size + b.size)
    return np.sqrt(min(travel, 20 * shift) + shift) + 2 * abs(b.own_tall - a.own_tall) + abs(b.own_wide - a.own_wide)


@kernel
def engulfs(a: np.record, b: np.record) -> bool:
    """Whether one box lies whole within another several times as large: a car, and the bus that comes to hide it."""
    small, large = (a, b) if a.size < b.size else (b, a)
    if large.size < 2.2 * small.size or small.edge < 0.01 or large.w < 1.7 * small.w or large.h < 1.7 * small.h:
        return False
    return shared_area(small.x, small.y, small.w, small.h, large) > 0.9 * small.size**2


@kernel
def _candidates(boxes: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    room = len(boxes) * sum(_CANDIDATES)
    source, target = np.empty(room, np.int64), np.empty(room, np.int64)
    costs, items = np.empty(_CANDIDATES[0]), np.empty(_CANDIDATES[0], np.int64)
    count = 0
    for row in range(len(boxes)):
        a = boxes[row]
        for gap in range(min(len(_CANDIDATES), len(starts) - 2 - a.step)):
            held = 0
            for later in range(starts[a.step + gap + 1], starts[a.step + gap + 2]):
                b = boxes[later]
                touching = (b.x - a.x) ** 2 + (b.y - a.y) ** 2 < 2 * a.size * b.size
                in_reach = (b.east - a.east) ** 2 + (b.north - a.north) ** 2 < (1 + _TOP_SPEED * elapsed(a, b)) ** 2
                if (touching or in_reach) and not engulfs(a, b):
                    held = offer(costs, items, held, _CANDIDATES[gap], _unlikeness(a, b), later)
            for k in range(held):
                source[count], target[count] = row, items[k]
                count += 1
    return source[:count].copy(), target[:count].copy()


@kernel
def _compare(
    boxes: np.ndarray, starts: np.ndarray, source: np.ndarray, target: np.ndarray, period: float
) -> tuple[np.ndarray, np.ndarray]:
    out, similarity = np.empty((len(source), len(_OWN_FEATURES)), np.float32), np.empty(len(source))
    for pair in range(len(source)):
        a, b = boxes[source[pair]], boxes[target[pair]]
        seconds, size = elapsed(a, b), (a.size + b.size) / 2
        dx, dy = b.x - a.x, b.y - a.y
        shift, travel = norm(dx, dy), ground_distance(a, b)
        grow_w, grow_h = b.log_w - a.log_w, b.log_h - a.log_h
        depth_change = 0.75 / b.size - 0.75 / a.size
        own_travel = norm(norm(b.x / b.size - a.x / a.size, b.y / b.size - a.y / a.size), depth_change)
        similarity[pair] = -_unlikeness(a, b) - (b.step - a.step - 1)
        crowd = float(starts[b.step + 1] - starts[b.step])
        put(out, pair, 0, (float(b.step - a.step), seconds, a.until - a.time, period, crowd, min(a.room, b.room)))
        put(out, pair, 6, (shift / size, dy / size, abs(dx) / (shift + 1e-9), overlap(a, b), similarity[pair]))
        put(out, pair, 11, (travel, travel / seconds, own_travel / seconds, abs(b.east - a.east) / (travel + 1e-9)))
        put(out, pair, 15, (grow_h, abs(grow_w - grow_h), abs(b.tall - a.tall), abs(b.wide - a.wide)))
        put(out, pair, 19, (abs(b.own_tall - a.own_tall), abs(b.own_wide - a.own_wide), (a.own_tall + b.own_tall) / 2))
        put(out, pair, 22, ((a.w + b.w) / (a.h + b.h), min(a.size, b.size), a.edge, b.edge))
        put(out, pair, 26, (min(a.edge, b.edge), max(a.hidden, b.hidden), a.score, b.score))
    return out, similarity


@kernel
def _setting(
    boxes: np.ndarray,
    starts: np.ndarray,
    common: np.ndarray,
    support: np.ndarray,
    lanes: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
) -> np.ndarray:
    """What needs no links: how a pair agrees with its frames' common motion and with the lie of the lanes."""
    out, moved = np.empty((len(source), len(_SETTING_FEATURES)), np.float32), np.zeros_like(common)
    for step in range(1, len(common)):
        for axis in range(2):
            moved[step, axis] = moved[step - 1, axis] + common[step - 1, axis]
    for pair in range(len(source)):
        i, j = source[pair], target[pair]
        a, b = boxes[i], boxes[j]
        dx, dy = b.x - a.x, b.y - a.y
        common_x, common_y = moved[b.step, 0] - moved[a.step, 0], moved[b.step, 1] - moved[a.step, 1]
        miss, votes = norm(dx - common_x, dy - common_y) / tolerance(a.size), min(support[a.step], support[b.step - 1])
        put(
            out,
            pair,
            0,
            (miss, votes, votes / (starts[a.step + 1] - starts[a.step]), norm(common_x, common_y) / a.size),
        )
        for side, row in enumerate((i, j)):
            along = lanes[row, 0] * dx * dx + 2 * lanes[row, 1] * dx * dy + lanes[row, 2] * dy * dy
            out[pair, 4 + side] = along / (dx * dx + dy * dy + 1e-12)
        put(out, pair, 6, (min(a.step, 12), min(len(common) - 1 - b.step, 12)))
        put(out, pair, 8, (abs(b.log_w - a.log_w), abs(b.log_h - a.log_h)))
    return out
