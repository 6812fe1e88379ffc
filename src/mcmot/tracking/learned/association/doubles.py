"""One vehicle, one track: a second box on a vehicle, or one on its cab, is not another vehicle."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View
from mcmot.tracking.learned.kernels import kernel

_SAME_BOX_IOU = 0.85  # one of two vehicles whose boxes agreed this well could not be seen
_DOUBLE_IOU = 0.65
_LEAST_INSIDE = 0.85  # the share of a part's box that lies in the whole's
_LEAST_SPAN = 0.6  # a part spans this much of the whole's width or height
_LEAST_AREA = 0.1
_LEAST_SHARE = 0.8  # of the frames that show both tracks
_MOST_SLIDE = 0.06  # of a part's edges within the whole, in fractions of the whole
_TWO_WHEELERS = "cycle|bike|scooter|moped"


def without_doubles(view: View) -> View:
    """The view without each box that is all but the same as a more confident one."""
    inner, outer, iou = _nested_pairs(view.boxes.xywh, view.starts)
    inner, outer, confidence = inner[iou > _SAME_BOX_IOU], outer[iou > _SAME_BOX_IOU], view.boxes.confidence
    kept = np.ones(len(view.boxes), bool)
    kept[np.where(confidence[inner] > confidence[outer], outer, inner)] = False
    return view if kept.all() else view.with_boxes(view.boxes.take(kept))


def merge_parts(view: View) -> View:
    """The tracked view with each track that rides within another merged into it. A frame keeps the whole's box."""
    boxes = view.boxes
    part, whole = _parts(view)
    if not len(part):
        return view
    tracks = boxes.ids.max() + 1
    vehicle = connected_components(coo_array((np.ones(len(part)), (part, whole)), (tracks, tracks)))[1][boxes.ids]
    is_part, filled = np.isin(boxes.ids, part), np.asarray(boxes.filled)
    order = np.lexsort((filled, is_part))
    kept = np.sort(order[np.unique((view.step * tracks + vehicle)[order], return_index=True)[1]])
    return view.with_boxes(replace(boxes.take(kept), id=np.unique(vehicle[kept], return_inverse=True)[1] + 1))


def _parts(view: View) -> tuple[np.ndarray, np.ndarray]:
    """The ids of tracks that are parts or doubles of another, and those of their wholes."""
    boxes, ids = view.boxes, view.boxes.ids
    inner, outer, iou = _nested_pairs(boxes.xywh, view.starts)
    possible = (iou > _DOUBLE_IOU) | _could_be_part(boxes, inner, outer)
    inner, outer, iou = inner[possible], outer[possible], iou[possible]
    if not len(inner):
        return inner, outer
    mean_score = np.bincount(ids, boxes.confidence) / np.maximum(np.bincount(ids), 1)
    lead = mean_score[ids[inner]] - mean_score[ids[outer]]
    swapped = (iou > _DOUBLE_IOU) & ((lead > 0) | ((lead == 0) & (ids[inner] < ids[outer])))
    inner, outer = np.where(swapped, outer, inner), np.where(swapped, inner, outer)
    pairs = pd.DataFrame({"part": ids[inner], "whole": ids[outer]}).groupby(["part", "whole"]).indices
    length, best = np.bincount(ids), {}
    order, starts = np.argsort(ids, kind="stable"), np.append(0, length.cumsum())
    for (part, whole), rows in sorted(pairs.items(), key=lambda pair: len(pair[1])):
        never_alone = len(rows) >= _LEAST_SHARE * length[part]
        if len(rows) < 3 and not never_alone:
            continue
        own, other = (view.step[order[starts[track] : starts[track + 1]]] for track in (part, whole))
        if len(rows) >= _LEAST_SHARE * len(np.intersect1d(own, other, assume_unique=True)):
            fainter = never_alone and mean_score[part] < mean_score[whole]
            if _rides_along(boxes.xywh[inner[rows]], boxes.xywh[outer[rows]], fainter):
                best[part] = whole
    return np.array(list(best), np.int64), np.array(list(best.values()), np.int64)


def _could_be_part(boxes: Boxes, inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """Not so a motorcycle or a car before a bus, by its shape, by standing nearer the camera, or by its class."""
    a, b = boxes.xywh[inner], boxes.xywh[outer]
    span = a[:, 2:] / b[:, 2:]
    possible = (span.max(axis=1) > _LEAST_SPAN) & (span.prod(axis=1) > _LEAST_AREA)
    possible &= a[:, 1] + a[:, 3] < b[:, 1] + 1.05 * b[:, 3]
    if boxes.label is not None:
        for kind in (_TWO_WHEELERS, "bus|coach"):
            is_kind = np.append(boxes.label.categories.str.contains(kind, case=False), False)[boxes.label.codes]
            possible &= is_kind[inner] == is_kind[outer]
    return possible


def _rides_along(part: np.ndarray, whole: np.ndarray, fainter: bool) -> bool:
    """Whether (K, 4) boxes keep their place within others that travel, or are `fainter` and stand on the same spot."""
    edges = np.hstack([part[:, :2] - whole[:, :2], part[:, :2] + part[:, 2:] - whole[:, :2]]) / np.tile(whole[:, 2:], 2)
    usual = np.median(edges, axis=0)
    if np.median(np.abs(edges - usual), axis=0).max() > _MOST_SLIDE:
        return False
    travel = np.ptp(whole[:, :2] + whole[:, 2:] / 2, axis=0) / np.median(whole[:, 2:], axis=0)
    return bool((len(part) >= 3 and travel.max() > 1) or (fainter and abs(usual[3] - 1) < 0.12))


@kernel
def _nested_pairs(xywh: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows of each box that lies in or on a larger one of its frame, the rows of those, and their IoU."""
    inner, outer, iou = [0][:0], [0][:0], [0.0][:0]
    for frame in range(len(starts) - 1):
        for i in range(starts[frame], starts[frame + 1]):
            for j in range(i + 1, starts[frame + 1]):
                across = min(xywh[i, 0] + xywh[i, 2], xywh[j, 0] + xywh[j, 2]) - max(xywh[i, 0], xywh[j, 0])
                down = min(xywh[i, 1] + xywh[i, 3], xywh[j, 1] + xywh[j, 3]) - max(xywh[i, 1], xywh[j, 1])
                if across <= 0 or down <= 0:
                    continue
                shared, first, second = across * down, xywh[i, 2] * xywh[i, 3], xywh[j, 2] * xywh[j, 3]
                if shared > min(_LEAST_INSIDE * min(first, second), _DOUBLE_IOU * (first + second - shared)):
                    inner.append(i if first < second else j)
                    outer.append(j if first < second else i)
                    iou.append(shared / (first + second - shared))
    return np.array(inner), np.array(outer), np.array(iou)
