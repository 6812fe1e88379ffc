"""`mcmot store info`, `verify` and `prune`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from mcmot.errors import McmotError
from mcmot.io.locations import Location, Place
from mcmot.store import list_features
from mcmot.store.checks import CameraCheck
from mcmot.store.compaction import bloated_sets, compact
from mcmot.store.folder import SHARD_KINDS, Store
from mcmot.store.maintenance import ABANDONED_SECONDS, STOPPED_SECONDS, Fault, find_faults, find_unused, remove_unused
from mcmot.store.manifest import read_manifests
from mcmot.store.plans import silent_seconds


@dataclass(frozen=True)
class CameraInfo:
    """What the check of a camera found."""

    camera: str
    found_before: float | None  # the share of the moving traffic, by the detector as it was named
    found_after: float | None
    is_poor: bool
    verdict: str
    detector: str | None  # the adapted weights, which `--detector` takes


@dataclass(frozen=True)
class FeatureSetInfo:
    name: str
    detector: str  # "imported", "given boxes", or the weights as they were named
    embedder: str | None
    fps: float | None
    has_parts: bool
    recordings: list[str]
    cameras: list[str]
    frames: int
    shards: int
    bytes: int
    problems: list[str]
    checks: list[CameraInfo]


@dataclass(frozen=True)
class UnfinishedJob:
    features: str
    silent_seconds: int  # a running job gives a sign of life each minute


@dataclass(frozen=True)
class StoreInfo:
    folder: str
    feature_sets: list[FeatureSetInfo]
    unfinished_jobs: list[UnfinishedJob]

    def _repr_html_(self) -> str | None:
        return pd.DataFrame(self.feature_sets)._repr_html_()


@dataclass(frozen=True)
class Verification:
    shards: int
    faults: list[Fault]


def store_info(store: Place) -> StoreInfo:
    """What a store holds. Reads no shard."""
    opened = Store.open(store)
    sizes = {key: info.size for kind in SHARD_KINDS for key, info in opened.files(kind).items()}
    sets = []
    for features in list_features(opened):
        settings, sources = features.settings, features.sources
        keys = {key for source in sources for key in source.shard_keys}
        shards = [count for one in sources for key, count in zip(one.detections, one.shard_frames, strict=True) if key]
        sets.append(
            FeatureSetInfo(
                name=features.name,
                detector="imported" if settings is None else settings.detector,
                embedder=features.embedder,
                fps=None if settings is None else settings.fps,
                has_parts=features.has_parts,
                recordings=features.recordings,
                cameras=features.cameras,
                frames=sum(shards),
                shards=len(shards),
                bytes=sum(sizes.get(key, 0) for key in keys),
                problems=features.problems,
                checks=[_camera_info(opened, *item) for item in features.checks.items()],
            )
        )
    silence = silent_seconds(opened)
    jobs = [UnfinishedJob(plan.name, int(silence.get(plan.key, 0))) for plan in read_manifests(opened, "plans")]
    return StoreInfo(str(opened.folder), sets, jobs)


def _camera_info(store: Store, camera: str, check: CameraCheck) -> CameraInfo:
    weights = str(store.file("detectors", check.choice.student)) if check.choice.student else None
    return CameraInfo(camera, check.found_before, check.found_after, check.is_poor, check.verdict, weights)


def store_verify(store: Place) -> Verification:
    """Find missing and damaged shards, checks and students. Damaged ones are removed, so that `extract` redoes all."""
    shards, faults = find_faults(Store.open(store))
    for fault in faults:
        if fault.is_damaged:
            fault.file.delete()
    return Verification(shards, faults)


def store_prune(
    store: Place,
    *,
    confirm: Callable[[dict[Location, int]], bool] = lambda files: False,
    drop: Sequence[str] = (),
    stopped_jobs: bool = False,
) -> dict[Location, int]:
    """The files that no feature set or unfinished job uses, with their sizes; removed if `confirm` agrees to them.

    The feature sets named in `drop` count as unused. A stopped job's shards are kept for a week, so that it can
    resume; with `stopped_jobs`, for an hour. Manifest parts that mostly repeat each other are replaced by one.
    """
    opened = Store.open(store)
    names = [features.name for features in list_features(opened)]
    if unknown := [name for name in drop if name not in names]:
        raise McmotError(f"The store has no feature set `{unknown[0]}`. It has: {', '.join(names)}.")
    patience = STOPPED_SECONDS if stopped_jobs else ABANDONED_SECONDS
    shown = find_unused(opened, drop, patience)
    bloated = [parts for name, parts in bloated_sets(opened).items() if name not in drop]
    sizes = opened.files("manifests")
    keys = {part.key for parts in bloated for part in parts} & sizes.keys()
    merged = {opened.file("manifests", key): sizes[key].size for key in keys}
    if not (shown or merged) or not confirm(shown | merged):
        return shown | merged
    removed = remove_unused(opened, shown, drop, patience)
    for parts in bloated:
        compact(opened, parts)
    return removed | merged
