"""One shard's work: decode, detect, crop, embed and write. It imports no Ray."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import groupby, islice
from typing import Any, NamedTuple

import cv2
import numpy as np
import pyarrow as pa

from mcmot.adaptation.choices import chosen_detector
from mcmot.errors import DamagedError, McmotError
from mcmot.extraction.tasks import Job, Outcome, ShardTask
from mcmot.footage.clips import Picture
from mcmot.footage.fingerprints import check_unchanged
from mcmot.footage.images import read_image
from mcmot.footage.picture_log import log_pictures
from mcmot.footage.sampling import SHARD_FRAMES
from mcmot.footage.shift import small_grey
from mcmot.footage.video import decode_frames
from mcmot.models.detection import Found
from mcmot.models.engine import Engine, start_engine
from mcmot.store.indexes import read_index
from mcmot.store.shards import Detections, read_detections, vectors_table
from mcmot.tables.boxes import MAX_EDGE_MARGIN, PARTS, Boxes, arrow_column, edge_distance

# Each part's left, top, right and bottom, in fractions of the box.
_PART_SPANS = {"upper": (0, 0, 1, 0.5), "left": (0, 0, 0.5, 1), "right": (0.5, 0, 1, 1)}
_PART_CORNERS = np.array([_PART_SPANS[name] for name in PARTS])
_WHOLE = np.array([(0, 0, 1, 1)])

# The vehicles of some held frames, which have these numbers.
Finder = Callable[[Any, Sequence[int]], list[Found]]


class _Frame(NamedTuple):
    number: int
    size: tuple[int, int]
    found: Found
    vectors: dict[str, np.ndarray]  # by kind of shard
    at_edge: np.ndarray
    small: np.ndarray  # a grey copy


class ShardWorker:
    """Holds the networks between shards. This thread decodes while the engine's lanes do the rest."""

    def __init__(self, job: Job, cores: int, engine: Engine | None = None) -> None:
        self._job, self._cores = job, cores
        self._engine = engine or start_engine(job.detector, job.embedder, job.device, cores)
        self._lanes = ThreadPoolExecutor(self._engine.lanes)

    def __call__(self, task: ShardTask, advance: Callable[[int], None] = lambda frames: None) -> Outcome:
        """Write those of the task's files that the store lacks."""
        store = self._job.store
        missing = [kind for kind, key in task.keys.items() if not store.file(kind, key).exists()]
        stored = None if "detections" in missing else read_detections(store, task.key)
        if stored is not None and not missing:
            return Outcome(task.key, stored.problem)
        kinds = [kind for kind in task.keys if kind != "detections" and (stored is None or kind in missing)]
        opencv_threads = cv2.getNumThreads()
        try:
            cv2.setNumThreads(0)
            times, pictures = self._pictures(task)
            analysed = self._analysed(pictures, self._finder(task, stored), kinds, advance)
            frames = sorted(analysed, key=lambda frame: frame.number)
            if not task.images:
                check_unchanged(task.location, task.video_bytes, task.fingerprint)
            detections = stored or _detections(task, frames, times)
        except McmotError as error:
            return Outcome(task.key, failure=str(error))
        finally:
            cv2.setNumThreads(opencv_threads)
        if len(detections.step) != sum(len(frame.found.score) for frame in frames):
            return Outcome(task.key, failure="Some frames that were decoded before can no longer be.")
        if stored is None:
            store.file("detections", task.key).write_parquet(detections.to_arrow())
        for kind in kinds:
            store.file(kind, task.keys[kind]).write_parquet(self._vectors(kind, frames, detections))
        return Outcome(task.key, detections.problem)

    def _finder(self, task: ShardTask, stored: Detections | None) -> Finder:
        if known := _known_boxes(task.boxes, stored):
            return lambda held, numbers: list(map(known, numbers))
        job = self._job
        assert job.detector is not None
        detector = chosen_detector(job.store, job.detector, job.settings, task.choice)
        return lambda held, numbers: self._engine.detect(held, detector)

    def _pictures(self, task: ShardTask) -> tuple[dict[int, float], Iterator[tuple[int, Picture]]]:
        settings = self._job.settings
        if task.images:
            times = {number: (number - 1) / settings.image_fps for number, _ in task.images}
            images = zip(task.images, task.image_fingerprints, strict=True)
            return times, ((number, partial(read_image, task.location / name, own)) for (number, name), own in images)
        index = read_index(self._job.store, task.fingerprint).at_rate(task.source_fps)
        numbers, time = (column[task.number * SHARD_FRAMES :][:SHARD_FRAMES] for column in index.sampled(settings.fps))
        pictures = decode_frames(task.location, index, numbers, self._cores)
        return dict(zip(numbers.tolist(), time.tolist(), strict=True)), pictures

    def _analysed(
        self,
        pictures: Iterator[tuple[int, Picture]],
        find: Finder,
        kinds: Sequence[str],
        advance: Callable[[int], None],
    ) -> Iterator[_Frame]:
        """The readable frames in order. Few are in flight at once, so memory stays flat."""
        flying: deque[Future[list[_Frame]]] = deque()
        while (batch := list(islice(pictures, self._engine.batch_frames))) or flying:
            if batch:
                flying.append(self._lanes.submit(self._analyse, batch, find, kinds))
            if not batch or len(flying) > 2 * self._engine.lanes:
                done = flying.popleft().result()
                advance(len(done))
                yield from done

    def _analyse(self, batch: Sequence[tuple[int, Picture]], find: Finder, kinds: Sequence[str]) -> list[_Frame]:
        frames = []
        for size, group in groupby(_readable(batch), key=lambda frame: frame[1].shape[1::-1]):
            numbers, images = zip(*group, strict=True)
            held = self._engine.hold(images)
            found = find(held, numbers)
            at_edge = [edge_distance(one.xywh, np.array(size)) <= MAX_EDGE_MARGIN for one in found]
            vectors = {}
            for kind in kinds:
                boxes = [one.xywh[at_edge[n]] if kind == "parts" else one.xywh for n, one in enumerate(found)]
                regions = [
                    _regions(n, own, _PART_CORNERS if kind == "parts" else _WHOLE, size) for n, own in enumerate(boxes)
                ]
                ends = np.cumsum([len(own) for own in regions])
                vectors[kind] = np.split(self._engine.embed(held, np.concatenate(regions)), ends[:-1])
            for n, number in enumerate(numbers):
                own_vectors = {kind: vectors[kind][n] for kind in kinds}
                frames.append(_Frame(number, size, found[n], own_vectors, at_edge[n], small_grey(images[n])))
        return frames

    def _vectors(self, kind: str, frames: Sequence[_Frame], detections: Detections) -> pa.Table:
        assert self._job.embedder is not None
        length = self._job.embedder.card["dimensions"]
        vectors = np.concatenate([np.zeros((0, length), np.float32), *(frame.vectors[kind] for frame in frames)])
        if kind != "parts":
            return vectors_table(detections, np.arange(len(vectors)), vectors)
        box = np.flatnonzero(np.concatenate([np.zeros(0, bool), *(frame.at_edge for frame in frames)]))
        return vectors_table(detections, box, vectors.reshape(len(box), len(PARTS) * length))


