"""What the links nearest in time say about a pair, wherever in the picture they lie.

When frames are sparse or the clip is short, few vehicles have been seen at a pair's own place, but others have driven
along the same line. Lines are taken in the image, where they are straight whatever the error in the ground plane.
"""

from typing import Any

import numpy as np

from mcmot.tracking.learned.association.links import Tracklets
from mcmot.tracking.learned.features.names import named
from mcmot.tracking.learned.kernels import elapsed, ground_speed, kernel, norm, put, vector_kernel

ROAD_FEATURES = named("""
    lane_with lane_against lane_faster lane_same_pace side_with side_against side_faster parallel parallel_faster
    same_ends same_ends_growth_miss same_start same_end overtaken moves_alike
""")

_WITNESSES = 96
# Rows of the table of witnesses.
_X0, _Y0, _X1, _Y1, _UX, _UY, _NEAR0, _NEAR1, _SPEED, _MOVING, _BELIEF, _GROWTH, _SECONDS, _STEP, _NEXT, _TRACK = range(
    16
)


def road_features(boxes: np.ndarray, tracklets: Tracklets, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(P, F) for pairs of boxes, from the links of other tracks."""
    rows = np.flatnonzero(tracklets.following >= 0)
    witnesses = _witnesses(boxes, rows, tracklets.following, tracklets.probability, tracklets.track)
    first = np.clip(np.searchsorted(rows, np.arange(len(boxes))) - _WITNESSES // 2, 0, max(len(rows) - _WITNESSES, 0))
    return _compare(boxes, witnesses, first, tracklets.track, source, target)


@kernel
def _witnesses(
    boxes: np.ndarray, rows: np.ndarray, following: np.ndarray, probability: np.ndarray, track: np.ndarray
) -> np.ndarray:
    out = np.zeros((max(len(rows), _WITNESSES), _TRACK + 1), np.float32)
    for n, row in enumerate(rows):
        a, b = boxes[row], boxes[following[row]]
        length, belief = norm(b.x - a.x, b.y - a.y) + 1e-9, probability[row]
        moving = length**2 / (length**2 + 0.2 * a.size * b.size)
        put(out, n, _X0, (a.x, a.y, b.x, b.y, (b.x - a.x) / length, (b.y - a.y) / length, 1 / a.size, 1 / b.size))
        put(out, n, _SPEED, (ground_speed(a, b), belief * moving, belief, np.log(b.size / a.size), elapsed(a, b)))
        put(out, n, _STEP, (a.step, b.step, track[row]))
    return out.T.copy()


@vector_kernel
def _compare(
    boxes: np.ndarray, table: np.ndarray, first: np.ndarray, track: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    out = np.empty((len(source), len(ROAD_FEATURES)), np.float32)
    near, held = np.empty((_TRACK + 1, _WITNESSES), np.float32), -1
    f: Any = np.float32  # single precision throughout, for twice as many lanes in a vector
    zero, one = f(0), f(1)
    for pair in range(len(source)):
        if first[source[pair]] != held:
            held = first[source[pair]]
            for row in range(_TRACK + 1):
                for k in range(_WITNESSES):
                    near[row, k] = table[row, np.uint64(held + k)]
        a, b = boxes[source[pair]], boxes[target[pair]]
        length = norm(b.x - a.x, b.y - a.y) + 1e-9
        ax, ay, bx, by, ux, uy = f(a.x), f(a.y), f(b.x), f(b.y), f((b.x - a.x) / length), f((b.y - a.y) / length)
        speed, seconds, growth = f(ground_speed(a, b)), f(elapsed(a, b)), f(np.log(b.size / a.size))
        own, other, step, next_step = f(track[source[pair]]), f(track[target[pair]]), f(a.step), f(b.step)
        start_scale, end_scale = f(1 / (0.7 * a.size) ** 2), f(1 / (0.7 * b.size) ** 2)
        move_scale = f(1 / (0.1 * a.size + 0.08 * length) ** 2)
        lane_with = lane_against = lane_faster = same_pace = side_with = side_against = side_faster = zero
        parallel = parallel_faster = ends = ends_growth = starts = stops = overtaken = alike = zero
        for k in range(_WITNESSES):
            stranger = one if (near[_TRACK, k] != own) & (near[_TRACK, k] != other) else zero
            x0, y0, x1, y1 = near[_X0, k] - ax, near[_Y0, k] - ay, near[_X1, k] - bx, near[_Y1, k] - by
            aside = ((x0 * uy - y0 * ux) * near[_NEAR0, k]) ** 2 + ((x1 * uy - y1 * ux) * near[_NEAR1, k]) ** 2
            in_lane, on_side = one / (one + f(3) * aside), one / (one + f(0.15) * aside)
            in_lane, on_side = in_lane * in_lane, on_side * on_side
            cosine, moving = ux * near[_UX, k] + uy * near[_UY, k], stranger * near[_MOVING, k]
            along, against = moving * max(f(5) * cosine - f(4), zero), moving * max(f(-5) * cosine - f(4), zero)
            excess = (speed - near[_SPEED, k]) / (speed + near[_SPEED, k] + one)
            lane_with, lane_against = lane_with + in_lane * along, lane_against + in_lane * against
            side_with, side_against = side_with + on_side * along, side_against + on_side * against
            lane_faster, side_faster = lane_faster + in_lane * along * excess, side_faster + on_side * along * excess
            same_pace += in_lane * along * max(one - f(30) * excess * excess, zero)
            parallel, parallel_faster = parallel + along, parallel_faster + along * excess
            belief = stranger * near[_BELIEF, k]
            as_long = belief if abs(near[_SECONDS, k] - seconds) < f(0.3) * seconds else zero
            at_start, at_end = (
                one / (one + (x0 * x0 + y0 * y0) * start_scale),
                one / (one + (x1 * x1 + y1 * y1) * end_scale),
            )
            starts, stops, ends = (
                starts + as_long * at_start,
                stops + as_long * at_end,
                ends + as_long * at_start * at_end,
            )
            ends_growth += as_long * at_start * at_end * (growth - near[_GROWTH, k])
            at_once = belief if (near[_STEP, k] == step) & (near[_NEXT, k] == next_step) else zero
            overtaken += at_once * in_lane if (x0 * ux + y0 * uy) * (x1 * ux + y1 * uy) < zero else zero
            alike += at_once * max(one - f(0.25) * ((x1 - x0) ** 2 + (y1 - y0) ** 2) * move_scale, zero)
        put(out, pair, 0, (lane_with, lane_against, lane_faster / (lane_with + f(0.05)), same_pace))
        put(out, pair, 4, (side_with, side_against, side_faster / (side_with + f(0.05)), parallel))
        put(out, pair, 8, (parallel_faster / (parallel + f(0.05)), ends, abs(ends_growth) / (ends + f(0.01))))
        put(out, pair, 11, (ends / (starts + f(0.1)), ends / (stops + f(0.1)), overtaken, alike))
    return out
