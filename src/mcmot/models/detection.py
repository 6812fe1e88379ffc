"""What surrounds a detector's network on any device: the letterbox, and reading its output."""

from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from mcmot.config import ExtractSettings
from mcmot.models.cache import Weights
from mcmot.models.resolving import vehicle_classes

PAD_GREY = 114
# Boxes that overlap more than this are one vehicle, whatever their classes.
SAME_VEHICLE_IOU = 0.7
MAX_BOXES = 1000
# How many detectors an engine keeps ready, where cameras have their own.
LOADED_DETECTORS = 4
CAR = "car"


class Found(NamedTuple):
    """One frame's vehicles."""

    xywh: np.ndarray  # (N, 4) float64, in the frame's pixels
    score: np.ndarray  # (N,) float64
    label: list[str | None]

    def take(self, mask: np.ndarray) -> "Found":
        return Found(self.xywh[mask], self.score[mask], list(compress(self.label, mask)))


class Letterbox(NamedTuple):
    """Where a scaled frame lies in the network's input. Each pair is (x, y)."""

    frame: tuple[int, int]
    scaled: tuple[int, int]
    corner: tuple[int, int]
    canvas: tuple[int, int]


@dataclass(frozen=True)
class Detector:
    """A detector's weights with the settings that shape its boxes."""

    weights: Weights
    size: int
    classes: tuple[int, ...]
    min_score: float  # after `score_shift`
    car_classes: tuple[int, ...] = ()  # those of `classes` that it mistakes this camera's cars for
    score_shift: float = 0.0  # added to the logit of each score

    @classmethod
    def of(cls, weights: Weights, settings: ExtractSettings) -> Self:
        size = settings.detector_size or weights.card["size"]
        return cls(weights, size, tuple(vehicle_classes(weights, settings)), settings.min_score)

    def letterbox(self, width: int, height: int) -> Letterbox:
        """The least padding that the network takes. It depends on this frame alone, never on its batch."""
        card = self.weights.card
        most = (shape[1], shape[0]) if (shape := card["fixed_shape"]) else (self.size, self.size)
        if card["output"] == "fractions":
            return Letterbox((width, height), most, (0, 0), most)
        scale = min(most[0] / width, most[1] / height)
        scaled = max(1, round(width * scale)), max(1, round(height * scale))
        canvas = most if shape else (scaled[0] + -scaled[0] % card["stride"], scaled[1] + -scaled[1] % card["stride"])
        return Letterbox((width, height), scaled, ((canvas[0] - scaled[0]) // 2, (canvas[1] - scaled[1]) // 2), canvas)

    def candidates(self, output: Any, xp: Any) -> tuple[Any, Any, Any, Any]:
        """The confident vehicles in a batch's output, as image numbers, corners, scores and class numbers.

        `xp` is numpy or torch. A `dense` output is (B, 4 + classes, A), by centre and size. The others are (B, K, 6),
        ending in score and class: `corners` in pixels, and `fractions` by centre and size in parts of the input.
        """
        kind = self.weights.card["output"]
        classes = xp.asarray(self.classes, device=output.device)
        least = float(shifted(self.min_score, -self.score_shift))
        if kind == "dense":
            scores = output[:, 4 + classes]
            image, anchor = xp.where(xp.amax(scores, 1) > least)
            box, scores = output[image, :4, anchor], scores[image, :, anchor]
            score, label = xp.amax(scores, 1), classes[xp.argmax(scores, 1)]
        else:
            is_vehicle = (output[..., 5, None] == classes).any(-1)
            image, row = xp.where(is_vehicle & (output[..., 4] > least))
            box, score, label = output[image, row, :4], output[image, row, 4], output[image, row, 5]
        if kind != "corners":
            box = xp.concatenate([box[:, :2] - box[:, 2:] / 2, box[:, :2] + box[:, 2:] / 2], 1)
        return image, box * self.size if kind == "fractions" else box, score, label

    def found(self, corners: np.ndarray, score: np.ndarray, label: np.ndarray, letterbox: Letterbox) -> Found:
        """The boxes that suppression kept, best first, moved into the frame and cut at its edge."""
        scale = np.divide(letterbox.frame, letterbox.scaled)
        points = (corners[:MAX_BOXES].reshape(-1, 2, 2).astype(np.float64) - letterbox.corner) * scale
        near, far = np.clip(points, 0, letterbox.frame).round(2).transpose(1, 0, 2)
        keep = np.flatnonzero((far - near >= 1).all(axis=1))
        known = self.weights.card["names"]
        names: list[str | None] = [CAR if n in self.car_classes else known[n] for n in map(int, label[keep])]
        scores = shifted(score[keep].astype(np.float64), self.score_shift)
        return Found(np.hstack([near, far - near])[keep].round(2), scores.round(5), names)


def shifted(score: Any, logits: float) -> Any:
    """Scores with this added to their logits."""
    return score / (score + (1 - score) * np.exp(-logits)) if logits else score
