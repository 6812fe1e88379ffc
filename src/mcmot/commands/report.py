"""`mcmot report`."""

from collections.abc import Sequence

from mcmot.commands.evaluate import labels_name
from mcmot.errors import McmotError
from mcmot.formats import Table, read_truth
from mcmot.io.locations import Location, Place
from mcmot.io.outputs import check_folder, claim_folder
from mcmot.reporting.cameras import spread
from mcmot.reporting.footage import located_frames
from mcmot.reporting.report import Material, report_page
from mcmot.scoring import check_labels
from mcmot.search.summary import ROW_TITLES, read_summary, settings_key
from mcmot.store import list_features
from mcmot.store.folder import Store
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tracks.folder import Tracks

REPORT_FILE = "report.html"
MAX_BOXES = 2_000_000


def report(tracks: Place | Tracks, labels: Table | None = None, store: Place | None = None) -> Location:
    """Write one self-contained page into a tracks folder, and return its place.

    `labels` add scores and the costliest errors. `store` is the store, if it or the footage has moved.
    """
    folder = Tracks.open(tracks)
    check_folder(folder.folder, [REPORT_FILE])
    truth = None if labels is None else read_truth(labels, frames=folder.frames)
    boxes, frames = _sample(folder, [] if truth is None else list(truth.boxes.recording.categories))
    if labels is not None and truth is not None:
        check_labels(boxes, truth.boxes, frames, labels_name(labels))
    scored = None if truth is None else (truth.scored(boxes), truth.boxes)
    frames = located_frames(frames, store, folder.features)
    notes, facts, tuning = list(folder.notes), {"Method": str(folder.config.method)}, None
    try:
        facts |= _feature_facts(store or folder.store, folder.features)
    except McmotError as error:
        notes.append(f"The detector and the embedder are not known. {error}")
    try:
        if tuning := read_summary(folder.config_file):
            tuning["rows"] = {
                title: tuning["scores"][key] for key, title in ROW_TITLES.items() if tuning["scores"][key]
            }
            if tuning.get("settings_key") != settings_key(folder.config):
                tuning["notes"].insert(0, "These tracks were made with other settings than this search chose.")
    except McmotError as error:
        notes.append(f"The tuning is not shown. {error}")
    page = report_page(Material(folder, boxes, frames, facts, notes, scored, tuning))
    file = claim_folder(folder.folder, [REPORT_FILE]) / REPORT_FILE
    file.write_bytes(page)
    return file


def _sample(tracks: Tracks, labelled: Sequence[str]) -> tuple[Boxes, Frames]:
    """Everything, or of a large archive as many recordings as fit: evenly spread, and labelled where some are."""
    recordings = tracks.recordings
    if sum(own.boxes for own in recordings.values()) <= MAX_BOXES:
        return tracks.boxes, tracks.frames
    names = [name for name in labelled if name in recordings] or list(recordings)
    count = max(MAX_BOXES * len(names) // max(sum(recordings[name].boxes for name in names), 1), 1)
    _, boxes, frames = zip(*tracks.by_recording(names[n] for n in spread(len(names), count)), strict=True)
    return Boxes.concat(boxes), Frames.concat(frames)


def _feature_facts(store: Place, name: str) -> dict[str, str]:
    for features in list_features(Store.open(store)):
        if features.name == name:
            embedder = (features.embedder or "none").partition("@")[0]
            if (settings := features.settings) is None:
                return {"Boxes": "imported", "Embedder": embedder}
            detector = Location(settings.detector).name
            return {"Detector": detector, "Embedder": embedder, "Sampling": f"{settings.fps:g} FPS"}
    raise McmotError(f"The store {store} no longer has the feature set `{name}`.")
