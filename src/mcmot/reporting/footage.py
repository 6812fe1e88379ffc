"""Where the pixels of a tracks folder are now."""

import numpy as np

from mcmot.errors import McmotError
from mcmot.io.locations import Place
from mcmot.store import open_features
from mcmot.tables.frames import Frames


def located_frames(frames: Frames, store: Place | None, name: str) -> Frames:
    """The same frames. The feature set `name` of a `store` that saw the footage since it moved gives its new place."""
    if store is None:
        return frames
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
