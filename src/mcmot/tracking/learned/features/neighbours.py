"""Each box's neighbours: those that stood at its place at other times, and those beside it in its frame."""

import numpy as np

from mcmot.scoring.assignment import grouped
from mcmot.tracking.learned.kernels import (
    ground_distance,
    kernel,
    offer,
    overlap,
    shared_area,
)

PLACE_NEIGHBOURS = 24
FRAME_NEIGHBOURS = 5
_RESTING_OVERLAP = 0.8


@kernel
def resting(boxes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Which boxes have a twin in the frames before and after. A queue must not outvote the traffic."""
    before, after = np.zeros(len(boxes), np.bool_), np.zeros(len(boxes), np.bool_)
    for step in range(len(starts) - 2):
        for row in range(starts[step], starts[step + 1]):
            for later in range(starts[step + 1], starts[step + 2]):
                if overlap(boxes[row], boxes[later]) > _RESTING_OVERLAP:
                    after[row], before[later] = True, True
    return before & after


@kernel
def place_neighbours(x: np.ndarray, y: np.ndarray, members: np.ndarray) -> np.ndarray:
    """(N, PLACE_NEIGHBOURS): the other rows among `members` nearest to each point, padded with -1.

    The members are put in a grid, which is searched in rings until no nearer one can be left.
    """
    side = int(np.sqrt(len(members))) + 1
    column, line = np.empty(len(x), np.int64), np.empty(len(x), np.int64)
    for row in range(len(x)):  # points are in frame diagonals from the frame's centre
        column[row] = int(min(max((x[row] + 0.5) * side, 0.0), side - 1.0))
        line[row] = int(min(max((y[row] + 0.5) * side, 0.0), side - 1.0))
    cell = np.empty(len(members), np.int64)
    for k in range(len(members)):
        cell[k] = line[members[k]] * side + column[members[k]]
    starts, order = grouped(cell, side * side)
    out = np.full((len(x), PLACE_NEIGHBOURS), -1, np.int32)
    costs, items = np.empty(PLACE_NEIGHBOURS), np.empty(PLACE_NEIGHBOURS, np.int64)
    for row in range(len(x)):
        held = 0
        for ring in range(side):
            if held == PLACE_NEIGHBOURS and ring > 0 and costs[held - 1] <= ((ring - 1) / side) ** 2:
                break
            for v in range(max(line[row] - ring, 0), min(line[row] + ring + 1, side)):
                stride = 1 if abs(v - line[row]) == ring else 2 * ring
                for u in range(column[row] - ring, column[row] + ring + 1, stride):
                    if not 0 <= u < side:
                        continue
                    for k in range(starts[v * side + u], starts[v * side + u + 1]):
                        other = members[order[k]]
                        if other != row:
                            cost = (x[other] - x[row]) ** 2 + (y[other] - y[row]) ** 2
                            held = offer(costs, items, held, PLACE_NEIGHBOURS, cost, other)
        for k in range(held):
            out[row, k] = items[k]
    return out


@kernel
def frame_neighbours(boxes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(N, FRAME_NEIGHBOURS): the nearest boxes of the same frame, padded with -1. Sets the fields room and hidden."""
    out = np.full((len(boxes), FRAME_NEIGHBOURS), -1, np.int32)
    costs, items = np.empty(FRAME_NEIGHBOURS), np.empty(FRAME_NEIGHBOURS, np.int64)
    for row in range(len(boxes)):
        box, held = boxes[row], 0
        box.room, box.hidden = 50.0, 0.0
        for mate in range(starts[box.step], starts[box.step + 1]):
            if mate != row:
                other = boxes[mate]
                distance = ground_distance(box, other)
                held = offer(costs, items, held, FRAME_NEIGHBOURS, distance, mate)
                box.room = min(box.room, distance)
                if other.y + other.h / 2 > box.y + box.h / 2:
                    box.hidden = max(box.hidden, shared_area(box.x, box.y, box.w, box.h, other) / (box.w * box.h))
        for k in range(held):
            out[row, k] = items[k]
    return out


@kernel
def compare_sizes(boxes: np.ndarray, neighbours: np.ndarray) -> None:
    """Set the fields own_wide and own_tall: a box's size against the usual one at its place, which names a vehicle."""
    for row in range(len(boxes)):
        box = boxes[row]
        wide, tall, total = 0.0, 0.0, 0.1
        for other in neighbours[row]:
            if other >= 0:
                near = boxes[other]
                apart = ((near.x - box.x) ** 2 + (near.y - box.y) ** 2) / box.size**2
                weight = 1 / ((1 + apart) * (1 + (near.tall / 0.3) ** 2) * (1 + (near.wide / 0.6) ** 2))
                wide, tall, total = wide + weight * near.wide, tall + weight * near.tall, total + weight
        box.own_wide, box.own_tall = box.wide - wide / total, box.tall - tall / total


@kernel
def lane_axes(boxes: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(N, 3): the second moments xx, xy and yy of the directions to each box's neighbours. Lanes show in them."""
    out = np.zeros((len(boxes), 3))
    for row in range(len(boxes)):
        box, xx, xy, yy = boxes[row], 0.5, 0.0, 0.5
        for other in neighbours[row]:
            if other >= 0:
                dx, dy = boxes[other].x - box.x, boxes[other].y - box.y
                weight = 1 / (dx * dx + dy * dy + 0.25 * box.size**2)
                xx, xy, yy = xx + weight * dx * dx, xy + weight * dx * dy, yy + weight * dy * dy
        out[row, 0], out[row, 1], out[row, 2] = xx / (xx + yy), xy / (xx + yy), yy / (xx + yy)
    return out
