"""The counts behind HOTA (Luiten et al. 2021), as TrackEval takes them."""

import numpy as np

from mcmot.runtime.kernels import compiled
from mcmot.scoring.overlaps import Overlaps, assign_frame, id_pairs

_EPSILON = np.finfo(float).eps
MIN_IOUS = np.arange(0.05, 0.99, 0.05) - _EPSILON


@compiled()
def count_hota(overlaps: Overlaps, track: np.ndarray, tracks: int) -> tuple[np.ndarray, np.ndarray]:
    """At each of MIN_IOUS: the matched boxes, and the sum over them of how well their two ids agree."""
    starts, targets, edge_of = id_pairs(overlaps, track, tracks)
    track_length, lengths = np.zeros(tracks), np.zeros(len(targets))
    for own in track:
        track_length[own] += 1
    for vehicle in range(len(starts) - 1):
        vehicle_length = overlaps.vehicle_starts[vehicle + 1] - overlaps.vehicle_starts[vehicle]
        for edge in range(starts[vehicle], starts[vehicle + 1]):
            lengths[edge] = vehicle_length + track_length[targets[edge]]

    passed = np.zeros((len(targets), len(MIN_IOUS) + 1))  # matches of two ids, by how many of MIN_IOUS they pass
    for pair in _match(overlaps, _costs(overlaps, len(track), edge_of, lengths), len(track)):
        if pair >= 0:
            level = len(MIN_IOUS)
            while level and overlaps.iou[pair] < MIN_IOUS[level - 1]:
                level -= 1
            passed[edge_of[pair], level] += 1

    matches, agreement = np.zeros(len(MIN_IOUS)), np.zeros(len(MIN_IOUS))
    for edge in range(len(targets)):
        shared = 0.0
        for level in range(len(MIN_IOUS) - 1, -1, -1):
            shared += passed[edge, level + 1]
            matches[level] += shared
            agreement[level] += shared * shared / max(1.0, lengths[edge] - shared)
    return matches, agreement


@compiled()
def _costs(overlaps: Overlaps, boxes: int, edge_of: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(P,) minus each pair's IoU, weighted by how well its two ids align over the whole sequence."""
    pair_starts, box, iou = overlaps.pair_starts, overlaps.box, overlaps.iou
    box_total, together, cost = np.zeros(boxes), np.zeros(len(lengths)), np.zeros(len(box))
    for pair in range(len(box)):
        box_total[box[pair]] += iou[pair]
    for label in range(len(pair_starts) - 1):
        label_total = 0.0
        for pair in range(pair_starts[label], pair_starts[label + 1]):
            label_total += iou[pair]
        for pair in range(pair_starts[label], pair_starts[label + 1]):
            together[edge_of[pair]] += iou[pair] / max(box_total[box[pair]] + label_total - iou[pair], _EPSILON)
    for pair in range(len(box)):
        edge = edge_of[pair]
        cost[pair] = -together[edge] / max(lengths[edge] - together[edge], _EPSILON) * iou[pair]
    return cost


@compiled()
def _match(overlaps: Overlaps, cost: np.ndarray, boxes: int) -> np.ndarray:
    """Each label's pair, or -1. A frame needs the solver only where two labels like one box best."""
    label_starts, pair_starts, box = overlaps.label_starts, overlaps.pair_starts, overlaps.box
    pair_of, wanted = np.full(len(pair_starts) - 1, -1), np.full(boxes, False)
    for frame in range(len(label_starts) - 1):
        contested = False
        for label in range(label_starts[frame], label_starts[frame + 1]):
            best = -1
            for pair in range(pair_starts[label], pair_starts[label + 1]):
                contested |= best >= 0 and cost[pair] == cost[best]
                if best < 0 or cost[pair] < cost[best]:
                    best = pair
            if best >= 0:
                contested |= wanted[box[best]]
                pair_of[label], wanted[box[best]] = best, True
        if contested:
            for label in range(label_starts[frame], label_starts[frame + 1]):
                pair_of[label] = -1
            assign_frame(overlaps, frame, cost, 0.0, pair_of)
    return pair_of
