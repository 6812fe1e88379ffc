"""Boxes that have no pixels, written as shards."""

import numpy as np
import pyarrow as pa

from mcmot.boxes import arrow_column, unit_length
from mcmot.digests import digest
from mcmot.store.folder import Store
from mcmot.store.manifest import Source
from mcmot.store.shards import Detections, vectors_table
from mcmot.views import View


def write_view(store: Store, view: View) -> Source:
    """One camera as one shard, named by its content."""
    boxes, frames = view.boxes, view.frames
    label = pa.nulls(len(boxes), pa.string()) if boxes.label is None else arrow_column(boxes.label)
    numbers = (frames.frame, frames.time, frames.size, view.step, boxes.xywh, boxes.confidence)
    key = digest(*numbers, *(() if boxes.label is None else (list(boxes.label.categories), boxes.label.codes)))
    detections = Detections(*numbers, label)
    store.file("detections", key).write_parquet(detections.to_arrow())
    vectors_key = ""
    if boxes.embedding is not None:
        vectors_key = digest(key, boxes.embedding)
        vectors = vectors_table(detections, np.arange(len(boxes)), unit_length(boxes.embedding))
        store.file("embeddings", vectors_key).write_parquet(vectors)
    return Source(
        recording=view.recording,
        camera=view.camera,
        path="",
        fingerprint=vectors_key or key,
        start=0.0,
        dated=False,
        seconds=float(frames.time[-1]),
        frame_count=int(frames.frame[-1]),
        images=[],
        image_frames=[],
        shard_frames=[len(frames)],
        detections=[key],
        embeddings=[vectors_key],
        parts=[""],
        problems=[],
    )
