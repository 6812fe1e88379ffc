"""`mcmot extract`."""

from collections.abc import Sequence
from datetime import datetime

from mcmot.config import Config
from mcmot.extraction.job import Extraction
from mcmot.extraction.request import request_extraction
from mcmot.formats import Table
from mcmot.io.locations import Place


def extract(
    footage: Place,
    *,
    store: Place,
    config: Place | Config | None = None,
    detector: Place | None = None,
    adapt: str | None = None,
    classes: str | Sequence[str] | None = None,
    boxes: Table | None = None,
    embedder: Place | None = None,
    fps: float | None = None,
    image_fps: float | None = None,
    min_score: float | None = None,
    parts: bool | None = None,
    features: str | None = None,
    layout: str | None = None,
    recording: str | None = None,
    camera: str | None = None,
    start: str | datetime | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    source_fps: float | None = None,
    device: str = "auto",
    actors: int | None = None,
    address: str | None = None,
    wait_seconds: float | None = None,
    dry_run: bool = False,
) -> Extraction:
    """Detect and embed the vehicles of some footage into a store, computing only what the store lacks.

    An argument left at None takes the config's value. Footage that cannot be read does not stop the rest: it is
    listed in the result's `problems`.
    """
    return request_extraction(**locals()).run()
