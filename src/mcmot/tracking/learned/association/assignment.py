"""Choosing links so that each box has at most one before it and one after it."""

import numpy as np

from mcmot.tracking.learned.kernels import grouped, kernel


@kernel
def assign(source: np.ndarray, target: np.ndarray, gain: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` boxes, the pair that leaves it in the matching of greatest total gain, or -1.

    Shortest augmenting paths over the sparse pairs. A search stops at the first box that is better left
    unlinked, so it stays local and the cost is linear in a camera's length.
    """
    starts, order = grouped(source, count)
    chosen, owner = np.full(count, -1), np.full(count, -1)
    price, profit = np.zeros(count), np.zeros(count)
    distance, via = np.full(count, np.inf), np.full(count, -1)
    reached = np.empty(count, np.int64)  # targets of this search: the settled ones, then the open ones
    for root in range(count):
        settled, opened = 0, 0
        row, base = root, 0.0
        shortest, released = 0.0, root  # the cheapest way found to end by leaving a source unlinked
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


@kernel
def marginal_logits(source: np.ndarray, target: np.ndarray, logit: np.ndarray, count: int) -> np.ndarray:
    """Each pair's log odds of being in the matching once its rivals are heard, by belief propagation."""
    odds = np.empty(len(logit))
    for pair in range(len(logit)):
        odds[pair] = np.exp(min(logit[pair], 12.0))
    from_target, from_source = np.ones(len(logit)), np.ones(len(logit))
    for _ in range(8):
        _pass_messages(source, odds, from_target, from_source, count)
        _pass_messages(target, odds, from_source, from_target, count)
    for pair in range(len(logit)):
        odds[pair] = np.log(odds[pair] * from_source[pair] * from_target[pair])
    return odds


@kernel
def _pass_messages(box: np.ndarray, odds: np.ndarray, heard: np.ndarray, said: np.ndarray, count: int) -> None:
    total = np.ones(count)
    for pair in range(len(box)):
        total[box[pair]] += odds[pair] * heard[pair]
    for pair in range(len(box)):
        said[pair] = 1 / (total[box[pair]] - odds[pair] * heard[pair])


@kernel
def margins(source: np.ndarray, target: np.ndarray, merit: np.ndarray, floor: float, count: int) -> np.ndarray:
    """(P, 2): each pair's merit less that of its best rival for the source and for the target, `floor` at least."""
    out = np.empty((len(merit), 2), np.float32)
    for side in range(2):
        box = target if side else source
        best, second = np.full(count, floor), np.full(count, floor)
        for pair in range(len(merit)):
            second[box[pair]] = max(second[box[pair]], min(best[box[pair]], merit[pair]))
            best[box[pair]] = max(best[box[pair]], merit[pair])
        for pair in range(len(merit)):
            out[pair, side] = merit[pair] - (second[box[pair]] if merit[pair] == best[box[pair]] else best[box[pair]])
    return out


@kernel
def track_numbers(following: np.ndarray) -> np.ndarray:
    """Number the chains from 0 in order of their first box. A box's follower, or -1, comes later in the rows."""
    number, count = np.full(len(following), -1), 0
    for row in range(len(following)):
        if number[row] < 0:
            number[row] = count
            count += 1
        if following[row] >= 0:
            number[following[row]] = number[row]
    return number
