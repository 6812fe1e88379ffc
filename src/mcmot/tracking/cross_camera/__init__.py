"""Link tracks across cameras through a camera network that is learned from the tracks themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mcmot.config import AcrossSettings
from mcmot.tables.columns import natural_key
from mcmot.tables.views import View
from mcmot.tracking.cross_camera.fitted import fitted_network
from mcmot.tracking.cross_camera.linking import likely_links
from mcmot.tracking.cross_camera.merging import NO_LINKS, merge
from mcmot.tracking.cross_camera.pairs import describe_cameras
from mcmot.tracking.cross_camera.visits import Visits


def link_cameras(views: Sequence[View], settings: AcrossSettings, models: Mapping[str, bytes]) -> list[View]:
    """Give the tracks of one recording ids that hold across its cameras, and each link its probability."""
    busy = busy_views(views)
    visits = [Visits.of(view) for view in busy]
    links = NO_LINKS
    if len(busy) > 1 and settings.min_probability < 1:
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
    """The views that have tracks, in the order by which a camera link names its two cameras."""
    return sorted((view for view in views if len(view.boxes)), key=lambda view: natural_key(view.camera))


def _with_ids(view: View, ids: np.ndarray, probability: np.ndarray) -> View:
    return view.with_boxes(replace(view.boxes, id=ids, link_probability=probability))
