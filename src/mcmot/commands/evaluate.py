"""`mcmot evaluate`."""

import logging

import pandas as pd

from mcmot.boxes import Boxes
from mcmot.errors import McmotError
from mcmot.formats import Table, read_boxes, read_labels
from mcmot.scoring import Scores, check_labels, score
from mcmot.scoring.label_fit import camera_list
from mcmot.scoring.scores import Engine, count_all
from mcmot.tracks import Tracks

log = logging.getLogger(__name__)


def evaluate(tracks: Table | Tracks, *, labels: Table, engine: str = "mcmot") -> Scores:
    """IDF1, MOTA and HOTA of a tracks folder or a box table: for each camera, their mean, and overall.

    Given a folder, only the frames that were looked at count. `engine="motmetrics"` takes IDF1 and MOTA from
    py-motmetrics, as a slow cross-check.
    """
    counter = _engine(engine)
    if isinstance(tracks, Tracks) or (not isinstance(tracks, pd.DataFrame | Boxes) and Tracks.is_at(tracks)):
        folder = Tracks.open(tracks)
        boxes, frames = folder.boxes, folder.frames
    else:
        boxes, frames = read_boxes(tracks, need_ids=True), None
    truth = read_labels(labels, frames=frames)
    check_labels(boxes, truth, frames, labels_name(labels))
    scores = score(boxes, truth, frames, engine=counter)
    if scores.left_out:
        log.warning("Left out for having no label: camera %s.", camera_list(scores.left_out))
    return scores


def labels_name(labels: Table) -> str:
    """What messages call the labels."""
    return "The table of labels" if isinstance(labels, pd.DataFrame | Boxes) else str(labels)


def _engine(name: str) -> Engine:
    if name == "mcmot":
        return count_all
    if name == "motmetrics":
        from mcmot.scoring.cross_check import count_with_motmetrics

        return count_with_motmetrics
    raise McmotError(f"There is no engine {name!r}. Give --engine mcmot or --engine motmetrics.")
