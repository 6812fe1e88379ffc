"""When a kept result is stale: its name is a digest of its inputs, its settings and a revision from here.

Tracks and a search's points take minutes, so any change to the package renews them. Shards can take machine-days, so
their revision is a number, and `tests/store/test_revisions.py` fails when it should have been raised.
"""

from functools import cache
from pathlib import Path

from mcmot.io.digests import digest

# Raised whenever the same footage, weights and settings come to give other shards.
SHARD_REVISION = 1
# The same for the checks of cameras, and the detectors that they teach.
CHECK_REVISION = 1

_PACKAGE = Path(__file__).parents[1]


@cache
def code_revision() -> str:
    """A digest of every file of the package, its shipped models included."""
    files = sorted(file for file in _PACKAGE.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    return digest(*(file.read_bytes() for file in files))
