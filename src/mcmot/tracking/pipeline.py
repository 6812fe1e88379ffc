"""What every method's two tracking steps have around them: zones, the lowest score, and the columns of tracks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcmot.config import METHODS, CameraSettings, Config
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import repeated_text
from mcmot.tables.views import View
from mcmot.tracking.classes import with_one_class
from mcmot.tracking.requirements import check_embeddings
from mcmot.tracking.sway import box_shift, with_shift
from mcmot.tracking.zones import in_zones


def admitted(view: View, settings: CameraSettings, method: str) -> np.ndarray:
    """Which boxes are confident enough and stand in no restricted zone. Zones move with the picture's shift."""
    keep = view.boxes.confidence >= (METHODS[method].min_score if settings.min_score is None else settings.min_score)
    if settings.zones:
        keep &= ~in_zones(view.boxes.xywh - np.pad(box_shift(view), ((0, 0), (0, 2))), view.frame_size, settings.zones)
    return keep


def admit(view: View, settings: CameraSettings, method: str) -> View:
    """The view with the picture's shift, and with only the boxes that the tracker is to see."""
    return _admitted_only(with_shift(view), settings, method)


def _admitted_only(view: View, settings: CameraSettings, method: str) -> View:
    keep = admitted(view, settings, method)
    return view if keep.all() else view.with_boxes(view.boxes.take(keep))


def track_within(view: View, config: Config) -> View:
    """One camera's admitted boxes, with ids of that camera's own."""
    method, settings = METHODS[config.method], config.camera(view.camera)
    view = admit(view, settings, config.method)
    if method.needs_embeddings:
        check_embeddings(view, config.method)
    tracked = method.track_camera(view, settings, config.fitted.models)
    if tracked.boxes.filled is None:
        return tracked
    # The gap that a zone cuts in a track must not be filled.
    return _admitted_only(tracked, settings, config.method)


def link_across(views: Sequence[View], config: Config) -> list[View]:
    """A recording's tracked cameras, with ids that hold across them."""
    return METHODS[config.method].link_cameras(views, config.across, config.fitted.models)


def track_recording(views: Sequence[View], config: Config) -> Boxes:
    """Tracks for one recording's cameras, without embeddings."""
    linked = link_across([track_within(view, config) for view in views], config)
    return Boxes.concat([_as_tracks(view.boxes) for view in with_one_class(linked)])


def _as_tracks(boxes: Boxes) -> Boxes:
    """The same columns whatever the method and the camera."""
    count = len(boxes)
    return replace(
        boxes,
        embedding=None,
        parts=None,
        score=boxes.confidence,
        label=repeated_text("vehicle", count) if boxes.label is None else boxes.label,
        filled=np.zeros(count, bool) if boxes.filled is None else boxes.filled,
        link_probability=np.full(count, np.nan) if boxes.link_probability is None else boxes.link_probability,
    )
