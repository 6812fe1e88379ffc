"""`mcmot report`."""

from mcmot.commands.evaluate import scored_boxes
from mcmot.errors import McmotError
from mcmot.formats import Table
from mcmot.locations import Location, Place
from mcmot.outputs import check_folder, claim_folder
from mcmot.reporting.footage import located_frames
from mcmot.reporting.report import Material, report_page
from mcmot.search.summary import ROW_TITLES, read_summary
from mcmot.store import list_features
from mcmot.store.folder import Store
from mcmot.tracks import Tracks

REPORT_FILE = "report.html"


def report(tracks: Place | Tracks, labels: Table | None = None, store: Place | None = None) -> Location:
    """Write one self-contained page into a tracks folder, and return its place.

    `labels` add scores and the costliest errors. `store` is the store, if it or the footage has moved.
    """
    folder = Tracks.open(tracks)
    check_folder(folder.folder, [REPORT_FILE])
    frames = located_frames(folder, store)
    scored = None if labels is None else scored_boxes(folder, labels)[:2]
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
    except McmotError as error:
        notes.append(f"The tuning is not shown. {error}")
    page = report_page(Material(folder, frames, facts, notes, scored, tuning))
    file = claim_folder(folder.folder, [REPORT_FILE]) / REPORT_FILE
    file.write_bytes(page)
    return file


def _feature_facts(store: Place, name: str) -> dict[str, str]:
    for features in list_features(Store.open(store)):
        if features.name == name:
            embedder = (features.embedder or "none").partition("@")[0]
            if (settings := features.settings) is None:
                return {"Boxes": "imported", "Embedder": embedder}
            detector = Location(settings.detector).name
            return {"Detector": detector, "Embedder": embedder, "Sampling": f"{settings.fps:g} FPS"}
    raise McmotError(f"The store {store} no longer has the feature set `{name}`.")
