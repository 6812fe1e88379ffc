"""A stretch of one camera, described once for all the stages that follow."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mcmot.tables.boxes import edge_distance
from mcmot.tables.views import View
from mcmot.tracking.common_motion import CommonMotion, common_motion
from mcmot.tracking.learned.association.repeats import originals
from mcmot.tracking.learned.features.embeddings import appearance
from mcmot.tracking.learned.features.ground import AT_EDGE, place_on_ground
from mcmot.tracking.learned.features.neighbours import (
    compare_sizes,
    frame_neighbours,
    lane_axes,
    place_neighbours,
    resting,
)
from mcmot.tracking.sway import box_shift

# Lengths are in frame diagonals, so that neither the resolution nor the frame's shape matters.
_FIELDS = (
    "x",  # the box's centre, from the frame's centre, less the picture's shift
    "y",
    "w",
    "h",
    "size",  # the root of its area
    "log_w",
    "log_h",
    "edge",  # its distance from the frame's edge, as a fraction of the frame
    "cut_aside",  # -1 where the frame cuts it off on the left, 1 on the right
    "cut_below",  # 1 where the frame cuts it off below
    "score",  # its confidence over that of the camera's confident boxes, since detectors differ in scale
    "time",  # when its frame first appeared
    "until",  # when its frame last appeared
    "leaves",  # the time from which its travel to a later box counts
    "east",  # its place on the ground, in vehicle heights
    "north",
    "wide",  # the log of its size over what the ground plane expects
    "tall",
    "own_wide",  # the same, less what is usual at its place
    "own_tall",
    "room",  # the ground distance to the nearest box of its frame
    "hidden",  # the largest share of it that one nearer box covers
)
BOX_RECORD = np.dtype([*((name, np.float64) for name in _FIELDS), ("step", np.int64)], align=True)

# A frame that repeats for longer than this shows traffic at rest, not a frozen stream.
_LONGEST_FREEZE_SECONDS = 6.5


@dataclass(frozen=True, eq=False)
class Scene:
    """The N boxes of a view's distinct frames, which are called steps. A repeated frame is its original."""

    view: View
    rows: np.ndarray  # (N,) each box's row in the view
    original: np.ndarray  # for each row of the view, the box that stands for it
    boxes: np.ndarray  # (N,) of BOX_RECORD
    starts: np.ndarray  # (S + 1,) the boxes of step s are starts[s]:starts[s + 1]
    frame_rows: np.ndarray  # (S + 1,) step s is rows frame_rows[s]:frame_rows[s + 1] of the view's frames
    period: float  # the usual seconds between frames
    passing: np.ndarray  # (N,) bool: not in the middle of a rest
    at_place: np.ndarray  # (N, K) boxes of any time at the same place
    in_frame: np.ndarray  # (N, M) the nearest boxes of the same step
    shift: np.ndarray  # (S, 2) of the picture as its frames tell it, which the boxes are rid of
    drift: np.ndarray  # (S, 2) the further shift that tracks have shown, which they are rid of too
    appearance: np.ndarray | None  # (N, D) where the view has embeddings

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def step_time(self) -> np.ndarray:
        """(S,) when each step began."""
        return self.view.frames.time[self.frame_rows[:-1]].astype(np.float64)

    @property
    def places(self) -> np.ndarray:
        """(N, 4) each box's centre and size."""
        return np.column_stack([self.boxes[name] for name in "xywh"])

    @cached_property
    def common(self) -> CommonMotion:
        """The displacement that most boxes of each step share."""
        return common_motion(self.places, self.starts)

    @cached_property
    def lanes(self) -> np.ndarray:
        """(N, 3) how the places of other boxes line up around each box."""
        return lane_axes(self.boxes, self.at_place)

    def steadied(self, drift: np.ndarray) -> Self:
        """The scene as a camera without this (S, 2) drift would have seen it."""
        boxes = self.boxes.copy()
        for axis, name in enumerate("xy"):
            boxes[name] -= drift[boxes["step"], axis]
        passing = ~resting(boxes, self.starts)
        at_place, in_frame = _lay_out(boxes, self.starts, passing)
        return replace(
            self, boxes=boxes, passing=passing, at_place=at_place, in_frame=in_frame, drift=self.drift + drift
        )

    @classmethod
    def of(cls, view: View) -> Self:
        """From a view with one box at least."""
        time = view.frames.time
        period = max(float(np.median(np.diff(time))), 1e-3) if len(time) > 1 else 1.0
        every_box = _records(view)
        original = originals(every_box, view.starts)
        is_new = original == np.arange(len(original))
        rows = np.flatnonzero(is_new)
        repeated = np.bincount(view.step[~is_new], minlength=len(time)) > 0
        frame_rows = np.append(np.flatnonzero(~repeated), len(time))

        boxes = every_box[rows]
        boxes["step"] = step = (np.cumsum(~repeated) - 1)[view.step[rows]]
        boxes["time"], boxes["until"] = time[frame_rows[step]], time[frame_rows[step + 1] - 1]
        frozen = boxes["until"] - boxes["time"] <= max(_LONGEST_FREEZE_SECONDS, 2.5 * period)
        boxes["leaves"] = np.where(frozen, boxes["time"], boxes["until"])
        starts = np.searchsorted(step, np.arange(len(frame_rows)))

        passing = ~resting(boxes, starts)
        at_place, in_frame = _lay_out(boxes, starts, passing)
        embedding, first = view.boxes.embedding, frame_rows[:-1]
        return cls(
            view=view,
            rows=rows,
            original=(np.cumsum(is_new) - 1)[original],
            boxes=boxes,
            starts=starts,
            frame_rows=frame_rows,
            period=period,
            passing=passing,
            at_place=at_place,
            in_frame=in_frame,
            shift=np.nan_to_num(view.frames.shift[first]) / np.hypot(*view.frames.size[first].T)[:, None],
            drift=np.zeros((len(first), 2)),
            appearance=None if embedding is None else appearance(embedding[rows], boxes, passing),
        )


