"""`mcmot report`."""

import json
import logging
from collections.abc import Sequence

import pandas as pd

from mcmot.answers import Survey
from mcmot.answers.trails import spread
from mcmot.commands.evaluate import labels_name
from mcmot.config import Config
from mcmot.config.keys import settings_key
from mcmot.errors import McmotError
from mcmot.formats import Table, read_truth
from mcmot.io.locations import Location, Place
from mcmot.io.outputs import check_folder, write_own_file
from mcmot.reporting.checks import checked_cameras
from mcmot.reporting.footage import feature_set, located_frames
from mcmot.reporting.report import Material, report_page
from mcmot.reporting.sharing import check_pictures
from mcmot.scoring import check_labels
from mcmot.search.summary import ROW_TITLES, read_summary
from mcmot.store import FeatureSet
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tracks.folder import Tracks

log = logging.getLogger(__name__)

REPORT_FILE = "report.html"
# What the report was made with. It holds paths, so it lies beside the page and not in it.
OPTIONS_FILE = ".report-options.json"
MAX_BOXES = 2_000_000
_IN_MEMORY = ""
_LOST = {"labels": "scores", "config": "lines and names", "pictures": "pictures hidden or blurred"}


def report(
    tracks: Place | Tracks,
    labels: Table | None = None,
    store: Place | None = None,
    *,
    config: Place | Config | None = None,
    pictures: str = "all",
) -> Location:
    """Write one self-contained page into a tracks folder, and return its place.

    `labels` add scores and the costliest errors. `store` is the store, if it or the footage has moved. `config` gives
    lines and names to tracks made without them. `pictures` is "all", "blurred" or "none": how much footage shows.
    """
    check_pictures(pictures)
    folder = Tracks.open(tracks)
    check_folder(folder.folder, [REPORT_FILE, OPTIONS_FILE])
    page = report_page(_material(folder, labels, store, config), pictures)
    places = {"labels": labels, "store": store, "config": config}
    options = {name: _remembered(place) for name, place in places.items() if place is not None}
    options |= {} if pictures == "all" else {"pictures": pictures}
    for name, earlier in _earlier_options(folder).items():
        if name in _LOST and name not in options:
            again = f"--{name} {earlier}".strip()
            log.warning(f"The earlier report had {_LOST[name]}, unlike this one. For that, give {again}.")
    write_own_file(folder.folder, OPTIONS_FILE, json.dumps(options | {"tracked_with": folder.config_file}).encode())
    return write_own_file(folder.folder, REPORT_FILE, page)


def renew_report(tracks: Tracks) -> Location | None:
    """Write a folder's report again as it was last asked for, after its tracks have changed. None if it cannot."""
    file, earlier = tracks.folder / REPORT_FILE, _earlier_options(tracks)
    if not earlier:
        log.warning(f"{file} shows the earlier tracks. `mcmot report` renews it.")
        return None
    if earlier.pop("tracked_with", None) != tracks.config_file:
        earlier.pop("config", None)
    options = {name: own for name, own in earlier.items() if own != _IN_MEMORY}
    try:
        return report(tracks, **options)
    except McmotError as error:
        log.warning(f"{file} still shows the earlier tracks; `mcmot report` renews it. {error}")
        return None


def last_pictures(tracks: Tracks) -> str:
    """The `pictures` of a folder's report, which a command that has no such option must not undo."""
    return _earlier_options(tracks).get("pictures", "all")


def _remembered(place: Table | Config) -> str:
    if isinstance(place, pd.DataFrame | Boxes | Config):
        return _IN_MEMORY
    return str(place.folder if isinstance(place, Tracks) else Location.of(place))


def _earlier_options(tracks: Tracks) -> dict[str, str]:
    """Empty where there is no report, or no sound record of it."""
    try:
        options = dict(json.loads((tracks.folder / OPTIONS_FILE).read_bytes()))
    except (McmotError, ValueError, TypeError):
        return {}
    return options if (tracks.folder / REPORT_FILE).exists() else {}


def _material(folder: Tracks, labels: Table | None, store: Place | None, config: Place | Config | None) -> Material:
    survey = Survey.of(folder, config)
    truth = None if labels is None else read_truth(labels, frames=folder.frames)
    boxes, frames = _sample(folder, [] if truth is None else list(truth.boxes.recording.categories))
    scored = None if truth is None else (truth.scored(boxes), truth.boxes)
    if labels is not None and scored is not None:
        check_labels(*scored, frames, labels_name(labels))
    frames = located_frames(frames, folder, store)
    notes, facts, tuning = list(folder.notes), {"Method": str(folder.config.method)}, None
    checks = []
    try:
        features = feature_set(folder, store)
        facts |= _feature_facts(features)
        checks = checked_cameras(features, list(folder.recordings))
        notes = [note for note in notes if note not in features.poor_cameras]
    except McmotError:
        notes.append("The detector and the embedder are not known, since the store has moved or no longer has them.")
    try:
        if tuning := read_summary(folder.config_file):
            tuning["rows"] = {
                title: tuning["scores"][key] for key, title in ROW_TITLES.items() if tuning["scores"][key]
            }
            if tuning.get("settings_key") != settings_key(folder.config):
                tuning["notes"].insert(0, "These tracks were made with other settings than this search chose.")
    except McmotError as error:
        notes.append(f"The tuning is not shown. {error}")
    return Material(folder, survey, boxes, frames, facts, notes, scored, tuning, checks)


def _sample(tracks: Tracks, labelled: Sequence[str]) -> tuple[Boxes, Frames]:
    """Everything, or of a large archive as many recordings as fit: evenly spread, and labelled where some are."""
    recordings = tracks.recordings
    if sum(own.boxes for own in recordings.values()) <= MAX_BOXES:
        return tracks.boxes, tracks.frames
    names = [name for name in labelled if name in recordings] or list(recordings)
    count = max(MAX_BOXES * len(names) // max(sum(recordings[name].boxes for name in names), 1), 1)
    _, boxes, frames = zip(*tracks.by_recording(names[n] for n in spread(len(names), count)), strict=True)
    return Boxes.concat(boxes), Frames.concat(frames)


def _feature_facts(features: FeatureSet) -> dict[str, str]:
    embedder = (features.embedder or "none").partition("@")[0]
    if (settings := features.settings) is None:
        return {"Boxes": "imported", "Embedder": embedder}
    return {"Detector": Location(settings.detector).name, "Embedder": embedder, "Sampling": f"{settings.fps:g} FPS"}
