"""Links compete, since each box has at most one before it and one after it."""

import numpy as np

from mcmot.tracking.learned.kernels import kernel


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
