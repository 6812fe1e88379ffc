"""The index that `find` searches: one entry for each visit of a vehicle to a camera."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from mcmot.answers import visit_of_box
from mcmot.errors import McmotError
from mcmot.retrieval.gallery import Gallery
from mcmot.store import FeatureSet
from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View
from mcmot.tracking.cross_camera.appearance import Means
from mcmot.tracking.cross_camera.visits import Visits, view_quality
from mcmot.tracks.folder import Tracks


def index_tracks(folder: Tracks, features: FeatureSet) -> tuple[pd.DataFrame, Boxes, Gallery]:
    """A row, the best box and the appearance of each visit of a vehicle to a camera."""
    if features.embedder is None:
        raise McmotError(f"The feature set `{features.name}` has no embeddings to compare. Extract with an --embedder.")
    views = len(folder.boxes.camera_rows())
    cameras, means, best, spans = [], [], [], []
    for view, ids in _embedded_tracks(folder, features):
        visits = Visits.of(view)
        by_quality = np.argsort(-view_quality(view), kind="stable")
        rows = by_quality[np.unique(visits.of_box[by_quality], return_index=True)[1]]
        cameras.append(view.camera)
        means.append(Means.of(view, visits, views))
        best.append(replace(view.boxes, id=ids, embedding=None, parts=None).take(rows))
        spans.append(np.column_stack([visits.enter, visits.leave, means[-1].support]))
    if not means:
        raise McmotError(f"{folder.folder} has no track whose boxes are in the store. Run `mcmot track` again.")
    boxes = Boxes.concat(best)
    table = boxes.to_pandas()
    enter, leave, support = np.concatenate(spans).T
    times = {"enter_time": enter.round(3), "leave_time": leave.round(3), "frame": boxes.frame, "support": support}
    return table[["recording", "id", "camera"]].assign(**times), boxes, Gallery(cameras, means)


def _embedded_tracks(folder: Tracks, features: FeatureSet) -> Iterator[tuple[View, np.ndarray]]:
    """Each camera's stored boxes that are in a track, with their visit for an id, and the vehicle of each."""
    boxes, visit, tracked = folder.boxes, visit_of_box(folder.boxes), folder.boxes.camera_rows()
    recordings = {recording for recording, _ in tracked}
    for view in (view for name in features.recordings if name in recordings for view in features.read(name)):
        rows = tracked.get((view.recording, view.camera), np.zeros(0, np.int64))
        stored, own = (pd.DataFrame(np.c_[table.frame, table.xywh]) for table in (view.boxes, boxes.take(rows)))
        found = stored.drop_duplicates().reset_index().merge(own.assign(row=rows))
        if len(found):
            row = found["row"].to_numpy()
            embedded = replace(view.boxes.take(found["index"].to_numpy()), id=visit[row])
            yield view.with_boxes(embedded), np.asarray(boxes.id)[row]
