"""`mcmot import`."""

import logging
from datetime import datetime

import numpy as np

from mcmot.errors import McmotError
from mcmot.footage.local_time import ClockOptions
from mcmot.formats import Table, read_boxes
from mcmot.io.digests import digest
from mcmot.io.locations import Place
from mcmot.store import FeatureSet, open_features
from mcmot.store.folder import Store
from mcmot.store.imported_clock import with_frame_clocks, with_placed_clock
from mcmot.store.importing import import_views
from mcmot.store.manifest import Recipe, choose_name, read_manifests
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tables.limits import MAX_CAMERA_FRAMES, check_crowding, check_inside, frame_size_fault
from mcmot.tables.views import View, split_views

log = logging.getLogger(__name__)


def import_boxes(
    table: Table,
    *,
    store: Place,
    frame_size: tuple[int, int],
    source_fps: float = 1,
    every: int = 1,
    frames: int | None = None,
    embedder: str | None = None,
    features: str | None = None,
    recording: str | None = None,
    camera: str | None = None,
    start: str | datetime | None = None,
    timezone: str | None = None,
) -> FeatureSet:
    """Put boxes that have no pixels, with or without embeddings, into a store.

    Frames 1, 1 + `every`, ... up to `frames` (by default the recording's last box) count as looked at. `embedder`
    names the model behind the table's embeddings; without it, all embeddings of one length count as one model's.
    The clock comes from `start`, or from dates in the table's `time` or `clock`; `timezone` places local times.
    """
    if not (1e-6 < source_fps < np.inf and every >= 1 and (frames is None or frames >= 1)):
        raise McmotError("--source-fps, --every and --frames must be above 0.")
    if fault := frame_size_fault(*frame_size):
        raise McmotError(f"Cannot import the table: {fault}. Check --frame-size.")
    target, clock = Store.at(store), ClockOptions.of(start, timezone)
    boxes = read_boxes(table, frame_size=frame_size, recording=recording, camera=camera)
    boxes = with_placed_clock(boxes, clock)
    views = table_views(boxes, frame_size, source_fps=source_fps, every=every, frames=frames)
    views = with_frame_clocks(views, clock)
    if boxes.clock is not None or clock.start is not None:
        first = views[0].frames
        began = first.local_clock(views[0].recording, first.time[:1]).iso()[0]
        log.info(f"Clock: from {'--start' if clock.start else 'the table'}; {views[0].recording} begins at {began}.")
    identity = embedder_identity(boxes, embedder)
    recipe = Recipe(digest("imported", identity, float(source_fps), every), identity)
    name = choose_name(read_manifests(target, "manifests"), recipe, features, identity or "imported")
    import_views(target, name, recipe, views)
    return open_features(target.folder, name)


def embedder_identity(boxes: Boxes, name: str | None) -> str | None:
    return None if boxes.embedding is None else f"{name or 'imported'}-{boxes.embedding.shape[1]}d"


def table_views(
    boxes: Boxes,
    frame_size: tuple[int, int],
    *,
    source_fps: float,
    every: int = 1,
    frames: int | None = None,
    size_option: str = "--frame-size",
) -> list[View]:
    """Each camera of a table, checked, with the frames that count as looked at."""
    _check_length(boxes, every, frames)
    check_inside(boxes.xywh, frame_size, f"Check {size_option}.")
    views = split_views(boxes, Frames.covering(boxes, frame_size, source_fps=source_fps, every=every, last=frames))
    kept = sum(len(view.boxes) for view in views)
    if not kept:
        raise McmotError(f"No box lies on frames 1, {1 + every}, {1 + 2 * every}, ... Check --every and --frames.")
    if kept < len(boxes):
        log.warning(f"Left out {len(boxes) - kept:,} of {len(boxes):,} boxes, on frames that --every or --frames skip.")
    for view in views:
        check_crowding(view)
        if (np.diff(view.frames.time) < 0).any():
            raise McmotError(f"Camera {view.camera} of recording {view.recording}: `time` falls while `frame` rises.")
    return views


def _check_length(boxes: Boxes, every: int, frames: int | None) -> None:
    if not len(boxes):
        raise McmotError("The table has no boxes.")
    last = frames or int(boxes.frame.max())
    if last // every > MAX_CAMERA_FRAMES:
        raise McmotError(
            f"Frame {last:,} is past the limit of {MAX_CAMERA_FRAMES:,} frames a camera. "
            "Does the `frame` column hold timestamps?"
        )
