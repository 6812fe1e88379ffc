"""A camera's shards, put together as one view."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.footage.dead import dead_frames
from mcmot.footage.picture_log import PictureLog, camera_shifts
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
        logs = [one.pictures or PictureLog.unknown(len(one.time)) for one in found]
        frames = _frames(shards, found, logs, began)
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
    signs = np.concatenate([log.signs for log in logs])
    if len(sources) > 1 and repeated.any():
        boxes, frames = boxes.take(~np.isin(boxes.frame, frames.frame[repeated])), frames.take(~repeated)
        signs = signs[~repeated]
    view = View(sources[0].recording, sources[0].camera, boxes.sorted(), frames)
    if not (dead := dead_frames(view, signs)).any():
        return view
    frames = replace(frames, dead=dead, shift=np.where(dead[:, None], np.nan, frames.shift))
    return replace(view, boxes=view.boxes.take(~dead[view.step]), frames=frames)


def _each(store: Store, read: Callable[[Any], Item], items: Sequence[Any]) -> list[Item]:
    """Read many shards; from an object store, several at once."""
    if store.folder.is_local:
        return list(map(read, items))
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(read, items))


def _frames(shards: Sequence[_Shard], found: Sequence[Detections], logs: Sequence[PictureLog], began: float) -> Frames:
    pairs = list(zip(shards, found, strict=True))
    frame = np.concatenate([one.source_frame + shard.frames_before for shard, one in pairs])
    first, counts = shards[0].source, [len(one.time) for one in found]
    time = np.concatenate([_times(shard.source, one) for shard, one in pairs])
    start = np.repeat([shard.source.start for shard in shards], counts)
    zones = text_column([shard.source.timezone for shard in shards])
    paths, source_frames = zip(*(_pixels(shard.source, one.source_frame) for shard, one in pairs), strict=True)
    return Frames(
        recording=repeated_text(first.recording, len(frame)),
        camera=repeated_text(first.camera, len(frame)),
        frame=frame,
        time=time + (start - began),
        source=text_column(pa.concat_arrays(paths).dictionary_encode().to_pandas()),
        source_frame=np.concatenate(source_frames),
        size=np.concatenate([one.size for one in found]),
        clock=time + (start if first.dated else np.nan),
        timezone=zones[np.repeat(np.arange(len(shards)), counts)],
        dead=np.zeros(len(frame), bool),
        shift=camera_shifts(logs, [one.size for one in found]),
    )


def _times(source: Source, shard: Detections) -> np.ndarray:
    """Seconds since the source began. Images' own times are the manifest's, so that renaming them costs no shard."""
    if not source.image_times:
        return shard.time
    return np.array([source.image_times[frame - 1] for frame in shard.source_frame.tolist()])


def _pixels(source: Source, source_frame: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """Each frame's file, and its number within that file."""
    if not (source.images and source.path):
        return pa.repeat(source.path, len(source_frame)), source_frame
    folder = Location.of(source.path)
    rows = [bisect_left(source.image_frames, frame) for frame in source_frame.tolist()]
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
