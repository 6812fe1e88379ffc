"""Ranking tracks by how much they look like a crop, or like other tracks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcmot.tracking.cross_camera.appearance import AppearanceSpace, Means

_PRIOR_TRACKS = 3  # the mean of a camera with few tracks is mostly those vehicles, so it is drawn to the overall mean


class Gallery:
    """The T tracks of some views, end to end. A camera may have several views, one for each recording."""

    def __init__(self, cameras: Sequence[str], views: Sequence[Means]) -> None:
        self._cameras, self._tracks = np.array(cameras), np.array([len(view.vectors) for view in views])
        overall = np.average([view.bias for view in views], axis=0, weights=self._tracks).astype(np.float32)
        kept = [(view.bias - overall) * (_PRIOR_TRACKS / (len(view.vectors) + _PRIOR_TRACKS)) for view in views]
        views = [replace(v, vectors=v.vectors + k, bias=v.bias - k) for v, k in zip(views, kept, strict=True)]
        self._biases = np.array([view.bias for view in views])
        self._space = AppearanceSpace.fit(views)
        self._appearance = self._space.appearance(
            *(np.concatenate([getattr(v, n) for v in views]) for n in ("vectors", "support"))
        )

    def like_crop(self, embedding: np.ndarray, camera: str | None = None) -> np.ndarray:
        """(T,) similarities to a crop's embedding. With no camera named, it is taken to be from the likeliest."""
        if camera is None:
            distance = np.linalg.norm((embedding - self._biases) @ self._space.projection, axis=1)
            camera = self._cameras[distance.argmin()]
        bias = np.average(self._biases, axis=0, weights=self._tracks * (self._cameras == camera))
        crop = self._space.appearance((embedding - bias)[None], np.ones(1))
        return crop.scores(slice(None), self._appearance, slice(None))[0]

    def like_tracks(self, tracks: np.ndarray) -> np.ndarray:
        """(T,) the mean similarity to some of the tracks; those that were seen best count most."""
        scores = self._appearance.scores(tracks, self._appearance, slice(None))
        return np.average(scores, axis=0, weights=1 - self._appearance.doubt[tracks])
