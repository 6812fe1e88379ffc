"""Algorithm 1 and the second buffer: ids within one camera."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from mcmot.config.methods.buffer import BufferSettings
from mcmot.runtime.kernels import compiled
from mcmot.tables.boxes import edge_distance
from mcmot.tables.views import View
from mcmot.tracking.buffer.candidates import Candidates, count_pairs, find_candidates, read_only
from mcmot.tracking.requirements import check_embeddings

PAIRS_AT_ONCE = 4_000_000


class Rule(NamedTuple):
    """A camera's settings as the kernel takes them."""

    threshold: float
    buffer_frames: int
    part_threshold: float  # infinite when the second buffer is off
    edge_margin: float

    @classmethod
    def of(cls, settings: BufferSettings) -> Self:
        part_threshold = settings.threshold if settings.part_threshold is None else settings.part_threshold
        part_threshold = part_threshold if settings.second_buffer else np.inf
        return cls(
            float(settings.threshold), settings.buffer_frames, float(part_threshold), float(settings.edge_margin)
        )


@dataclass(frozen=True, eq=False)
class Matcher:
    """A run of a camera's frames, ready to be tracked under any rule that is no looser than the one it was made for."""

    starts: np.ndarray  # (F + 1,) of the whole view
    first: int  # the run's first frame
    edge: np.ndarray  # (N,) each box's distance from the frame's edge
    whole: Candidates
    parts: Candidates

    @classmethod
    def of(cls, view: View, rule: Rule, run: range | None = None) -> Self:
        embedding, parts = embeddings_of(view), view.boxes.parts
        run = range(len(view.frames)) if run is None else run
        edge = edge_distance(view.boxes.xywh, view.frame_size)
        everywhere = np.ones(len(edge), np.bool_)
        at_edge = (edge <= rule.edge_margin) & (parts is not None and rule.part_threshold < 1)
        whole = embedding[:, None]
        passes = (
            (whole, everywhere, rule.threshold),
            (whole if parts is None else parts, at_edge, rule.part_threshold),
        )
        found = [
            find_candidates(view.starts, run, embedding, stored, eligible, rule.buffer_frames, threshold)
            for stored, eligible, threshold in passes
        ]
        return cls(read_only(view.starts), run.start, read_only(edge), *found)

    def ids(self, rule: Rule, earlier: np.ndarray | None = None) -> np.ndarray:
        """(N,) ids from 1, in order of first appearance.

        `earlier` is filled in where it is 0. It holds the ids of the runs before, and -1 for boxes to be ignored.
        """
        ids = np.zeros(len(self.edge), np.int64) if earlier is None else earlier
        _assign_ids(ids, self.starts, self.first, self.edge, self.whole, self.parts, *rule)
        return ids


def track_camera(view: View, settings: BufferSettings, models: Mapping[str, bytes]) -> View:
    """Give the boxes ids. Frames are taken in runs, so that memory does not grow with the camera's length."""
    rule, ids = Rule.of(settings), np.zeros(len(view.boxes), np.int64)
    share = np.cumsum(count_pairs(view.starts, rule.buffer_frames)) // PAIRS_AT_ONCE
    for first, end in pairwise([0, *(np.flatnonzero(np.diff(share)) + 1).tolist(), len(view.frames)]):
        Matcher.of(view, rule, range(first, end)).ids(rule, ids)
    return view.with_boxes(replace(view.boxes, id=ids))


def embeddings_of(view: View) -> np.ndarray:
    """(N, D) the embeddings, without which this method cannot work."""
    check_embeddings(view, "buffer")
    return np.zeros((0, 1), np.float32) if view.boxes.embedding is None else view.boxes.embedding


@compiled()
def _assign_ids(
    ids: np.ndarray,
    starts: np.ndarray,
    first: int,
    edge: np.ndarray,
    whole: Candidates,
    parts: Candidates,
    threshold: float,
    buffer_frames: int,
    part_threshold: float,
    edge_margin: float,
) -> None:
    given = 0
    for row in range(starts[first]):
        given = max(given, ids[row])
    taken_in = np.full(len(ids) + 1, -1)  # the last frame in which each id was handed out
    for n in range(len(whole.starts) - 1):
        frame = first + n
        oldest, left = starts[max(frame - buffer_frames, 0)], starts[frame + 1] - starts[frame]
        left = _take_pairs(ids, taken_in, whole, n, oldest, left, threshold, edge, np.inf)
        if left:
            _take_pairs(ids, taken_in, parts, n, oldest, left, part_threshold, edge, edge_margin)
            for row in range(starts[frame], starts[frame + 1]):
                if ids[row] == 0:
                    given += 1
                    ids[row] = given


@compiled(inline="always")
def _take_pairs(
    ids: np.ndarray,
    taken_in: np.ndarray,
    pairs: Candidates,
    frame: int,
    oldest: int,
    left: int,
    threshold: float,
    edge: np.ndarray,
    edge_margin: float,
) -> int:
    """Match greedily: a detection and an id are each taken once. Returns how many detections are left."""
    for pair in range(pairs.starts[frame], pairs.starts[frame + 1]):
        if left == 0 or pairs.similarity[pair] <= threshold:
            break
        new, old = pairs.detection[pair], pairs.buffered[pair]
        if old < oldest or ids[new] != 0 or ids[old] < 0:
            continue
        if taken_in[ids[old]] != frame and max(edge[new], edge[old]) <= edge_margin:
            ids[new], taken_in[ids[old]] = ids[old], frame
            left -= 1
    return left
