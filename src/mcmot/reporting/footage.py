"""Where the pixels of a tracks folder are now, and which of them are gone."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from mcmot.errors import McmotError
from mcmot.footage.fingerprints import fingerprint
from mcmot.io.locations import Location, Place
from mcmot.store import FeatureSet, list_features, open_features
from mcmot.store.fingerprints import read_fingerprints
from mcmot.store.folder import Store
from mcmot.store.manifest import by_camera
from mcmot.tables.columns import text_column
from mcmot.tables.frames import Frames
from mcmot.tracks.folder import Tracks


def feature_set(tracks: Tracks, store: Place | None) -> FeatureSet:
    """The one that the tracks were made from. `store` is their store, if it has moved."""
    for features in list_features(Store.open(store or tracks.store)):
        if features.name == tracks.features:
            return features
    raise McmotError(f"The store {store or tracks.store} no longer has the feature set `{tracks.features}`.")


def located_frames(frames: Frames, tracks: Tracks, store: Place | None) -> Frames:
    """Some of the tracks' frames, with no source where their file now holds other footage.

    A `store` that saw the footage since it moved gives its new place.
    """
    if store is not None:
        frames = _as_stored(frames, store, tracks.features)
    with suppress(McmotError):  # Without the store, nothing says what the files held.
        frames = _without_replaced(frames, feature_set(tracks, store))
    return frames


def _as_stored(frames: Frames, store: Place, name: str) -> Frames:
    features, cameras = open_features(store, name), frames.camera_rows()
    recordings = [own for own in features.recordings if own in frames.recording.categories]
    stored = {(own, view.camera): view.frames for own in recordings for view in features.read(own, embeddings=False)}
    tables = []
    for (recording, camera), rows in cameras.items():
        own, tracked = stored.get((recording, camera)), frames.frame[rows]
        if own is None or not np.isin(tracked, own.frame).all():
            raise McmotError(f"{store} lacks frames of camera {camera} in {recording}. Is it these tracks' store?")
        tables.append(own.take(np.isin(own.frame, tracked)))
    return Frames.concat(tables)


def _without_replaced(frames: Frames, features: FeatureSet) -> Frames:
    """The store knows of a name that was extracted again with other footage. Otherwise the file itself must tell."""
    sources = by_camera(features.sources)
    videos = {source.path for source in features.sources if not source.images} & {*frames.source.unique()}
    gone = frames.source.isin(_overwritten(features.store, videos))
    for camera, rows in frames.camera_rows().items():
        ends = np.cumsum([source.frame_count for source in sources[camera]])
        has_lost_name = np.array([*(not (source.path or source.is_imported) for source in sources[camera]), False])
        gone[rows] |= has_lost_name[np.searchsorted(ends, frames.frame[rows])]
    return replace(frames, source=text_column(np.where(gone, "", frames.source))) if gone.any() else frames


def _overwritten(store: Store, paths: Collection[str]) -> list[str]:
    """The files that hold nothing that the store has seen in them. One that has only grown still does."""
    seen: dict[str, dict[tuple[int, int], str]] = {}
    for (path, size, modified_ns), content in read_fingerprints(store).items():
        if path in paths:
            seen.setdefault(path, {})[size, modified_ns] = content
    listing = cache(Location.entries)

    def is_overwritten(file: Location, known: dict[tuple[int, int], str]) -> bool:
        info = listing(file.parent).get(file)
        if info is None or (info.size, info.mtime_ns) in known:
            return False
        return all(fingerprint(file, size) != content for (size, _), content in known.items())

    return [path for path, known in seen.items() if is_overwritten(Location.of(path), known)]
