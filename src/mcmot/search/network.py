"""Fitting the camera network on labels."""

from collections.abc import Callable, Sequence

import numpy as np

from mcmot.boxes import Boxes
from mcmot.config import Config, Fitted
from mcmot.scoring import match_boxes
from mcmot.search.pieces import Piece
from mcmot.search.session import Search
from mcmot.tracking.network import busy_views, can_link
from mcmot.tracking.network.fitted import network_files
from mcmot.tracking.network.pairs import describe_cameras
from mcmot.tracking.network.training import Labelled, never_linked, train_network
from mcmot.tracking.network.visits import Visits
from mcmot.views import View


def tune_network(search: Search) -> None:
    """Fit the network, and keep it if it beats what the recordings' own matches teach, on held-out recordings."""
    if search.embedder is None or all(len(piece.views) < 2 for piece in search.recordings):
        return
    unlinked: dict[str, None] = {}

    def fit(pieces: Sequence[Piece], config: Config) -> Config:
        return fit_network(pieces, config, search.embedder, unlinked.setdefault)

    search.fit("camera network", fit, overall=True)
    if unlinked:
        search.note(
            f"The labels of {', '.join(unlinked)} are not linked across cameras, so no links are learned from them."
        )


def fit_network(pieces: Sequence[Piece], config: Config, embedder: str | None, skip: Callable[[str], object]) -> Config:
    """`config` with a network among its models, or itself where the labels hold too few links.

    `skip` is told of each recording whose labels were never linked across cameras.
    """
    reach = config.across.max_travel_seconds
    tracked = ((piece, busy_views(piece.tracked(config))) for piece in pieces if len(piece.views) > 1)
    recordings = [_labelled(piece, views, reach) for piece, views in tracked if can_link(views)]
    unlinked = never_linked(recordings)
    for name in unlinked:
        skip(name)
    network = train_network([recording for recording in recordings if recording.name not in unlinked])
    if network is None:
        return config
    fitted = Fitted(embedder=embedder, models=config.fitted.models | network_files(network))
    return config.model_copy(update={"fitted": fitted})


def _labelled(piece: Piece, views: Sequence[View], reach: float) -> Labelled:
    visits = [Visits.of(view) for view in views]
    ids = np.unique(np.asarray(piece.labels.id))
    cameras = {camera.visits.camera: camera for camera in describe_cameras(views, visits)}
    vehicles = {
        view.camera: _vehicles(view.boxes, own, piece.labels_of(view.camera), ids)
        for view, own in zip(views, visits, strict=True)
    }
    return Labelled(piece.name, cameras, vehicles, reach)


def _vehicles(boxes: Boxes, visits: Visits, labels: Boxes, ids: np.ndarray) -> np.ndarray:
    """(T,) the place in `ids` of the vehicle that has half or more of each track's boxes, or -1."""
    label = match_boxes(boxes, labels).label_of_box
    vehicle = np.searchsorted(ids, np.asarray(labels.id)[label[label >= 0]])
    (track, vehicle), count = np.unique([visits.of_box[label >= 0], vehicle], axis=1, return_counts=True)
    most = 2 * count >= np.bincount(visits.of_box)[track]
    found = np.full(len(visits), -1)
    found[track[most]] = vehicle[most]
    return found
