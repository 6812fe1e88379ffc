"""What the camera's other vehicles do at the place of a link: the lanes, their directions and their speeds."""

from typing import Any

import numpy as np

from mcmot.scoring.assignment import grouped
from mcmot.tracking.learned.association.links import Links
from mcmot.tracking.learned.features.names import named, prefixed
from mcmot.tracking.learned.kernels import (
    ABSENT,
    closeness,
    elapsed,
    ground_distance,
    ground_speed,
    kernel,
    norm,
    put,
    sigmoid,
    vector_kernel,
)
from mcmot.tracking.learned.scene import Scene

_MOST_WITNESSES = 96
_LEAST_PROBABILITY = 0.08
# Rows of the table of witnesses: the likely links of other vehicles that touch a place.
_EAST, _NORTH, _SPEED, _WEIGHT, _LEAVING, _RECENT, _TALLER, _WIDER, _HASTE, _HASTE_WEIGHT = range(10)

_SIDE_FEATURES = named("""
    witnesses same_heading opposed in_lane same_pace same_lane_and_pace lately faster pace_deviations drift
    tall_miss wide_miss haste goes_on came still haste_surprise
""")
FLOW_FEATURES = prefixed(_SIDE_FEATURES, "source_flow", "target_flow")
_SIDE_WIDTH = len(_SIDE_FEATURES)


def flow_features(
    scene: Scene,
    known: Links,
    track: np.ndarray,
    past: np.ndarray,
    future: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
) -> np.ndarray:
    """(P, F) for the pairs (source, target), from the `known` links of other tracks."""
    probability = sigmoid(known.logit)
    likely = probability > _LEAST_PROBABILITY
    ends = np.column_stack([known.source[likely], known.target[likely]]).ravel()
    speeds = np.column_stack([past["speed"], future["speed"], past["probability"] * future["probability"]])
    return _flow(scene.boxes, scene.at_place, track, speeds, ends, probability[likely], source, target)


@kernel
def _flow(
    boxes: np.ndarray,
    at_place: np.ndarray,
    track: np.ndarray,
    speeds: np.ndarray,
    ends: np.ndarray,
    probability: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
) -> np.ndarray:
    starts, motions, totals = _motions(boxes, speeds, ends, probability)
    out_starts, out_order = grouped(source, len(boxes))
    in_starts, in_order = grouped(target, len(boxes))
    out = np.empty((len(source), 2 * _SIDE_WIDTH), np.float32)
    witnesses = np.zeros((10, _MOST_WITNESSES), np.float32)
    for row in range(len(boxes)):
        if out_starts[row] == out_starts[row + 1] and in_starts[row] == in_starts[row + 1]:
            continue
        count, goes_on, came, still = _gather(boxes, at_place, track, starts, motions, totals, row, witnesses)
        for side in range(2):
            pair_starts, order = (in_starts, in_order) if side else (out_starts, out_order)
            for k in range(pair_starts[row], pair_starts[row + 1]):
                a, b = boxes[source[order[k]]], boxes[target[order[k]]]
                agreement, haste = _agreement(witnesses, count, a, b, side)
                surprise = ABSENT  # this link's change of speed, less what is usual here
                if speeds[row, side] >= 0:
                    own = _haste(speeds[row, side], ground_speed(a, b))
                    surprise = (-own if side else own) - haste
                put(out, order[k], side * _SIDE_WIDTH, (*agreement, haste, goes_on, came, still, surprise))
    return out


@kernel
def _haste(before: float, after: float) -> float:
    """A change of speed, from -1 to 1."""
    return (after - before) / (after + before + 1)


