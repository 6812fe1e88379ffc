"""Guides: a sample of a camera's trails on the ground, against which other trails and places are matched."""

from typing import NamedTuple

import numpy as np

from mcmot.runtime.kernels import compiled

MOST_COST = 8.0
_LANE_SIZES = 1.3
_TURN_RADIANS = 0.4
_MOST_REACH = 8.0
_FLOW_COST = 9.0  # three lanes from any guide, there is no traffic to go by
_X, _Y, _DX, _DY, LENGTH = range(5)


class Match(NamedTuple):
    """Where a guide comes closest to a place and a heading."""

    cost: float  # 1 for a lane's width, or a slight turn
    step: int
    along: float  # from the guide's first point
    aside: float


def steps_of(outlines: np.ndarray) -> np.ndarray:
    """(T, n - 1, 5) the start, the unit direction and the length of each step of (T, n, 2) outlines."""
    moved = np.diff(outlines, axis=1)
    length = np.linalg.norm(moved, axis=2, keepdims=True) + 1e-9
    return np.ascontiguousarray(np.concatenate([outlines[:, :-1], moved / length, length], axis=2))


@compiled(fastmath=True)
def closest(x: float, y: float, dx: float, dy: float, steps: np.ndarray, g: int, before: float, after: float) -> Match:
    """The match of guide `g`, drawn on by `before` and `after` at its ends. A heading of (0, 0) fits any."""
    best, best_step, along, aside, so_far, last = 1e9, 0, 0.0, 0.0, 0.0, steps.shape[1] - 1
    for k in range(last + 1):
        ux, uy, length = steps[g, k, _DX], steps[g, k, _DY], steps[g, k, LENGTH]
        turn = 2 * (dx * dx + dy * dy - ux * dx - uy * dy) / _TURN_RADIANS**2
        if turn < MOST_COST:
            px, py = x - steps[g, k, _X], y - steps[g, k, _Y]
            low, high = -min(before, _MOST_REACH) * (k == 0), length + min(after, _MOST_REACH) * (k == last)
            on = min(max(px * ux + py * uy, low), high)
            off = (px - on * ux) ** 2 + (py - on * uy) ** 2
            if off / _LANE_SIZES**2 + turn < best:
                best, best_step, along, aside = off / _LANE_SIZES**2 + turn, k, so_far + on, off
        so_far += length
    return Match(best, best_step, along, np.sqrt(aside))


@compiled(fastmath=True)
def direction_at(steps: np.ndarray, g: int, along: float) -> tuple[float, float]:
    """The way that guide `g` heads this far from its first point; (0, 0) past its last."""
    for k in range(steps.shape[1]):
        along -= steps[g, k, LENGTH]
        if along <= 0:
            return steps[g, k, _DX], steps[g, k, _DY]
    return 0.0, 0.0


def mismatch(trails: np.ndarray, guides: np.ndarray) -> np.ndarray:
    """(T, G) how far each outline strays from each guide's in place and heading: 1 is a lane's width throughout."""
    costs = np.zeros((len(trails), len(guides)))
    _add_costs(steps_of(trails), steps_of(guides), costs)
    return costs


@compiled(fastmath=True)
def _add_costs(trails: np.ndarray, guides: np.ndarray, costs: np.ndarray) -> None:
    for n in range(len(trails)):
        for k in range(trails.shape[1]):
            dx, dy, half = trails[n, k, _DX], trails[n, k, _DY], trails[n, k, LENGTH] / 2
            x, y = trails[n, k, _X] + half * dx, trails[n, k, _Y] + half * dy
            for g in range(len(guides)):
                cost = closest(x, y, dx, dy, guides, g, 4.0, 4.0).cost
                costs[n, g] += np.log2(1 + min(cost, 100.0)) / trails.shape[1]


@compiled(fastmath=True)
def flow_at(places: np.ndarray, steps: np.ndarray, speeds: np.ndarray, reach: np.ndarray, flow: np.ndarray) -> None:
    """Set (N, 2) `flow` to the velocity of the traffic at places that it passes. `speeds` is of the guides' steps."""
    for n in range(len(places)):
        nearest, lead_x, lead_y, total = _FLOW_COST, 0.0, 0.0, 1e-9
        # The nearest guide says which way the traffic goes, and those that agree are averaged.
        for averaging in (False, True):
            for g in range(len(steps)):
                match = closest(
                    places[n, 0],
                    places[n, 1],
                    lead_x * averaging,
                    lead_y * averaging,
                    steps,
                    g,
                    reach[g, 0],
                    reach[g, 1],
                )
                ux, uy = steps[g, match.step, _DX], steps[g, match.step, _DY]
                if not averaging and match.cost < nearest:
                    nearest, lead_x, lead_y = match.cost, ux, uy
                elif averaging and nearest < _FLOW_COST:
                    weight = np.exp(nearest - match.cost)
                    flow[n, 0] += weight * ux * speeds[g, match.step]
                    flow[n, 1] += weight * uy * speeds[g, match.step]
                    total += weight
        flow[n, 0] /= total
        flow[n, 1] /= total
