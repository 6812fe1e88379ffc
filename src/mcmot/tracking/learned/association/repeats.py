"""Frames that repeat the one before. Real streams freeze, and a frozen frame says that nothing moved."""

import numpy as np

from mcmot.tracking.learned.kernels import kernel, overlap

_LEAST_OVERLAP = 0.8
_MEAN_OVERLAP = 0.92


@kernel
def originals(boxes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each box, the row of the box that it repeats; its own row where its frame is new.

    A frame is compared with the first of its run, so that slow drift ends a run.
    """
    original = np.arange(len(boxes))
    taken = np.full(len(boxes), -1)
    anchor = 0
    for step in range(1, len(starts) - 1):
        count = starts[step + 1] - starts[step]
        repeats, total = count == starts[anchor + 1] - starts[anchor], 0.0
        for row in range(starts[step], starts[step + 1]):
            best = _LEAST_OVERLAP
            for earlier in range(starts[anchor], starts[anchor + 1] if repeats else 0):
                if taken[earlier] != step and overlap(boxes[row], boxes[earlier]) > best:
                    best, original[row] = overlap(boxes[row], boxes[earlier]), earlier
            repeats = original[row] != row
            taken[original[row]] = step
            total += best
        if not repeats or total < _MEAN_OVERLAP * count:
            anchor = step
            for row in range(starts[step], starts[step + 1]):
                original[row] = row
    return original
