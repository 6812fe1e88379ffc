"""Boxes that could be drawn where a track was missed, and what says whether they would be right."""

from dataclasses import dataclass

import numpy as np

from mcmot.tracking.learned.association.links import Tracklets
from mcmot.tracking.learned.features.motion import CONTINUATION_FEATURES, continuation, trails
from mcmot.tracking.learned.features.names import named, prefixed
from mcmot.tracking.learned.features.traffic import cover
from mcmot.tracking.learned.kernels import between, elapsed, kernel, norm, overlap, put
from mcmot.tracking.learned.scene import Scene

_OWN_FEATURES = named("""
    share nearest_share steps seconds shift leap iou covered taken crowd size growth smaller_found score least_score
    best_score edge hidden tall_change wide_change frozen_seconds
""")
FILL_FEATURES = (*_OWN_FEATURES, "probability", "period", *prefixed(CONTINUATION_FEATURES, "past", "future"))


@dataclass(frozen=True, eq=False)
class Guesses:
    """G boxes on steps where a track has none."""

    source: np.ndarray  # (G,) the track's box nearest before, or its first box
    step: np.ndarray  # (G,)
    place: np.ndarray  # (G, 4) centre and size, in the scene's units
    beyond: np.ndarray  # (G,) bool: a step before the track's start or after its end, not in a gap
    features: np.ndarray  # (G, F)

    def pixels(self, scene: Scene) -> np.ndarray:
        """(G, 4) top-left corner and size in the source's pixels, cut to the frame."""
        size = scene.view.frames.size[scene.frame_rows[self.step]]
        place = self.place + np.pad((scene.shift + scene.drift)[self.step], ((0, 0), (0, 2)))
        place *= np.hypot(*size.T)[:, None]
        low = np.clip(place[:, :2] + (size - place[:, 2:]) / 2, 0, size - 1)
        return np.hstack([low, np.clip(place[:, :2] + (size + place[:, 2:]) / 2, low + 1, size) - low])


def guesses(scene: Scene, tracklets: Tracklets, max_seconds: float) -> Guesses:
    """One for each step of each gap that is no longer than this, and one off each end of a track."""
    boxes, following, preceding = scene.boxes, tracklets.following, tracklets.preceding
    step, time = boxes["step"], scene.step_time
    left = np.flatnonzero((following >= 0) & (step[following] > step + 1))
    left = left[boxes["time"][following[left]] - time[step[left] + 1] <= max_seconds]
    lengths = step[following[left]] - step[left] - 1
    inner = np.repeat(left, lengths)
    inner_step = step[inner] + 1 + np.arange(len(inner)) - np.repeat(lengths.cumsum() - lengths, lengths)
    heads = np.flatnonzero((preceding < 0) & (following >= 0) & (step > 0) & (max_seconds > 0))
    tails = np.flatnonzero((following < 0) & (preceding >= 0) & (step < len(time) - 1) & (max_seconds > 0))

    first = np.concatenate([inner, heads, preceding[tails]])
    second, at = following[first], np.concatenate([inner_step, step[heads] - 1, step[tails] + 1])
    place, own = _interpolate(boxes, scene.starts, scene.at_place, first, second, at, time)
    past, future = trails(boxes, tracklets)
    belief = np.array([tracklets.probability[first], np.full(len(first), scene.period)], np.float32).T
    context = [continuation(boxes, past, first, second), continuation(boxes, future, second, first)]
    return Guesses(first, at, place, np.arange(len(at)) >= len(inner), np.hstack([own, belief, *context]))


@kernel
def _interpolate(
    boxes: np.ndarray,
    starts: np.ndarray,
    at_place: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    step: np.ndarray,
    step_time: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    place, out = np.empty((len(step), 4)), np.empty((len(step), len(_OWN_FEATURES)), np.float32)
    for n in range(len(step)):
        a, b = boxes[first[n]], boxes[second[n]]
        share = (step_time[step[n]] - a.leaves) / elapsed(a, b)
        x, y, w, h = between(a, b, share)
        put(place, n, 0, (x, y, w, h))
        row = first[n] if share < 0.5 else second[n]
        near, size, smaller = boxes[row], np.sqrt(w * h), 0.0
        for other in at_place[row]:  # whether the detector finds vehicles this small hereabouts
            smaller += other >= 0 and boxes[other].size < size
        shift = norm(b.x - a.x, b.y - a.y) / (a.size + b.size)
        leap = norm((x - near.x) / w, (y - near.y) / h)
        crowd = (starts[step[n] + 1] - starts[step[n]]) / (starts[near.step + 1] - starts[near.step])
        put(
            out, n, 0, (share, min(share, 1 - share), float(b.step - a.step), elapsed(a, b), shift, leap, overlap(a, b))
        )
        put(out, n, 7, (*cover(boxes, starts[step[n]], starts[step[n] + 1], x, y, w, h), crowd, size, size / near.size))
        put(out, n, 12, (smaller, near.score, min(a.score, b.score), max(a.score, b.score), near.edge, near.hidden))
        put(out, n, 18, (abs(a.tall - b.tall), abs(a.wide - b.wide), near.until - near.time))
    return place, out
