"""One recording's tracks, changed by one correction after another."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from mcmot.answers import journeys, visit_of_box
from mcmot.archive.corrections.marks import detected, find_box, mark_of, times
from mcmot.errors import McmotError
from mcmot.formats.corrections import Correction, Mark
from mcmot.tables.boxes import Boxes
from mcmot.tables.geometry import shared_area


class NotApplicableError(McmotError):
    """A correction does not fit the tracks. The message gives the cause alone."""


class MissingBoxError(NotApplicableError):
    """The tracks lack a box that a correction names."""


class TrackEditor:
    """Rows stay where they are until `table` is asked for, so a mark finds the same box whatever came before it."""

    def __init__(self, table: pa.Table) -> None:
        self._table, self.boxes = table, Boxes.from_arrow(table)
        self._ids, self._kept = self.boxes.ids.copy(), np.ones(len(table), bool)
        self._next_id = int(self._ids.max(initial=0)) + 1
        self._label = np.full(len(table), None, object)  # where it was set by hand
        self._link = table["link_probability"].to_numpy().copy()

    def table(self) -> pa.Table:
        """The corrected tracks, with the columns that they came with."""
        label = np.where(self._label.astype(bool), self._label, np.asarray(self.boxes.label, object))
        columns = {"id": self._ids, "label": pa.array(label, pa.string(), from_pandas=True)}
        table = self._table
        for name, column in {**columns, "link_probability": self._link}.items():
            table = table.set_column(table.column_names.index(name), table.field(name), pa.array(column))
        return table.filter(self._kept)

    def apply(self, correction: Correction) -> Correction:
        """Make the change, and return the correction with what a rerun needs to know it again."""
        row = self._find(correction.first)
        other = None if correction.other.xywh is None else self._find(correction.other)
        if not len(own := self._vehicle(row)) or (other is not None and not len(self._vehicle(other))):
            if correction.action == "merge":
                raise NotApplicableError("an earlier correction deletes one of the two vehicles")
            return correction
        if correction.action == "merge":
            assert other is not None
            self._merge(row, other)
            return correction
        if correction.action == "split":
            other = self._split(row, other)
        else:
            sure = detected(self.boxes, own)
            other = int(sure[np.abs(self._time[sure] - self._time[row]).argmax()]) if other is None else other
            own = np.union1d(own, self._vehicle(other))
            if correction.action == "label":
                self._label[own] = correction.label
            else:
                self._delete(own, correction.boxes)
                correction = replace(correction, boxes=correction.boxes or len(own))
        if other is None or correction.other.xywh is not None:
            return correction
        return replace(correction, other=mark_of(self.boxes, other))

    @cached_property
    def _time(self) -> np.ndarray:
        """(N,) on one clock for all cameras, by which journeys are ordered."""
        offset = journeys(self.boxes).groupby("camera", observed=False)["clock_offset"].first().fillna(0)
        return times(self.boxes) - offset.reindex(self.boxes.camera.categories).to_numpy()[self.boxes.camera.codes]

    def _find(self, mark: Mark) -> int:
        if (row := find_box(self.boxes, mark)) is None:
            raise MissingBoxError(f"no track has its box in frame {mark.frame} of camera {mark.camera}")
        return row

    def _vehicle(self, row: int) -> np.ndarray:
        """The rows of the vehicle that has this one."""
        return np.flatnonzero((self._ids == self._ids[row]) & self._kept)

    def _visits(self, rows: np.ndarray) -> np.ndarray:
        """For the rows of one vehicle, the number of each one's visit, in the order of its journey."""
        visit = visit_of_box(replace(self.boxes.take(rows), id=self._ids[rows]))
        enter, leave = np.full(visit.max() + 1, np.inf), np.full(visit.max() + 1, -np.inf)
        np.minimum.at(enter, visit, self._time[rows])
        np.maximum.at(leave, visit, self._time[rows])
        return np.lexsort((leave, enter)).argsort()[visit]

    def _delete(self, rows: np.ndarray, had: int | None) -> None:
        if had is not None and len(rows) > 2 * had + 2:
            raise NotApplicableError(f"its {had} boxes are now in a track of {len(rows)}, which may be a real vehicle")
        self._kept[rows] = False

    def _merge(self, row: int, other: int) -> None:
        if self._ids[row] == self._ids[other]:
            return
        first, second = self._vehicle(row), self._vehicle(other)
        beginnings = [own[self._visits(own) == 0] for own in (first, second)]
        self._kept[self._doubles(first, second)] = False
        self._ids[self._ids == self._ids[other]] = self._ids[row]
        own = self._vehicle(row)
        self._label[own] = self._label[first[0]] or self._label[second[0]]
        visit = self._visits(own)
        for number in np.unique(visit[np.isin(own, np.concatenate(beginnings))]):
            rows = own[visit == number]
            self._link[rows] = np.nan_to_num(self._link[rows[self._time[rows].argmin()]], nan=1) if number else np.nan

    def _doubles(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Where both vehicles have a box in one frame, the weaker. Two detections that lie apart are two vehicles."""
        boxes = self.boxes
        assert boxes.filled is not None
        keys = [boxes.frame[own] * len(boxes.camera.categories) + boxes.camera.codes[own] for own in (first, second)]
        _, left, right = np.intersect1d(*keys, return_indices=True)
        pair = np.stack([first[left], second[right]])
        apart = shared_area(*boxes.xywh[pair]) < boxes.xywh[pair][..., 2:].prod(axis=-1).min(axis=0) / 4
        if len(clash := pair[0, apart & ~boxes.filled[pair].any(axis=0)]):
            raise NotApplicableError(
                f"the two vehicles are in different places in frame {boxes.frame[clash[0]]} of camera "
                f"{boxes.camera[clash[0]]}. If an id switched, split that track first"
            )
        strength = boxes.confidence[pair] - 2 * boxes.filled[pair]
        return np.where(strength[0] >= strength[1], pair[1], pair[0])

    def _split(self, row: int, other: int | None) -> int | None:
        """Returns the last box before the cut. If that box is given, and is another vehicle's, the cut is made."""
        if other is not None and self._ids[other] != self._ids[row]:
            return other
        own = self._vehicle(row)
        visit, frame = self._visits(own), self.boxes.frame[own]
        in_camera = self.boxes.camera[own] == self.boxes.camera[row]
        here = visit[np.where(in_camera, abs(frame - self.boxes.frame[row]), np.inf).argmin()]
        later = (visit > here) | ((visit == here) & (frame >= self.boxes.frame[row]))
        if later.all():
            return None
        in_order = np.lexsort((frame, visit))
        last = detected(self.boxes, own[in_order][~later[in_order]])[-1]
        following = detected(self.boxes, own[in_order][later[in_order]])[0]
        if self.boxes.camera[last] == self.boxes.camera[following]:  # Boxes that were drawn from one to the other.
            between = (frame > self.boxes.frame[last]) & (frame < self.boxes.frame[following])
            self._kept[own[(visit == here) & between]] = False
        self._ids[own[later]], self._next_id = self._next_id, self._next_id + 1
        self._link[own[later & (visit == here)]] = np.nan
        return int(last)
