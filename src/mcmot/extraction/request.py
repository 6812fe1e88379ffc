"""From the options of `extract` to a job that is ready to run."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from mcmot.config import Config, Fitted, load_config, with_flags
from mcmot.errors import McmotError
from mcmot.extraction.job import Extraction, run_job
from mcmot.extraction.plan import recipe_of
from mcmot.extraction.runner import Runner
from mcmot.extraction.tasks import Job
from mcmot.footage.clips import Clip
from mcmot.footage.clock_sources import describe_clock
from mcmot.footage.layouts import declared_image_fps, find_clips
from mcmot.footage.local_time import ClockOptions
from mcmot.formats import Table
from mcmot.io.locations import Location, Place
from mcmot.models.detection import Detector
from mcmot.models.engine import check_device
from mcmot.models.resolving import resolve_detector, resolve_embedder
from mcmot.runtime.cluster import has_cluster
from mcmot.store.folder import Store
from mcmot.store.manifest import read_manifests
from mcmot.tables.columns import natural_key

log = logging.getLogger(__name__)

_MODES = ("auto", "always", "never")
# With `adapt`, the settings that shape a feature set's boxes.
_DETECTION = ("detector", "classes", "detector_size", "min_score", "fps", "image_fps")


@dataclass(frozen=True)
class ExtractionRequest:
    """Footage that has been found, and models that have been resolved. Nothing is written before `run`."""

    job: Job
    clips: Sequence[Clip]
    boxes: Table | None
    features: str | None
    actors: int | None
    address: str | None
    wait_seconds: float | None
    dry_run: bool

    @property
    def cameras(self) -> list[str]:
        return sorted({clip.camera for clip in self.clips}, key=natural_key)

    @property
    def embedder(self) -> str | None:
        """The embedder's identity, as fitted configs record it."""
        return self.job.embedder.identity if self.job.embedder else None

    def run(self) -> Extraction:
        cameras = {(clip.recording, clip.camera) for clip in self.clips}
        log.info(f"Footage: {len(cameras)} camera(s) in {len({name for name, _ in cameras})} recording(s).")
        log.info(describe_clock(self.clips))
        with ExitStack() as stack:
            runner = Runner(self.job, self.clips, self.actors, self.address, self.wait_seconds, stack)
            return run_job(runner, self.features, self.boxes, self.dry_run)


def request_extraction(
    footage: Place,
    *,
    store: Place,
    config: Place | Config | None = None,
    detector: Place | None = None,
    embedder: Place | None = None,
    boxes: Table | None = None,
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
    **flags: Any,
) -> ExtractionRequest:
    """Takes the arguments of `extract`. `flags` are those that set the config's `extract` section."""
    models = {key: str(given) for key, given in (("detector", detector), ("embedder", embedder)) if given is not None}
    config = with_flags(load_config(config), **models, **flags)
    if detector is not None and boxes is not None:
        raise McmotError("--boxes takes the place of --detector. Give one of them.")
    if boxes is not None and flags.get("adapt") not in (None, "never"):
        raise McmotError("--boxes leaves no detector to adapt. Leave --adapt out.")
    if actors is not None and not 1 <= actors <= 10_000:
        raise McmotError("--actors must be from 1 to 10,000.")
    if source_fps is not None and not 1e-6 < source_fps <= 1000:
        raise McmotError("--source-fps must be above 0 and at most 1,000.")
    check_device(device, here=not has_cluster(address))
    target = Store.at(store)
    clips = find_clips(Location.of(footage), layout, recording, camera, ClockOptions.of(start, timezone, date_order))
    if source_fps is not None:
        clips = [replace(clip, source_fps=float(source_fps)) for clip in clips]
        if flags.get("image_fps") is None and any(clip.image_frames and not clip.image_times for clip in clips):
            config = with_flags(config, image_fps=source_fps)
    if "image_fps" not in config.extract.model_fields_set and (rate := declared_image_fps(clips)):
        log.info(f"The images run at {rate:g} FPS, as seqinfo.ini says.")
        config = with_flags(config, image_fps=rate)
    job = _job(target, config, device, features, detects=boxes is None)
    return ExtractionRequest(job, clips, boxes, features, actors, address, wait_seconds, dry_run)


def _job(store: Store, config: Config, device: str, features: str | None, *, detects: bool) -> Job:
    detector, embedder = resolve_detector(config.extract) if detects else None, resolve_embedder(config.extract)
    if config.extract.parts and embedder is None:
        raise McmotError("--parts needs an embedder.")
    # The store records its models for later commands, which may run in another folder.
    paths = {key: own.origin for key, own in (("detector", detector), ("embedder", embedder)) if own and own.origin}
    settings = config.extract.model_copy(update=paths)
    job = Job(store, settings, Detector.of(detector, settings) if detector else None, embedder, device)
    if detector is not None and "adapt" in settings.model_fields_set:
        return job
    # Given boxes leave nothing to adapt, and settings that were tuned hold for the detector as it was then.
    if detector is None or config.fitted != Fitted():
        return _adapting(job, "never")
    mode = _inherited_mode(job, features)
    if mode == "never":
        log.info("The cameras are not checked, like the footage that the store has. --adapt auto checks them.")
    return _adapting(job, mode) if mode else job


def _inherited_mode(job: Job, features: str | None) -> str | None:
    """That of the feature set which the footage joins, or else of one whose detections it can share."""
    parts = [*read_manifests(job.store, "manifests"), *read_manifests(job.store, "plans")]
    recipes = [part.recipe for part in [part for part in parts if part.name == features] or parts]
    identities, own = {recipe.identity for recipe in recipes}, job.settings.model_dump(mode="json")
    joined = {mode for mode in _MODES if recipe_of(_adapting(job, mode)).identity in identities}
    shared = {
        recipe.settings.get("adapt", "never")
        for recipe in recipes
        if recipe.settings and all(recipe.settings.get(name) == own[name] for name in _DETECTION)
    }
    return next((mode for mode in _MODES if mode in (joined or shared)), None)


def _adapting(job: Job, mode: str) -> Job:
    return replace(job, settings=job.settings.model_copy(update={"adapt": mode}))
