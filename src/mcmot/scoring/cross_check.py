"""The same counts from py-motmetrics, to check the kernels against."""

import motmetrics
import numpy as np
import pandas as pd

from mcmot.scoring.clear import MAX_DISTANCE
from mcmot.scoring.counts import Counts
from mcmot.tables.boxes import Boxes


def count_with_motmetrics(tracks: Boxes, labels: Boxes) -> Counts:
    """The counts of one sequence, without HOTA's. It shares no code with the kernels."""
    found, true = _frame_rows(tracks), _frame_rows(labels)
    # motmetrics keeps ids as floats, which would merge large ones.
    track_id, label_id = pd.factorize(tracks.id)[0], pd.factorize(labels.id)[0]
    events = motmetrics.MOTAccumulator(auto_id=True)
    for key in sorted({*found, *true}):
        own, wanted = found.get(key, []), true.get(key, [])
        distance = 1 - pairwise_iou(labels.xywh[wanted, None], tracks.xywh[None, own])
        events.update(label_id[wanted], track_id[own], np.where(distance > MAX_DISTANCE, np.nan, distance))
    names = ["num_objects", "num_predictions", "num_detections", "num_switches", "idtp"]
    summary = motmetrics.metrics.create().compute(events, metrics=names, return_dataframe=False)
    return Counts(np.array([summary[name] for name in names], np.float64))


def _frame_rows(boxes: Boxes) -> dict[tuple[str, int], list[int]]:
    rows: dict[tuple[str, int], list[int]] = {}
    for row, key in enumerate(zip(boxes.camera, boxes.frame.tolist(), strict=True)):
        rows.setdefault(key, []).append(row)
    return rows


def pairwise_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    return shared / (a[..., 2:].prod(axis=-1) + b[..., 2:].prod(axis=-1) - shared)
