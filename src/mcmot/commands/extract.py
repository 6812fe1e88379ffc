"""`mcmot extract`."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack

from mcmot.config import Config, ExtractSettings, load_config, with_flags
from mcmot.config.fit import check_fit
from mcmot.errors import McmotError
from mcmot.extraction.job import Extraction, run_job
from mcmot.extraction.runner import Runner
from mcmot.extraction.tasks import Job
from mcmot.footage.layouts import declared_image_fps, find_clips
from mcmot.formats import Table
from mcmot.io.locations import Location, Place
from mcmot.models.detection import Detector
from mcmot.models.engine import check_device
from mcmot.models.resolving import resolve_detector, resolve_embedder
from mcmot.runtime.cluster import named_cluster, ray_is_running
from mcmot.store.folder import Store
from mcmot.tables.columns import natural_key

log = logging.getLogger(__name__)


def extract(
    footage: Place,
    *,
    store: Place,
    config: Place | Config | None = None,
    detector: Place | None = None,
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
    device: str = "auto",
    actors: int | None = None,
    address: str | None = None,
    wait_seconds: float | None = None,
    dry_run: bool = False,
    for_tracking: bool = False,
) -> Extraction:
    """Detect and embed the vehicles of some footage into a store, computing only what the store lacks.

    An argument left at None takes the config's value. Footage that cannot be read does not stop the rest: it is
    listed in the result's `problems`. `for_tracking` refuses, before any work, a config that `track` would refuse.
    """
    config = with_flags(
        load_config(config),
        detector=None if detector is None else str(detector),
        embedder=None if embedder is None else str(embedder),
        classes=classes,
        fps=fps,
        image_fps=image_fps,
        min_score=min_score,
        parts=parts,
    )
    if detector is not None and boxes is not None:
        raise McmotError("--boxes takes the place of --detector. Give one of them.")
    if actors is not None and not 1 <= actors <= 10_000:
        raise McmotError("--actors must be from 1 to 10,000.")
    check_device(device, here=named_cluster(address) is None and not ray_is_running())
    target = Store.at(store)
    clips = find_clips(Location.of(footage), layout, recording, camera)
    if "image_fps" not in config.extract.model_fields_set and (rate := declared_image_fps(clips)):
        log.info(f"The images run at {rate:g} FPS, as seqinfo.ini says.")
        config = with_flags(config, image_fps=rate)
    settings = _with_whole_paths(config.extract)
    finder = None if boxes is not None else Detector.of(resolve_detector(settings), settings)
    job = Job(target, settings, finder, resolve_embedder(settings), device)
    if settings.parts and job.embedder is None:
        raise McmotError("--parts needs an embedder.")
    cameras = {(clip.recording, clip.camera) for clip in clips}
    if for_tracking:
        names = sorted({name for _, name in cameras}, key=natural_key)
        check_fit(config, names, job.embedder.identity if job.embedder else None, "this run")
        if config.method == "buffer" and job.embedder is None:
            raise McmotError("`buffer` matches by appearance, so it needs an --embedder. Or use --method learned.")
    log.info(f"Footage: {len(cameras)} camera(s) in {len({name for name, _ in cameras})} recording(s).")
    with ExitStack() as stack:
        return run_job(Runner(job, clips, actors, address, wait_seconds, stack), features, boxes, dry_run)


def _with_whole_paths(settings: ExtractSettings) -> ExtractSettings:
    """The store records its models for later commands, which may run in another folder."""
    given = {"detector": settings.detector, "embedder": settings.embedder}
    files = {key: Location.of(name) for key, name in given.items() if name.lower() not in ("demo", "none", "swinreid")}
    return settings.model_copy(update={key: str(file) for key, file in files.items() if file.exists()})
