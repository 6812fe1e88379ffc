"""The store's copy of each video's index, by the video's fingerprint."""

from functools import lru_cache

from mcmot.footage.video_index import VideoIndex
from mcmot.store.folder import Store


def read_index(store: Store, fingerprint: str) -> VideoIndex:
    return _read_index(store, fingerprint, store.file("indexes", fingerprint).info().mtime_ns)


@lru_cache(maxsize=2)
def _read_index(store: Store, fingerprint: str, modified_ns: int) -> VideoIndex:
    """The time is there to key the cache, since an outdated index is replaced."""
    return VideoIndex.from_arrow(store.file("indexes", fingerprint).read_parquet())


def save_index(store: Store, fingerprint: str, index: VideoIndex) -> None:
    store.create()
    store.file("indexes", fingerprint).write_parquet(index.to_arrow())
