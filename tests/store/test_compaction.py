import random

import pytest

import mcmot
from mcmot.io.locations import Location
from mcmot.store import list_features
from mcmot.store import manifest as manifest_module
from mcmot.store.compaction import compact
from mcmot.store.folder import Store
from mcmot.store.manifest import ManifestFile, Recipe, Source, current_sources, read_manifests, write_manifest
from mcmot.store.publishing import publish

RECIPE = Recipe("a" * 32, None)


def clip(camera, start, content, name=None):
    path = f"/{camera}/{name or start}.mp4"
    return Source("day", camera, path, f"{content:032x}", start, False, 10, 10, [], [], [10], [""], [""], [""], [])


def random_part(chance):
    """Footage comes again, moves in time, is replaced, and takes an old file's name."""
    camera, count = chance.choice("ab"), chance.randint(1, 3)
    starts, contents, names = (chance.sample(range(1, 9), count) for _ in range(3))
    sources = [clip(camera, 10 * start, *rest) for start, *rest in zip(starts, contents, names, strict=True)]
    return ManifestFile("set", RECIPE, sources)


@pytest.fixture
def empty(tmp_path):
    store = Store.at(tmp_path / "store")
    store.create()
    return store


def filled(store, chance, count=6):
    for _ in range(count):
        write_manifest(store, "manifests", random_part(chance))
    return read_manifests(store, "manifests")


def seen(store):
    return current_sources(read_manifests(store, "manifests"))


def test_a_reader_sees_the_same_set_at_each_step_of_a_compaction(empty, monkeypatch):
    chance, delete = random.Random(0), Location.delete

    def look_then_delete(file):
        assert seen(empty) == before
        delete(file)

    monkeypatch.setattr(Location, "delete", look_then_delete)
    for _ in range(25):
        parts = filled(empty, chance)
        before = current_sources(parts)
        compact(empty, parts)
        assert len(empty.files("manifests")) == 1 and seen(empty) == before


def test_a_slow_compaction_undoes_nothing_that_came_after_it(empty):
    write_manifest(empty, "manifests", ManifestFile("set", RECIPE, [clip("a", 0, 1)]))
    write_manifest(empty, "manifests", ManifestFile("set", RECIPE, [clip("a", 10, 2)]))
    stale = read_manifests(empty, "manifests")
    write_manifest(empty, "manifests", ManifestFile("set", RECIPE, [clip("a", 0, 3)]))
    compact(empty, read_manifests(empty, "manifests"))
    compact(empty, stale)
    assert seen(empty) == [clip("a", 0, 3), clip("a", 10, 2)]


def test_a_reader_that_a_compaction_overtakes_misses_nothing(empty, monkeypatch):
    parts, read = filled(empty, random.Random(1)), manifest_module._read_manifest
    overtakers = [lambda: compact(empty, parts)]

    def overtaken(store, kind, key):
        if key == parts[0].key and overtakers:
            overtakers.pop()()
        return read(store, kind, key)

    monkeypatch.setattr(manifest_module, "_read_manifest", overtaken)
    assert seen(empty) == current_sources(parts)


def test_reruns_over_a_growing_camera_cost_at_most_two_manifests(empty):
    for count in range(50, 90):
        sources = [clip("a", 10 * n, n) for n in range(count)]
        publish(empty, ManifestFile("set", RECIPE, sources), read_manifests(empty, "manifests"))
        assert sum(len(part.sources) for part in read_manifests(empty, "manifests")) <= 2 * count
    assert seen(empty) == sources


def test_prune_merges_the_parts_of_a_store_that_has_many(empty):
    before = current_sources(filled(empty, random.Random(2), 20))
    assert len(mcmot.store_prune(empty.folder)) == len(empty.files("manifests")) == 20
    assert len(mcmot.store_prune(empty.folder, confirm=bool)) == 20
    assert len(empty.files("manifests")) == 1 and list_features(empty)[0].sources == before
    assert not mcmot.store_prune(empty.folder)
