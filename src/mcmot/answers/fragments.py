"""One trail for one passage: tracks are cut where a vehicle came back, and their fragments are joined."""

import numpy as np
from scipy.spatial import KDTree

from mcmot.answers.ends import Ends
from mcmot.answers.trails import Trails, places, spread
from mcmot.runtime.kernels import compiled

_MOVING_SECONDS = 12  # the longest gap in a moving vehicle's trail
_QUEUE_SECONDS = 120  # and in that of one that waits
_MOST_COST = 7.0
_CANDIDATES = 3
_SLOW = 1.0  # sizes a second
_DRIVEN_SECONDS = 3
_SAMPLE_ENDS = 3000
_GOOD_COST = 5.0
_NEIGHBOURS, _NEAR_SIZES = 16, 4.0
_RETURN_SIZES = 2.0


def cut_at_returns(trails: Trails, period: float) -> tuple[Trails, np.ndarray]:
    """Cut where a vehicle was out of sight and came back against its heading. Also gives each piece's trail."""
    step = np.diff(places(trails.points), axis=0, prepend=[[0, 0]]) * trails.shape
    step[trails.starts[:-1]] = 0
    length, size = np.hypot(*step.T), trails.points["size"]
    heading = step / np.maximum(length, 1e-9)[:, None] * (length > 0.3 * np.minimum(size, np.roll(size, 1)))[:, None]
    before, after = np.roll(heading, 1, axis=0), np.roll(heading, -1, axis=0)
    against = np.minimum((heading * before).sum(axis=1), (heading * after).sum(axis=1)) < -0.5
    unseen = np.diff(trails.points["time"], prepend=0) > max(2.5 * period, 2)
    begins = unseen & (
        (against & (length > _RETURN_SIZES * size)) | ((before * after).sum(axis=1) < -0.8) & (length > 0)
    )
    begins[trails.starts[:-1]] = True
    return Trails(trails.points, np.flatnonzero(np.r_[begins, True]), trails.shape), trails.owner[begins]


def chains(trails: Trails, ends: Ends, period: float) -> tuple[np.ndarray, np.ndarray]:
    """An order of the trails that puts each passage's fragments one after another, and which of them begin one."""
    enter, leave = trails.first["time"], trails.last["time"]
    heads, tails = map(np.flatnonzero, ends.state["seconds"] > 0)
    heads = heads[np.argsort(enter[heads], kind="stable")]
    costs, numbers = np.full((len(tails), _CANDIDATES), _MOST_COST), np.zeros((len(tails), _CANDIDATES), np.int64)
    _find_candidates(ends.state[1, tails], leave[tails], ends.state[0, heads], enter[heads], period, costs, numbers)
    tail, choice = np.nonzero(costs < _MOST_COST)
    cost, head, tail = costs[tail, choice], heads[numbers[tail, choice]], tails[tail]
    likely = [
        np.maximum(ends.outlook["lost"][side, own], _matched_share(ends.state[side], own, cost) ** 2)
        for side, own in enumerate((head, tail))
    ]
    cost = cost - np.log(likely[0] * likely[1])
    pairs = np.flatnonzero(cost < _MOST_COST)
    pairs = pairs[np.argsort(cost[pairs], kind="stable")]
    return _chained(len(trails), tail[pairs], head[pairs])


def _matched_share(ends: np.ndarray, paired: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """For the ends of the numbers `paired`, the share of the others near each that also have a good match.

    Where all tracks break at one spot, as under a bridge, the spot looks like an exit, but this share is high.
    """
    matched = np.zeros(len(ends) + 1)
    matched[paired[cost < _GOOD_COST]] = 1
    state = np.column_stack([ends["x"], ends["y"], _NEAR_SIZES * ends["dx"], _NEAR_SIZES * ends["dy"]])
    sample, (asked, which) = spread(len(ends), _SAMPLE_ENDS), np.unique(paired, return_inverse=True)
    near = KDTree(state[sample]).query(state[asked], _NEIGHBOURS, distance_upper_bound=_NEAR_SIZES)[1]
    near = np.r_[sample, len(ends)][near]
    others = (near < len(ends)) & (near != asked[:, None])
    return (((matched[near] * others).sum(axis=1) + 0.3) / (others.sum(axis=1) + 1))[which]


@compiled(fastmath=True)
def _find_candidates(
    tails: np.ndarray,
    leave: np.ndarray,
    heads: np.ndarray,
    enter: np.ndarray,
    period: float,
    costs: np.ndarray,
    numbers: np.ndarray,
) -> None:
    """Fill each tail's rows of `costs` and `numbers` with the heads that could best be the same vehicle."""
    for a in range(len(tails)):
        longest = _QUEUE_SECONDS if tails[a].speed < _SLOW else max(_MOVING_SECONDS, 3 * period)
        for b in range(np.searchsorted(enter, leave[a], "right"), np.searchsorted(enter, leave[a] + longest)):
            cost, worst = _mismatch(tails[a], heads[b], enter[b] - leave[a]), costs[a].argmax()
            if cost < costs[a, worst]:
                costs[a, worst], numbers[a, worst] = cost, b


@compiled(fastmath=True)
def _mismatch(tail: np.void, head: np.void, seconds: float) -> float:
    """How badly a head carries on from a tail, as a squared number of usual errors."""
    agreement = -(tail["dx"] * head["dx"] + tail["dy"] * head["dy"])
    if agreement < -0.2 or min(tail["speed"], head["speed"]) == 0:
        return 1e9
    ux, uy = tail["dx"] - head["dx"], tail["dy"] - head["dy"]
    ux, uy = ux / np.hypot(ux, uy), uy / np.hypot(ux, uy)
    dx, dy = head["x"] - tail["x"], head["y"] - tail["y"]
    along, aside = dx * ux + dy * uy, dx * uy - dy * ux
    slow, fast = min(tail["speed"], head["speed"]) * seconds, max(tail["speed"], head["speed"]) * seconds
    if min(tail["speed"], head["speed"]) < _SLOW:
        # It may have stood for any part of the time, but cannot have driven far unseen.
        slow, fast = 0.0, min(fast, max(tail["speed"], head["speed"], _SLOW) * _DRIVEN_SECONDS)
    doubt = 1 + 0.15 * fast + 0.1 * min(seconds, 4.0) ** 2
    late = max(slow - along, along - fast, 0.0) / doubt
    width = 0.8 + (0.1 + 0.3 * (1 - agreement)) * abs(along)
    vagueness = np.log1p(seconds) + np.log(max(width, 1.0))
    return late**2 + (aside / width) ** 2 + 2 * (1 - agreement) + vagueness + _MOST_COST * (along < -2)


@compiled()
def _chained(count: int, tails: np.ndarray, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take the pairs, best first, whose ends are both still free."""
    following, follows = np.full(count, -1), np.zeros(count, np.bool_)
    for n in range(len(tails)):
        if following[tails[n]] < 0 and not follows[heads[n]]:
            following[tails[n]], follows[heads[n]] = heads[n], True
    order, place = np.empty(count, np.int64), 0
    for trail in np.flatnonzero(~follows):
        while trail >= 0:
            order[place], trail, place = trail, following[trail], place + 1
    return order, ~follows[order]
