"""`mcmot correct`."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from mcmot.archive.corrections.editor import MissingBoxError, NotApplicableError, TrackEditor
from mcmot.archive.corrections.folder import (
    CORRECTIONS_FILE,
    is_same_footage,
    kept_corrections,
    reading_uncorrected,
    tracking_key,
    write_corrected,
)
from mcmot.archive.corrections.marks import with_boxes
from mcmot.commands.track import with_report_renewed
from mcmot.config.fit import listed
from mcmot.errors import McmotError
from mcmot.formats.corrections import Correction, Mark, read_corrections, write_corrections
from mcmot.formats.names import respelled
from mcmot.io.locations import Location, Place
from mcmot.tables.boxes import Boxes
from mcmot.tracks.folder import Origin, Recording, TrackedRecording, Tracks

log = logging.getLogger(__name__)


def correct(tracks: Place | Tracks, *, corrections: Place | pd.DataFrame) -> Tracks:
    """Apply a table of merges, splits, deletions and class changes to a tracks folder, after those that it has.

    The folder lists them all in applied-corrections.csv, and `track` and `run` apply that list again. To undo one,
    remove its row there, and give that file as `corrections`.
    """
    folder = Tracks.at(Tracks.open(tracks).folder)
    file = folder.folder / CORRECTIONS_FILE
    is_own_list = not isinstance(corrections, pd.DataFrame) and Location.of(corrections) == file
    earlier = [] if is_own_list else kept_corrections(folder.folder)
    given = [_in_recording(own, folder, is_own_list) for own in read_corrections(corrections)]
    new = _not_yet_applied(given, earlier)
    for name in dict.fromkeys(own.recording for own in new if own.recording in folder.recordings):
        assert name is not None
        completed = iter(_completed(folder, name, earlier, new, is_own_list))
        new = [next(completed) if own.recording == name else own for own in new]
    if new != (given if is_own_list else []):
        write_corrections([*earlier, *new], file)
    origin = Origin(folder.store, folder.features, folder.config_file, folder.notes, folder.gaps)
    return with_report_renewed(
        write_corrected(folder.folder, origin, folder.config, _uncorrected(folder), [*earlier, *new])
    )


def _uncorrected(tracks: Tracks) -> Iterator[Recording]:
    with reading_uncorrected(tracks) as read:
        for name, facts in tracks.recordings.items():
            boxes, frames = read(name)
            yield name, TrackedRecording.of(tracking_key(facts), boxes), boxes, frames


def _in_recording(correction: Correction, tracks: Tracks, may_be_gone: bool) -> Correction:
    names = list(tracks.recordings)
    [name] = respelled([correction.recording or (names[0] if len(names) == 1 else "")], names)
    if name not in names and not (may_be_gone and name):
        raise McmotError(f"{correction.where}: `recording` must be one of {listed(names)}.")
    return replace(correction, recording=name)


def _not_yet_applied(given: Sequence[Correction], earlier: Sequence[Correction]) -> list[Correction]:
    """A table may be given again, or again with more rows. Its ids then mean what they meant the first time."""
    lengths = range(min(len(given), len(earlier)), -1, -1)
    repeated = next(n for n in lengths if all(map(_says_the_same, given[:n], earlier[len(earlier) - n :])))
    new, known = list(given[repeated:]), repeated
    for n, own in enumerate(new):
        if twin := next((old for old in reversed(earlier) if _says_the_same(own, old)), None):
            new[n], known = replace(twin, where=own.where), known + 1
    if known:
        log.warning(
            f"{known:,} row(s) were given before, and mean the same vehicles as then. If a rerun has given their ids "
            f"to others that you mean, remove the earlier rows' ids from {CORRECTIONS_FILE}."
        )
    return new


def _says_the_same(new: Correction, old: Correction) -> bool:
    def fits(mark: Mark, kept: Mark) -> bool:
        if mark.xywh is not None:
            return replace(mark, id=None) == replace(kept, id=None)
        return mark.id == kept.id and mark.camera in (None, kept.camera) and mark.frame in (None, kept.frame)

    first, second = ((own.action, own.recording, (own.label or "").casefold()) for own in (new, old))
    return first == second and all(map(fits, new.marks, old.marks))


def _completed(
    tracks: Tracks, name: str, earlier: Sequence[Correction], new: Sequence[Correction], is_own_list: bool
) -> list[Correction]:
    """Try a recording's new corrections, and return them with their boxes. Raises before anything is written."""
    with reading_uncorrected(tracks) as read:
        editor = TrackEditor(read(name)[0])
    [(_, shown, _)] = tracks.by_recording([name])
    earlier, new = ([own for own in rows if own.recording == name] for rows in (earlier, new))
    _check_parts(new)
    boxed = [_in_known_class(with_boxes(own, shown, editor.boxes), shown) for own in new]
    _check_footage(editor.boxes, earlier, boxed, tracks)
    completed = []
    for n, own in enumerate([*earlier, *boxed]):
        try:
            own = editor.apply(own)
        except NotApplicableError as error:
            is_old = n < len(earlier) or (is_own_list and own == new[n])
            if not is_old and not isinstance(error, MissingBoxError):
                raise McmotError(f"{own.where}: {error}.") from error
        completed.append(own)
    return completed[len(earlier) :]


def _check_parts(corrections: Sequence[Correction]) -> None:
    """After a split, a bare id could mean either part."""
    split: set[int | None] = set()
    for own in corrections:
        for prefix, mark in zip(("", "other_"), own.marks, strict=False):
            if mark.frame is None and mark.id in split:
                raise McmotError(
                    f"{own.where}: an earlier row splits vehicle {mark.id}. Say which part is meant, with one of its "
                    f"frames in `{prefix}frame`."
                )
        if own.action == "split":
            split.add(own.first.id)


def _in_known_class(correction: Correction, shown: Boxes) -> Correction:
    """Spreadsheets capitalise what is typed, and "Bus" must not be counted apart from "bus"."""
    known = [] if shown.label is None else list(shown.label.categories)
    if correction.label is None or correction.label in known:
        return correction
    alike = (name for name in known if name.casefold() == (correction.label or "").casefold())
    return replace(correction, label=next(alike, correction.label))


def _check_footage(boxes: Boxes, earlier: Sequence[Correction], new: Sequence[Correction], tracks: Tracks) -> None:
    if not is_same_footage(boxes, new):
        raise McmotError(f"{new[0].where}: the tracks lack most boxes of this table. Was it made for other footage?")
    if not is_same_footage(boxes, [*earlier, *new]):
        raise McmotError(f"{tracks.folder / CORRECTIONS_FILE} was made for other footage. Move it out of that folder.")
