"""Feature sets: what readers see of a store."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from mcmot.config import METHODS, Config, ExtractSettings
from mcmot.config.documents import validated
from mcmot.config.fit import check_fit, listed
from mcmot.errors import McmotError
from mcmot.io.locations import Place
from mcmot.store.checks import CameraCheck, checks_by_camera
from mcmot.store.folder import Store
from mcmot.store.manifest import ManifestFile, Recipe, Source, by_camera, current_sources, read_manifests
from mcmot.store.reading import read_camera
from mcmot.store.shards import read_detections
from mcmot.tables.columns import natural_key
from mcmot.tables.views import View

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FeatureSet:
    """The boxes and embeddings that one detector, embedder and sampling gave."""

    store: Store
    name: str
    recipe: Recipe
    sources: Sequence[Source]
    unfinished: Sequence[str] = ()  # footage that a job has planned and not finished
    part_keys: Sequence[str] = ()  # the manifest parts that make it

    @cached_property
    def by_recording(self) -> dict[str, list[Source]]:
        """The sources of each recording that has a readable frame."""
        found: dict[str, list[Source]] = {}
        for source in self.sources:
            found.setdefault(source.recording, []).append(source)
        return {name: own for name, own in found.items() if any(any(source.detections) for source in own)}

    @property
    def recordings(self) -> list[str]:
        return list(self.by_recording)

    @cached_property
    def cameras(self) -> list[str]:
        return sorted({source.camera for source in self.sources}, key=natural_key)

    @property
    def embedder(self) -> str | None:
        """The embedder's identity, as fitted configs record it; None without embeddings."""
        return self.recipe.embedder

    @property
    def settings(self) -> ExtractSettings | None:
        """How the set was extracted; None if it was imported."""
        settings = self.recipe.settings
        if settings is None:
            return None
        return validated(ExtractSettings, {"adapt": "never", **settings}, f"The store {self.store.folder}")

    @cached_property
    def checks(self) -> dict[str, CameraCheck]:
        """By camera, how much of its moving traffic is found; empty where no check was made."""
        return checks_by_camera(self.store, self.recipe, self.sources)

    @property
    def poor_cameras(self) -> list[str]:
        """One line for each camera whose traffic the detector misses too much of."""
        return [f"Camera {name}: {check.verdict}" for name, check in self.checks.items() if check.is_poor]

    @property
    def has_parts(self) -> bool:
        return any(any(source.parts) for source in self.sources)

    @property
    def problems(self) -> list[str]:
        """One line for each piece of footage that the set lacks."""
        lacking = [f"{source.path}: {problem}" for source in self.sources for problem in source.problems]
        return lacking + [f"{title}: its job is running, or was stopped" for title in self.unfinished]

    def read(self, recording: str, *, embeddings: bool = True) -> list[View]:
        """A recording's cameras in natural order, with boxes in canonical order."""
        sources = self.by_recording[recording]
        began = min((source.start for source in sources if source.dated), default=0.0)
        cameras = by_camera(sources).values()
        views = (read_camera(self.store, own, began if own[0].dated else 0.0, embeddings) for own in cameras)
        return [view for view in views if view is not None]

    def _has_a_frame(self) -> bool:
        """The first shard usually settles it."""
        keys = (key for source in self.sources for key in source.detections if key)
        try:
            return any(len(read_detections(self.store, key).source_frame) for key in keys)
        except McmotError:  # `read` says how to mend a damaged shard.
            return True

    def _cameras_without_signs(self) -> list[str]:
        """Those whose earliest footage was extracted under format version 1, which did not look for dead pictures."""
        earliest = {
            source.camera: source.detections[0]
            for source in reversed(self.sources)
            if source.detections and source.detections[0] and not source.is_imported
        }
        cameras = []
        for camera, key in earliest.items():
            with suppress(McmotError):  # `read` says how to mend a damaged shard.
                cameras += [camera] * (read_detections(self.store, key).pictures is None)
        return sorted(cameras, key=natural_key)

    def check(self, config: Config) -> list[str]:
        """Refuse an empty set, and a config for other cameras or another embedder. Returns what to tell the user."""
        if not self._has_a_frame():
            raise McmotError(f"The feature set `{self.name}` has no readable frame. See `mcmot store info`.")
        check_fit(config, self.cameras, self.embedder, f"the feature set `{self.name}`")
        notes = self.poor_cameras
        if older := self._cameras_without_signs():
            notes.append(
                f"An older mcmot extracted footage of {listed(older)}, so frozen or black pictures there count as "
                "filmed time. Extract into a new store to have them left out."
            )
        if config.cameras and (unnamed := [name for name in self.cameras if name not in config.cameras]):
            notes.append(f"The config does not name these cameras, so they get its defaults: {listed(unnamed)}.")
        several = any(len({source.camera for source in own}) > 1 for own in self.by_recording.values())
        if several and (why := METHODS[config.method].why_unlinked(config.across)):
            notes.append(why)
        return notes


def list_features(store: Store) -> list[FeatureSet]:
    """Every feature set that some job has finished adding to."""
    plans, manifests = read_manifests(store, "plans"), read_manifests(store, "manifests")
    sets = []
    for name in sorted({part.name for part in manifests}):
        parts = [part for part in manifests if part.name == name]
        recipe, sources = parts[-1].recipe, current_sources(parts)
        done = {source.fingerprint for source in sources}
        planned = (source for plan in plans if plan.recipe.identity == recipe.identity for source in plan.sources)
        unfinished = sorted({source.title for source in planned if source.fingerprint not in done})
        sets.append(FeatureSet(store, name, recipe, sources, unfinished, [part.key for part in parts]))
    return sets


def open_features(store: Place, name: str | None = None, *, sources: Sequence[Source] | None = None) -> FeatureSet:
    """The store's only feature set, or the named one; with `sources`, only those of it. Says if footage is missing."""
    opened = Store.open(store)
    sets = {features.name: features for features in list_features(opened)}
    if not sets:
        raise McmotError(
            f"The store {opened.folder} has no finished feature set. Run `mcmot extract` again; it resumes."
        )
    if name is None and len(sets) > 1:
        raise McmotError(f"The store {opened.folder} has several feature sets: {', '.join(sets)}. Give --features.")
    if name is not None and name not in sets:
        raise McmotError(f"The store {opened.folder} has no feature set `{name}`. It has: {', '.join(sets)}.")
    features = sets[name or next(iter(sets))]
    if sources is not None:
        # A file that has been overwritten since, like yesterday's `latest.mp4`, is still its camera's footage.
        cameras = by_camera(sources)
        earlier = [old for old in features.sources if not old.path and (old.recording, old.camera) in cameras]
        own = ManifestFile(features.name, features.recipe, [*earlier, *sources])
        return replace(features, sources=current_sources([own]), unfinished=())
    if problems := features.problems:
        log.warning("\n  ".join([f"The feature set `{features.name}` is incomplete:", *problems[:10]]))
        if len(problems) > 10:
            log.warning(f"  and {len(problems) - 10} more, which `mcmot store info` lists.")
    return features
