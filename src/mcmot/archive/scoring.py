"""Scoring a tracks folder that may not fit in memory."""

from collections.abc import Iterator
from functools import partial

from mcmot.errors import McmotError
from mcmot.formats import Table, Truth
from mcmot.formats.by_recording import Readers, truth_by_recording
from mcmot.runtime.cluster import has_cluster
from mcmot.runtime.progress import progress_bar
from mcmot.runtime.spreading import spread
from mcmot.scoring import Scores, check_labels, score
from mcmot.scoring.label_fit import check_lacking
from mcmot.scoring.scores import Engine
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tracks.folder import Tracks

STREAM_BOXES = 500_000
# Fewer boxes than this are scored before Ray would have started.
SPREAD_BOXES = 20_000_000

Case = tuple[Boxes, Truth, Frames]


def is_archive(tracks: Tracks) -> bool:
    return len(tracks.recordings) > 1 and _box_count(tracks) > STREAM_BOXES


def evaluate_archive(tracks: Tracks, labels: Table, origin: str, engine: Engine, address: str | None) -> Scores:
    """The same scores as for the whole tables, from one recording at a time. `origin` names the labels."""
    scores, on_ray = Scores(), has_cluster(address) or _box_count(tracks) > SPREAD_BOXES
    with truth_by_recording(labels, tracks) as readers:
        if not readers:
            raise McmotError(f"{origin} holds no labelled box.")
        _check(tracks, readers, origin)
        with progress_bar("Scoring", len(tracks.recordings), "recordings") as advance:
            for one in spread(partial(_score, engine), _cases(tracks, readers), on_ray=on_ray, address=address):
                scores += one
                advance(1)
    return scores


def _box_count(tracks: Tracks) -> int:
    return sum(recording.boxes for recording in tracks.recordings.values())


def _check(tracks: Tracks, readers: Readers, origin: str) -> None:
    """Whether the labels fit is judged on the first recording with a labelled camera; with none, that fails."""
    shared = [name for name in tracks.recordings if name in readers]
    names = shared or list(tracks.recordings)[:1]
    for name, boxes, frames in tracks.by_recording(names):
        truth = readers[name if shared else next(iter(readers))]()
        if name == names[-1] or truth.boxes.camera_rows().keys() & frames.camera_rows().keys():
            check_labels(truth.scored(boxes), truth.boxes, frames, origin)
            break
    check_lacking([*readers], [*tracks.recordings], f"{origin} labels recording", "are not scored")


def _cases(tracks: Tracks, readers: Readers) -> Iterator[Case]:
    for name, boxes, frames in tracks.by_recording():
        yield boxes, readers[name]() if name in readers else Truth(boxes.take(slice(0))), frames


def _score(engine: Engine, case: Case) -> Scores:
    boxes, truth, frames = case
    return score(truth.scored(boxes), truth.boxes, frames, engine=engine)
