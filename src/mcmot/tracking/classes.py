"""One class for each vehicle, from all its views."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mcmot.tables.boxes import Boxes, edge_distance
from mcmot.tables.views import View

# A box that the frame cuts shows too little: the front of a lorry passes for a car.
_EDGE_FRACTION, _CUT_WEIGHT = 0.005, 0.1


def with_one_class(views: Sequence[View]) -> list[View]:
    """The tracked cameras of one recording. Large, whole and confident views count most, and drawn boxes not at all."""
    named = [view for view in views if view.boxes.label is not None and len(view.boxes)]
    if not named:
        return list(views)
    boxes = Boxes.concat([replace(view.boxes, embedding=None, parts=None) for view in named])
    assert boxes.label is not None
    ids, vehicle = np.unique(boxes.ids, return_inverse=True)
    codes, kinds = boxes.label.codes, len(boxes.label.categories)
    if not kinds:
        return list(views)
    weight, has_class = np.concatenate(list(map(_clarity, named))), codes >= 0
    votes = np.bincount((vehicle * kinds + codes)[has_class], weight[has_class], len(ids) * kinds).reshape(-1, kinds)
    winner = pd.Categorical.from_codes(np.where(votes.any(axis=1), votes.argmax(axis=1), -1), boxes.label.categories)
    voted = {id(view): winner[np.searchsorted(ids, view.boxes.ids)] for view in named}
    return [view.with_boxes(replace(view.boxes, label=voted.get(id(view), view.boxes.label))) for view in views]


def _clarity(view: View) -> np.ndarray:
    boxes = view.boxes
    is_cut = edge_distance(boxes.xywh, view.frame_size) < _EDGE_FRACTION
    weight = np.sqrt(boxes.xywh[:, 2:].prod(axis=1)) * boxes.confidence * np.where(is_cut, _CUT_WEIGHT, 1)
    return (weight if boxes.filled is None else weight * ~boxes.filled) + 1e-9
