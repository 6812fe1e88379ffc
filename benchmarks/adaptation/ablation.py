"""What each part adds, on the clip that the design was chosen on."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.adaptation.accuracy import Row, data, run, score_boxes
from mcmot.models.detection import Found

CLIP = "freeway-4"


def _no_tracks(frames: object, found: Sequence[Found]) -> list[np.ndarray]:
    return [np.full(len(own.score), -1) for own in found]


def _nothing_doubtful(frames: Sequence[object], *_: object) -> list[np.ndarray]:
    return [np.zeros((0, 4))] * len(frames)


# What to replace, to leave a part out.
WITHOUT: dict[str, dict[str, Any]] = {
    "a student: the best size and score scale alone": {"adapter._LEAST_FRAMES": 10**9},
    "painting the road over": {"examples._painted": lambda image, *_: image},
    "sparing what stands, and pasting vehicles": {
        "pseudo_labels.doubtful_boxes": _nothing_doubtful,
        "examples._PASTED": 0,
    },
    "car-sized movers as labels": {"pseudo_labels.with_unseen_cars": lambda frames, found, *_: found},
    "the tracker's smooth tracks": {"pseudo_labels.smooth_tracks": _no_tracks},
    "classes from size": {"pseudo_labels.classes_by_size": lambda found, *_: found},
}


def ablation() -> list[Row]:
    footage = data(f"sites/{CLIP}.mp4")
    scores = {"nothing": score_boxes(run(CLIP, footage, "auto"), CLIP)}
    for number, (part, changes) in enumerate(WITHOUT.items()):
        with ExitStack() as stack:
            for name, stand_in in changes.items():
                stack.enter_context(patch(f"mcmot.adaptation.{name}", stand_in))
            stack.enter_context(patch("mcmot.adaptation.adapter.student_wins", return_value=True))
            scores[part] = score_boxes(run(f"without-{number}", footage, "auto"), CLIP)
    return [[part, *(own[k] for k in ("f1", "precision", "recall", "called_car"))] for part, own in scores.items()]
