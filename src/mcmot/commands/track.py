"""`mcmot track`."""

import json
import logging
from collections.abc import Iterator

import pyarrow as pa

from mcmot.config import Config, load_config, save_config, with_flags
from mcmot.frames import Frames
from mcmot.locations import Location, Place
from mcmot.outputs import claim_folder
from mcmot.store import FeatureSet, open_features
from mcmot.tracking.methods import track_recording
from mcmot.tracks import FRAMES_FILE, ORIGIN_FILE, SETTINGS_FILE, TRACKS_FILE, Tracks

log = logging.getLogger(__name__)


def track(
    store: Place,
    *,
    out: Place,
    config: Place | Config | None = None,
    method: str | None = None,
    features: str | None = None,
) -> Tracks:
    """Join a store's boxes into tracks, within and across cameras, and write them to the folder `out`."""
    settings = with_flags(load_config(config), method=method)
    return track_features(open_features(store, features), settings, out, config)


def track_features(features: FeatureSet, settings: Config, out: Place, config: Place | Config | None) -> Tracks:
    notes = features.check(settings)
    for note in notes:
        log.warning(note)
    folder = claim_folder(out, [TRACKS_FILE, FRAMES_FILE, SETTINGS_FILE, ORIGIN_FILE, *settings.fitted.models])
    tracks, frames = zip(*_recordings(features, settings), strict=True)
    (folder / TRACKS_FILE).write_parquet(pa.concat_tables(tracks))
    (folder / FRAMES_FILE).write_parquet(pa.concat_tables(frames))
    save_config(settings, folder / SETTINGS_FILE)
    origin = {
        "store": str(features.store.folder),
        "features": features.name,
        "config": None if config is None or isinstance(config, Config) else str(Location.of(config)),
        "notes": [*features.problems, *notes],
    }
    (folder / ORIGIN_FILE).write_bytes(json.dumps(origin, indent=1).encode())
    return Tracks.open(folder)


def _recordings(features: FeatureSet, settings: Config) -> Iterator[tuple[pa.Table, pa.Table]]:
    for recording in features.recordings:
        views = features.read(recording)
        yield track_recording(views, settings).to_arrow(), Frames.concat([view.frames for view in views]).to_arrow()
