"""A tracks folder's corrections. Its tables hold the corrected tracks, so that every reader gets those.

The tracker's own tracks of each corrected recording are kept aside, and all corrections are applied to them anew.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from mcmot.archive.corrections.editor import NotApplicableError, TrackEditor
from mcmot.archive.corrections.marks import find_box
from mcmot.config import Config
from mcmot.errors import McmotError
from mcmot.formats.corrections import Correction, read_corrections
from mcmot.formats.names import file_name
from mcmot.io.locations import Location
from mcmot.tables.boxes import Boxes
from mcmot.tracks.folder import Origin, Recording, TrackedRecording, Tracks, write_tracks

CORRECTIONS_FILE = "applied-corrections.csv"

_ASIDE = ".uncorrected"
_CORRECTED = "corrected-"  # begins the key of a recording whose own tracks are kept aside
_NOTE = "Corrections: "
_NOTED_PROBLEMS = 5
# With a smaller share of the corrections' boxes in sight, the footage is other footage and those are there by chance.
_MIN_FOUND = 1 / 3

log = logging.getLogger(__name__)


def kept_corrections(folder: Location) -> list[Correction]:
    """Those that the folder has been given."""
    file = folder / CORRECTIONS_FILE
    corrections = read_corrections(file) if file.exists() else []
    for own in corrections:
        if own.recording is None or any(mark.xywh is None for mark in own.marks):
            raise McmotError(f"{own.where} has not been applied yet. Run `mcmot correct` with {file} as --corrections.")
    return corrections


def tracking_key(recording: TrackedRecording) -> str:
    """The digest of all that shaped the recording's tracks before they were corrected."""
    return recording.key.removeprefix(_CORRECTED)


@contextmanager
def reading_uncorrected(tracks: Tracks) -> Iterator[Callable[[str], tuple[pa.Table, pa.Table]]]:
    """`Tracks.reading`, for the tracks as the tracker made them."""
    with tracks.reading() as read:

        def read_uncorrected(name: str) -> tuple[pa.Table, pa.Table]:
            (boxes, frames), facts = read(name), tracks.recordings[name]
            if not facts.key.startswith(_CORRECTED):
                return boxes, frames
            if not (file := _aside(tracks.folder, tracking_key(facts))).exists():
                raise McmotError(f"{file} is missing. Run `mcmot track` again, which keeps the corrections.")
            return file.read_parquet(), frames

        yield read_uncorrected


def write_corrected(
    folder: Location,
    origin: Origin,
    settings: Config,
    recordings: Iterable[Recording],
    corrections: Sequence[Correction],
    timezones: Set[str] = frozenset(),
) -> Tracks:
    """`write_tracks`, with the corrections applied on the way. Those that no longer fit are named, and stay listed."""
    problems: dict[int, str] = dict.fromkeys(range(len(corrections)), "the tracks lack its recording")

    def corrected() -> Iterator[Recording]:
        for name, facts, boxes, frames in recordings:
            if own := {n: one for n, one in enumerate(corrections) if one.recording == name}:
                _aside(folder, facts.key).write_parquet(boxes)
                boxes = _apply(TrackEditor(boxes), own, problems)
                facts = TrackedRecording.of(_CORRECTED + facts.key, boxes)
            yield name, facts, boxes, frames

    origin = replace(origin, notes=tuple(note for note in origin.notes if not note.startswith(_NOTE)))
    tracks = write_tracks(folder, origin, settings, corrected(), lambda: _told(corrections, problems), timezones)
    needed = {_aside(folder, tracking_key(own)) for own in tracks.recordings.values() if own.key.startswith(_CORRECTED)}
    for file in (folder / _ASIDE).entries().keys() - needed:
        file.delete()
    return tracks


def is_same_footage(boxes: Boxes, corrections: Iterable[Correction]) -> bool:
    """Deletions have no say: a better tracker drops their boxes too."""
    marks = [mark for own in corrections if own.action != "delete" for mark in (own.first, own.other) if mark.xywh]
    return sum(find_box(boxes, mark) is not None for mark in marks) >= _MIN_FOUND * len(marks)


def _apply(editor: TrackEditor, corrections: dict[int, Correction], problems: dict[int, str]) -> pa.Table:
    if not is_same_footage(editor.boxes, corrections.values()):
        problems |= dict.fromkeys(corrections, "most boxes that the corrections name are not in this footage")
        return editor.table()
    for n, correction in corrections.items():
        try:
            editor.apply(correction)
            del problems[n]
        except NotApplicableError as error:
            problems[n] = str(error)
    return editor.table()


def _told(corrections: Sequence[Correction], problems: dict[int, str]) -> list[str]:
    """Log what became of the corrections, and return the same as notes for the report."""
    if not corrections:
        return []
    notes = [
        f"{_NOTE}{len(corrections) - len(problems):,} of the {len(corrections):,} in {CORRECTIONS_FILE} are applied."
    ]
    log.info(notes[0])
    for count, (n, cause) in enumerate(problems.items()):
        log.warning(note := f"{_NOTE}number {n + 1} ({corrections[n].action}) is not applied: {cause}.")
        notes += [note] * (count < _NOTED_PROBLEMS)
    return notes


def _aside(folder: Location, key: str) -> Location:
    return folder / _ASIDE / f"{file_name(key)}.parquet"