@kernel
def _motions(
    boxes: np.ndarray, speeds: np.ndarray, ends: np.ndarray, probability: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each box's moving links, and its total probabilities of going on, of having come, and of standing."""
    starts, order = grouped(ends, len(boxes))
    motions, totals = np.empty((len(ends), 9)), np.zeros((len(boxes), 3))
    for k in range(len(ends)):
        link, side = order[k] // 2, order[k] % 2
        a, b = boxes[ends[2 * link]], boxes[ends[2 * link + 1]]
        travel = ground_distance(a, b) + 1e-9
        shift = ((b.x - a.x) ** 2 + (b.y - a.y) ** 2) / (a.size * b.size)
        moving = shift / (shift + 0.03)
        heading = ((b.east - a.east) / travel, (b.north - a.north) / travel)
        put(motions, k, 0, (*heading, travel / elapsed(a, b), probability[link] * moving, 1.0 - side))
        before, after, belief = speeds[ends[order[k]], 0], speeds[ends[order[k]], 1], speeds[ends[order[k]], 2]
        put(motions, k, 5, (b.tall - a.tall, b.wide - a.wide, _haste(max(before, 0), max(after, 0)), belief))
        totals[ends[order[k]], side] += probability[link]
        totals[ends[order[k]], 2] += probability[link] * (1 - moving)
    return starts, motions, totals


@kernel
def _gather(
    boxes: np.ndarray,
    at_place: np.ndarray,
    track: np.ndarray,
    starts: np.ndarray,
    motions: np.ndarray,
    totals: np.ndarray,
    row: int,
    witnesses: np.ndarray,
) -> tuple[int, float, float, float]:
    """Fill `witnesses` for one box. Returns their number, and how often vehicles there go on, came and stand."""
    box = boxes[row]
    count, goes_on, came, still, total = 0, 0.0, 0.0, 0.0, 0.0
    for other in at_place[row]:
        if other < 0 or track[other] == track[row]:
            continue
        near = boxes[other]
        de, dn = near.east - box.east, near.north - box.north
        close = closeness(box, near) ** 2
        goes_on, came = goes_on + close * totals[other, 0], came + close * totals[other, 1]
        still, total = still + close * totals[other, 2], total + close
        recent = 1 / (1 + ((near.time - box.time) / 8) ** 2)
        for k in range(starts[other], min(starts[other + 1], starts[other] + _MOST_WITNESSES - count)):
            along, across = de * motions[k, 0] + dn * motions[k, 1], de * motions[k, 1] - dn * motions[k, 0]
            witnesses[_EAST, count], witnesses[_NORTH, count] = motions[k, 0], motions[k, 1]
            witnesses[_SPEED, count], witnesses[_LEAVING, count] = motions[k, 2], motions[k, 4]
            witnesses[_WEIGHT, count] = motions[k, 3] / (1 + across**2 + (along / 8) ** 2)  # its own lane counts most
            witnesses[_RECENT, count] = recent
            for n in range(4):
                witnesses[_TALLER + n, count] = motions[k, 5 + n]
            count += 1
    while count % 16:  # whole vectors
        witnesses[_WEIGHT, count] = 0
        count += 1
    if total == 0:
        return count, ABSENT, ABSENT, ABSENT
    return count, goes_on / total, came / total, still / total


@vector_kernel
def _agreement(
    witnesses: np.ndarray, count: int, a: np.record, b: np.record, side: int
) -> tuple[tuple[float, ...], float]:
    """How far the witnesses bear out a link's direction, lane, speed and change of size; and how they speed up."""
    east, north, seconds = b.east - a.east, b.north - a.north, elapsed(a, b)
    f: Any = np.float32  # single precision throughout, for twice as many lanes in a vector
    zero, one = f(0), f(1)
    travel = norm(east, north) + 1e-9
    ue, un, speed, flip = f(east / travel), f(north / travel), f(travel / seconds), f(side)
    lane = f((travel / (0.25 + 0.015 * travel)) ** 2)
    total = same = opposed = in_lane = alike = very_alike = lately = faster = drift = spread = sense = zero
    taller = wider = kin = haste = hasty = zero
    for k in range(count):
        weight = witnesses[_WEIGHT, k]
        cosine = ue * witnesses[_EAST, k] + un * witnesses[_NORTH, k]
        sine = ue * witnesses[_NORTH, k] - un * witnesses[_EAST, k]
        excess = (speed - witnesses[_SPEED, k]) / (speed + witnesses[_SPEED, k] + one)
        heading = weight / (one + f(400) * (one - cosine) * (one - cosine))
        parallel = heading / (one + lane * sine * sine)
        own_sense = abs(witnesses[_LEAVING, k] - flip)
        pace = one / (one + f(150) * excess * excess)
        total += weight
        same += heading
        opposed += weight if cosine < f(-0.7) else zero
        in_lane += parallel
        alike += heading * pace
        very_alike += parallel * pace * own_sense
        sense += weight * own_sense
        lately += heading * pace * witnesses[_RECENT, k]
        faster += heading * excess
        spread += heading * excess * excess
        drift += heading * sine
        akin = heading * own_sense / (one + f(20) * excess * excess)
        kin, taller, wider = kin + akin, taller + akin * witnesses[_TALLER, k], wider + akin * witnesses[_WIDER, k]
        hasty += heading * witnesses[_HASTE_WEIGHT, k]
        haste += heading * witnesses[_HASTE_WEIGHT, k] * witnesses[_HASTE, k]
    whole, part = total + 0.1, same + 1e-4
    deviation = np.sqrt(max(spread / part - (faster / part) ** 2, 0.0) + 0.001 + 0.02 / (1 + same) ** 2)
    agreement = (
        np.float64(total),
        same / whole,
        opposed / whole,
        in_lane / whole,
        alike / whole,
        very_alike / (sense + 0.1),
        lately / whole,
        faster / part,
        abs(faster / part) / deviation,
        abs(drift / part) * travel,
        abs(b.tall - a.tall - taller / (kin + 0.3)),
        abs(b.wide - a.wide - wider / (kin + 0.3)),
    )
    return agreement, haste / (hasty + 0.3)
