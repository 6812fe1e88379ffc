"""The store's memory of files' fingerprints, so that a rerun does not open them."""

from collections.abc import Mapping
from contextlib import suppress

import pyarrow as pa

from mcmot.errors import DamagedError
from mcmot.io.digests import digest
from mcmot.store.folder import Store

Stat = tuple[str, int, int]  # path, size, and modification time in nanoseconds
_COLUMNS = ["path", "size", "modified_ns", "fingerprint"]


def read_fingerprints(store: Store) -> dict[Stat, str]:
    known = {}
    for key in store.files("fingerprints"):
        with suppress(DamagedError):  # They are only a cache.
            columns = store.file("fingerprints", key).read_parquet(_COLUMNS).to_pydict().values()
            known.update({(path, size, time): value for path, size, time, value in zip(*columns, strict=True)})
    return known


def add_fingerprints(store: Store, fresh: Mapping[Stat, str]) -> None:
    if fresh:
        columns = [*zip(*fresh, strict=True), tuple(fresh.values())]
        store.file("fingerprints", digest(columns)).write_parquet(pa.table(columns, names=_COLUMNS))
