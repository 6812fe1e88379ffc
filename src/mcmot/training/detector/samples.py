"""Detector data: labelled frames at the network's scale, split so that no near copy of a frame is on both sides."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mcmot.errors import McmotError
from mcmot.scoring.label_fit import some
from mcmot.tables.frames import Frames
from mcmot.training.labelled import LabelledFootage
from mcmot.training.task import encoded

UNNAMED_CLASS = "vehicle"


class DetectionSample(NamedTuple):
    """One labelled frame."""

    jpeg: bytes
    corners: np.ndarray  # (N, 4) float32 left, top, right and bottom, in the scaled frame's pixels
    classes: np.ndarray  # (N,) names


def held_out_frames(frames: Frames, share: float) -> tuple[np.ndarray, str]:
    """A mask and its description: the last recordings, or the last stretch of time where they are too few or uneven."""
    names = list(dict.fromkeys(recording for recording, _ in frames.camera_rows()))
    last = names[-max(1, round(share * len(names))) :]
    held = np.asarray(frames.recording.isin(last))
    if len(names) > 1 and share / 4 <= held.mean() <= 0.55:
        return held, f"recording {some(last)}"
    held = np.zeros(len(frames), bool)
    for own in (np.asarray(frames.recording == name) for name in names):
        times = np.unique(frames.time[own])
        if len(times) > 1:
            held |= own & (frames.time >= times[-math.ceil(share * len(times))])
    if not held.any():
        raise McmotError(
            f"Too few labelled frames: those of {some(names)} are all of one moment, so none can be held out. "
            "Label frames at least a second apart."
        )
    return held, f"the last {share:.0%} of each recording's labelled time"


def read_samples(labelled: LabelledFootage, size: int) -> dict[int, DetectionSample]:
    """By row of the frames table, with a long side of `size`."""
    labels, samples = labelled.labels, {}
    rows_of = labelled.by_frame(labels)
    classes = np.full(len(labels), UNNAMED_CLASS, object)
    if labels.label is not None:
        classes = np.append(np.asarray(labels.label.categories, object), UNNAMED_CLASS)[labels.label.codes]
    for row, pixels in labelled.pictures():
        extent = np.array(pixels.shape[1::-1])
        scaled = np.maximum(np.round(extent * size / extent.max()), 1).astype(int)
        near, sides = np.split(labels.xywh[rows_of[row]] * np.tile(scaled / extent, 2), 2, axis=1)
        corners = np.hstack([near, near + sides]).astype(np.float32)
        samples[row] = DetectionSample(
            encoded(cv2.resize(pixels, scaled.tolist())), corners, classes[rows_of[row]].astype(str)
        )
    return dict(sorted(samples.items()))
