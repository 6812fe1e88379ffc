"""From clips to the shards that they need, and the tasks for those that the store lacks."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mcmot.config.extraction import GIVEN_BOXES
from mcmot.errors import McmotError
from mcmot.extraction.given_boxes import deal_boxes
from mcmot.extraction.known_checks import KnownChecks, known_checks
from mcmot.extraction.outdated import OutdatedShards, is_current
from mcmot.extraction.probe import NewIndex, Probe, fingerprint_files, probe_clip, stat
from mcmot.extraction.tasks import Job, ShardTask
from mcmot.extraction.timelines import SampledClip
from mcmot.footage.clips import Clip
from mcmot.footage.sampling import SHARD_FRAMES
from mcmot.footage.timeline import clip_starts
from mcmot.footage.video_index import VideoIndex
from mcmot.formats import Table
from mcmot.io.digests import digest
from mcmot.io.revisions import CHECK_REVISION, SHARD_REVISION
from mcmot.store.checks import Choice
from mcmot.store.fingerprints import Stat
from mcmot.store.folder import SHARD_KINDS, ShardKind
from mcmot.store.manifest import ManifestFile, Recipe, Source, read_manifests
from mcmot.tables.boxes import MAX_EDGE_MARGIN, Boxes

log = logging.getLogger(__name__)

# Applies a function to each clip and its fingerprint, in order, wherever that is quickest.
ProbeMap = Callable[[Callable[[Clip, str], Probe], Sequence[Clip], Sequence[str]], Iterable[Probe]]
# Gives each clip's detector, by its fingerprint.
ChoiceMap = Callable[[KnownChecks, Sequence[SampledClip]], Mapping[str, Choice]]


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
    checks = "" if job.settings.adapt == "never" else _check_request(job)
    identity = digest(_detection(job), embedder and embedder.digest, *([checks] if checks else []))
    settings = job.settings.model_dump(mode="json") | ({} if job.detector else {"detector": GIVEN_BOXES})
    return Recipe(identity, embedder.identity if embedder else None, settings, checks)


def _detection(job: Job) -> str:
    """A digest of all that shapes detections, but for the footage."""
    return digest(SHARD_REVISION, SHARD_FRAMES, job.settings.fps, job.settings.image_fps, _model(job))


def _check_request(job: Job) -> str:
    """The same for the checks of cameras, which hold at any sampling rate."""
    return digest(CHECK_REVISION, _model(job), job.settings.adapt, job.settings.detector_size)


def _model(job: Job) -> object:
    detector = job.detector
    return detector and (detector.weights.digest, detector.size, detector.classes, detector.min_score)


def make_plan(
    job: Job,
    clips: Sequence[Clip],
    manifests: Sequence[ManifestFile],
    boxes: Table | None,
    each: ProbeMap,
    choose: ChoiceMap,
    dry_run: bool,
) -> Plan:
    files, fresh = fingerprint_files(job.store, clips)
    prints = [[files.get(stat(file)) or digest(stat(file)) for file in clip.files] for clip in clips]
    keys = [_clip_key(clip, own) for clip, own in zip(clips, prints, strict=True)]
    have = {kind: set(job.store.files(kind)) for kind in SHARD_KINDS}
    plans = read_manifests(job.store, "plans")
    checks = known_checks(job.store, recipe_of(job).checks, keys)
    published = {} if boxes is not None else _finished(job, manifests, have, clips, checks)
    finished = {} if boxes is not None else _finished(job, plans, have, clips, checks) | published
    outdated = OutdatedShards(job.store, manifests, plans, have["detections"])

    # Only what is new is indexed. Nothing is saved yet where the table of boxes may still be refused.
    new = [n for n, key in enumerate(keys) if key not in finished]
    new_index: NewIndex = "return" if boxes is not None else "forget" if dry_run else "save"
    probe = partial(probe_clip, job.store, job.settings, new_index)
    probes = dict(zip(new, each(probe, [clips[n] for n in new], [keys[n] for n in new]), strict=True))
    _check_rates(clips, [probes.get(n) or finished[key] for n, key in enumerate(keys)])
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

    in_time = sorted(new, key=lambda n: (clips[n].recording, starts[n]))
    choices = choose(checks, [SampledClip(clips[n], keys[n], _a_second_apart(probes[n])) for n in in_time])

    sources, tasks, stale = [], [], {}
    for n, clip in enumerate(clips):
        if n in probes:
            choice = choices.get(keys[n], Choice())
            shards = _shards(job, clip, keys[n], prints[n], probes[n], given.get(n), choice, have["parts"], outdated)
            source = _source(clip, keys[n], probes[n], shards)._replace(choice=choice.key)
            for task in shards:
                lacks = [kind for kind, key in task.keys.items() if key not in have[kind]]
                if lacks and task.key not in stale:
                    tasks.append(task)
                    stale[task.key] = lacks
        else:
            source = finished[keys[n]]
        names = [file.location.name for file in clip.files] if clip.image_frames else []
        where = {"recording": clip.recording, "camera": clip.camera, "path": str(clip.location), "images": names}
        when = {"start": starts[n], "dated": clip.dated, "timezone": clip.timezone, "image_times": clip.image_times}
        sources.append(source._replace(**where, **when))  # type: ignore[arg-type]
    indexes = {keys[n]: found.unsaved for n, found in probes.items() if found.unsaved is not None}
    return Plan(sources, {n for n, key in enumerate(keys) if key in published}, tasks, stale, fresh, indexes)


def _clip_key(clip: Clip, prints: Sequence[str]) -> str:
    if not clip.image_frames:
        return prints[0]
    return digest(prints, clip.image_frames, *([clip.image_times] if clip.image_times else []))


def _a_second_apart(probe: Probe) -> np.ndarray:
    return probe.sampled[:: max(1, round(len(probe.sampled) / max(probe.seconds, 1)))]


def _check_rates(clips: Sequence[Clip], found: Sequence[Probe | Source]) -> None:
    for clip, one in zip(clips, found, strict=True):
        if isinstance(one, Probe) and one.lacks_rate:
            raise McmotError(
                f"{clip.location} has no timestamps and does not say at what rate it was filmed. Give --source-fps."
            )
    if clips[0].source_fps and not any(
        clip.image_frames or one.raw_fps for clip, one in zip(clips, found, strict=True)
    ):
        log.warning("--source-fps is not used, since the footage has timestamps of its own.")


def _finished(
    job: Job,
    parts: Sequence[ManifestFile],
    have: Mapping[ShardKind, set[str]],
    clips: Sequence[Clip],
    checks: KnownChecks,
) -> dict[str, Source]:
    """By fingerprint, the sources of this recipe whose shards are all there, and made as their checks chose."""
    recipe = recipe_of(job)
    needed = SHARD_KINDS[: 1 if job.embedder is None else 3 if job.settings.parts else 2]

    def is_whole(source: Source) -> bool:
        kinds = [kind for kind in SHARD_KINDS if kind in needed or any(getattr(source, kind))]
        return bool(source.detections) and all(have[kind].issuperset(getattr(source, kind)) for kind in kinds)

    def is_as_chosen(source: Source) -> bool:
        choice = checks.choices.get(source.fingerprint)
        return not recipe.checks or (choice is not None and choice.key == source.choice)

    own = [part for part in parts if part.recipe.identity == recipe.identity]
    sources = (source for part in own for source in part.sources if is_current(source, clips[0].source_fps))
    return {source.fingerprint: source for source in sources if is_whole(source) and is_as_chosen(source)}


def _shards(
    job: Job,
    clip: Clip,
    key: str,
    prints: Sequence[str],
    probe: Probe,
    boxes: Boxes | None,
    choice: Choice,
    have_parts: set[str],
    outdated: OutdatedShards,
) -> list[ShardTask]:
    detection, tasks, image_frames = _detection(job), [], np.array(clip.image_frames)
    for number, first in enumerate(range(0, len(probe.sampled), SHARD_FRAMES)):
        frames = probe.sampled[first : first + SHARD_FRAMES]
        rows = np.searchsorted(image_frames, frames).tolist() if clip.image_frames else []
        content: list[object] = [[prints[row] for row in rows], frames] if rows else [key, number]
        content += [probe.mends] if probe.mends else []
        content += [choice.model_dump()] if choice != Choice() else []
        own = None if boxes is None else boxes.take((boxes.frame >= frames[0]) & (boxes.frame <= frames[-1]))
        if own is not None:
            content += [own.frame, own.xywh, own.confidence, [] if own.label is None else list(own.label)]
        keys: dict[ShardKind, str] = {"detections": digest(detection, *content)}
        if not rows:
            keys["detections"] = outdated.key_for(keys["detections"])
        if job.embedder is not None:
            keys["embeddings"] = digest(keys["detections"], job.embedder.digest)
            parts = digest(keys["embeddings"], MAX_EDGE_MARGIN)
            if job.settings.parts or parts in have_parts:
                keys["parts"] = parts
        images = tuple((clip.image_frames[row], clip.files[row].location.name) for row in rows)
        reading = (clip.source_fps, tuple(prints[row] for row in rows), clip.files[0].size)
        tasks.append(ShardTask(clip.location, key, number, len(frames), images, keys, own, *reading, choice))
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
        raw_fps=probe.raw_fps,
    )
