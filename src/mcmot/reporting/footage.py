"""Where the pixels of a tracks folder are now."""

import numpy as np

from mcmot.errors import McmotError
from mcmot.frames import Frames
from mcmot.locations import Place
from mcmot.store import open_features
from mcmot.tracks import Tracks


def located_frames(tracks: Tracks, store: Place | None) -> Frames:
    """The tracks' frames. A `store` that has seen the footage since it moved gives its present place."""
    if store is None:
        return tracks.frames
    features, cameras = open_features(store, tracks.features), tracks.frames.camera_rows()
    recordings = [name for name in dict.fromkeys(own for own, _ in cameras) if name in features.recordings]
    stored = {(name, view.camera): view.frames for name in recordings for view in features.read(name, embeddings=False)}
    tables = []
    for (recording, camera), rows in cameras.items():
        own, tracked = stored.get((recording, camera)), tracks.frames.frame[rows]
        if own is None or not np.isin(tracked, own.frame).all():
            raise McmotError(f"{store} lacks frames of camera {camera} in {recording}. Is it these tracks' store?")
        tables.append(own.take(np.isin(own.frame, tracked)))
    return Frames.concat(tables)
