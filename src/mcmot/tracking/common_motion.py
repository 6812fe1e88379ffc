"""The displacement that most boxes share from one frame to the next. If they stand, it is the camera's."""

from typing import NamedTuple

import numpy as np

from mcmot.runtime.kernels import compiled

REACH = 0.09  # the furthest that the picture is taken to move, in frame diagonals
_USUAL_SHIFT = 0.025  # a displacement this long needs twice the votes of none
_TWINS = 4  # candidates for each box
_MOST_VOTES = 240  # in a frame, which bounds the cost of a crowd


class CommonMotion(NamedTuple):
    """For S frames with N boxes."""

    displacement: np.ndarray  # (S, 2) to the next frame
    support: np.ndarray  # (S,) about how many boxes share it
    twin: np.ndarray  # (N,) the box of the next frame that this displacement leads to, or -1


@compiled(nogil=True, error_model="numpy")
def common_motion(places: np.ndarray, starts: np.ndarray) -> CommonMotion:
    """`places` is (N, 4) centres and sizes in frame diagonals; frame s has rows starts[s]:starts[s + 1]."""
    frames = len(starts) - 1
    displacement, support, twin = np.zeros((frames, 2)), np.zeros(frames), np.full(len(places), -1)
    for frame in range(frames - 1):
        ends, votes = _votes(places, starts[frame], starts[frame + 1], starts[frame + 2])
        x, y, support[frame] = densest(votes)
        displacement[frame, 0], displacement[frame, 1] = x, y
        for vote in range(len(ends)):
            if (votes[0, vote] - x) ** 2 + (votes[1, vote] - y) ** 2 < 4 * votes[2, vote] ** 2:
                twin[ends[vote, 0]] = ends[vote, 1]
    return CommonMotion(displacement, support, twin)


@compiled(nogil=True, error_model="numpy")
def tolerance(size: float) -> float:
    """How far the centre of a standing vehicle's box strays from frame to frame, in frame diagonals."""
    return 0.0007 + 0.04 * size


@compiled(nogil=True, error_model="numpy", fastmath=True)
def densest(votes: np.ndarray) -> tuple[float, float, float]:
    """The displacement with most weight around it, and that weight. `votes` is (4, V): x, y, tolerance and weight."""
    best, x, y, support = 0.0, 0.0, 0.0, 0.0
    for vote in range(0, votes.shape[1], 1 + votes.shape[1] // _MOST_VOTES):
        total = mass = sum_x = sum_y = 0.0
        for other in range(votes.shape[1]):
            precision = 1 / votes[2, other] ** 2
            apart = ((votes[0, other] - votes[0, vote]) ** 2 + (votes[1, other] - votes[1, vote]) ** 2) * precision
            weight = votes[3, other] * max(1 - apart / 9, 0.0) ** 2
            total, mass = total + weight, mass + weight * precision
            sum_x, sum_y = sum_x + weight * precision * votes[0, other], sum_y + weight * precision * votes[1, other]
        merit = total / (1 + np.sqrt(votes[0, vote] ** 2 + votes[1, vote] ** 2) / _USUAL_SHIFT)
        if merit > best:
            best, x, y, support = merit, sum_x / mass, sum_y / mass, total
    return x, y, support


@compiled(nogil=True, error_model="numpy")
def _votes(places: np.ndarray, begin: int, middle: int, end: int) -> tuple[np.ndarray, np.ndarray]:
    """Each box of rows begin:middle with its likeliest twins in middle:end: the (V, 2) rows, and their votes."""
    ends, votes = np.empty(((middle - begin) * _TWINS, 2), np.int64), np.empty((4, (middle - begin) * _TWINS))
    count, merit = 0, np.empty(_TWINS)
    for row in range(begin, middle):
        held, w, h = 0, places[row, 2], places[row, 3]
        for later in range(middle, end):
            dx, dy = places[later, 0] - places[row, 0], places[later, 1] - places[row, 1]
            if dx * dx + dy * dy > REACH**2:
                continue
            wider, taller = (places[later, 2] - w) / (w + 0.01), (places[later, 3] - h) / (h + 0.01)
            likeness = 1 - (wider**2 + taller**2) / 0.25**2
            if likeness <= 0:
                continue
            own = likeness**2 / (1 + np.sqrt(dx * dx + dy * dy) / _USUAL_SHIFT)
            slot = held if held < _TWINS else np.argmin(merit)
            if held < _TWINS or own > merit[slot]:
                at, held, merit[slot] = count + slot, min(held + 1, _TWINS), own
                ends[at, 0], ends[at, 1] = row, later
                votes[0, at], votes[1, at], votes[2, at], votes[3, at] = dx, dy, tolerance(np.sqrt(w * h)), likeness**2
        count += held
    return ends[:count], votes[:, :count].copy()
