"""Boxes that have no pixels, written as shards."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from mcmot.io.digests import digest
from mcmot.store.folder import Store
from mcmot.store.manifest import ManifestFile, Recipe, Source, read_manifests
from mcmot.store.plans import planned
from mcmot.store.publishing import publish
from mcmot.store.shards import Detections, vectors_table
from mcmot.tables.boxes import arrow_column, unit_length
from mcmot.tables.views import View


def import_views(store: Store, name: str, recipe: Recipe, views: Sequence[View]) -> None:
    """Add each camera to a feature set as one shard, named by its content."""
    part = ManifestFile(name, recipe, list(map(_source, views)))
    store.create()
    with planned(store, part, {}):
        for view, source in zip(views, part.sources, strict=True):
            boxes = view.boxes
            label = pa.nulls(len(boxes), pa.string()) if boxes.label is None else arrow_column(boxes.label)
            detections = Detections(*_numbers(view), label)
            store.file("detections", source.detections[0]).write_parquet(detections.to_arrow())
            if boxes.embedding is not None:
                vectors = vectors_table(detections, np.arange(len(boxes)), unit_length(boxes.embedding))
                store.file("embeddings", source.embeddings[0]).write_parquet(vectors)
        publish(store, part, read_manifests(store, "manifests"))


def _numbers(view: View) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    return view.frames.frame, view.frames.time, view.frames.size, view.step, view.boxes.xywh, view.boxes.confidence


def _source(view: View) -> Source:
    boxes, frames = view.boxes, view.frames
    key = digest(*_numbers(view), *(() if boxes.label is None else (list(boxes.label.categories), boxes.label.codes)))
    vectors_key = "" if boxes.embedding is None else digest(key, boxes.embedding)
    is_dated = not np.isnan(frames.clock[0])
    return Source(
        recording=view.recording,
        camera=view.camera,
        path="",
        fingerprint=vectors_key or key,
        start=float(frames.clock[0] - frames.time[0]) if is_dated else 0.0,
        dated=is_dated,
        seconds=max(0.0, float(frames.time[-1])),
        frame_count=int(frames.frame[-1]),
        images=[],
        image_frames=[],
        shard_frames=[len(frames)],
        detections=[key],
        embeddings=[vectors_key],
        parts=[""],
        problems=[],
        timezone=frames.timezone[0],
    )
