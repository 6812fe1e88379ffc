"""`mcmot store info`, `verify` and `prune`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mcmot.errors import McmotError
from mcmot.locations import Location, Place
from mcmot.store import list_features
from mcmot.store.folder import SHARD_KINDS, Store
from mcmot.store.manifest import read_parts
from mcmot.store.upkeep import Fault, find_faults, find_unused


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


@dataclass(frozen=True)
class StoreInfo:
    folder: str
    feature_sets: list[FeatureSetInfo]
    unfinished_jobs: list[str]  # the feature set of each job that is running or was stopped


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
        keys = {key for source in sources for kind in SHARD_KINDS for key in getattr(source, kind) if key}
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
            )
        )
    return StoreInfo(str(opened.folder), sets, [plan.name for plan in read_parts(opened, "plans")])


def store_verify(store: Place) -> Verification:
    """Find missing and damaged shards. Damaged ones are removed, so that the next `extract` rebuilds both kinds."""
    shards, faults = find_faults(Store.open(store))
    for fault in faults:
        if fault.is_damaged:
            fault.file.delete()
    return Verification(shards, faults)


def store_prune(
    store: Place, *, confirm: Callable[[dict[Location, int]], bool] = lambda files: False, drop: Sequence[str] = ()
) -> dict[Location, int]:
    """The files that no feature set or unfinished job uses, with their sizes; removed if `confirm` agrees to them.

    The feature sets named in `drop` count as unused.
    """
    opened = Store.open(store)
    names = [features.name for features in list_features(opened)]
    if unknown := [name for name in drop if name not in names]:
        raise McmotError(f"The store has no feature set `{unknown[0]}`. It has: {', '.join(names)}.")
    shown = find_unused(opened, drop)
    if shown and confirm(shown):
        still_unused = find_unused(opened, drop)  # A job may have started while the user was thinking.
        shown = {file: size for file, size in shown.items() if file in still_unused}
        for file in shown:
            file.delete()
    return shown
