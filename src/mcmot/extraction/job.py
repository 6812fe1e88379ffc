"""A whole extraction: plan, compute what is missing, and publish."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mcmot.config import ExtractSettings
from mcmot.errors import McmotError
from mcmot.extraction.plan import Plan, make_plan, recipe_of
from mcmot.extraction.runner import Runner
from mcmot.extraction.survey import save_index
from mcmot.extraction.tasks import Job, Outcome
from mcmot.footage.sampling import SHARD_FRAMES
from mcmot.formats import Table
from mcmot.store.fingerprints import add_fingerprints
from mcmot.store.folder import SHARD_KINDS, Store
from mcmot.store.manifest import Part, Source, choose_name, read_parts, write_part
from mcmot.store.publishing import publish, retire_plans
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


def run_job(runner: Runner, features: str | None, boxes: Table | None, dry_run: bool) -> Extraction:
    job, store = runner.job, runner.job.store
    manifests, recipe = read_parts(store, "manifests"), recipe_of(job)
    name = choose_name(manifests, recipe, features, _suggested_name(job))
    plan = make_plan(job, runner.clips, manifests, boxes, runner.survey, dry_run)
    sources, outcomes = plan.sources, {}
    if not dry_run:
        store.create()
        add_fingerprints(store, plan.fingerprints)
        for key, index in plan.indexes.items():
            save_index(store, key, index)
        own_plan = write_part(store, "plans", Part(name, recipe, sources)) if len(plan.settled) < len(sources) else None
        outcomes = runner.run(plan.tasks) if plan.tasks else {}
        sources = _as_finished(store, plan, outcomes)
        part = Part(name, recipe, sources)
        if not any(any(source.detections) for source in sources):
            retire_plans(store, part, own_plan)
            raise McmotError(f"No footage could be read. {sources[0].path}: {' '.join(sources[0].problems)}")
        publish(store, part, read_parts(store, "manifests") if plan.tasks else manifests)
        retire_plans(store, part, own_plan)
    frames = sum(sum(source.shard_frames) for source in sources)
    return Extraction(
        store=str(store.folder),
        features=name,
        settings=job.settings,
        frames=frames,
        detected=sum(task.frame_count for task in plan.tasks if "detections" in plan.stale[task.key] and job.detector),
        embedded=sum(task.frame_count for task in plan.tasks if job.embedder),
        reused=frames - sum(task.frame_count for task in plan.tasks),
        problems=tuple(f"{source.path}: {problem}" for source in sources for problem in source.problems),
        nodes=len({outcome.node for outcome in outcomes.values() if outcome.node}),
        sources=sources if job.settings.parts else [one._replace(parts=[""] * len(one.parts)) for one in sources],
    )


def _suggested_name(job: Job) -> str:
    models = [weights.name for weights in job.models]
    return "_".join([*([] if job.detector else ["boxes"]), *models, f"{job.settings.fps:g}fps"])


def _as_finished(store: Store, plan: Plan, outcomes: Mapping[str, Outcome]) -> list[Source]:
    """The plan's sources without the shards that failed, and with every problem written down."""
    sources = []
    for n, source in enumerate(plan.sources):
        if n not in plan.settled:
            keys = {kind: list(getattr(source, kind)) for kind in SHARD_KINDS}
            problems = list(source.problems)
            for number, key in enumerate(source.detections):
                outcome = outcomes.get(key) or Outcome(key, read_detections(store, key).problem)
                if outcome.failure:
                    first = number * SHARD_FRAMES + 1
                    last = first + source.shard_frames[number] - 1
                    problems.append(f"Sampled frames {first} to {last} are missing. {outcome.failure}")
                    for own in keys.values():
                        own[number] = ""
                elif outcome.problem:
                    problems.append(outcome.problem)
            source = source._replace(
                detections=keys["detections"], embeddings=keys["embeddings"], parts=keys["parts"], problems=problems
            )
        sources.append(source)
    return sources
