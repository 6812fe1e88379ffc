"""Unfinished jobs: the plan that keeps a job's shards from `prune`, and the progress that shows it to be alive."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.io.locations import age_seconds
from mcmot.store.folder import Store
from mcmot.store.manifest import ManifestFile, read_manifests, write_manifest

BEAT_SECONDS = 60
_PROGRESS = pa.schema([("detections", pa.string()), ("problem", pa.string())])


@contextmanager
def planned(store: Store, manifest: ManifestFile, progress: Mapping[str, str]) -> Iterator[None]:
    """Hold a plan while a job writes and publishes its shards. A job that fails leaves it, for the rerun.

    `progress` maps each finished detections shard to its problem, or "". The job may add to it meanwhile.
    """
    plan, ended = replace(manifest, key=write_manifest(store, "plans", manifest)), threading.Event()

    def beat() -> None:
        with suppress(McmotError):  # The job's own writes will tell what is wrong with the store.
            if not store.file("plans", plan.key).exists():  # Another job, or `prune`, took this one for stopped.
                write_manifest(store, "plans", plan)
            done = dict(progress)
            table = pa.table([list(done), list(done.values())], schema=_PROGRESS)
            store.file("progress", plan.key).write_parquet(table)

    def keep_beating() -> None:
        while not ended.wait(BEAT_SECONDS):
            beat()

    heart = threading.Thread(target=keep_beating, daemon=True)
    heart.start()
    try:
        yield
    finally:
        ended.set()
        heart.join()
    retire_plans(store, manifest)


def retire_plans(store: Store, finished: ManifestFile) -> None:
    """Remove the plans that a finished job has carried out: its own, and those of stopped jobs on its footage."""
    keys = set().union(*(source.shard_keys for source in finished.sources))
    contents = {source.title: source.fingerprint for source in finished.sources}
    for plan in read_manifests(store, "plans"):
        if plan.recipe.identity == finished.recipe.identity and all(
            source.shard_keys <= keys or contents.get(source.title, source.fingerprint) != source.fingerprint
            for source in plan.sources
        ):
            for file in (store.file("plans", plan.key), store.file("progress", plan.key)):
                with suppress(McmotError):  # A short job has no progress, and another job may have been quicker.
                    file.delete()


def read_progress(store: Store) -> dict[str, str]:
    """What unfinished jobs have noted: the problem, or "", of each detections shard that they finished."""
    progress: dict[str, str] = {}
    for key in store.files("progress"):
        with suppress(McmotError):  # The shards themselves say the same, more slowly.
            table = store.file("progress", key).read_parquet()
            if table.schema.equals(_PROGRESS):
                progress.update(zip(*table.to_pydict().values(), strict=True))
    return progress


def silent_seconds(store: Store) -> dict[str, float]:
    """By the key of each plan, how long its job has given no sign of life."""
    beats = store.files("progress")
    return {key: min(map(age_seconds, (info, beats.get(key, info)))) for key, info in store.files("plans").items()}
