"""`mcmot track`."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from mcmot.cluster import spread
from mcmot.config import Config, load_config, with_flags
from mcmot.digests import digest
from mcmot.errors import McmotError
from mcmot.frames import Frames
from mcmot.locations import Location, Place
from mcmot.outputs import check_folder
from mcmot.store import FeatureSet, open_features
from mcmot.tracking.methods import track_recording
from mcmot.tracks import TRACKS_FOLDER_FILES, Origin, TrackedRecording, Tracks, write_tracks

log = logging.getLogger(__name__)

# Fewer frames than this are tracked before Ray would have started.
_SPREAD_FRAMES = 500_000


@dataclass(frozen=True)
class TrackingPlan:
    """Which recordings need tracking, and which the output folder already has with these features and settings."""

    keys: dict[str, str]  # by recording, a digest of all that shapes its tracks
    reused: frozenset[str]

    @property
    def to_track(self) -> list[str]:
        return [name for name in self.keys if name not in self.reused]


def track(
    store: Place,
    *,
    out: Place,
    config: Place | Config | None = None,
    method: str | None = None,
    features: str | None = None,
    address: str | None = None,
) -> Tracks:
    """Join a store's boxes into tracks, within and across cameras, and write them to the folder `out`.

    Recordings that the folder already has, from the same features and settings, are not tracked again.
    """
    settings = with_flags(load_config(config), method=method)
    return track_features(open_features(store, features), settings, out, config, address=address)


def plan_tracking(
    store: Place,
    *,
    out: Place,
    config: Place | Config | None = None,
    method: str | None = None,
    features: str | None = None,
) -> TrackingPlan:
    """What `track` would compute and reuse. Writes nothing."""
    settings, opened = with_flags(load_config(config), method=method), open_features(store, features)
    opened.check(settings)
    return _plan(opened, settings, Location.of(out))


def track_features(
    features: FeatureSet, settings: Config, out: Place, config: Place | Config | None, *, address: str | None
) -> Tracks:
    """`track`, for features and settings at hand. `config` is where the settings came from."""
    notes = features.check(settings)
    for note in notes:
        log.warning(note)
    folder = check_folder(out, [*TRACKS_FOLDER_FILES, *settings.fitted.models])
    plan = _plan(features, settings, folder)
    if plan.reused:
        log.info(f"Reusing the tracks of {len(plan.reused):,} recording(s); {len(plan.to_track):,} to track.")
    pieces = [replace(features, sources=features.by_recording[name]) for name in plan.to_track]
    is_large = sum(sum(source.shard_frames) for piece in pieces for source in piece.sources) > _SPREAD_FRAMES
    fresh = spread(
        partial(_track_one, settings), pieces, is_large=is_large, address=address, reads=[features.store.folder]
    )
    origin = Origin(
        store=str(features.store.folder),
        features=features.name,
        config=None if config is None or isinstance(config, Config) else str(Location.of(config)),
        notes=(*features.problems, *notes),
    )
    return write_tracks(folder, origin, settings, _in_order(plan, fresh, folder))


def _plan(features: FeatureSet, settings: Config, folder: Location) -> TrackingPlan:
    package = Path(__file__).parents[1]
    files = sorted(file for file in package.glob("tracking/**/*") if file.is_file() and "__pycache__" not in file.parts)
    code = digest(*(file.read_bytes() for file in (*sorted(package.glob("*.py")), *files)))
    described = settings.model_dump(mode="json", exclude={"extract": True, "fitted": {"models"}})
    cameras = [settings.camera(name).model_dump(mode="json") for name in settings.cameras]
    shared = digest(code, described, cameras, *settings.fitted.models, *settings.fitted.models.values())
    keys = {name: digest(shared, sources) for name, sources in features.by_recording.items()}
    try:
        earlier = Tracks.open(folder)
        reused = [name for name, one in earlier.recordings.items() if one.key == keys.get(name)]
        for name in reused:
            earlier.read_recording(name)
    except McmotError:  # Nothing is there yet, or it is damaged.
        reused = []
    return TrackingPlan(keys, frozenset(reused))


def _track_one(settings: Config, features: FeatureSet) -> tuple[pa.Table, pa.Table] | None:
    views = features.read(features.recordings[0])
    if not views:
        return None
    return track_recording(views, settings).to_arrow(), Frames.concat([view.frames for view in views]).to_arrow()


def _in_order(
    plan: TrackingPlan, fresh: Iterator[tuple[pa.Table, pa.Table] | None], folder: Location
) -> Iterator[tuple[str, TrackedRecording, pa.Table, pa.Table]]:
    earlier = Tracks.open(folder) if plan.reused else None
    for name, key in plan.keys.items():
        tables = earlier.read_recording(name) if earlier and name in plan.reused else next(fresh)
        if tables is not None:
            boxes, frames = tables
            yield name, TrackedRecording(key, len(boxes), len(np.unique(boxes["id"]))), boxes, frames
    next(fresh, None)  # Lets Ray end.
