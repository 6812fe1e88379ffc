"""Which labelled things are no vehicles."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mcmot.formats.box_table import NO_ID
from mcmot.formats.scope import Scope
from mcmot.formats.truth import Truth

_PEOPLE = {"person", "persons", "people", "pedestrian", "pedestrians", "static person", "person on vehicle", "rider"}

log = logging.getLogger(__name__)


def people_among(classes: Iterable[str]) -> list[str]:
    """The names that stand for people; none if they all do, since people are then what is tracked."""
    names = list(classes)
    people = [name for name in names if name.lower().replace("_", " ") in _PEOPLE]
    return people if len(people) < len(names) else []


def vehicles_only(truth: Truth, origin: str) -> Truth:
    """People, and boxes with no id, become distractors: it is no error to miss them, nor to find them."""
    boxes = truth.boxes
    aside = boxes.ids == NO_ID
    if aside.any():
        log.warning(f"{origin}: {aside.sum():,} boxes have no id (-1), and are not scored.")
    if boxes.label is not None and (people := people_among(map(str, boxes.label.unique()))):
        log.info(f"{origin}: people are not vehicles, so `{'`, `'.join(people)}` is not scored.")
        aside |= boxes.label.isin(people)
    if not aside.any():
        return truth
    scopes = dict(truth.scopes)
    for recording, camera, own in boxes.take(aside).by_camera():
        scope = Scope(distractors=np.column_stack([own.frame, own.xywh]))
        scopes[recording, camera] = [*scopes.get((recording, camera), ()), scope]
    return replace(truth, boxes=boxes.take(~aside), scopes=scopes)
