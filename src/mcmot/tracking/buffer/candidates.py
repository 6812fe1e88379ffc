"""Each frame's possible matches, most similar first: the part of Algorithm 1 that no setting changes."""

from typing import NamedTuple

import numpy as np

from mcmot.runtime.kernels import compiled


class Candidates(NamedTuple):
    """P pairs of a detection and an earlier box, for a run of F frames."""

    starts: np.ndarray  # (F + 1,) the pairs of the run's f-th frame are starts[f]:starts[f + 1]
    detection: np.ndarray  # (P,) int32 row
    buffered: np.ndarray  # (P,) int32 row
    similarity: np.ndarray  # (P,) float32, falling within a frame


def count_pairs(starts: np.ndarray, buffer_frames: int) -> np.ndarray:
    """(F,) how many candidates each frame can have."""
    frame = np.arange(len(starts) - 1)
    return np.diff(starts) * (starts[frame] - starts[np.maximum(frame - buffer_frames, 0)])


def find_candidates(
    starts: np.ndarray,
    run: range,
    embedding: np.ndarray,
    stored: np.ndarray,
    eligible: np.ndarray,
    buffer_frames: int,
    threshold: float,
) -> Candidates:
    """The pairs of `eligible` (N,) boxes within the buffer's reach whose similarity is above the threshold.

    A detection's `embedding` (N, D) is compared with the best of the K vectors `stored` (N, K, D) for an earlier box.
    Ties go to the detection of the lower row, then to the latest buffered box.
    """
    room = int(count_pairs(starts, buffer_frames)[run.start : run.stop].sum())
    vectors = (read_only(np.ascontiguousarray(array, np.float32)) for array in (embedding, stored))
    found = _ranked_pairs(
        read_only(starts), run.start, run.stop, *vectors, eligible, buffer_frames, float(threshold), room
    )
    return Candidates(*map(read_only, found))


def read_only(array: np.ndarray) -> np.ndarray:
    """An array as it comes out of Ray's object store, so that one compiled kernel serves `track` and `tune`."""
    view = array.view()
    view.setflags(write=False)
    return view


@compiled()
def _ranked_pairs(
    starts: np.ndarray,
    first: int,
    end: int,
    embedding: np.ndarray,
    stored: np.ndarray,
    eligible: np.ndarray,
    buffer_frames: int,
    threshold: float,
    room: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    pair_starts, pair = np.full(end - first + 1, 0), 0
    detection, buffered, similarity = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
    for frame in range(first, end):
        begin, oldest = pair, starts[max(frame - buffer_frames, 0)]
        for new in range(starts[frame], starts[frame + 1]):
            for old in range(starts[frame] - 1, oldest - 1, -1):
                if eligible[new] and eligible[old]:
                    best = _best_cosine(embedding, new, stored, old)
                    if best > threshold:
                        detection[pair], buffered[pair], similarity[pair] = new, old, best
                        pair += 1
        _sort_falling(similarity, detection, buffered, begin, pair)
        pair_starts[frame - first + 1] = pair
    return pair_starts, detection[:pair].copy(), buffered[:pair].copy(), similarity[:pair].copy()


@compiled(fastmath={"reassoc", "contract"})
def _best_cosine(embedding: np.ndarray, new: int, stored: np.ndarray, old: int) -> float:
    """Summed here and not by a matrix product, whose rounding would depend on the size of the buffer."""
    best = np.float32(-2)
    for part in range(stored.shape[1]):
        total = np.float32(0)
        for n in range(stored.shape[2]):
            total += embedding[new, n] * stored[old, part, n]
        best = max(best, total)
    return min(float(best), 1.0)


@compiled()
def _sort_falling(similarity: np.ndarray, detection: np.ndarray, buffered: np.ndarray, begin: int, end: int) -> None:
    order = np.argsort(-similarity[begin:end], kind="mergesort")
    values, new, old = similarity[begin:end].copy(), detection[begin:end].copy(), buffered[begin:end].copy()
    for n in range(len(order)):
        similarity[begin + n], detection[begin + n], buffered[begin + n] = (
            values[order[n]],
            new[order[n]],
            old[order[n]],
        )
