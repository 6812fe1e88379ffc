"""One recording's boxes against its labels, ready to score any ids that a tracker gives those boxes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcmot.scoring.clear import MAX_DISTANCE, count_matches, match_frames, match_ids
from mcmot.scoring.counts import Counts
from mcmot.scoring.hota import count_hota
from mcmot.scoring.overlaps import find_overlaps
from mcmot.tables.boxes import Boxes


@dataclass(frozen=True, eq=False)
class Matching:
    """Which of N boxes matched which of T labels at IoU 0.5, by row number."""

    label_of_box: np.ndarray  # (N,) -1 for a false positive
    box_of_label: np.ndarray  # (T,) -1 for a miss
    switched: np.ndarray  # (T,) bool: the vehicle's last match had another id, which MOTA counts as a switch
    identified: np.ndarray  # (T,) bool: covered by the one track that IDF1 credits to this vehicle


class Comparison:
    """The overlaps are found once. Several cameras count as one sequence, in which an id must hold across them."""

    def __init__(self, boxes: Boxes, labels: Boxes) -> None:
        assert labels.id is not None
        box_frame, label_frame = _frame_keys(boxes, labels)
        self._box_order, self._label_order = (
            np.argsort(box_frame, kind="stable"),
            np.argsort(label_frame, kind="stable"),
        )
        self._overlaps = find_overlaps(
            box_frame[self._box_order],
            np.ascontiguousarray(boxes.xywh.take(self._box_order, axis=0), np.float64),
            label_frame[self._label_order],
            np.ascontiguousarray(labels.xywh.take(self._label_order, axis=0), np.float64),
            labels.id[self._label_order],
        )

    def count(self, ids: np.ndarray, *, hota: bool = False) -> Counts:
        """The counts when the boxes have these (N,) ids."""
        track, tracks = self._renumbered(ids)
        values = np.array((len(self._label_order), len(ids), *count_matches(self._overlaps, track, tracks)), np.float64)
        return Counts(np.concatenate((values, *count_hota(self._overlaps, track, tracks))) if hota else values)

    def match(self, ids: np.ndarray) -> Matching:
        """The matches behind `count`."""
        overlaps, (track, tracks) = self._overlaps, self._renumbered(ids)
        pair_of, switched = match_frames(overlaps, track)
        labels, boxes = self._label_order[pair_of >= 0], self._box_order[overlaps.box[pair_of[pair_of >= 0]]]
        matching = no_matches(len(ids), len(pair_of))
        matching.label_of_box[boxes], matching.box_of_label[labels] = labels, boxes
        matching.switched[self._label_order] = switched
        label = np.repeat(np.arange(len(pair_of)), np.diff(overlaps.pair_starts))
        credited = match_ids(overlaps, track, tracks)[0][overlaps.vehicle[label]] == track[overlaps.box]
        matching.identified[self._label_order[label[credited & (1 - overlaps.iou <= MAX_DISTANCE)]]] = True
        return matching

    def _renumbered(self, ids: np.ndarray) -> tuple[np.ndarray, int]:
        """The ids in order of frame as small numbers that can index an array, and that array's length."""
        track = ids.take(self._box_order).astype(np.int64, copy=False)
        if len(track) and track.view(np.uint64).max() <= len(track):
            return track, len(track) + 1
        track, distinct = pd.factorize(track)
        return track, len(distinct)


def no_matches(boxes: int, labels: int) -> Matching:
    """A matching to fill in."""
    return Matching(np.full(boxes, -1), np.full(labels, -1), np.zeros(labels, np.bool_), np.zeros(labels, np.bool_))


def _frame_keys(*tables: Boxes) -> list[np.ndarray]:
    """A number for each row's (camera, frame). Cameras follow one another in the order of their names as text."""
    names = [table.camera.categories.tolist() for table in tables]
    rank = {name: n for n, name in enumerate(sorted({name for own in names for name in own}))}
    span = max(int(table.frame.max(initial=0)) for table in tables) + 1
    return [
        np.array([rank[name] * span for name in own], np.int64)[table.camera.codes] + table.frame
        for table, own in zip(tables, names, strict=True)
    ]
