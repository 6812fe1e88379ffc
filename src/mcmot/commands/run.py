"""`mcmot run`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mcmot.archive.tracking import track_features
from mcmot.commands.evaluate import evaluate
from mcmot.commands.report import last_pictures, report
from mcmot.config import METHODS, Config, load_config, with_flags
from mcmot.config.fit import check_fit
from mcmot.errors import McmotError
from mcmot.extraction.job import Extraction
from mcmot.extraction.request import request_extraction
from mcmot.formats import Table
from mcmot.formats.reading import check_readable_labels
from mcmot.io.locations import Location, Place
from mcmot.io.outputs import check_folder
from mcmot.scoring import Scores
from mcmot.store import open_features
from mcmot.tracks.folder import TRACKS_FOLDER_FILES, Tracks


@dataclass(frozen=True)
class Run:
    """What each step of `run` gave."""

    extraction: Extraction
    tracks: Tracks
    scores: Scores | None  # None without labels
    report: Location

    def _repr_html_(self) -> str | None:
        return (self.scores or self.tracks)._repr_html_()


def run(
    footage: Place,
    *,
    out: Place,
    labels: Table | None = None,
    store: Place | None = None,
    config: Place | Config | None = None,
    method: str | None = None,
    address: str | None = None,
    remarks: Sequence[str] = (),
    **extract_options: Any,
) -> Run:
    """Extract, track, evaluate (with labels) and report. Takes the options of `extract` too.

    The store is `out`/store unless named. Only this footage is tracked, whatever else the store holds.
    `remarks` are shown on the report's first screen.
    """
    settings = with_flags(load_config(config), method=method)
    folder = check_folder(out, [*TRACKS_FOLDER_FILES, *settings.fitted.models, "report.html"])
    if labels is not None:
        check_readable_labels(labels)
    store = folder / "store" if store is None else store
    request = request_extraction(footage, store=store, config=settings, address=address, **extract_options)
    check_fit(settings, request.cameras, request.embedder, "this run")
    if METHODS[settings.method].needs_embeddings and request.embedder is None:
        raise McmotError(
            f"`{settings.method}` matches by appearance, so it needs an --embedder. Or use --method learned."
        )
    extraction = request.run()
    settings = settings.model_copy(update={"extract": extraction.settings})
    features = open_features(store, extraction.features, sources=extraction.sources)
    tracks = track_features(features, settings, folder, config, address=address, remarks=tuple(remarks))
    scores = None if labels is None else evaluate(tracks, labels=labels)
    return Run(extraction, tracks, scores, report(tracks, labels=labels, pictures=last_pictures(tracks)))