def _readable(batch: Sequence[tuple[int, Picture]]) -> Iterator[tuple[int, np.ndarray]]:
    for number, picture in batch:
        try:
            yield number, picture()
        except DamagedError:
            continue


def _known_boxes(given: Boxes | None, stored: Detections | None) -> Callable[[int], Found] | None:
    """Each frame's boxes where they need no detecting."""
    if stored is not None:
        frame, xywh, score, label = stored.source_frame[stored.step], stored.xywh, stored.score, stored.label
    elif given is not None:
        frame, xywh, score = given.frame, given.xywh, given.confidence
        label = pa.nulls(len(given)) if given.label is None else arrow_column(given.label)
    else:
        return None

    def of_frame(number: int) -> Found:
        rows = slice(*np.searchsorted(frame, [number, number + 1]).tolist())
        return Found(xywh[rows], score[rows], label[rows].to_pylist())

    return of_frame


def _regions(image: int, xywh: np.ndarray, spans: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Each span of each box in whole pixels, inside the frame and never empty."""
    corners = (np.tile(xywh[:, None, :2], 2) + np.tile(xywh[:, None, 2:], 2) * spans).reshape(-1, 4).round()
    near = np.clip(corners[:, :2], 0, np.subtract(size, 1))
    return np.column_stack([np.full(len(near), image), near, np.clip(corners[:, 2:], near + 1, size)]).astype(np.int64)


def _detections(task: ShardTask, frames: list[_Frame], times: dict[int, float]) -> Detections:
    lost = sorted(times.keys() - {frame.number for frame in frames})
    first = dict(task.images)[lost[0]] if lost and task.images else f"frame {min(lost, default=0)}"
    size = np.array([frame.size for frame in frames], np.int64).reshape(-1, 2)
    xywh = np.concatenate([np.zeros((0, 4)), *(frame.found.xywh for frame in frames)])
    return Detections(
        source_frame=np.array([frame.number for frame in frames], np.int64),
        time=np.array([times[frame.number] for frame in frames], np.float64),
        size=size,
        step=np.repeat(np.arange(len(frames)), np.array([len(frame.found.score) for frame in frames], np.int64)),
        xywh=xywh,
        score=np.concatenate([np.zeros(0), *(frame.found.score for frame in frames)]),
        label=pa.array([name for frame in frames for name in frame.found.label], pa.string()),
        problem=f"{len(lost)} frame(s) are damaged or past the size limit, from {first}." if lost else "",
        pictures=log_pictures([frame.small for frame in frames], size, xywh),
    )
