"""Which boxes overlap which labels: the part of scoring that does not depend on the tracker's ids."""

from typing import NamedTuple

import numpy as np

from mcmot.runtime.kernels import compiled
from mcmot.scoring.assignment import cheapest_assignment


class Overlaps(NamedTuple):
    """T labels and N boxes in order of frame, and the P pairs of them that touch."""

    label_starts: np.ndarray  # (F + 1,) the labels of the f-th labelled frame are label_starts[f]:label_starts[f + 1]
    box_starts: np.ndarray  # (F,) its first box
    box_ends: np.ndarray  # (F,) one past its last box
    pair_starts: np.ndarray  # (T + 1,) the pairs of label t are pair_starts[t]:pair_starts[t + 1]
    box: np.ndarray  # (P,) each pair's box
    iou: np.ndarray  # (P,)
    vehicle: np.ndarray  # (T,) each label's id, renumbered from 0 to V - 1
    by_vehicle: np.ndarray  # (T,) the labels, grouped by vehicle
    vehicle_starts: np.ndarray  # (V + 1,) where each vehicle's group starts


def find_overlaps(
    box_frame: np.ndarray, boxes: np.ndarray, label_frame: np.ndarray, labels: np.ndarray, label_id: np.ndarray
) -> Overlaps:
    """From (N,) and (T,) rising frame keys, the (N, 4) and (T, 4) boxes, and the labels' ids."""
    label_starts = _run_starts(label_frame)
    box_starts = np.searchsorted(box_frame, label_frame[label_starts[:-1]], "left")
    box_ends = np.searchsorted(box_frame, label_frame[label_starts[:-1]], "right")
    pair_starts, box, iou = _touching_pairs(label_starts, box_starts, box_ends, labels, boxes)
    by_vehicle = np.argsort(label_id, kind="stable")
    vehicle_starts = _run_starts(label_id[by_vehicle])
    vehicle = np.empty_like(by_vehicle)
    vehicle[by_vehicle] = np.repeat(np.arange(len(vehicle_starts) - 1), np.diff(vehicle_starts))
    overlaps = Overlaps(label_starts, box_starts, box_ends, pair_starts, box, iou, vehicle, by_vehicle, vehicle_starts)
    for array in overlaps:  # As they come out of Ray's object store, so that one compiled kernel serves both.
        array.setflags(write=False)
    return overlaps


def _run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts, and the end of the last."""
    edge = np.ones(len(values) + 1, np.bool_)
    edge[1:-1] = values[1:] != values[:-1]
    return np.flatnonzero(edge)


@compiled()
def _touching_pairs(
    label_starts: np.ndarray, box_starts: np.ndarray, box_ends: np.ndarray, labels: np.ndarray, boxes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    pair_starts, box, iou = np.full(len(labels) + 1, 0), np.full(0, 0), np.zeros(0)
    for filling in (False, True):  # The first round only counts.
        box, iou, pair = np.full(pair_starts[-1], 0), np.zeros(pair_starts[-1]), 0
        for frame in range(len(box_starts)):
            for t in range(label_starts[frame], label_starts[frame + 1]):
                x, y, w, h = labels[t, 0], labels[t, 1], labels[t, 2], labels[t, 3]
                for n in range(box_starts[frame], box_ends[frame]):
                    across = min(x + w, boxes[n, 0] + boxes[n, 2]) - max(x, boxes[n, 0])
                    down = min(y + h, boxes[n, 1] + boxes[n, 3]) - max(y, boxes[n, 1])
                    if min(across, down) > 0:
                        if filling:
                            shared = across * down
                            box[pair], iou[pair] = n, shared / (w * h + boxes[n, 2] * boxes[n, 3] - shared)
                        pair += 1
                pair_starts[t + 1] = pair
    return pair_starts, box, iou


@compiled()
def id_pairs(overlaps: Overlaps, track: np.ndarray, tracks: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The E distinct (vehicle, track) pairs that ever touch, grouped by vehicle.

    Returns where each vehicle's group starts (V + 1,), each one's track (E,), and which of them each overlap is (P,).
    """
    pair_starts, box, by_vehicle, groups = (
        overlaps.pair_starts,
        overlaps.box,
        overlaps.by_vehicle,
        overlaps.vehicle_starts,
    )
    starts, latest = np.full(len(groups), 0), np.full(tracks, -1)
    targets, edge_of, edges = np.full(len(box), 0), np.full(len(box), 0), 0
    for vehicle in range(len(groups) - 1):
        for n in range(groups[vehicle], groups[vehicle + 1]):
            for pair in range(pair_starts[by_vehicle[n]], pair_starts[by_vehicle[n] + 1]):
                target = track[box[pair]]
                if latest[target] < starts[vehicle]:
                    latest[target], targets[edges] = edges, target
                    edges += 1
                edge_of[pair] = latest[target]
        starts[vehicle + 1] = edges
    return starts, targets[:edges], edge_of


@compiled()
def assign_frame(overlaps: Overlaps, frame: int, cost: np.ndarray, apart: float, pair_of: np.ndarray) -> None:
    """Solve one frame, and write each matched label's pair into `pair_of`.

    `cost` (P,) is infinite for pairs that may not match, and `apart` is what the solver is charged for any such.
    """
    first_label, first_box = overlaps.label_starts[frame], overlaps.box_starts[frame]
    matrix = np.full((overlaps.label_starts[frame + 1] - first_label, overlaps.box_ends[frame] - first_box), apart)
    for row in range(len(matrix)):
        for pair in range(overlaps.pair_starts[first_label + row], overlaps.pair_starts[first_label + row + 1]):
            matrix[row, overlaps.box[pair] - first_box] = min(cost[pair], apart)
    columns = cheapest_assignment(matrix)
    for row in range(len(matrix)):
        for pair in range(overlaps.pair_starts[first_label + row], overlaps.pair_starts[first_label + row + 1]):
            if overlaps.box[pair] - first_box == columns[row] and cost[pair] < np.inf:
                pair_of[first_label + row] = pair
