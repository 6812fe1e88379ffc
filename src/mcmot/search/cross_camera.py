"""Fitting the camera network on labels."""

from collections.abc import Callable, Sequence

import numpy as np

from mcmot.config import Config, Fitted
from mcmot.scoring import match_boxes
from mcmot.search.segments import LabelledSegment
from mcmot.search.session import Search
from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View
from mcmot.tracking.cross_camera import busy_views
from mcmot.tracking.cross_camera.fitted import network_files
from mcmot.tracking.cross_camera.pairs import describe_cameras, have_embeddings
from mcmot.tracking.cross_camera.training import LabelledTracks, never_linked, train_network
from mcmot.tracking.cross_camera.visits import Visits


def tune_network(search: Search) -> None:
    """Fit the network, and keep it if it beats what the recordings' own matches teach, on held-out recordings."""
    if search.embedder is None or all(len(segment.views) < 2 for segment in search.recordings):
        return
    unlinked: dict[str, None] = {}

    def fit(segments: Sequence[LabelledSegment], config: Config) -> Config:
        return fit_network(segments, config, search.embedder, unlinked.setdefault)

    search.fit("camera network", fit, overall=True)
    if unlinked:
        search.note(
            f"The labels of {', '.join(unlinked)} are not linked across cameras, so no links are learned from them."
        )


def fit_network(
    segments: Sequence[LabelledSegment], config: Config, embedder: str | None, skip: Callable[[str], object]
) -> Config:
    """`config` with a network among its models, or itself where the labels hold too few links.

    `skip` is told of each recording whose labels were never linked across cameras.
    """
    reach = config.across.max_travel_seconds
    tracked = ((segment, busy_views(segment.tracked(config))) for segment in segments if len(segment.views) > 1)
    recordings = [
        _labelled(segment, views, reach) for segment, views in tracked if len(views) > 1 and have_embeddings(views)
    ]
    unlinked = never_linked(recordings)
    for name in unlinked:
        skip(name)
    network = train_network([recording for recording in recordings if recording.name not in unlinked])
    if network is None:
        return config
    fitted = Fitted(embedder=embedder, models=config.fitted.models | network_files(network))
    return config.model_copy(update={"fitted": fitted})


def _labelled(segment: LabelledSegment, views: Sequence[View], reach: float) -> LabelledTracks:
    visits = [Visits.of(view) for view in views]
    ids = np.unique(np.asarray(segment.labels.id))
    cameras = {camera.visits.camera: camera for camera in describe_cameras(views, visits)}
    vehicles = {
        view.camera: _vehicles(view.boxes, own, segment.labels_of(view.camera), ids)
        for view, own in zip(views, visits, strict=True)
    }
    return LabelledTracks(segment.name, cameras, vehicles, reach)


def _vehicles(boxes: Boxes, visits: Visits, labels: Boxes, ids: np.ndarray) -> np.ndarray:
    """(T,) the place in `ids` of the vehicle that has half or more of each track's boxes, or -1."""
    label = match_boxes(boxes, labels).label_of_box
    vehicle = np.searchsorted(ids, np.asarray(labels.id)[label[label >= 0]])
    (track, vehicle), count = np.unique([visits.of_box[label >= 0], vehicle], axis=1, return_counts=True)
    most = 2 * count >= np.bincount(visits.of_box)[track]
    found = np.full(len(visits), -1)
    found[track[most]] = vehicle[most]
    return found