def _lay_out(boxes: np.ndarray, starts: np.ndarray, passing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Set the fields that depend on other boxes. Returns each box's neighbours at its place and in its frame."""
    place_on_ground(boxes, passing)
    at_place = place_neighbours(boxes["x"].copy(), boxes["y"] + boxes["h"] / 2, np.flatnonzero(passing))
    compare_sizes(boxes, at_place)
    return at_place, frame_neighbours(boxes, starts)


def _records(view: View) -> np.ndarray:
    """Every box of the view, with the fields that need no other box."""
    xywh, frame_size = view.boxes.xywh, view.frame_size
    diagonal = np.hypot(*frame_size.T)[:, None]
    boxes = np.zeros(len(xywh), BOX_RECORD)
    boxes["x"], boxes["y"] = ((xywh[:, :2] - box_shift(view) + (xywh[:, 2:] - frame_size) / 2) / diagonal).T
    boxes["w"], boxes["h"] = np.maximum(xywh[:, 2:] / diagonal, 1e-4).T
    boxes["size"] = np.sqrt(boxes["w"] * boxes["h"])
    boxes["log_w"], boxes["log_h"] = np.log(boxes["w"]), np.log(boxes["h"])
    boxes["edge"] = np.maximum(edge_distance(xywh, frame_size), 0)
    low, high = xywh[:, :2] / diagonal < AT_EDGE, (frame_size - xywh[:, :2] - xywh[:, 2:]) / diagonal < AT_EDGE
    boxes["cut_aside"], boxes["cut_below"] = high[:, 0].astype(float) - low[:, 0], high[:, 1]
    confidence = view.boxes.confidence
    boxes["score"] = confidence / max(float(np.quantile(confidence, 0.9)), 1e-6)
    return boxes
