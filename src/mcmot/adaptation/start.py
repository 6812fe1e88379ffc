"""The weights that students start from."""

import logging

from mcmot.config import ExtractSettings
from mcmot.errors import McmotError
from mcmot.models.cache import Weights
from mcmot.models.resolving import resolve_detector

log = logging.getLogger(__name__)

PUBLISHED = "yolo11n.pt"
_SMALL_PARAMETERS = 10_000_000


def starting_weights(teacher: Weights) -> Weights | None:
    """The teacher's own where it is small and can be trained, else a published small model's, if that can be had."""
    from mcmot.training.detector.task import trainable_model

    try:
        if sum(weight.numel() for weight in trainable_model(teacher).parameters()) <= _SMALL_PARAMETERS:
            return teacher
    except McmotError:  # It is an export, or of another family.
        pass
    return published_start()


def published_start() -> Weights | None:
    """From the working folder, the cache or its publisher. It loads no torch where it is in the cache or fails."""
    try:
        return resolve_detector(ExtractSettings(detector=PUBLISHED))
    except McmotError:
        log.warning(
            f"Cannot fetch {PUBLISHED} to adapt, so the detector is kept, at its best input size. "
            f"Put {PUBLISHED} into the working folder, and give the same command again."
        )
        return None
