"""The frame-by-frame matching behind MOTA, and the matching of ids behind IDF1."""

import numpy as np

from mcmot.runtime.kernels import compiled
from mcmot.scoring.assignment import heaviest_matching
from mcmot.scoring.overlaps import Overlaps, assign_frame, id_pairs

MAX_DISTANCE = 0.5  # 1 - IoU


@compiled()
def match_frames(overlaps: Overlaps, track: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each label's pair (or -1), and whether its vehicle changed track there.

    As in motmetrics, a vehicle keeps the track that it last matched, however long ago, while they overlap enough.
    """
    label_starts, pair_starts, box, iou = overlaps.label_starts, overlaps.pair_starts, overlaps.box, overlaps.iou
    vehicle, box_starts = overlaps.vehicle, overlaps.box_starts
    pair_of, switched = np.full(len(vehicle), -1), np.full(len(vehicle), False)
    last_track, cost = np.full(len(overlaps.vehicle_starts), -1), np.zeros(len(box))
    kept, wanted = np.full(len(track), False), np.full(len(track), False)
    for frame in range(len(box_starts)):
        first, end = label_starts[frame], label_starts[frame + 1]
        for label in range(first, end):
            last = last_track[vehicle[label]]
            for pair in range(pair_starts[label], pair_starts[label + 1]):
                if track[box[pair]] == last and 1 - iou[pair] <= MAX_DISTANCE:
                    n = box_starts[frame]  # Of boxes that share an id, only the first free one may carry it on.
                    while n <= box[pair] and (kept[n] or track[n] != last):
                        n += 1
                    if n == box[pair]:
                        pair_of[label], kept[n] = pair, True
                        break

        contested, worst = False, 0.0
        for label in range(first, end):
            free = pair_of[label] < 0
            for pair in range(pair_starts[label], pair_starts[label + 1]):
                cost[pair] = np.inf
                if free and not kept[box[pair]] and 1 - iou[pair] <= MAX_DISTANCE:
                    contested |= wanted[box[pair]] or pair_of[label] >= 0
                    cost[pair], pair_of[label], wanted[box[pair]] = 1 - iou[pair], pair, True
                    worst = max(worst, cost[pair])
        if contested:
            for label in range(first, end):
                if pair_of[label] >= 0 and not kept[box[pair_of[label]]]:
                    pair_of[label] = -1
            most = min(end - first, overlaps.box_ends[frame] - box_starts[frame])
            assign_frame(overlaps, frame, cost, 2 * most * (worst + 1) + 1, pair_of)

        for label in range(first, end):
            if pair_of[label] >= 0:
                now, last = track[box[pair_of[label]]], last_track[vehicle[label]]
                switched[label], last_track[vehicle[label]] = last >= 0 and last != now, now
    return pair_of, switched


@compiled()
def match_ids(overlaps: Overlaps, track: np.ndarray, tracks: int) -> tuple[np.ndarray, int]:
    """Each vehicle's one track (or -1) such that they share the most boxes, and how many that is."""
    starts, targets, edge_of = id_pairs(overlaps, track, tracks)
    vehicles, iou = len(starts) - 1, overlaps.iou
    sources, shared = np.empty(len(targets), np.int64), np.zeros(len(targets))
    for vehicle in range(vehicles):
        for edge in range(starts[vehicle], starts[vehicle + 1]):
            sources[edge] = vehicle
    for pair in range(len(edge_of)):
        shared[edge_of[pair]] += 1 - iou[pair] <= MAX_DISTANCE
    chosen = heaviest_matching(sources, targets, shared, max(vehicles, tracks))
    track_of, total = np.full(vehicles, -1), 0
    for vehicle in range(vehicles):
        if chosen[vehicle] >= 0:
            track_of[vehicle] = targets[chosen[vehicle]]
            total += int(shared[chosen[vehicle]])
    return track_of, total


@compiled()
def count_matches(overlaps: Overlaps, track: np.ndarray, tracks: int) -> tuple[int, int, int]:
    """Matched boxes, id switches, and boxes matched under the best pairing of ids."""
    pair_of, switched = match_frames(overlaps, track)
    matches = switches = 0
    for label in range(len(pair_of)):
        matches += pair_of[label] >= 0
        switches += switched[label]
    return matches, switches, match_ids(overlaps, track, tracks)[1]
