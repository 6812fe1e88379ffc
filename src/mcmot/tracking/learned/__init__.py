"""`learned` within one camera: links scored by trees that learned traffic in simulation, and chosen all at once."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from mcmot.config import CameraSettings
from mcmot.tables.views import View
from mcmot.tracking.learned.association.breaks import cut_at_breaks, without_dead_frames
from mcmot.tracking.learned.association.doubles import merge_parts, without_doubles
from mcmot.tracking.learned.association.tracker import Tracker
from mcmot.tracking.learned.association.windows import Window, WindowResult, plan_windows, stitch
from mcmot.tracking.learned.models import Refinement, shipped
from mcmot.tracking.learned.scene import Scene

__all__ = ["track_camera"]

# Windows in progress at once. The kernels release the GIL, and each window costs memory.
_THREADS = 2
# Where this share of the boxes were parts of other vehicles, they misled the passes, so the rest are tracked again.
_DISTURBING_SHARE = 0.05
# In a shorter clip each vehicle is seen in too few poses to calibrate embeddings on, and they do more harm than good.
_LEAST_APPEARANCE_SECONDS = 15


def track_camera(view: View, settings: CameraSettings, models: Mapping[str, bytes]) -> View:
    """The view with ids from 1, false boxes dropped and gaps filled. `models` may hold trees that `tune` fitted."""
    if settings.keep_probability == 0:
        tracked = _track_windows(without_dead_frames(view), settings, models)
    else:
        first = _track_windows(without_dead_frames(without_doubles(view)), settings, models)
        tracked = merge_parts(first)
        if len(tracked.boxes) < (1 - _DISTURBING_SHARE) * len(first.boxes):
            wholes = tracked.with_boxes(tracked.boxes.take(~np.asarray(tracked.boxes.filled)))
            tracked = merge_parts(_track_windows(wholes, settings, models))
    return view.with_boxes(cut_at_breaks(tracked, settings.max_gap_seconds).boxes)


def _track_windows(view: View, settings: CameraSettings, models: Mapping[str, bytes]) -> View:
    def track_window(window: Window) -> WindowResult:
        scene = Scene.of(window.cut(view))
        if np.ptp(view.frames.time) < _LEAST_APPEARANCE_SECONDS:
            scene = replace(scene, appearance=None)
        refinement = Refinement.of(scene, models)
        tracker = Tracker(scene, refinement.base if refinement else shipped(), refinement)
        return WindowResult.of(scene, tracker.track(settings))

    windows = plan_windows(view, settings.max_gap_seconds)
    with ThreadPoolExecutor(_THREADS) as pool:
        return stitch(view, windows, pool.map(track_window, windows))
