"""Optimal one-to-one assignment: dense for the boxes of a frame, sparse for the ids of a recording."""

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


@compiled()
def heaviest_matching(starts: np.ndarray, targets: np.ndarray, weight: np.ndarray, columns: int) -> np.ndarray:
    """Each row's column in the matching of most weight; `columns` or more where the row is better left alone.

    Row r has the edges starts[r]:starts[r + 1]. A search visits only the rows that contend for a column, so the
    cost follows the edges and not rows times columns.
    """
    rows, unseen = len(starts) - 1, 1 << 60
    size = columns + rows  # Column `columns + r` is row r's way of staying alone.
    row_price, column_price = np.full(rows, 0), np.full(size, 0)
    column_of, row_of = np.full(rows, -1), np.full(size, -1)
    distance, came_from, seen = np.full(size, unseen), np.full(size, -1), np.full(size, -1)
    for start in range(rows):
        row, settled, found, reached, column = start, 0, 0, 0, -1
        while row >= 0:
            for edge in range(starts[row], starts[row + 1] + 1):
                alone = edge == starts[row + 1]
                column = columns + row if alone else targets[edge]
                through = reached - (0 if alone else weight[edge]) - row_price[row] - column_price[column]
                if distance[column] == unseen:
                    seen[found] = column
                    found += 1
                if through < distance[column]:
                    distance[column], came_from[column] = through, row
            nearest = settled
            for n in range(settled + 1, found):
                gap = distance[seen[n]] - distance[seen[nearest]]
                if gap < 0 or (gap == 0 and row_of[seen[n]] < 0):
                    nearest = n
            column = seen[nearest]
            seen[nearest], seen[settled] = seen[settled], column
            settled, reached, row = settled + 1, distance[column], row_of[column]
        row_price[start] += reached
        for n in range(found):
            if n < settled - 1:
                row_price[row_of[seen[n]]] += reached - distance[seen[n]]
                column_price[seen[n]] -= reached - distance[seen[n]]
            distance[seen[n]] = unseen
        _flip_path(column, came_from, column_of, row_of)
    return column_of


@compiled()
def _flip_path(column: int, came_from: np.ndarray, column_of: np.ndarray, row_of: np.ndarray) -> None:
    """Give each row on the path that ends in a free column the column that it leads to."""
    while column >= 0:
        row = came_from[column]
        row_of[column] = row
        column_of[row], column = column, column_of[row]
