"""Merging a feature set's manifest parts into one, with no lock, while other jobs read and write."""

from collections.abc import Sequence
from contextlib import suppress

from mcmot.errors import McmotError
from mcmot.store.folder import Store
from mcmot.store.manifest import ManifestFile, current_sources, read_manifests, write_manifest

_MOST_PARTS = 16


def bloated_sets(store: Store) -> dict[str, list[ManifestFile]]:
    """By name, the parts of each set that costs over twice the rows of one part to read, or too many requests."""
    sets: dict[str, list[ManifestFile]] = {}
    for part in read_manifests(store, "manifests"):
        sets.setdefault(part.name, []).append(part)
    return {
        name: parts
        for name, parts in sets.items()
        if len(parts) > _MOST_PARTS or sum(len(part.sources) for part in parts) > 2 * len(current_sources(parts))
    }


def compact(store: Store, parts: Sequence[ManifestFile]) -> None:
    """Replace one set's parts, given oldest first. Readers see the same set at every moment, even after a kill.

    The merged part takes the oldest one's place in the order, so a part that another job adds meanwhile still beats
    it. Of two merged parts, the one that reaches further wins. The oldest go first, and the rest change nothing.
    """
    keys = [part.key for part in parts]
    # A key begins with 16 hex digits of its time. The rest of this one grows with how far the parts reach.
    key = f"{keys[0][:16]}{keys[-1][:13]}{min(len(keys), 0xFFF):03x}"
    store.create()
    write_manifest(store, "manifests", ManifestFile(parts[-1].name, parts[-1].recipe, current_sources(parts), key))
    for old in keys:
        try:
            store.file("manifests", old).delete()
        except McmotError:
            if store.file("manifests", old).exists():  # else another job was quicker
                raise


def compact_if_bloated(store: Store, name: str) -> None:
    """For a job that has published: failing here loses nothing."""
    with suppress(McmotError):
        if parts := bloated_sets(store).get(name):
            compact(store, parts)
