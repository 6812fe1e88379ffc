"""From a camera's footage to the pseudo-labels that its student learns from."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from mcmot.adaptation.agreement import MovingTraffic
from mcmot.adaptation.checking import Assessment
from mcmot.adaptation.classes import HEAVY
from mcmot.adaptation.pseudo_labels import PseudoLabels, pseudo_labels
from mcmot.adaptation.sample import MOTION_SIDE, SampledFrame, Timeline, teaching_frames
from mcmot.adaptation.trials import classes_named, look
from mcmot.models.detection import Detector
from mcmot.models.engine import Engine

LEAST_LABELS = 60
_STRETCHES, _FRAMES = 8, 48
_DARK_LEVEL, _LIFTED_LEVEL = 60, 130
_CLOSE_UP_SIZE = 160
# Where the teacher calls even cars lorries, a third of its belief is enough to call a vehicle a bus.
_BUS_SHARE = 1 / 3


def labelled_frames(
    engine: Engine, timeline: Timeline, assessment: Assessment
) -> tuple[list[SampledFrame], list[PseudoLabels]]:
    teacher = assessment.teacher.detector
    side = int(np.clip(teacher.size * 2 // 3, MOTION_SIDE, 2 * MOTION_SIDE))
    frames = teaching_frames(timeline, _STRETCHES, _FRAMES, side, assessment.positions)
    if not frames:
        return [], []
    found, bystanders = look(engine, teacher, [frame.image for frame in frames])
    if dark := [n for n, frame in enumerate(frames) if _level(frame.image) < _DARK_LEVEL]:
        traffic = MovingTraffic([frames[n] for n in dark])
        lifted = look(engine, teacher, [_lifted(frame.image) for frame in traffic.frames]).vehicles
        if traffic.agreement(lifted).found(0.05) > traffic.agreement([found[n] for n in dark]).found(0.05):
            for n, own in zip(dark, lifted, strict=True):
                found[n] = own
    labels = pseudo_labels(frames, found, bystanders)
    return frames, _buses_told_apart(engine, teacher, frames, labels) if assessment.teacher.miscalled > 0.25 else labels


def _level(image: np.ndarray) -> float:
    return float(np.percentile(image[::8, ::8], 75))


def _lifted(image: np.ndarray) -> np.ndarray:
    """A night frame as bright and as white as day. The student learns from the frame as it was."""
    return cv2.transform(image, np.diag(_LIFTED_LEVEL / np.percentile(image[::8, ::8], 75, axis=(0, 1)).clip(10)))


def _buses_told_apart(
    engine: Engine, teacher: Detector, frames: Sequence[SampledFrame], labels: Sequence[PseudoLabels]
) -> list[PseudoLabels]:
    """Ask the teacher about each heavy vehicle again, in close-up and for one class at a time."""
    buses = classes_named(teacher, ["bus"])
    lorries = classes_named(teacher, HEAVY) - buses
    if not buses or not lorries or teacher.weights.card["fixed_shape"]:
        return list(labels)
    asked = [replace(teacher, size=_CLOSE_UP_SIZE, classes=tuple(kind), min_score=0.01) for kind in (buses, lorries)]
    told = []
    for frame, own in zip(frames, labels, strict=True):
        names = list(own.vehicles.label)
        for row in (row for row, name in enumerate(names) if str(name).lower() in HEAVY):
            box = own.vehicles.xywh[row]
            side = int(1.5 * box[2:].max())
            held = engine.hold([cv2.getRectSubPix(frame.image, (side, side), tuple(box[:2] + box[2:] / 2))])
            answers = (engine.detect(held, one)[0] for one in asked)
            bus, lorry = (
                one.score[one.xywh[:, 2:].max(axis=1, initial=0) > side / 2].max(initial=0) for one in answers
            )
            if bus > max(0.1, _BUS_SHARE * (bus + lorry)):
                names[row] = teacher.weights.card["names"][min(buses)]
        told.append(own._replace(vehicles=own.vehicles._replace(label=names)))
    return told
