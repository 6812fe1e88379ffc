"""Every column that trees read has a name, which stands beside the function that computes it.

To add a feature, write its column and add its name at the same place in that function's names. Models that were fitted
without it go on working, and `scripts/train_tracker.py` fits one that reads it. A feature that changes its meaning
needs a new name.
"""

Names = tuple[str, ...]


def named(words: str) -> Names:
    """The names of a block's columns, in order."""
    return tuple(words.split())


def prefixed(names: Names, *prefixes: str) -> Names:
    """The names of a block that is computed once for each prefix."""
    return tuple(f"{prefix}.{name}" for prefix in prefixes for name in names)
