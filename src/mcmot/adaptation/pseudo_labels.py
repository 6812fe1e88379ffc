"""Which of a teacher's boxes, most of them weak, are whole vehicles that a student may learn from."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mcmot.adaptation.agreement import LARGEST_VEHICLE, MOVING_SHARE, MovingTraffic
from mcmot.adaptation.classes import HEAVY, classes_by_size
from mcmot.adaptation.sample import SampledFrame
from mcmot.adaptation.smooth_tracks import smooth_tracks
from mcmot.adaptation.standing import arrivals, doubtful_boxes
from mcmot.adaptation.unseen import with_unseen_cars
from mcmot.models.detection import SAME_VEHICLE_IOU, Found
from mcmot.tables.boxes import intersections

_SURE_SCORE = 0.4
# Two boxes are one vehicle when they share this much of the smaller, unless the teacher is sure of both.
_SAME_VEHICLE = 0.55
# A weak box is a piece of something larger when this much of its rim moves and is in no other box.
_MOST_SPILL = 0.4


class PseudoLabels(NamedTuple):
    """One frame's."""

    vehicles: Found
    doubtful: np.ndarray  # (N, 4) boxes that stand still and may or may not be vehicles
    bystanders: np.ndarray  # (N, 4) people and the like, which move and are not vehicles


def pseudo_labels(
    frames: Sequence[SampledFrame], found: Sequence[Found], people: Sequence[np.ndarray]
) -> list[PseudoLabels]:
    """A box is a vehicle if it fits something that moves, lies on a smooth track, or stands and is a sure one."""
    single = [_one_box_each(frame, own) for frame, own in zip(frames, found, strict=True)]
    tracks = smooth_tracks(frames, single)
    moving = [_whole_movers(*each) for each in zip(frames, single, tracks, strict=True)]
    scores = np.concatenate([own.score[mask] for own, mask in zip(single, moving, strict=True)])
    # Nothing confirms a parked or queueing vehicle, so it must look as much like one as the moving ones do.
    usual = float(np.median(scores)) if len(scores) else 1.0
    stands = [
        ~mask & (f.moving_share(own.xywh) < MOVING_SHARE) for f, own, mask in zip(frames, single, moving, strict=True)
    ]
    parked = np.clip(usual, _SURE_SCORE, 0.5)
    traffic = MovingTraffic(frames)
    ratios = [traffic.size_ratio(frame, own.xywh) for frame, own in zip(frames, single, strict=True)]
    stands = [mask & (ratio < LARGEST_VEHICLE) for mask, ratio in zip(stands, ratios, strict=True)]
    kept = [mask | (still & (own.score >= parked)) for own, mask, still in zip(single, moving, stands, strict=True)]
    vehicles = list(map(Found.take, single, kept))
    named = classes_by_size(vehicles, [track[mask] for track, mask in zip(tracks, kept, strict=True)], frames)
    arrived = arrivals(frames)
    doubtful = doubtful_boxes(frames, list(map(Found.take, single, stands)), arrived, min(usual, 0.15))
    return list(
        map(
            PseudoLabels,
            with_unseen_cars(frames, list(map(_joined_trailers, named)), arrived, people),
            doubtful,
            people,
        )
    )


def _joined_trailers(found: Found) -> Found:
    """Two lorries that touch and together fill one box are a cab and its trailer."""
    xywh, keep = found.xywh.copy(), np.ones(len(found.score), bool)
    for a, b in combinations([row for row, name in enumerate(found.label) if str(name).lower() in HEAVY], 2):
        pair = xywh[[a, b]]
        near, far = pair[:, :2].min(axis=0), (pair[:, :2] + pair[:, 2:]).max(axis=0)
        if (
            keep[a]
            and keep[b]
            and found.score[b] < _SURE_SCORE
            and (far - near).prod() < 1.1 * pair[:, 2:].prod(1).sum()
        ):
            xywh[a], keep[b] = np.r_[near, far - near], False
    return found._replace(xywh=xywh).take(keep)


def _one_box_each(frame: SampledFrame, found: Found) -> Found:
    """Of boxes on one vehicle, such as a lorry's and its cab's, that which best fits what moves."""
    area, movers = found.xywh[:, 2:].prod(axis=1), frame.movers.xywh / frame.scale
    shared = intersections(found.xywh, movers)
    fit = (shared / (area[:, None] + movers[:, 2:].prod(axis=1) - shared)).max(axis=1, initial=0.4)
    are_sure = np.minimum.outer(found.score, found.score) >= _SURE_SCORE
    most = np.where(
        are_sure, SAME_VEHICLE_IOU * np.maximum.outer(area, area), _SAME_VEHICLE * np.minimum.outer(area, area)
    )
    same = intersections(found.xywh, found.xywh) > most
    keep = np.zeros(len(area), bool)
    for row in np.argsort(-found.score * fit**3, kind="stable"):
        keep[row] = not same[row, keep].any()
    return found.take(keep)


def _whole_movers(frame: SampledFrame, found: Found, track: np.ndarray) -> np.ndarray:
    share, is_sure = frame.moving_share(found.xywh), found.score >= _SURE_SCORE
    keep = share >= np.where(is_sure, MOVING_SHARE, np.where(track >= 0, MOVING_SHARE / 2, 1.5 * MOVING_SHARE))
    keep &= frame.is_tight(found.xywh) | ((track >= 0) & (share >= MOVING_SHARE))
    unexplained = frame.moving.copy()
    for region in frame.regions(found.xywh[keep]):
        unexplained[region] = 0
    rim = found.xywh[:, 2:].min(axis=1, keepdims=True) * 0.3
    around = frame.regions(found.xywh + np.hstack([-rim, -rim, 2 * rim, 2 * rim]))
    for row, (inner, outer) in enumerate(zip(frame.regions(found.xywh), around, strict=True)):
        spill = unexplained[outer].sum() / max(unexplained[outer].size - unexplained[inner].size, 1)
        has_outline = frame.new_edges[inner].sum() >= min(frame.new_edges[inner].shape)
        keep[row] &= is_sure[row] or (spill < _MOST_SPILL and has_outline)
    return keep
