"""Checking a store's shards, and finding the files that nothing uses."""

import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pyarrow.fs import FileInfo

from mcmot.errors import DamagedError
from mcmot.locations import Location
from mcmot.store.features import list_features
from mcmot.store.folder import SHARD_KINDS, Kind, ShardKind, Store
from mcmot.store.manifest import Source, read_parts
from mcmot.store.shards import read_detections, read_vectors

_INDEX_GRACE_SECONDS = 7 * 24 * 3600


class Fault(NamedTuple):
    """A shard that a feature set needs and cannot read."""

    file: Location
    is_damaged: bool  # else it is missing
    footage: str


def find_faults(store: Store) -> tuple[int, list[Fault]]:
    """Read every shard in use, with its checksums. Returns how many there are, and those at fault."""
    present = {kind: store.files(kind) for kind in SHARD_KINDS}
    uses: dict[str, tuple[str, set[tuple[ShardKind, str]]]] = {}
    for source in (source for features in list_features(store) for source in features.sources):
        for number, key in enumerate(source.detections):
            vectors = {(kind, getattr(source, kind)[number]) for kind in SHARD_KINDS[1:]}
            footage = source.path or f"imported camera {source.camera} of {source.recording}"
            if key:
                uses.setdefault(key, (footage, set()))[1].update(pair for pair in vectors if pair[1])

    def check(key: str) -> list[Fault]:
        footage, vectors = uses[key]
        faults, detections = [], None
        for kind, own in [(SHARD_KINDS[0], key), *sorted(vectors)]:
            try:
                if own not in present[kind]:
                    faults.append(Fault(store.file(kind, own), False, footage))
                elif kind == "detections":
                    detections = read_detections(store, own)
                elif detections is not None:
                    read_vectors(store, kind, own, detections)
                else:
                    store.file(kind, own).read_parquet()
            except DamagedError:
                faults.append(Fault(store.file(kind, own), True, footage))
        return faults

    with ThreadPoolExecutor(8) as pool:
        faults = [fault for found in pool.map(check, uses) for fault in found]
    return sum(1 + len(vectors) for _, vectors in uses.values()), faults


def find_unused(store: Store, dropped: Sequence[str] = ()) -> dict[Location, int]:
    """The files, with their sizes, that no feature set but the dropped ones and no unfinished job uses.

    Files are listed before plans are read, and plans before manifests: a job that starts or ends meanwhile is seen.
    """
    kinds: tuple[Kind, ...] = (*SHARD_KINDS, "indexes")
    files = {kind: store.files(kind) for kind in kinds} | {"manifests": store.files("manifests")}
    planned = [source for plan in read_parts(store, "plans") for source in plan.sources]
    sets = list_features(store)
    used = set(_keys([*planned, *(source for one in sets if one.name not in dropped for source in one.sources)]))
    gone = {key for one in sets if one.name in dropped for key in one.part_keys}
    unused: list[tuple[Kind, str]] = [("manifests", key) for key in files["manifests"] if key in gone]
    unused += [
        (kind, key)
        for kind in kinds
        for key in files[kind]
        if key not in used and not _may_be_new(kind, files[kind][key])
    ]
    return {store.file(kind, key): files[kind][key].size for kind, key in unused}


def _may_be_new(kind: Kind, info: FileInfo) -> bool:
    """A job indexes its videos before it can write its plan."""
    return kind == "indexes" and time.time_ns() - (info.mtime_ns or 0) < _INDEX_GRACE_SECONDS * 1e9


def _keys(sources: Iterable[Source]) -> Iterator[str]:
    for source in sources:
        yield from (source.fingerprint, *source.detections, *source.embeddings, *source.parts)
