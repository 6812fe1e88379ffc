"""From what a check chose to the detector itself, and back. It loads no torch for a student that the cache has."""

from dataclasses import replace
from functools import lru_cache

from mcmot.config import ExtractSettings
from mcmot.errors import DamagedError, McmotError
from mcmot.models.cache import Weights
from mcmot.models.detection import LOADED_DETECTORS, Detector
from mcmot.models.resolving import detector_from_bytes
from mcmot.store.checks import Choice
from mcmot.store.folder import Store


def chosen_detector(store: Store, named: Detector, settings: ExtractSettings, choice: Choice) -> Detector:
    if choice.student:
        return student_detector(_student(store, choice.student), settings)
    return replace(
        named,
        size=choice.size or named.size,
        classes=tuple(sorted({*named.classes, *choice.car_classes})),
        car_classes=choice.car_classes,
        score_shift=choice.score_shift,
    )


def choice_of(adjusted: Detector, named: Detector) -> Choice:
    size = None if adjusted.size == named.size else adjusted.size
    return Choice(size=size, car_classes=adjusted.car_classes, score_shift=adjusted.score_shift)


def student_detector(weights: Weights, settings: ExtractSettings) -> Detector:
    """At the size that it was taught at."""
    return Detector.of(weights, settings.model_copy(update={"detector_size": None}))


def student_weights(content: bytes) -> Weights:
    return detector_from_bytes("the adapted detector", ".safetensors", content)


@lru_cache(LOADED_DETECTORS)
def _student(store: Store, key: str) -> Weights:
    file = store.file("detectors", key)
    content = file.read_bytes()
    try:
        return student_weights(content)
    except McmotError as error:
        raise DamagedError(f"{file} is damaged. Remove it, and `mcmot extract` adapts its cameras again.") from error
