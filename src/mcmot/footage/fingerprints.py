"""Telling a file by its content without reading all of it."""

import pyarrow as pa

from mcmot.errors import McmotError
from mcmot.footage.clips import File
from mcmot.io.digests import digest
from mcmot.io.locations import Location

_WHOLE_BYTES = 2**21
_RANGES, _RANGE_BYTES = 32, 2**14


def fingerprint(file: Location, size: int) -> str:
    """A digest of a file's first `size` bytes: of all if they are few, else of evenly spread ranges.

    The size is that of the listing, so that a file which a recorder is still writing stays the same for one job.
    """
    with file.reading() as stream:
        return _of_stream(stream, size)


def _of_stream(stream: pa.NativeFile, size: int) -> str:
    size = min(size, stream.size())
    if size <= _WHOLE_BYTES:
        return digest(stream.read(size))
    offsets = [(size - _RANGE_BYTES) * n // (_RANGES - 1) for n in range(_RANGES)]
    return digest(size, *(stream.read_at(_RANGE_BYTES, offset) for offset in offsets))


def is_as_listed(file: File) -> bool:
    """An object store's listing has finer times than its answer about one file."""
    info, unit_ns = file.location.info(), 1 if file.location.is_local else 10**9
    return (info.size or 0, (info.mtime_ns or 0) // unit_ns) == (file.size, file.modified_ns // unit_ns)


def check_unchanged(file: Location, size: int, expected: str) -> None:
    """Call this after reading a video, before anything of it is stored under its fingerprint."""
    if fingerprint(file, size) != expected:
        raise _changed(file)


def read_unchanged(file: Location, expected: str) -> bytes:
    """A file's bytes, if they are still those that were planned for."""
    data = file.read_bytes()
    if _of_stream(pa.BufferReader(data), len(data)) != expected:
        raise _changed(file)
    return data


def _changed(file: Location) -> McmotError:
    return McmotError(f"{file.name} changed while it was being read. Run the same command again.")
