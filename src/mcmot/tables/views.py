"""One camera of one recording: the unit that trackers work on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames


@dataclass(frozen=True, eq=False)
class View:
    """A camera's boxes, in rising order of frame, and the frames (one at least) in which they were sought."""

    recording: str
    camera: str
    boxes: Boxes
    frames: Frames

    @cached_property
    def step(self) -> np.ndarray:
        """(N,) each box's row in `frames`."""
        return np.searchsorted(self.frames.frame, self.boxes.frame)

    @cached_property
    def starts(self) -> np.ndarray:
        """(F + 1,) the boxes of the frame in row f are rows starts[f]:starts[f + 1]."""
        return np.searchsorted(self.step, np.arange(len(self.frames) + 1))

    @property
    def frame_size(self) -> np.ndarray:
        """(N, 2) the width and height of each box's frame."""
        return self.frames.size[self.step]

    @cached_property
    def period(self) -> float:
        """The usual seconds from one frame to the next."""
        steps = np.diff(self.frames.time)
        return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0

    def with_boxes(self, boxes: Boxes) -> Self:
        """The same frames with other boxes."""
        return replace(self, boxes=boxes)


def split_views(boxes: Boxes, frames: Frames) -> list[View]:
    """A view for each camera of `frames`, with its boxes in canonical order and timed by their frames.

    Boxes on frames that were not looked at are left out.
    """
    box_rows = boxes.camera_rows()
    views = []
    for recording, camera, own_frames in frames.by_camera():
        rows = box_rows.get((recording, camera), np.zeros(0, np.int64))
        own = boxes.take(rows[np.isin(boxes.frame[rows], own_frames.frame)]).sorted()
        time = own_frames.time[np.searchsorted(own_frames.frame, own.frame)]
        views.append(View(recording, camera, replace(own, time=time), own_frames))
    return views
