"""Algorithm 1 and its scores as one would write them in NumPy: the baseline for a point's cost."""

from collections import deque
from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from mcmot.scoring.cross_check import pairwise_iou
from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View


def track(view: View, threshold: float, buffer_frames: int) -> np.ndarray:
    embedding, ids, given = view.boxes.embedding, np.zeros(len(view.boxes), np.int64), 0
    assert embedding is not None
    buffer: deque[int] = deque(maxlen=buffer_frames)
    for start, end in pairwise(view.starts.tolist()):
        if buffer and buffer[0] < start < end:
            buffered = ids[buffer[0] : start]
            similarity = embedding[start:end] @ embedding[buffer[0] : start].T
            for _ in range(end - start):
                new, old = divmod(int(similarity.argmax()), len(buffered))
                if similarity[new, old] <= threshold:
                    break
                ids[start + new] = buffered[old]
                similarity[new] = similarity[:, buffered == buffered[old]] = -np.inf
        for row in range(start, end):
            if not ids[row]:
                ids[row] = given = given + 1
        buffer.append(start)
    return ids


def count(boxes: Boxes, ids: np.ndarray, labels: Boxes) -> tuple[int, int, int]:
    """Matches, id switches and id matches of one camera, whose tables are in order of frame."""
    vehicles, vehicle_of = np.unique(np.asarray(labels.id), return_inverse=True)
    shared, last = np.zeros((len(vehicles), ids.max(initial=0) + 1)), np.zeros(len(vehicles), np.int64)
    frames = np.unique(labels.frame)
    ends = [np.searchsorted(table.frame, frames, side) for table in (labels, boxes) for side in ("left", "right")]
    matches = switches = 0
    for first_label, end_label, first_box, end_box in zip(*ends, strict=True):
        vehicle, own = vehicle_of[first_label:end_label], ids[first_box:end_box]
        iou = pairwise_iou(labels.xywh[first_label:end_label, None], boxes.xywh[None, first_box:end_box])
        close = iou >= 0.5
        shared[vehicle[:, None], own] += close
        rows, columns = linear_sum_assignment(
            close * (iou + 100 + 10_000 * (last[vehicle, None] == own)), maximize=True
        )
        hit = close[rows, columns]
        vehicle, own = vehicle[rows[hit]], own[columns[hit]]
        matches += len(own)
        switches += int(((last[vehicle] > 0) & (last[vehicle] != own)).sum())
        last[vehicle] = own
    return matches, switches, int(shared[linear_sum_assignment(shared, maximize=True)].sum())
