"""Link tracks across cameras through a camera network that is learned from the tracks themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mcmot.config import AcrossSettings
from mcmot.tables.columns import natural_key
from mcmot.tables.views import View
from mcmot.tracking.cross_camera.fitted import fitted_network
from mcmot.tracking.cross_camera.merging import NO_LINKS, TrackLinks, merge
from mcmot.tracking.cross_camera.network import CameraNetwork, find_links, learn_network
from mcmot.tracking.cross_camera.pairs import CameraTracks, describe_cameras
from mcmot.tracking.cross_camera.visits import Visits


def link_cameras(views: Sequence[View], settings: AcrossSettings, models: Mapping[str, bytes]) -> list[View]:
    """Give the tracks of one recording ids that hold across its cameras, and each link its probability."""
    busy = busy_views(views)
    visits = [Visits.of(view) for view in busy]
    links = NO_LINKS
    if can_link(busy) and settings.min_probability < 1:
        links = likely_links(describe_cameras(busy, visits), settings, fitted_network(models))
    labelled = {
        view.camera: _with_ids(view, np.zeros(0, np.int64), np.zeros(0)) for view in views if not len(view.boxes)
    }
    if busy:
        vehicle, probability = merge(visits, links, settings.min_probability)
        starts = np.cumsum([0, *map(len, visits)])
        for view, own, start in zip(busy, visits, starts, strict=False):
            labelled[view.camera] = _with_ids(view, vehicle[start + own.of_box], probability[start + own.of_box])
    return [labelled[view.camera] for view in views]


def busy_views(views: Sequence[View]) -> list[View]:
    """The views that have tracks, in the order by which a road names its two cameras."""
    return sorted((view for view in views if len(view.boxes)), key=lambda view: natural_key(view.camera))


def can_link(busy: Sequence[View]) -> bool:
    """Times alone are no evidence that two tracks are one vehicle."""
    return len(busy) > 1 and all(view.boxes.embedding is not None for view in busy)


def likely_links(cameras: Sequence[CameraTracks], settings: AcrossSettings, fitted: CameraNetwork | None) -> TrackLinks:
    """Learn the recording's network, and follow it."""
    # Lags are told apart in steps that grow with the reach, so a raised reach stops at the recording's length.
    length = np.ptp([camera.visits.middle[[0, -1]] for camera in cameras])
    reach = min(settings.max_travel_seconds, max(float(length), AcrossSettings().max_travel_seconds))
    network = learn_network(cameras, reach, fitted)
    return NO_LINKS if network is None else find_links(cameras, network, reach)


def _with_ids(view: View, ids: np.ndarray, probability: np.ndarray) -> View:
    return view.with_boxes(replace(view.boxes, id=ids, link_probability=probability))
