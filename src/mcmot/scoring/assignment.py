"""Optimal one-to-one assignment: dense for the boxes of a frame, sparse for a recording's ids and a tracker's links."""

import numpy as np

from mcmot.runtime.kernels import compiled


@compiled()
def cheapest_assignment(cost: np.ndarray) -> np.ndarray:
    """Each row's column in an (R, C) matrix, or -1, by shortest augmenting paths (Crouse 2016).

    Columns are scanned in SciPy's order, so ties fall as they do in motmetrics and TrackEval.
    """
    flipped = cost.shape[0] > cost.shape[1]
    if flipped:
        cost = cost.T.copy()
    rows, columns = cost.shape
    row_price, column_price = np.zeros(rows), np.zeros(columns)
    column_of, row_of = np.full(rows, -1), np.full(columns, -1)
    distance, came_from, waiting = np.zeros(columns), np.full(columns, -1), np.full(columns, -1)
    for start in range(rows):
        for n in range(columns):
            distance[n], waiting[n] = np.inf, columns - 1 - n
        row, left, reached, column = start, columns, 0.0, -1
        while row >= 0:
            nearest, lowest = -1, np.inf
            for n in range(left):
                column = waiting[n]
                through = reached + cost[row, column] - row_price[row] - column_price[column]
                if through < distance[column]:
                    distance[column], came_from[column] = through, row
                if distance[column] < lowest or (distance[column] == lowest and row_of[column] < 0):
                    nearest, lowest = n, distance[column]
            left -= 1
            column, reached = waiting[nearest], lowest
            waiting[nearest], waiting[left] = waiting[left], column
            row = row_of[column]
        row_price[start] += reached
        for passed in waiting[left + 1 :]:
            row_price[row_of[passed]] += reached - distance[passed]
            column_price[passed] -= reached - distance[passed]
        _flip_path(column, came_from, column_of, row_of)
    return row_of if flipped else column_of


@compiled(nogil=True)
def heaviest_matching(source: np.ndarray, target: np.ndarray, gain: np.ndarray, count: int) -> np.ndarray:
    """For each source below `count`, its pair in the matching of greatest total gain, or -1. Targets are below it too.

    Shortest augmenting paths over the sparse pairs. A search stops at the first source that is better left
    alone, so it stays local and the cost follows the pairs, not sources times targets.
    """
    starts, order = grouped(source, count)
    chosen, owner = np.full(count, -1), np.full(count, -1)
    price, profit = np.zeros(count), np.zeros(count)
    distance, via = np.full(count, np.inf), np.full(count, -1)
    reached = np.empty(count, np.int64)  # targets of this search: the settled ones, then the open ones
    for root in range(count):
        settled, opened = 0, 0
        row, base = root, 0.0
        shortest, released = 0.0, root  # the cheapest way found to end by leaving a source alone
        while True:
            for k in range(starts[row], starts[row + 1]):
                pair = order[k]
                column = target[pair]
                length = base + profit[row] + price[column] - gain[pair]
                if row != root:
                    length = max(length, base)  # rounding must not reopen a settled target
                if gain[pair] > 0 and length < distance[column]:
                    if distance[column] == np.inf:
                        reached[opened] = column
                        opened += 1
                    distance[column], via[column] = length, pair
            nearest = settled
            for k in range(settled + 1, opened):
                if distance[reached[k]] < distance[reached[nearest]]:
                    nearest = k
            if settled == opened or distance[reached[nearest]] >= shortest:
                column = -1
                break
            column = reached[nearest]
            reached[nearest], reached[settled] = reached[settled], column
            settled += 1
            row, base = owner[column], distance[column]
            if row < 0:
                shortest = base
                break
            if base + profit[row] < shortest:
                shortest, released = base + profit[row], row
        profit[root] = -shortest
        for k in range(settled):
            rise = shortest - distance[reached[k]]
            price[reached[k]] += rise
            if owner[reached[k]] >= 0:
                profit[owner[reached[k]]] -= rise
        if column < 0 and released != root:
            column = target[chosen[released]]
            chosen[released] = -1
        while column >= 0:
            row = source[via[column]]
            vacated = target[chosen[row]] if chosen[row] >= 0 else -1
            chosen[row], owner[column] = via[column], row
            column = vacated
        for k in range(opened):
            distance[reached[k]] = np.inf
    return chosen


@compiled(nogil=True)
def grouped(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(starts, order): the rows with key k are order[starts[k]:starts[k + 1]], in rising order."""
    starts = np.zeros(count + 2, np.int64)
    for key in keys:
        starts[key + 2] += 1
    for k in range(count):
        starts[k + 2] += starts[k + 1]
    order = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        order[starts[keys[row] + 1]] = row
        starts[keys[row] + 1] += 1
    return starts, order


@compiled()
def _flip_path(column: int, came_from: np.ndarray, column_of: np.ndarray, row_of: np.ndarray) -> None:
    """Give each row on the path that ends in a free column the column that it leads to."""
    while column >= 0:
        row = came_from[column]
        row_of[column] = row
        column_of[row], column = column, column_of[row]
