"""Where a vehicle went after it was last seen, judged by the others that passed the same spot.

Each of those guides left the view somewhere between its own last sight and the frame after. They were seen at other
phases, so together they place the exit much more closely than one frame's step (Turnbull's estimate for censored
data), and their turns draw the way there. Run backwards in time, the same says where a vehicle came from.
"""

import numpy as np

from mcmot.runtime.kernels import compiled

WAY_POINTS = 4
_GRID = 40
_NEAREST = 16
_LANE_SIZES = 1.3
_TURN_RADIANS = 0.4
_OWN_HEADING = 0.7  # the weight of going straight on, where the nearest guide has 1
_PRIOR = 0.7  # the weight of leaving anywhere within one step
_AT_BORDER = 0.7  # the weight of leaving at the frame's edge
_LOST = 0.3  # the odds of being lost in mid view, against leaving
_ROUNDS = 4

# The end of a trail, on the ground. `seconds` is the time to the next frame, and 0 where filming stops.
END = np.dtype([(name, "f8") for name in ("x", "y", "dx", "dy", "speed", "seconds")])
# `lost` is the chance that the vehicle went on unseen for more than a step, and `whole` the usual extent of trails
# there. `way` leads to the exit, of which `step` sizes are the likeliest length if it was not lost.
OUTLOOK = np.dtype([("lost", "f8"), ("whole", "f8"), ("length", "f8"), ("step", "f8")])


