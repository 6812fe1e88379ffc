"""Incremental tracking: only the recordings that a tracks folder lacks, or has from other inputs, are tracked."""

import logging
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from mcmot.archive.corrections.folder import kept_corrections, reading_uncorrected, tracking_key, write_corrected
from mcmot.archive.replacing import tell_replaced
from mcmot.config import METHODS, Config, load_config
from mcmot.config.keys import settings_key
from mcmot.errors import McmotError
from mcmot.io.digests import digest
from mcmot.io.locations import Location, Place
from mcmot.io.outputs import check_folder
from mcmot.io.revisions import code_revision
from mcmot.runtime.cluster import has_cluster
from mcmot.runtime.progress import progress_bar
from mcmot.runtime.spreading import spread
from mcmot.store import FeatureSet
from mcmot.tables.frames import Frames
from mcmot.tracking.pipeline import track_recording
from mcmot.tracking.sway import with_shift
from mcmot.tracks.folder import TRACKS_FOLDER_FILES, Origin, Recording, TrackedRecording, Tracks

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrackingPlan:
    """Which recordings need tracking, and which the output folder already has with these features and settings."""

    keys: dict[str, str]  # by recording, a digest of all that shapes its tracks
    reused: frozenset[str]

    @property
    def to_track(self) -> list[str]:
        return [name for name in self.keys if name not in self.reused]


def track_features(
    features: FeatureSet,
    settings: Config,
    out: Place,
    config: Place | Config | None,
    *,
    address: str | None,
    remarks: tuple[str, ...] = (),
) -> Tracks:
    """`track`, for features and settings at hand. `config` is where the settings came from."""
    notes = features.check(settings)
    for note in notes:
        log.warning(note)
    folder = check_folder(out, [*TRACKS_FOLDER_FILES, *settings.fitted.models])
    _spare_tuned_models(folder, settings)
    plan, corrections = plan_features(features, settings, folder), kept_corrections(folder)
    tell_replaced(folder, features)
    if plan.reused:
        log.info(f"Reusing the tracks of {len(plan.reused):,} recording(s); {len(plan.to_track):,} to track.")
    untracked = [replace(features, sources=features.by_recording[name]) for name in plan.to_track]
    frames = sum(sum(source.shard_frames) for one in untracked for source in one.sources)
    is_large = frames > METHODS[settings.method].frames_worth_ray
    on_ray = len(untracked) > 1 and (is_large or has_cluster(address))
    fresh = spread(
        partial(_track_one, settings), untracked, on_ray=on_ray, address=address, reads=[features.store.folder]
    )
    origin = Origin(
        store=str(features.store.folder),
        features=features.name,
        config=None if config is None or isinstance(config, Config) else str(Location.of(config)),
        notes=(*features.problems, *notes, *remarks),
        gaps=len(features.problems),
    )
    with closing(fresh), closing(_in_order(plan, fresh, folder)) as recordings:
        timezones = {source.timezone for source in features.sources if source.dated}
        return write_corrected(folder, origin, settings, recordings, corrections, timezones)


def _spare_tuned_models(folder: Location, settings: Config) -> None:
    """Tracks keep a copy of their fitted models, under the names that the folder's own config may use for others."""
    try:
        theirs = load_config(folder).fitted.models
    except McmotError:  # The folder holds no config.
        return
    if taken := [name for name, content in settings.fitted.models.items() if theirs.get(name, content) != content]:
        raise McmotError(f"{folder / taken[0]} is a model of the config in that folder. Give --out another folder.")


def plan_features(features: FeatureSet, settings: Config, folder: Location) -> TrackingPlan:
    shared = digest(code_revision(), settings_key(settings))
    keys = {name: digest(shared, sources) for name, sources in features.by_recording.items()}
    try:
        earlier = Tracks.at(folder)
        reused = [name for name, one in earlier.recordings.items() if tracking_key(one) == keys.get(name)]
        with reading_uncorrected(earlier) as read:
            for name in reused:
                read(name)
    except McmotError:  # Nothing is there yet, or it is damaged.
        reused = []
    return TrackingPlan(keys, frozenset(reused))


def _track_one(settings: Config, features: FeatureSet) -> tuple[pa.Table, pa.Table] | None:
    views = [with_shift(view) for view in features.read(features.recordings[0])]
    if not views:
        return None
    return track_recording(views, settings).to_arrow(), Frames.concat([view.frames for view in views]).to_arrow()


def _in_order(
    plan: TrackingPlan, fresh: Iterator[tuple[pa.Table, pa.Table] | None], folder: Location
) -> Generator[Recording, None, None]:
    with ExitStack() as stack:
        earlier = stack.enter_context(reading_uncorrected(Tracks.at(folder))) if plan.reused else None
        is_archive = len(plan.keys) > 1
        advance = stack.enter_context(progress_bar("Tracking", len(plan.keys), "recordings")) if is_archive else None
        for name, key in plan.keys.items():
            if tables := earlier(name) if earlier and name in plan.reused else next(fresh):
                yield name, TrackedRecording.of(key, tables[0]), *tables
            if advance:
                advance(1)
