"""What a label file says about where and when its camera was labelled."""

from dataclasses import dataclass, field

import numpy as np


def _no_boxes() -> np.ndarray:
    return np.zeros((0, 5))


@dataclass(frozen=True, eq=False)
class Scope:
    """The rules of one file for one camera. By default everything counts."""

    frames: range | np.ndarray | None = None  # the frames that were labelled, where the file lists them
    regions: np.ndarray = field(default_factory=_no_boxes)  # (M, 5): frame (0 for all), x, y, w, h
    distractors: np.ndarray = field(default_factory=_no_boxes)  # (M, 5): things that it is no error to find
    bystanders: np.ndarray = field(default_factory=_no_boxes)  # (M, 5): other things, on which a box is false
    interest: np.ndarray | None = None  # (H, W) bool: the pixels on which a box's corners must lie
    multi_camera: bool = False  # whether only vehicles that pass two cameras were labelled

    def holds(self, frame: np.ndarray) -> np.ndarray:
        """Which of these frames were labelled."""
        if isinstance(held := self.frames, range):
            return (frame >= held.start) & (frame < held.stop) & ((frame - held.start) % held.step == 0)
        return np.ones(len(frame), bool) if held is None else np.isin(frame, held)

    def is_of_interest(self, xywh: np.ndarray) -> np.ndarray:
        """Which boxes have no corner on a pixel outside the region of interest."""
        inside = np.ones(len(xywh), bool)
        if self.interest is None:
            return inside
        for corner in ((0, 0), (0, 1), (1, 0), (1, 1)):
            point = np.rint(xywh[:, :2] + xywh[:, 2:] * corner).astype(np.int64)
            shown = ((point >= 0) & (point < self.interest.shape[::-1])).all(axis=1)
            inside[shown] &= self.interest[point[shown, 1], point[shown, 0]]
        return inside
