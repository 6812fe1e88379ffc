"""A camera's shards, put together as one view."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.io.locations import Location
from mcmot.store.folder import ShardKind, Store
from mcmot.store.manifest import Source
from mcmot.store.shards import Detections, read_detections, read_vectors
from mcmot.tables.boxes import PARTS, Boxes
from mcmot.tables.columns import repeated_text, text_column
from mcmot.tables.frames import Frames
from mcmot.tables.views import View

Item = TypeVar("Item")


class _Shard(NamedTuple):
    source: Source
    number: int
    frames_before: int  # in the camera's earlier files


def read_camera(store: Store, sources: Sequence[Source], began: float, embeddings: bool) -> View | None:
    """The camera that these sources make, given in order of time; None if none of its frames could be read."""
    before = np.cumsum([0, *(source.frame_count for source in sources)])
    shards = [
        _Shard(source, number, int(before[n]))
        for n, source in enumerate(sources)
        for number, key in enumerate(source.detections)
        if key
    ]
    try:
        found = _each(store, lambda shard: read_detections(store, shard.source.detections[shard.number]), shards)
        if not any(len(one.source_frame) for one in found):
            return None
        frames = _frames(shards, found, began)
        boxes = _boxes(frames, found)
        if embeddings:
            whole, parts = (_vectors(store, kind, shards, found) for kind in ("embeddings", "parts"))
            if parts is not None:
                parts = parts.reshape(len(boxes), len(PARTS), parts.shape[1] // len(PARTS))
            boxes = replace(boxes, embedding=whole, parts=parts)
    except McmotError as error:
        raise McmotError(f"{error} Run `mcmot store verify`, then extract or import again to rebuild it.") from error
    # Where a file begins before the last one has ended, the frames filmed twice count once.
    repeated = np.r_[False, frames.time[1:] <= np.maximum.accumulate(frames.time)[:-1]]
    if len(sources) > 1 and repeated.any():
        boxes, frames = boxes.take(~np.isin(boxes.frame, frames.frame[repeated])), frames.take(~repeated)
    return View(sources[0].recording, sources[0].camera, boxes.sorted(), frames)


def _each(store: Store, read: Callable[[Any], Item], items: Sequence[Any]) -> list[Item]:
    """Read many shards; from an object store, several at once."""
    if store.folder.is_local:
        return list(map(read, items))
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(read, items))


def _frames(shards: Sequence[_Shard], found: Sequence[Detections], began: float) -> Frames:
    pairs = list(zip(shards, found, strict=True))
    frame = np.concatenate([one.source_frame + shard.frames_before for shard, one in pairs])
    first = shards[0].source
    paths, source_frames = zip(*(_pixels(shard.source, one.source_frame) for shard, one in pairs), strict=True)
    return Frames(
        recording=repeated_text(first.recording, len(frame)),
        camera=repeated_text(first.camera, len(frame)),
        frame=frame,
        time=np.concatenate([one.time + (shard.source.start - began) for shard, one in pairs]),
        source=text_column(pa.concat_arrays(paths).dictionary_encode().to_pandas()),
        source_frame=np.concatenate(source_frames),
        size=np.concatenate([one.size for one in found]),
        clock=np.concatenate([one.time + (shard.source.start if first.dated else np.nan) for shard, one in pairs]),
        timezone=repeated_text("", len(frame)),
        dead=np.zeros(len(frame), bool),
        shift=np.full((len(frame), 2), np.nan),
    )


def _pixels(source: Source, source_frame: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """Each frame's file, and its number within that file."""
    if not source.images:
        return pa.repeat(source.path, len(source_frame)), source_frame
    folder = Location.of(source.path)
    rows = np.searchsorted(source.image_frames, source_frame)
    return pa.array([str(folder / source.images[row]) for row in rows], pa.string()), np.ones_like(source_frame)


def _boxes(frames: Frames, found: Sequence[Detections]) -> Boxes:
    before = np.cumsum([0, *(len(one.source_frame) for one in found)])
    step = np.concatenate([one.step + before[n] for n, one in enumerate(found)])
    label = pa.concat_arrays([one.label for one in found])
    return Boxes(
        recording=frames.recording[step],
        camera=frames.camera[step],
        frame=frames.frame[step],
        time=frames.time[step],
        xywh=np.concatenate([one.xywh for one in found]),
        score=np.concatenate([one.score for one in found]),
        label=None if 0 < label.null_count == len(label) else text_column(label.dictionary_encode().to_pandas()),
    )


def _vectors(store: Store, kind: ShardKind, shards: Sequence[_Shard], found: Sequence[Detections]) -> np.ndarray | None:
    """(N, D) for all the camera's boxes, with zeros for those that have none; None if no shard has this kind."""
    before = np.cumsum([0, *(len(one.step) for one in found)])
    keys = {n: key for n, shard in enumerate(shards) if (key := getattr(shard.source, kind)[shard.number])}
    read = _each(store, lambda n: read_vectors(store, kind, keys[n], found[n]), list(keys))
    if not read:
        return None
    vectors = np.zeros((before[-1], read[0][1].shape[1]), np.float32)
    for n, (box, values) in zip(keys, read, strict=True):
        vectors[before[n] + box] = values
    return vectors
