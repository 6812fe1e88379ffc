"""Where a vehicle went after it was last seen, judged by the others that passed the same spot.

Each of those guides left the view somewhere between its own last sight and the frame after. They were seen at other
phases, so together they place the exit much more closely than one frame's step (Turnbull's estimate for censored
data), and their turns draw the way there. Run backwards in time, the same says where a vehicle came from.
"""

import numpy as np

from mcmot.answers.guides import LENGTH, MOST_COST, closest, direction_at, steps_of
from mcmot.runtime.kernels import compiled

WAY_POINTS = 4
NO_LIMIT = 1e6  # the reach of a guide whose filming stopped
_CELLS = 40
_NEAREST = 16
_BATCH = 4096
_ROUNDS = 3
_OWN_HEADING_SIZES = 3.0  # over which a vehicle's own heading gives way to the guides'
_PRIOR = 1.5  # the weight of leaving anywhere within one step, where a guide on the very spot has 1
# A vehicle was lost in mid view if the guides that go on outweigh this, and so many times those that leave there.
_DOUBT, _DOUBT_OF_EXIT = 5.0, 20.0
_EVEN_WEIGHT = 2.0  # that of last sights being spread evenly over a step
_QUANTILE = 0.6  # of the exits' distances, that a trail is drawn on to. The median leaves counts a little short.
_BLUR = 0.4  # how unsure the length of an unseen step is, as a share of it

# The end of a trail, on the ground. `seconds` is the time to the next frame, and 0 where filming stops.
END = np.dtype([(name, "f8") for name in ("x", "y", "dx", "dy", "speed", "seconds")])
# `lost` is the chance that the vehicle went on unseen for more than a step. `length` is how far it went, and `step`
# how far if it was not lost. `whole` is the usual extent of the trails that pass there.
OUTLOOK = np.dtype([(name, "f8") for name in ("lost", "whole", "length", "step")])
# A guide near an end: how far it was `seen` to go on from there, and how far it may `reach` beyond that.
_NEAR = np.dtype([("guide", "i8"), *((name, "f8") for name in ("weight", "along", "aside", "seen", "reach"))])


