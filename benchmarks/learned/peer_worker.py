"""Runs in a peer's environment: `peer_worker.py TRACKER BOXES.npz SETTINGS_JSON OUT.npy`.

Writes one row of ids for each setting, with an id for each box, or 0 where the tracker did not report it.
"""

import json
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

# From a frame's (N, 5) corners and scores to their ids.
Step = Callable[[np.ndarray], np.ndarray]


def norfair_step(size: np.ndarray, min_score: float, reach: float, agility: float, **settings: Any) -> Step:
    """Matches centres within `reach` frame widths. `agility` is the Kalman filter's process noise."""
    import norfair

    motion = norfair.OptimizedKalmanFilterFactory(Q=agility, vel_variance=10 * agility)
    tracker = norfair.Tracker("euclidean", reach * size[0], filter_factory=motion, initialization_delay=0, **settings)

    def step(boxes: np.ndarray) -> np.ndarray:
        ids = np.zeros(len(boxes), np.int64)
        rows = np.flatnonzero(boxes[:, 4] >= min_score)
        centres = boxes[:, :4].reshape(-1, 2, 2).mean(axis=1, keepdims=True)
        found = [norfair.Detection(centres[row], data=(ids, row)) for row in rows]
        for tracked in tracker.update(found):
            owner, row = tracked.last_detection.data
            owner[row] = tracked.id
        return ids

    return step


def boxmot_step(name: str, size: np.ndarray, **settings: Any) -> Step:
    import boxmot

    tracker, image = getattr(boxmot, name)(**settings), np.zeros((size[1], size[0], 3), np.uint8)

    def step(boxes: np.ndarray) -> np.ndarray:
        ids = np.zeros(len(boxes), np.int64)
        tracks = np.asarray(tracker.update(np.column_stack([boxes, np.zeros(len(boxes))]).astype(np.float32), image))
        if len(tracks):
            ids[tracks[:, 7].astype(int)] = tracks[:, 4] + 1
        return ids

    return step


def main() -> None:
    name, source, settings, out = sys.argv[1:]
    data, results = dict(np.load(source)), []
    for setting in json.loads(settings):
        ids = []
        for camera, size in enumerate(data["sizes"]):
            step = norfair_step(size, **setting) if name == "norfair" else boxmot_step(name, size, **setting)
            ids += [step(data[f"boxes{camera}"][start:end]) for start, end in pairwise(data[f"starts{camera}"])]
        results.append(np.concatenate(ids))
    np.save(out, results)


if __name__ == "__main__":
    main()
