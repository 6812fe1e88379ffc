"""Telling a file by its content without reading all of it."""

from mcmot.io.digests import digest
from mcmot.io.locations import Location

_WHOLE_BYTES = 2**21
_RANGES, _RANGE_BYTES = 32, 2**14


def fingerprint(file: Location) -> str:
    """A digest of a small file, or of a large one's size and evenly spread ranges."""
    with file.reading() as stream:
        size = stream.size()
        if size <= _WHOLE_BYTES:
            return digest(stream.read())
        offsets = [(size - _RANGE_BYTES) * n // (_RANGES - 1) for n in range(_RANGES)]
        return digest(size, *(stream.read_at(_RANGE_BYTES, offset) for offset in offsets))
