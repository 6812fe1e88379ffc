"""What a store holds that must not be taken as finished."""

from collections.abc import Sequence, Set
from contextlib import suppress

from mcmot.errors import DamagedError
from mcmot.io.digests import digest
from mcmot.store.folder import Store
from mcmot.store.manifest import ManifestFile, Source
from mcmot.store.shards import read_detections


def is_current(source: Source, source_fps: float | None) -> bool:
    """Whether a source can be taken as it is. Any other is planned again, and keeps the shards that still fit."""
    return source.version > 1 and source.raw_fps in (0, source_fps or -1)


class OutdatedShards:
    """Format version 1 gave up on frames that a plain decode gives. Such a shard is made again under a second key."""

    def __init__(
        self, store: Store, manifests: Sequence[ManifestFile], plans: Sequence[ManifestFile], have: Set[str]
    ) -> None:
        self._store, self._have = store, have
        published = (source for manifest in manifests for source in manifest.sources if source.problems)
        sources = (*published, *(source for plan in plans for source in plan.sources))
        self._suspects = {key for source in sources if source.version == 1 for key in source.detections}

    def key_for(self, key: str) -> str:
        second = digest(key, "decoded plainly")
        return second if second in self._have or self._lacks_frames(key) else key

    def _lacks_frames(self, key: str) -> bool:
        if key in self._suspects and key in self._have:
            with suppress(DamagedError):  # `verify` removes it.
                shard = read_detections(self._store, key)
                return bool(shard.problem) and shard.pictures is None
        return False
