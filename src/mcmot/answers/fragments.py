"""One trail for one passage: tracks are cut where a vehicle came back, and their fragments are joined."""

import numpy as np

from mcmot.answers.ends import Ends
from mcmot.answers.trails import Trails, places
from mcmot.runtime.kernels import compiled

_MOVING_SECONDS = 12  # the longest gap in a moving vehicle's trail
_QUEUE_SECONDS = 120  # and in that of one that waits
_MOST_COST = 9.0
_CANDIDATES = 3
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
    lost = ends.outlook["lost"]
    heads = np.flatnonzero((ends.state["seconds"][0] > 0) & (lost[0] > 0.02))
    tails = np.flatnonzero((ends.state["seconds"][1] > 0) & (lost[1] > 0.02))
    heads = heads[np.argsort(enter[heads], kind="stable")]
    cost, head = _candidates(
        ends.state[1, tails], leave[tails], lost[1, tails], ends.state[0, heads], enter[heads], lost[0, heads], period
    )
    pairs = np.flatnonzero(cost < _MOST_COST)
    pairs = pairs[np.argsort(cost.ravel()[pairs], kind="stable")]
    return _chained(len(trails), tails[pairs // _CANDIDATES], heads[head.ravel()[pairs]])


@compiled(fastmath=True)
def _candidates(
    tails: np.ndarray,
    leave: np.ndarray,
    tail_lost: np.ndarray,
    heads: np.ndarray,
    enter: np.ndarray,
    head_lost: np.ndarray,
    period: float,
) -> tuple[np.ndarray, np.ndarray]:
    """For each tail, the costs and the numbers of the heads that could best be the same vehicle."""
    costs, numbers = np.full((len(tails), _CANDIDATES), _MOST_COST), np.zeros((len(tails), _CANDIDATES), np.int64)
    for a in range(len(tails)):
        longest = _QUEUE_SECONDS if tails[a].speed < 1 else max(_MOVING_SECONDS, 3 * period)
        for b in range(np.searchsorted(enter, leave[a], "right"), np.searchsorted(enter, leave[a] + longest)):
            cost = _mismatch(tails[a], heads[b], enter[b] - leave[a])
            if cost < _MOST_COST:
                cost -= np.log(tail_lost[a] * head_lost[b])
                worst = costs[a].argmax()
                if cost < costs[a, worst]:
                    costs[a, worst], numbers[a, worst] = cost, b
    return costs, numbers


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
    if seconds > _MOVING_SECONDS or min(tail["speed"], head["speed"]) < 1:
        slow = 0.0
    late = max(slow - along, along - fast, 0.0) / (1 + 0.15 * fast + 0.1 * min(seconds, 4.0) ** 2)
    stray = aside / (0.8 + (0.1 + 0.3 * (1 - agreement)) * abs(along))
    return late**2 + stray**2 + 2 * (1 - agreement) + np.log1p(seconds) + 9 * (along < -2)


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
