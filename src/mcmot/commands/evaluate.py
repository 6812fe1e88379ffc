"""`mcmot evaluate`."""

import logging
from typing import overload

import pandas as pd

from mcmot.archive.scoring import evaluate_archive, is_archive
from mcmot.config import Config
from mcmot.errors import McmotError
from mcmot.formats import Table, read_tracks, read_truth
from mcmot.io.locations import Place
from mcmot.scoring import Scores, check_labels, score
from mcmot.scoring.label_fit import camera_list
from mcmot.scoring.scores import Engine, count_all
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tracks.folder import Tracks

log = logging.getLogger(__name__)


@overload
def evaluate(tracks: Table, *, labels: Table, engine: str = ..., address: str | None = ...) -> Scores: ...
@overload
def evaluate(tracks: Table, *, tally: Place | pd.DataFrame, config: Place | Config | None = ...) -> pd.DataFrame: ...
def evaluate(
    tracks: Table,
    *,
    labels: Table | None = None,
    tally: Place | pd.DataFrame | None = None,
    config: Place | Config | None = None,
    engine: str = "mcmot",
    address: str | None = None,
) -> Scores | pd.DataFrame:
    """IDF1, MOTA and HOTA of a tracks folder or a box table against `labels`: for each camera, their mean, and overall.

    Given a folder, only the frames that were looked at count. `engine="motmetrics"` takes IDF1 and MOTA from
    py-motmetrics, as a slow cross-check. A large folder is scored one recording at a time, on Ray if it is very large
    or `address` names a cluster.

    Given a `tally`, a manual count, it returns that count's rows with the survey's figure, its error and its GEH.
    `config` then gives lines and names.
    """
    if tally is not None and labels is None:
        from mcmot.answers import Survey
        from mcmot.answers.tally import compare_tally

        (survey := Survey.of(tracks, config)).warn()
        return compare_tally(survey, tally)
    if labels is None or tally is not None or config is not None:
        raise McmotError("Give either --labels, to score the tracks, or --tally and any --config, to check counts.")
    counter = _engine(engine)
    if not isinstance(tracks, pd.DataFrame | Boxes | Tracks) and Tracks.is_at(tracks):
        tracks = Tracks.open(tracks)
    if isinstance(tracks, Tracks) and is_archive(tracks):
        scores = evaluate_archive(tracks, labels, labels_name(labels), counter, address)
    else:
        scores = score(*scored_boxes(tracks, labels), engine=counter)
    if scores.left_out:
        log.warning("Left out for having no label: camera %s.", camera_list(scores.left_out))
    return scores


def scored_boxes(tracks: Table, labels: Table) -> tuple[Boxes, Boxes, Frames | None]:
    """The tracked boxes that count under the labels' rules, the labels, and any frames table."""
    boxes, frames = read_tracks(tracks)
    truth = read_truth(labels, frames=frames, tracks=boxes)
    scored = truth.scored(boxes)
    check_labels(scored if len(scored) else boxes, truth.boxes, frames, labels_name(labels))
    return scored, truth.boxes, frames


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
