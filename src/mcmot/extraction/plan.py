"""From clips to the shards that they need, and the tasks for those that the store lacks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from mcmot.config.extraction import GIVEN_BOXES
from mcmot.errors import McmotError
from mcmot.extraction.given_boxes import deal_boxes
from mcmot.extraction.probe import NewIndex, Probe, fingerprint_files, probe_clip, stat
from mcmot.extraction.tasks import Job, ShardTask
from mcmot.footage.clips import Clip
from mcmot.footage.sampling import SHARD_FRAMES
from mcmot.footage.video_index import VideoIndex
from mcmot.formats import Table
from mcmot.io.digests import digest
from mcmot.store.fingerprints import Stat
from mcmot.store.folder import SHARD_KINDS, ShardKind
from mcmot.store.manifest import ManifestFile, Recipe, Source, read_manifests
from mcmot.tables.boxes import MAX_EDGE_MARGIN, Boxes

# Raised whenever the same footage, weights and settings come to give other shards.
_REVISION = 1

# Applies a function to each clip and its fingerprint, in order, wherever that is quickest.
ProbeMap = Callable[[Callable[[Clip, str], Probe], Sequence[Clip], Sequence[str]], Iterable[Probe]]


@dataclass(frozen=True)
class Plan:
    """What a run will leave in the store."""

    sources: list[Source]  # with every shard's key, as if all succeed
    settled: set[int]  # the sources that an earlier run published, by position
    tasks: list[ShardTask]
    stale: dict[str, list[ShardKind]]  # what each task lacks, by its key
    fingerprints: dict[Stat, str]  # new ones
    indexes: dict[str, VideoIndex]  # those that are not saved yet


def recipe_of(job: Job) -> Recipe:
    embedder = job.embedder
    identity = digest(_detection(job), embedder and embedder.digest)
    settings = job.settings.model_dump(mode="json") | ({} if job.detector else {"detector": GIVEN_BOXES})
    return Recipe(identity, embedder.identity if embedder else None, settings)


def _detection(job: Job) -> str:
    """A digest of all that shapes detections, but for the footage."""
    detector = job.detector
    model = detector and (detector.weights.digest, detector.size, detector.classes, detector.min_score)
    return digest(_REVISION, SHARD_FRAMES, job.settings.fps, job.settings.image_fps, model)


def make_plan(
    job: Job,
    clips: Sequence[Clip],
    manifests: Sequence[ManifestFile],
    boxes: Table | None,
    each: ProbeMap,
    dry_run: bool,
) -> Plan:
    files, fresh = fingerprint_files(job.store, clips)
    prints = [[files.get(stat(file)) or digest(stat(file)) for file in clip.files] for clip in clips]
    keys = [
        digest(own, clip.image_frames) if clip.image_frames else own[0] for clip, own in zip(clips, prints, strict=True)
    ]
    have = {kind: set(job.store.files(kind)) for kind in SHARD_KINDS}
    published = {} if boxes is not None else _finished(job, manifests, have)
    finished = {} if boxes is not None else _finished(job, read_manifests(job.store, "plans"), have) | published

    # Only what is new is indexed. Nothing is saved yet where the table of boxes may still be refused.
    new = [n for n, key in enumerate(keys) if key not in finished]
    new_index: NewIndex = "return" if boxes is not None else "forget" if dry_run else "save"
    probe = partial(probe_clip, job.store, job.settings, new_index)
    probes = dict(zip(new, each(probe, [clips[n] for n in new], [keys[n] for n in new]), strict=True))
    if len(new) == len(clips) and not any(found.frame_count for found in probes.values()):
        raise McmotError(f"No footage could be read. {clips[0].location.parent}: {probes[0].problem}")
    starts = clip_starts(clips, [(probes.get(n) or finished[key]).seconds for n, key in enumerate(keys)])
    given: dict[int, Boxes] = {}
    if boxes is not None:
        order = sorted(new, key=starts.__getitem__)
        dealt = deal_boxes(
            boxes, job.store, [clips[n] for n in order], [keys[n] for n in order], [probes[n] for n in order]
        )
        given = dict(zip(order, dealt, strict=True))

    sources, tasks, stale = [], [], {}
    for n, clip in enumerate(clips):
        if n in probes:
            shards = _shards(job, clip, keys[n], prints[n], probes[n], given.get(n), have["parts"])
            source = _source(clip, keys[n], probes[n], shards)
            for task in shards:
                lacks = [kind for kind, key in task.keys.items() if key not in have[kind]]
                if lacks and task.key not in stale:
                    tasks.append(task)
                    stale[task.key] = lacks
        else:
            source = finished[keys[n]]
        names = [file.location.name for file in clip.files] if clip.image_frames else []
        where = {"recording": clip.recording, "camera": clip.camera, "path": str(clip.location), "images": names}
        sources.append(source._replace(start=starts[n], dated=clip.dated, **where))  # type: ignore[arg-type]
    indexes = {keys[n]: found.unsaved for n, found in probes.items() if found.unsaved is not None}
    return Plan(sources, {n for n, key in enumerate(keys) if key in published}, tasks, stale, fresh, indexes)


def _finished(job: Job, parts: Sequence[ManifestFile], have: Mapping[ShardKind, set[str]]) -> dict[str, Source]:
    """By fingerprint, the sources of this recipe whose shards are all there."""
    identity = recipe_of(job).identity
    needed = SHARD_KINDS[: 1 if job.embedder is None else 3 if job.settings.parts else 2]

    def is_whole(source: Source) -> bool:
        kinds = [kind for kind in SHARD_KINDS if kind in needed or any(getattr(source, kind))]
        return bool(source.detections) and all(have[kind].issuperset(getattr(source, kind)) for kind in kinds)

    own = [part for part in parts if part.recipe.identity == identity]
    return {source.fingerprint: source for part in own for source in part.sources if is_whole(source)}


def clip_starts(clips: Sequence[Clip], seconds: Sequence[float]) -> list[float]:
    """When each clip begins. Two of a camera that mostly cover the same time are refused."""
    starts: list[float] = []
    cameras: dict[tuple[str, str], list[int]] = {}
    for n, clip in enumerate(clips):
        earlier = cameras.setdefault((clip.recording, clip.camera), [])
        if clip.start is None and clip.dated and not earlier:
            raise McmotError(f"{clip.location} is the first file of camera {clip.camera}, so it needs a `start`.")
        follows = starts[earlier[-1]] + seconds[earlier[-1]] if earlier else 0.0
        starts.append(follows if clip.start is None else clip.start)
        earlier.append(n)
    for rows in cameras.values():
        for one, later in pairwise(sorted((n for n in rows if seconds[n]), key=starts.__getitem__)):
            if starts[later] <= starts[one] + seconds[one] / 2:
                raise McmotError(
                    f"{clips[later].location} starts {starts[later] - starts[one]:g} s after {clips[one].location}, "
                    f"which is {seconds[one]:g} s long, in camera {clips[one].camera}. Check `start` and `camera`."
                )
    return starts


def _shards(
    job: Job, clip: Clip, key: str, prints: Sequence[str], probe: Probe, boxes: Boxes | None, have_parts: set[str]
) -> list[ShardTask]:
    detection, tasks = _detection(job), []
    for number, first in enumerate(range(0, len(probe.sampled), SHARD_FRAMES)):
        frames = probe.sampled[first : first + SHARD_FRAMES]
        rows = np.searchsorted(clip.image_frames, frames).tolist() if clip.image_frames else []
        content: list[object] = [[prints[row] for row in rows], frames] if rows else [key, number]
        own = None if boxes is None else boxes.take((boxes.frame >= frames[0]) & (boxes.frame <= frames[-1]))
        if own is not None:
            content += [own.frame, own.xywh, own.confidence, [] if own.label is None else list(own.label)]
        keys: dict[ShardKind, str] = {"detections": digest(detection, *content)}
        if job.embedder is not None:
            keys["embeddings"] = digest(keys["detections"], job.embedder.digest)
            parts = digest(keys["embeddings"], MAX_EDGE_MARGIN)
            if job.settings.parts or parts in have_parts:
                keys["parts"] = parts
        images = tuple((clip.image_frames[row], clip.files[row].location.name) for row in rows)
        tasks.append(ShardTask(clip.location, key, number, len(frames), images, keys, own))
    return tasks


def _source(clip: Clip, key: str, probe: Probe, shards: Sequence[ShardTask]) -> Source:
    detections, embeddings, parts = ([task.keys.get(kind, "") for task in shards] for kind in SHARD_KINDS)
    return Source(
        recording=clip.recording,
        camera=clip.camera,
        path="",
        fingerprint=key,
        start=0.0,
        dated=False,
        seconds=probe.seconds,
        frame_count=probe.frame_count,
        images=[],
        image_frames=list(clip.image_frames),
        shard_frames=[task.frame_count for task in shards],
        detections=detections,
        embeddings=embeddings,
        parts=parts,
        problems=[probe.problem] if probe.problem else [],
    )
