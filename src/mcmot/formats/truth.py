"""Labels, together with their tool's rules for which boxes count against them."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import chain

import numpy as np
import pandas as pd

from mcmot.formats.naming import Names
from mcmot.formats.scope import Scope
from mcmot.io.digests import digest
from mcmot.tables.boxes import Boxes
from mcmot.tables.geometry import iou, shared_area

Scopes = Mapping[Names, Sequence[Scope]]  # for each camera, those of its files

_MIN_IOU = 0.5 - np.finfo(float).eps
# Fewer frames than this may lie at even steps by chance.
_MIN_SAMPLED_FRAMES = 10


@dataclass(frozen=True, eq=False)
class Truth:
    """Labelled boxes, and for each camera the rules under which a box is neither right nor wrong."""

    boxes: Boxes
    scopes: Scopes = field(default_factory=dict)

    def of_recording(self, name: str) -> "Truth":
        scopes = {names: own for names, own in self.scopes.items() if names[0] == name}
        return Truth(self.boxes.take(self.boxes.recording == name), scopes)

    def key(self) -> str:
        """A digest of all that shapes a score."""
        rules = [part for scope in chain(*self.scopes.values()) for part in astuple(scope)]
        rules = [repr(part) if isinstance(part, range) else part for part in rules]
        return digest(self.boxes.camera.tolist(), self.boxes.frame, self.boxes.xywh, self.boxes.id, *rules)

    def labelled(self, names: Names, frame: np.ndarray) -> np.ndarray:
        """Which of a camera's frames were labelled."""
        listing = self._listing(names) or [Scope()]
        return np.logical_or.reduce([scope.holds(frame) for scope in listing])

    def sampled_as(self, tracks: Boxes) -> "Truth":
        """For a bare table whose boxes lie at even steps: labels that list their frames lose those in between."""
        keep, track_rows = np.ones(len(self.boxes), bool), tracks.camera_rows()
        for names, rows in self.boxes.camera_rows().items():
            seen = np.unique(tracks.frame[track_rows.get(names, rows[:0])])
            if self._listing(names) and len(seen) >= _MIN_SAMPLED_FRAMES:
                keep[rows] = (self.boxes.frame[rows] - seen[0]) % np.gcd.reduce(np.diff(seen)) == 0
        return self if keep.all() else replace(self, boxes=self.boxes.take(keep))

    def scored(self, found: Boxes) -> Boxes:
        """The boxes that count."""
        if not self.scopes:
            return found
        counts, label_rows = np.ones(len(found), bool), self.boxes.camera_rows()
        for names, rows in found.camera_rows().items():
            if names in self.scopes:
                labels = _placed(self.boxes, label_rows.get(names, rows[:0]))
                counts[rows] = self._counting(names, _placed(found, rows), labels)
        strict = [names[0] for names, own in self.scopes.items() if any(scope.multi_camera for scope in own)]
        if strict and found.id is not None:
            table = pd.DataFrame({"recording": found.recording, "id": found.id, "camera": found.camera})[counts]
            cameras = table.groupby(["recording", "id"], observed=True)["camera"].transform("nunique")
            counts[counts] = (cameras > 1) | ~table["recording"].isin(strict)
        return found.take(counts)

    def _listing(self, names: Names) -> list[Scope]:
        return [scope for scope in self.scopes.get(names, ()) if scope.frames is not None]

    def _counting(self, names: Names, found: np.ndarray, labels: np.ndarray) -> np.ndarray:
        counts = self.labelled(names, found[:, 0].astype(np.int64))
        for scope in self.scopes[names]:
            counts &= scope.is_of_interest(found[:, 1:])
            if len(scope.regions):
                counts &= ~_lost_in_regions(found, labels, scope.regions)
        if len(distractors := np.vstack([scope.distractors for scope in self.scopes[names]])):
            rivals = np.vstack([labels, *(scope.bystanders for scope in self.scopes[names])])
            counts &= ~_distracted(found, rivals, distractors)
        return counts


def _placed(boxes: Boxes, rows: np.ndarray) -> np.ndarray:
    """(N, 5): frame, x, y, w, h."""
    return np.column_stack([boxes.frame[rows], boxes.xywh[rows]])


def _lost_in_regions(found: np.ndarray, labels: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Which boxes lie mostly in a region and match no label."""
    lost = np.zeros(len(found), bool)
    for frame in (found[:, 0], np.zeros(len(found))):
        box, region = _same_frame(frame, regions[:, 0])
        lost[box[shared_area(found[box, 1:], regions[region, 1:]) > found[box, 3:].prod(axis=1) / 2]] = True
    lost[_matchable(found, labels)[0]] = False
    return lost


def _distracted(found: np.ndarray, rivals: np.ndarray, distractors: np.ndarray) -> np.ndarray:
    """Which boxes go to a distractor when all of a frame's boxes are matched one to one, as in TrackEval."""
    from scipy.optimize import linear_sum_assignment

    box, true, overlap = _matchable(found, np.vstack([rivals, distractors]))
    distracted = np.zeros(len(found), bool)
    doubtful = np.flatnonzero(np.isin(found[box, 0], found[box[true >= len(rivals)], 0]))
    for pairs in pd.Series(doubtful).groupby(found[box[doubtful], 0]).indices.values():
        own = doubtful[pairs]
        (boxes, column), (trues, row) = (np.unique(side[own], return_inverse=True) for side in (box, true))
        gain = np.zeros((len(trues), len(boxes)))
        gain[row, column] = overlap[own]
        row, column = linear_sum_assignment(gain, maximize=True)
        distracted[boxes[column]] = (gain[row, column] > 0) & (trues[row] >= len(rivals))
    return distracted


def _matchable(found: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows and the IoU of every pair that overlaps enough to match."""
    box, label = _same_frame(found[:, 0], labels[:, 0])
    overlap = iou(found[box, 1:], labels[label, 1:])
    enough = overlap >= _MIN_IOU
    return box[enough], label[enough], overlap[enough]


def _same_frame(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of every pair that has one frame number."""
    order = np.argsort(second, kind="stable")
    start, stop = (np.searchsorted(second[order], first, side) for side in ("left", "right"))
    rows = np.repeat(np.arange(len(first)), stop - start)
    return rows, order[np.arange(len(rows)) - np.cumsum(stop - start)[rows] + stop[rows]]
