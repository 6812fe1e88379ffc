"""What tells a vehicle's box from a false or a doubled one."""

import numpy as np

from mcmot.tracking.learned.association.links import Tracklets
from mcmot.tracking.learned.features.motion import trails
from mcmot.tracking.learned.features.names import named, prefixed
from mcmot.tracking.learned.kernels import (
    ABSENT,
    closeness,
    kernel,
    overlap,
    put,
    shared_area,
)
from mcmot.tracking.learned.scene import Scene

_DOUBLE_OVERLAP = 0.6
_LASTING_SECONDS = 30
_LASTING_SHARE = 0.5
_BOX_FIELDS = ("score", "size", "edge", "wide", "tall", "own_wide", "own_tall", "room", "hidden")
_TRAIL_FIELDS = ("probability", "count", "seconds", "speed", "score")

_OWN_FEATURES = named("""
    aspect score_rank length presence mean_score mean_score_rank best_score reach link_probability
    mean_link_probability mean_tall period low_score lone_share stronger_iou any_iou inside holds passers
    score_over_passers lone_passers travelling_passers twin_iou
""")
BOX_FEATURES = _BOX_FIELDS + prefixed(_TRAIL_FIELDS, "past", "future") + _OWN_FEATURES


def box_features(scene: Scene, tracklets: Tracklets) -> np.ndarray:
    """(N, F): each box, its track, the boxes that it touches, and the traffic at its place."""
    boxes, track = scene.boxes, tracklets.track
    past, future = trails(boxes, tracklets)
    length = np.bincount(track)[track]
    mean_score = np.bincount(track, boxes["score"])[track] / length
    best_score = np.zeros(len(boxes))
    np.maximum.at(best_score, track, boxes["score"])
    first, last = np.flatnonzero(tracklets.preceding < 0), np.empty(track.max() + 1, np.int64)
    last[track[tracklets.following < 0]] = np.flatnonzero(tracklets.following < 0)
    start, end = boxes[first], boxes[last]
    reach = (np.hypot(end["x"] - start["x"], end["y"] - start["y"]) / (start["size"] + end["size"]))[track]
    ranked = np.sort(boxes["score"])
    columns = [
        *(boxes[name] for name in _BOX_FIELDS),
        *(trail[name] for trail in (past, future) for name in _TRAIL_FIELDS),
        boxes["w"] / boxes["h"],
        np.searchsorted(ranked, boxes["score"]) / len(boxes),
        length,
        length / (end["step"] - start["step"] + 1)[track],
        mean_score,
        np.searchsorted(ranked, mean_score) / len(boxes),
        best_score[track],
        reach,
        past["probability"] + future["probability"],
        np.bincount(track, tracklets.probability)[track] / length,
        np.bincount(track, np.abs(boxes["tall"]))[track] / length,
        np.full(len(boxes), scene.period),
        np.full(len(boxes), ranked[len(ranked) // 20]),
        np.full(len(boxes), np.mean(length == 1)),
    ]
    return np.hstack(
        [
            np.array(columns, np.float32).T,
            _clashes(boxes, scene.starts),
            _surroundings(boxes, scene.at_place, track, length, reach),
        ]
    )


def doubles(scene: Scene) -> np.ndarray:
    """(N,) which boxes lie on a more confident box of their frame."""
    return _clashes(scene.boxes, scene.starts)[:, 0] > _DOUBLE_OVERLAP


def lasting(scene: Scene, tracklets: Tracklets) -> np.ndarray:
    """(N,) which boxes belong to a track that was seen in most frames for a long time."""
    track, step = tracklets.track, scene.boxes["step"]
    first, last = np.full(track.max() + 1, step[-1]), np.zeros(track.max() + 1, np.int64)
    np.minimum.at(first, track, step)
    np.maximum.at(last, track, step)
    frames = scene.frame_rows[last + 1] - scene.frame_rows[first]
    steady = np.bincount(track[scene.original]) >= _LASTING_SHARE * frames
    return (steady & (frames >= max(_LASTING_SECONDS / scene.period, 10)))[track]


@kernel
def _clashes(boxes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The greatest IoU with a more confident box and with any, and how far it lies in one and holds one."""
    out = np.empty((len(boxes), 4), np.float32)
    for row in range(len(boxes)):
        box, stronger, any_box, inside, holds = boxes[row], 0.0, 0.0, 0.0, 0.0
        for mate in range(starts[box.step], starts[box.step + 1]):
            other = boxes[mate]
            shared = shared_area(box.x, box.y, box.w, box.h, other)
            if mate != row and shared > 0:
                any_box = max(any_box, overlap(box, other))
                inside, holds = max(inside, shared / box.size**2), max(holds, shared / other.size**2)
                if other.score > box.score:
                    stronger = max(stronger, overlap(box, other))
        put(out, row, 0, (stronger, any_box, inside, holds))
    return out


@kernel
def _surroundings(
    boxes: np.ndarray, at_place: np.ndarray, track: np.ndarray, length: np.ndarray, reach: np.ndarray
) -> np.ndarray:
    """How many other tracks pass the place, how confident and long they are, and whether they travel."""
    out = np.full((len(boxes), 5), ABSENT, np.float32)
    for row in range(len(boxes)):
        box, total, score, lone, travel, twin = boxes[row], 0.0, 0.0, 0.0, 0.0, 0.0
        for other in at_place[row]:
            if other >= 0 and track[other] != track[row]:
                near = boxes[other]
                weight = closeness(box, near)
                total, score = total + weight, score + weight * near.score
                lone, travel = lone + weight / length[other], travel + weight * min(reach[other], 1.0)
                twin = max(twin, overlap(box, near))
        if total > 0:
            put(out, row, 0, (total, box.score - score / total, lone / total, travel / total, twin))
    return out
