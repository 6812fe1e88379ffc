"""How this package's kernels are compiled, and the small steps that they share."""

import numpy as np

from mcmot.runtime.kernels import compiled

kernel = compiled(nogil=True, error_model="numpy")
# For sums that should use vector instructions. Their order is fixed by the data, so results still repeat.
vector_kernel = compiled(nogil=True, error_model="numpy", fastmath=True)

# The value of a feature that does not apply. It is below every real value, so one split sets it apart.
ABSENT = -999.0


@kernel
def put(table: np.ndarray, row: int, column: int, values: tuple[float, ...]) -> None:
    """Write values side by side into a row."""
    for k in range(len(values)):
        table[row, column + k] = values[k]


@kernel
def offer(costs: np.ndarray, items: np.ndarray, held: int, limit: int, cost: float, item: int) -> int:
    """Insert an item into a list of the `limit` cheapest, which is kept sorted. Returns its new length."""
    if held == limit and cost >= costs[limit - 1]:
        return held
    at = min(held, limit - 1)
    while at > 0 and costs[at - 1] > cost:
        costs[at], items[at] = costs[at - 1], items[at - 1]
        at -= 1
    costs[at], items[at] = cost, item
    return min(held + 1, limit)


@kernel
def norm(x: float, y: float) -> float:
    """A vector's length; several times faster than `hypot`."""
    return np.sqrt(x * x + y * y)


@kernel
def shared_area(x: float, y: float, w: float, h: float, box: np.record) -> float:
    """The area that a box record shares with the box of centre (x, y) and size (w, h)."""
    across = min(x + w / 2, box.x + box.w / 2) - max(x - w / 2, box.x - box.w / 2)
    down = min(y + h / 2, box.y + box.h / 2) - max(y - h / 2, box.y - box.h / 2)
    return max(across, 0.0) * max(down, 0.0)


@kernel
def overlap(a: np.record, b: np.record) -> float:
    """The IoU of two box records."""
    shared = shared_area(a.x, a.y, a.w, a.h, b)
    return shared / (a.w * a.h + b.w * b.h - shared)


@kernel
def elapsed(a: np.record, b: np.record) -> float:
    """The seconds of travel between two box records, in either order."""
    return max(b.time - a.leaves, a.time - b.leaves, 1e-3)


@kernel
def ground_distance(a: np.record, b: np.record) -> float:
    """From one box record to another, in vehicle heights."""
    return norm(b.east - a.east, b.north - a.north)


@kernel
def ground_speed(a: np.record, b: np.record) -> float:
    """From one box record to another, in vehicle heights a second."""
    return ground_distance(a, b) / elapsed(a, b)


@kernel
def closeness(box: np.record, other: np.record) -> float:
    """1 for two box records at one place, and a half where they are half the first one's size apart."""
    return 1 / (1 + 4 * ((other.x - box.x) ** 2 + (other.y - box.y) ** 2) / box.size**2)


@kernel
def skipped_step(a: np.record, b: np.record, part: int, parts: int) -> int:
    """The step that lies `part` of `parts` of the way through those between two box records."""
    return a.step + 1 + part * (b.step - a.step - 1) // parts


@kernel
def between(a: np.record, b: np.record, share: float) -> tuple[float, float, float, float]:
    """The box `share` of the way from a to b in time, for steady travel seen in perspective."""
    near, far = (1 - share) / a.size, share / b.size
    weight = far / max(near + far, 0.2 / max(a.size, b.size))
    return (
        a.x + weight * (b.x - a.x),
        a.y + weight * (b.y - a.y),
        max(a.w + weight * (b.w - a.w), 1e-4),
        max(a.h + weight * (b.h - a.h), 1e-4),
    )


def sigmoid(logit: np.ndarray) -> np.ndarray:
    """Log odds as probabilities."""
    return 0.5 + 0.5 * np.tanh(0.5 * logit)