def look_ahead(
    ends: np.ndarray, own: np.ndarray, guides: np.ndarray, reach: np.ndarray, extent: np.ndarray, borders: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The OUTLOOK of N ends, and (N, WAY_POINTS, 2) the way from each to where it left the view.

    `guides` is (G, n, 2) outlines, of which `own` names each end's own or -1. `reach` is (G, 2) how far each may
    have driven unseen before and after: one step, or without limit where filming stopped.
    """
    outlooks, ways, steps = np.zeros(len(ends), OUTLOOK), np.zeros((len(ends), WAY_POINTS, 2)), steps_of(guides)
    for start in range(0, len(ends), _BATCH):
        rows = slice(start, start + _BATCH)
        near = np.zeros((len(ends[rows]), _NEAREST), _NEAR)
        _find_near(ends[rows], own[rows], steps, np.ascontiguousarray(reach), near)
        if len(guides):
            near["seen"] = steps[..., LENGTH].sum(axis=1)[near["guide"]] - near["along"]
            near["reach"] = reach[near["guide"], 1]
            share = near["weight"] * extent[near["guide"]]
            outlooks["whole"][rows] = (share * extent[near["guide"]]).sum(axis=1) / share.sum(axis=1).clip(1e-9)
        ways[rows] = _follow(ends[rows], near, steps, borders, outlooks[rows])
    return outlooks, ways


def _follow(
    ends: np.ndarray, near: np.ndarray, steps: np.ndarray, borders: np.ndarray, outlooks: np.ndarray
) -> np.ndarray:
    """The ways of some ends, whose outlooks are filled in. Each way is cut into cells, the nearest ones finest."""
    step = np.maximum(ends["speed"] * ends["seconds"], 0.05)[:, None]
    share = _bunching(near)
    step, near["reach"] = step * share, np.where(near["reach"] < NO_LIMIT, near["reach"] * share, near["reach"])
    farthest = ((near["seen"] + near["reach"].clip(max=8)) * (near["weight"] > 0)).max(axis=1, keepdims=True)
    grid = np.maximum(1.5 * step, farthest) * np.linspace(0, 1, _CELLS + 1) ** 2
    way, cells = np.zeros((*grid.shape, 2)), np.full(len(ends), _CELLS)
    _walk(ends, near, steps, borders, grid, way, cells)
    width, middle = np.diff(grid, axis=1), (grid[:, 1:] + grid[:, :-1]) / 2
    within_step = (0.5 + (step - middle) / np.maximum(2 * _BLUR * step, width)).clip(0, 1)
    prior = _PRIOR * width / step * within_step
    out = np.flatnonzero(cells < _CELLS)
    prior[out, cells[out] - 1] += _PRIOR * (1 - grid[out, -1] / step[out, 0]).clip(0)
    exits = prior + width / step
    _place_exits(near, grid, cells, prior, exits)
    soon, late = exits * within_step, exits * (1 - within_step)
    goes_on, leaves = ((share * (exits - prior)).sum(axis=1) for share in (1 - within_step, within_step))
    outlooks["lost"] = goes_on / (goes_on + _DOUBT_OF_EXIT * leaves + _DOUBT)
    outlooks["step"] = _likely_distance(grid, soon, cells)
    outlooks["length"] = np.where(outlooks["lost"] > 0.5, _likely_distance(grid, late, cells), outlooks["step"])
    wanted = outlooks["length"][:, None] * np.arange(1, WAY_POINTS + 1) / WAY_POINTS
    cell, row = (grid[:, None, 1:-1] < wanted[..., None]).sum(axis=2), np.arange(len(ends))[:, None]
    share = ((wanted - grid[row, cell]) / width[row, cell].clip(1e-9)).clip(0, 1)
    return way[row, cell] + share[..., None] * (way[row, cell + 1] - way[row, cell])


def _bunching(near: np.ndarray) -> np.ndarray:
    """(N, 1) the share of a step that vehicles really drive unseen.

    It is under 1 where last sights lie closer together than chance would put them, as when a wall cuts boxes off.
    """
    weight = near["weight"] * (near["reach"] < NO_LIMIT)
    total = weight.sum(axis=1, keepdims=True)
    mean, reach = ((weight * near[name]).sum(axis=1, keepdims=True) / total.clip(1e-9) for name in ("seen", "reach"))
    scatter = (weight * (near["seen"] - mean) ** 2).sum(axis=1, keepdims=True) / (reach**2 / 12).clip(1e-9)
    return np.sqrt((scatter + _EVEN_WEIGHT) / (np.maximum(total - 1, 0) + _EVEN_WEIGHT)).clip(max=1)


def _likely_distance(grid: np.ndarray, mass: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The distance by which most of each row's mass has left. That of the last cell leaves at the frame's edge."""
    below, row = mass.cumsum(axis=1), np.arange(len(mass))
    wanted = below[:, -1] * _QUANTILE
    cell = (below >= wanted[:, None]).argmax(axis=1)
    beyond = (below[row, cell] - wanted) / mass[row, cell].clip(1e-12) * (cell < cells - 1)
    return grid[row, cell + 1] - beyond * (grid[row, cell + 1] - grid[row, cell])


@compiled(fastmath=True)
def _find_near(ends: np.ndarray, own: np.ndarray, steps: np.ndarray, reach: np.ndarray, near: np.ndarray) -> None:
    """Fill each end's row of `near` with the guides that pass closest to it, heading its way."""
    for n in range(len(ends)):
        end, worst = ends[n], 0
        for g in range(len(steps)):
            match = closest(end.x, end.y, end.dx, end.dy, steps, g, reach[g, 0], reach[g, 1])
            if match.cost < MOST_COST and g != own[n] and np.exp(-match.cost / 2) > near[n, worst].weight:
                slot = near[n, worst]
                slot.guide, slot.weight, slot.along, slot.aside = g, np.exp(-match.cost / 2), match.along, match.aside
                for k in range(_NEAREST):
                    if near[n, k].weight < near[n, worst].weight:
                        worst = k


@compiled(fastmath=True)
def _walk(
    ends: np.ndarray,
    near: np.ndarray,
    steps: np.ndarray,
    borders: np.ndarray,
    grid: np.ndarray,
    way: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Set `way` to the places at the distances of `grid`, steered by the guides.

    At a fork, those that turn off lose their say. A way stops at the frame's edge: its `cells` are then fewer, and the
    rest of its `grid` has no width.
    """
    for n in range(len(ends)):
        x, y, dx, dy = ends[n].x, ends[n].y, ends[n].dx, ends[n].dy
        way[n, 0, 0], way[n, 0, 1] = x, y
        for cell in range(_CELLS):
            room = 0.0
            if cell < cells[n]:
                straight = 0.05 + np.exp(-grid[n, cell] / _OWN_HEADING_SIZES)
                to_x, to_y, room = straight * dx, straight * dy, grid[n, cell + 1] - grid[n, cell]
                for k in range(_NEAREST):
                    if near[n, k].weight > 0:
                        ux, uy = direction_at(steps, near[n, k].guide, near[n, k].along + grid[n, cell])
                        say = near[n, k].weight * max(ux * dx + uy * dy, 0.0) ** 6
                        to_x, to_y = to_x + say * ux, to_y + say * uy
                norm = max(np.sqrt(to_x**2 + to_y**2), 1e-9)
                dx, dy = to_x / norm, to_y / norm
                for b in range(len(borders)):
                    inside = max(borders[b, 0] * x + borders[b, 1] * y + borders[b, 2], 1e-6)
                    outward = -(borders[b, 0] * dx + borders[b, 1] * dy)
                    if outward > 0.2 and inside < room * outward:
                        room, cells[n] = inside / outward, cell + 1
            x, y, grid[n, cell + 1] = x + room * dx, y + room * dy, grid[n, cell] + room
            way[n, cell + 1, 0], way[n, cell + 1, 1] = x, y


@compiled(fastmath=True)
def _place_exits(near: np.ndarray, grid: np.ndarray, cells: np.ndarray, prior: np.ndarray, exits: np.ndarray) -> None:
    """Refine `exits` to how many vehicles leave the view in each cell, if each guide did within its reach."""
    possible, shares = np.zeros((_NEAREST, _CELLS)), np.zeros(_CELLS)
    for n in range(len(near)):
        for k in range(_NEAREST):
            seen, slack = near[n, k].seen, 0.25 + 0.4 * near[n, k].aside
            for cell in range(cells[n]):
                middle, width = (grid[n, cell] + grid[n, cell + 1]) / 2, grid[n, cell + 1] - grid[n, cell]
                margin = min(middle - seen, seen + near[n, k].reach - middle)
                possible[k, cell] = min(max(0.5 + margin / max(2 * slack, width), 0.0), 1.0)
            if seen >= grid[n, cells[n] - 1]:
                possible[k, cells[n] - 1] = 1.0
        for _ in range(_ROUNDS):
            for k in range(_NEAREST):
                total = 1e-9
                for cell in range(cells[n]):
                    total += possible[k, cell] * exits[n, cell]
                # A guide that was last seen before this spot may not have reached it.
                say = near[n, k].weight * min(max(1 + near[n, k].seen / max(near[n, k].reach, 1e-9), 0.0), 1.0)
                for cell in range(cells[n]):
                    shares[cell] += possible[k, cell] * say / total
            for cell in range(cells[n]):
                exits[n, cell], shares[cell] = prior[n, cell] + shares[cell] * exits[n, cell], 0.0
