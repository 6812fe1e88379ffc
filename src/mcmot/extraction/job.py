"""A whole extraction: plan, compute what is missing, and publish."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

from mcmot.config import ExtractSettings
from mcmot.errors import McmotError
from mcmot.extraction.known_checks import KnownChecks
from mcmot.extraction.plan import Plan, make_plan, recipe_of
from mcmot.extraction.runner import Runner
from mcmot.extraction.tasks import Job
from mcmot.extraction.timelines import SampledClip
from mcmot.footage.sampling import SHARD_FRAMES
from mcmot.formats import Table
from mcmot.store.checks import CameraCheck, Choice, checks_by_camera
from mcmot.store.fingerprints import add_fingerprints
from mcmot.store.folder import SHARD_KINDS, Store
from mcmot.store.indexes import save_index
from mcmot.store.manifest import ManifestFile, Source, choose_name, read_manifests
from mcmot.store.plans import planned, read_progress, retire_plans
from mcmot.store.publishing import check_time_zones, publish
from mcmot.store.shards import read_detections


@dataclass(frozen=True)
class Extraction:
    """What `extract` did, or in a dry run would do."""

    store: str
    features: str  # the feature set's name
    settings: ExtractSettings = field(repr=False)
    frames: int  # sampled from the footage
    detected: int  # frames whose boxes were not in the store
    embedded: int  # frames whose embeddings were not
    reused: int  # frames that needed nothing
    problems: tuple[str, ...]  # footage that could not be read; the run is incomplete if there is any
    nodes: int  # how many Ray nodes did work
    sources: Sequence[Source] = field(repr=False)  # this footage's shards, with parts only if they were asked for
    checks: Mapping[str, CameraCheck] = field(repr=False)  # by camera: how much of its traffic is found


def run_job(runner: Runner, features: str | None, boxes: Table | None, dry_run: bool) -> Extraction:
    """Bring the store up to date with the runner's clips."""
    job, store = runner.job, runner.job.store
    manifests, recipe = read_manifests(store, "manifests"), recipe_of(job)
    name = choose_name(manifests, recipe, features, _suggested_name(job))
    choose = partial(_choose_detectors, runner, recipe.checks, dry_run)
    plan = make_plan(job, runner.clips, manifests, boxes, runner.probe, choose, dry_run)
    manifest = ManifestFile(name, recipe, plan.sources)
    check_time_zones(manifest, manifests)
    sources, nodes = (plan.sources, 0) if dry_run else _carry_out(runner, plan, manifest)
    frames = sum(sum(source.shard_frames) for source in sources)
    kept = {key for source in sources for key in source.detections}
    done = [task for task in plan.tasks if task.key in kept]
    return Extraction(
        store=str(store.folder),
        features=name,
        settings=job.settings,
        frames=frames,
        detected=sum(task.frame_count for task in done if "detections" in plan.stale[task.key] and job.detector),
        embedded=sum(task.frame_count for task in done if job.embedder),
        reused=frames - sum(task.frame_count for task in plan.tasks),
        problems=tuple(f"{source.path}: {problem}" for source in sources for problem in source.problems),
        nodes=nodes,
        sources=sources if job.settings.parts else [one._replace(parts=[""] * len(one.parts)) for one in sources],
        checks=checks_by_camera(store, recipe, sources),
    )


def _choose_detectors(
    runner: Runner, request: str, dry_run: bool, known: KnownChecks, clips: Sequence[SampledClip]
) -> dict[str, Choice]:
    new = [one for one in clips if len(one.frames) and one.fingerprint not in known.choices]
    if not request or not new:
        return known.choices
    from mcmot.extraction.adapting import choose_detectors

    return known.choices | choose_detectors(runner, request, dry_run, known, new)


def _suggested_name(job: Job) -> str:
    models = [weights.name for weights in job.models]
    return "_".join([*([] if job.detector else ["boxes"]), *models, f"{job.settings.fps:g}fps"])


def _carry_out(runner: Runner, plan: Plan, manifest: ManifestFile) -> tuple[list[Source], int]:
    """Compute and publish. Returns the sources as published, and how many Ray nodes did work."""
    store = runner.job.store
    store.create()
    add_fingerprints(store, plan.fingerprints)
    for key, index in plan.indexes.items():
        save_index(store, key, index)
    if len(plan.settled) == len(plan.sources):  # They may have moved or been renamed, but they need no new file.
        publish(store, manifest, read_manifests(store, "manifests"))
        retire_plans(store, manifest)
        return plan.sources, 0
    progress, failures, nodes = read_progress(store), {}, set()
    with planned(store, manifest, progress):
        for outcome in runner.run(plan.tasks) if plan.tasks else ():
            nodes.add(outcome.node)
            if outcome.failure:
                failures[outcome.key] = outcome.failure
            else:
                progress[outcome.key] = outcome.problem
        sources = _as_finished(store, plan, progress, failures)
        if is_readable := any(any(source.detections) for source in sources):
            publish(store, replace(manifest, sources=sources), read_manifests(store, "manifests"))
    if not is_readable:
        raise McmotError(f"No footage could be read. {sources[0].path}: {' '.join(sources[0].problems)}")
    return sources, len(nodes - {""})


def _as_finished(store: Store, plan: Plan, progress: Mapping[str, str], failures: Mapping[str, str]) -> list[Source]:
    """The plan's sources without the shards that the store lacks, and with every problem written down."""
    have = {"", *(key for kind in SHARD_KINDS for key in store.files(kind))}
    fresh = {n: source for n, source in enumerate(plan.sources) if n not in plan.settled}
    unnoted = [key for source in fresh.values() for key in source.detections if key in have and key not in progress]
    with ThreadPoolExecutor(16) as pool:
        read = pool.map(lambda key: read_detections(store, key).problem, unnoted)
        noted = {**progress, **dict(zip(unnoted, read, strict=True))}
    sources = list(plan.sources)
    for n, source in fresh.items():
        keys = {kind: list(getattr(source, kind)) for kind in SHARD_KINDS}
        problems = list(source.problems)
        for number, key in enumerate(source.detections):
            if all(own[number] in have for own in keys.values()):
                problems.append(noted[key])
                continue
            first = number * SHARD_FRAMES + 1
            cause = failures.get(key, "Their shard was removed while the job ran.")
            problems.append(f"Sampled frames {first} to {first + source.shard_frames[number] - 1} are missing. {cause}")
            for own in keys.values():
                own[number] = ""
        sources[n] = source._replace(
            detections=keys["detections"],
            embeddings=keys["embeddings"],
            parts=keys["parts"],
            problems=list(dict.fromkeys(filter(None, problems))),
        )
    return sources
