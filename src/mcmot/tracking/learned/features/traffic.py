"""What the other vehicles of the same frames say about a link: they keep their order, move together and hide it."""

import numpy as np

from mcmot.tracking.learned.features.names import named
from mcmot.tracking.learned.kernels import (
    ABSENT,
    between,
    elapsed,
    ground_speed,
    kernel,
    norm,
    overlap,
    put,
    shared_area,
    skipped_step,
)

_FRAMES_SAMPLED = 10

COMPANY_FEATURES = named("""
    overtakes crash together lead rival_in_lane
""")
TEMPO_FEATURES = named("""
    witnesses frozen speed_change miss
""")
GAP_FEATURES = named("""
    hidden least_hidden taken empty
""")


@kernel
def company(
    boxes: np.ndarray,
    in_frame: np.ndarray,
    link: np.ndarray,
    probability: np.ndarray,
    near: np.ndarray,
    far: np.ndarray,
) -> np.ndarray:
    """(P, F): each pair against the links that the neighbours of box `near` have in the same direction of time."""
    out = np.empty((len(near), len(COMPANY_FEATURES)), np.float32)
    for pair in range(len(near)):
        a, b = boxes[near[pair]], boxes[far[pair]]
        de, dn = b.east - a.east, b.north - a.north
        travel = norm(de, dn) + 1e-9
        overtakes, together, excess, total, crash, swapped = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for n in range(in_frame.shape[1]):
            mate = in_frame[near[pair], n]
            if mate < 0 or link[mate] < 0 or boxes[link[mate]].step != b.step:
                continue
            c, d, belief = boxes[mate], boxes[link[mate]], probability[mate]
            e0, n0, e1, n1 = c.east - a.east, c.north - a.north, d.east - b.east, d.north - b.north
            if link[mate] == far[pair]:  # a rival: how far it stands to the side of this link
                swapped = belief / (1 + ((e0 * dn - n0 * de) / travel) ** 2)
                continue
            change = (e1 - e0) ** 2 + (n1 - n0) ** 2
            share = min(max(-(e0 * (e1 - e0) + n0 * (n1 - n0)) / (change + 1e-9), 0.0), 1.0)
            if 0 < share < 1:
                closest = (e0 + share * (e1 - e0)) ** 2 + (n0 + share * (n1 - n0)) ** 2
                crash = max(crash, belief / (1 + closest))
            lane = belief / (1 + ((e0 * dn - n0 * de) ** 2 + (e1 * dn - n1 * de) ** 2) / (2 * travel**2))
            ahead, still_ahead = (e0 * de + n0 * dn) / travel, (e1 * de + n1 * dn) / travel
            if ahead * still_ahead < 0:
                overtakes = max(overtakes, lane)
            together = max(together, belief / (1 + change / (0.3 + 0.15 * travel) ** 2))
            excess, total = excess + lane * (ahead - still_ahead), total + lane
        lead = excess / (total * (travel + 1)) if total > 0.05 else ABSENT
        put(out, pair, 0, (overtakes, crash, together, lead, swapped))
    return out


@kernel
def tempo(
    boxes: np.ndarray,
    past: np.ndarray,
    future: np.ndarray,
    following: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
) -> np.ndarray:
    """(P, F): whether a frame came early, late or frozen, as told by the other vehicles' changes of speed."""
    own, steps = np.zeros((len(boxes), 4)), np.zeros((boxes[-1].step + 1, 4))
    for row in range(len(boxes)):
        if following[row] >= 0:
            old, new, belief = past[row].speed, future[row].speed, future[row].probability
            weight = belief * past[row].probability * old / (old + 3) if old > 0 else 0.0
            change = np.log((new + 0.3) / (old + 0.3)) if old > 0 else 0.0
            put(
                own, row, 0, (weight, weight * change, belief, belief * overlap(boxes[row], boxes[following[row]]) ** 8)
            )
            for k in range(4):
                steps[boxes[row].step, k] += own[row, k]
    out = np.full((len(source), len(TEMPO_FEATURES)), ABSENT, np.float32)
    for pair in range(len(source)):
        row = source[pair]
        a, b = boxes[row], boxes[target[pair]]
        weight, linked = steps[a.step, 0] - own[row, 0], steps[a.step, 2] - own[row, 2]
        out[pair, 0] = weight
        if linked > 0.1:
            out[pair, 1] = (steps[a.step, 3] - own[row, 3]) / linked
        if weight > 0.1:
            out[pair, 2] = change = (steps[a.step, 1] - own[row, 1]) / weight
            if past[row].anchor >= 0:
                speed = ground_speed(a, b)
                out[pair, 3] = abs(np.log((speed + 0.3) / (past[row].speed + 0.3)) - change)
    return out


@kernel
def cover(boxes: np.ndarray, begin: int, end: int, x: float, y: float, w: float, h: float) -> tuple[float, float]:
    """The share of a box that nearer ones among rows begin:end hide, and its greatest IoU with any of them."""
    clear, best = 1.0, 0.0
    for row in range(begin, end):
        other = boxes[row]
        shared = shared_area(x, y, w, h, other)
        if shared > 0:
            best = max(best, shared / (w * h + other.w * other.h - shared))
            if other.y + other.h / 2 > y + h / 2:
                clear *= 1 - shared / (w * h)
    return 1 - clear, best


@kernel
def gap_features(
    boxes: np.ndarray, starts: np.ndarray, step_time: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """(P, F): whether a vehicle would have been hidden in the frames that a pair skips, or its place taken."""
    out = np.full((len(source), len(GAP_FEATURES)), ABSENT, np.float32)
    for pair in range(len(source)):
        a, b = boxes[source[pair]], boxes[target[pair]]
        samples = min(b.step - a.step - 1, _FRAMES_SAMPLED)
        hidden, least, taken, empty = 0.0, 1.0, 0.0, 0.0
        for sample in range(samples):
            step = skipped_step(a, b, 2 * sample + 1, 2 * samples)
            x, y, w, h = between(a, b, (step_time[step] - a.leaves) / elapsed(a, b))
            covered, best = cover(boxes, starts[step], starts[step + 1], x, y, w, h)
            hidden, least, taken = hidden + covered, min(least, covered), max(taken, best)
            empty += starts[step] == starts[step + 1]
        if samples:
            put(out, pair, 0, (hidden / samples, least, taken, empty / samples))
    return out