@compiled(fastmath=True)
def flow_at(places: np.ndarray, guides: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """(N, 2) the velocity of the traffic at places; zero away from it. `speeds` is of each of the guides' steps."""
    flow = np.zeros((len(places), 2))
    lengths, directions = _steps(guides)
    velocity, weight = np.zeros((len(guides), 2)), np.zeros(len(guides))
    for n in range(len(places)):
        for g in range(len(guides)):
            reach = speeds[g, 0], speeds[g, -1]
            cost, k, _, _ = _closest(places[n, 0], places[n, 1], 0.0, 0.0, guides[g], lengths[g], directions[g], reach)
            weight[g], velocity[g] = np.exp(-2 * cost), directions[g, k] * speeds[g, k]
        if len(guides) and weight.max() > 0.1:
            lead = velocity[weight.argmax()]
            agreed = weight * (velocity[:, 0] * lead[0] + velocity[:, 1] * lead[1] >= 0)
            flow[n] = (velocity[:, 0] * agreed).sum() / agreed.sum(), (velocity[:, 1] * agreed).sum() / agreed.sum()
    return flow


@compiled(fastmath=True)
def look_ahead(
    ends: np.ndarray,
    own: np.ndarray,
    guides: np.ndarray,
    reach: np.ndarray,
    extent: np.ndarray,
    borders: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The OUTLOOK of N ends, and (N, WAY_POINTS, 2) the way from each to where it left the view.

    `guides` is (G, n, 2) whole trails, of which `own` names each end's own or -1. `reach` is (G, 2) how far each may
    have driven unseen before and after: one step, or without limit where filming stopped.
    """
    outlooks, ways = np.zeros(len(ends), OUTLOOK), np.zeros((len(ends), WAY_POINTS, 2))
    lengths, directions = _steps(guides)
    total = lengths.sum(axis=1)
    weight, along, aside = np.zeros(len(guides)), np.zeros(len(guides)), np.zeros(len(guides))
    for n in range(len(ends)):
        end, outlook = ends[n], outlooks[n]
        for g in range(len(guides)):
            unseen = min(reach[g, 0], 8.0), min(reach[g, 1], 8.0)
            cost, _, along[g], aside[g] = _closest(
                end.x, end.y, end.dx, end.dy, guides[g], lengths[g], directions[g], unseen
            )
            weight[g] = np.exp(-cost / 2) if cost < 8 and g != own[n] else 0.0
        near = np.flatnonzero(weight)
        near = near[np.argsort(-weight[near])[:_NEAREST]]
        step, seen = max(end.speed * end.seconds, 0.05), total[near] - along[near]
        far = max(1.5 * step, (seen + np.minimum(reach[near, 1], 8.0)).max() if len(near) else 0.0)
        grid = far * (np.arange(_GRID + 1) / _GRID) ** 2
        way, cells = _walk(end, grid, weight[near], along[near], lengths[near], directions[near], borders)
        grid, at_border = grid[: cells + 1], cells < _GRID
        prior = _within(grid, 0.0, step, 0.25 * step)
        exits = _exits(grid, at_border, step, weight[near], seen, reach[near, 1], 0.25 + 0.4 * aside[near])
        soon, late = exits * prior, exits * (1 - prior)
        outlook.lost = late.sum() / (late.sum() + soon.sum() / _LOST)
        outlook.step = _median(grid, soon)
        outlook.length = _median(grid, late) if outlook.lost > 0.5 else outlook.step
        outlook.whole = (weight[near] * extent[near] ** 2).sum() / max((weight[near] * extent[near]).sum(), 1e-9)
        for k in range(WAY_POINTS):
            for axis in range(2):
                ways[n, k, axis] = np.interp(outlook.length * (k + 1) / WAY_POINTS, grid, way[: cells + 1, axis])
    return outlooks, ways


@compiled(fastmath=True)
def mismatch(trails: np.ndarray, guides: np.ndarray) -> np.ndarray:
    """(T, G) how far each trail strays from each guide in place and heading: 1 is about a lane's width throughout."""
    costs = np.zeros((len(trails), len(guides)))
    lengths, directions = _steps(guides)
    headings = _steps(trails)[1]
    for n in range(len(trails)):
        for k in range(headings.shape[1]):
            x, y = (trails[n, k, 0] + trails[n, k + 1, 0]) / 2, (trails[n, k, 1] + trails[n, k + 1, 1]) / 2
            for g in range(len(guides)):
                cost = _closest(
                    x, y, headings[n, k, 0], headings[n, k, 1], guides[g], lengths[g], directions[g], (4.0, 4.0)
                )[0]
                costs[n, g] += np.log1p(min(cost, 100.0)) / np.log(2.0) / headings.shape[1]
    return costs


@compiled(fastmath=True)
def _steps(guides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The length and the unit direction of each guide's steps."""
    moved = guides[:, 1:] - guides[:, :-1]
    lengths = np.hypot(moved[:, :, 0], moved[:, :, 1]) + 1e-9
    return lengths, moved / lengths.reshape((*lengths.shape, 1))


@compiled(fastmath=True, forceinline=True)
def _closest(
    x: float,
    y: float,
    dx: float,
    dy: float,
    guide: np.ndarray,
    lengths: np.ndarray,
    directions: np.ndarray,
    reach: tuple[float, float],
) -> tuple[float, int, float, float]:
    """Where a guide best matches a place and any heading: the cost, the step, and the distances along and aside."""
    best, best_step, along, aside, so_far, last = 1e9, 0, 0.0, 0.0, 0.0, len(lengths) - 1
    for k in range(len(lengths)):
        ux, uy, px, py = directions[k, 0], directions[k, 1], x - guide[k, 0], y - guide[k, 1]
        turn = 2 * (dx * dx + dy * dy - ux * dx - uy * dy) / _TURN_RADIANS**2
        if turn < 8:
            on = min(max(px * ux + py * uy, -reach[0] * (k == 0)), lengths[k] + reach[1] * (k == last))
            off = (px - on * ux) ** 2 + (py - on * uy) ** 2
            cost = off / _LANE_SIZES**2 + turn
            if cost < best:
                best, best_step, along, aside = cost, k, so_far + on, off
        so_far += lengths[k]
    return best, best_step, along, np.sqrt(aside)


@compiled(fastmath=True)
def _walk(
    end: np.void,
    grid: np.ndarray,
    weight: np.ndarray,
    along: np.ndarray,
    lengths: np.ndarray,
    directions: np.ndarray,
    borders: np.ndarray,
) -> tuple[np.ndarray, int]:
    """The places at the distances of `grid`, steered by the guides, and how many steps stay in the frame.

    At a fork, guides that turn off lose their say. The last step, and its entry in `grid`, is cut at the frame's edge.
    """
    way, step, passed = np.zeros((len(grid), 2)), np.zeros(len(weight), np.int64), np.zeros(len(weight))
    x, y, dx, dy = end["x"], end["y"], end["dx"], end["dy"]
    way[0] = x, y
    for cell in range(len(grid) - 1):
        fading = _OWN_HEADING * np.exp(-grid[cell] / 3)
        to_x, to_y = (fading + 0.05) * dx, (fading + 0.05) * dy
        for g in range(len(weight)):
            while step[g] < lengths.shape[1] and passed[g] + lengths[g, step[g]] < along[g] + grid[cell]:
                passed[g] += lengths[g, step[g]]
                step[g] += 1
            if step[g] < lengths.shape[1]:
                ux, uy = directions[g, step[g], 0], directions[g, step[g], 1]
                say = weight[g] * max(ux * dx + uy * dy, 0.0) ** 6
                to_x, to_y = to_x + say * ux, to_y + say * uy
        norm = max(np.hypot(to_x, to_y), 1e-9)
        dx, dy, length = to_x / norm, to_y / norm, grid[cell + 1] - grid[cell]
        room = length
        for a, b, c in borders:
            if a * dx + b * dy < -0.2:
                room = min(room, max(a * x + b * y + c, 1e-6) / -(a * dx + b * dy))
        x, y = x + room * dx, y + room * dy
        way[cell + 1] = x, y
        if room < length:
            grid[cell + 1] = grid[cell] + room
            return way, cell + 1
    return way, len(grid) - 1


@compiled(fastmath=True)
def _within(grid: np.ndarray, low: float, high: float, slack: float) -> np.ndarray:
    """How far each cell of the grid lies from `low` to `high`, whose ends are blurred by `slack`."""
    share = np.empty(len(grid) - 1)
    for cell in range(len(share)):
        middle, blur = (grid[cell] + grid[cell + 1]) / 2, max(slack, (grid[cell + 1] - grid[cell]) / 2)
        share[cell] = min(max(min(middle - low if low else 1e9, high - middle) / (2 * blur) + 0.5, 0.0), 1.0)
    return share


@compiled(fastmath=True)
def _exits(
    grid: np.ndarray,
    at_border: bool,
    step: float,
    weight: np.ndarray,
    seen: np.ndarray,
    reach: np.ndarray,
    slack: np.ndarray,
) -> np.ndarray:
    """How many vehicles leave the view in each cell, if each guide did within its `reach` after being last `seen`."""
    width = grid[1:] - grid[:-1]
    prior = _PRIOR * width / step * _within(grid, 0.0, step, 0.25 * step)
    if at_border:
        prior[-1] += _AT_BORDER + _PRIOR * max(1 - grid[-1] / step, 0.0)
    possible = np.empty((len(weight), len(width)))
    for g in range(len(weight)):
        possible[g] = _within(grid, seen[g] + 1e-9, seen[g] + 1.1 * min(reach[g], 1e6), slack[g])
        if seen[g] >= grid[-2]:
            possible[g, -1] = 1.0
    exits = prior + width / step
    for _ in range(_ROUNDS):
        shares = np.zeros(len(width))
        for g in range(len(weight)):
            total = 1e-9
            for cell in range(len(width)):
                total += possible[g, cell] * exits[cell]
            # A guide that was last seen before this spot may not have reached it.
            say = weight[g] * min(1 + seen[g] / max(reach[g], 1e-9), 1.0) / total
            for cell in range(len(width)):
                shares[cell] += possible[g, cell] * max(say, 0.0)
        exits = prior + shares * exits
    return exits


@compiled(fastmath=True)
def _median(grid: np.ndarray, mass: np.ndarray) -> float:
    half = mass.sum() / 2
    for cell in range(len(mass)):
        if mass[cell] >= half > 0:
            return grid[cell] + (grid[cell + 1] - grid[cell]) * (half / mass[cell] if cell < len(mass) - 1 else 1.0)
        half -= mass[cell]
    return 0.0
