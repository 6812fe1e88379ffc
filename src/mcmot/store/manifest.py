"""Manifest parts: which shards make up each camera of a feature set.

Object stores have no locks, so nothing is updated in place. A job writes its part under `plans/` when it starts and
under `manifests/` when it ends. Readers combine the manifests, and the newest wins for a source.
"""

import json
import re
import time
import uuid
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcmot.errors import DamagedError, McmotError
from mcmot.footage.local_time import time_zone
from mcmot.store.folder import FORMAT_VERSION, SHARD_KINDS, Store
from mcmot.tables.columns import natural_key

_HEADER = b"mcmot.features"
_KEY = r"^([0-9a-f]{32})?$"
_MAX_NUMBER = 1e15


class Source(NamedTuple):
    """One file, or folder of images, of a camera. The lists have one entry a shard; a key of "" means none."""

    recording: str
    camera: str
    path: str  # "" for imported boxes, and once other footage has taken the file's name
    fingerprint: str
    start: float  # seconds: since the recording began, or since 1970 where `dated`
    dated: bool
    seconds: float
    frame_count: int  # all of its frames, sampled or not
    images: list[str]  # a folder's file names, one for each of `image_frames`
    image_frames: list[int]
    shard_frames: list[int]
    detections: list[str]
    embeddings: list[str]
    parts: list[str]
    problems: list[str]  # what could not be read or computed, and why
    # A manifest of format version 1 has none of these.
    timezone: str = ""  # of a dated start: see `mcmot.tables.clock`
    image_times: Sequence[float] = ()  # seconds from `start` for each of `images`, where they have times of their own
    raw_fps: float = 0.0  # the user's rate for a video with no timestamps; -1 if it runs at the rate it declares
    version: int = FORMAT_VERSION  # of the store when this file was last planned
    choice: str = ""  # a digest of how its detector was adapted; see `mcmot.store.checks`

    @property
    def title(self) -> str:
        """What messages call it."""
        return self.path or f"{'imported ' * self.is_imported}camera {self.camera} of {self.recording}"

    @property
    def is_imported(self) -> bool:
        return not self.path and self.fingerprint in (*self.detections, *self.embeddings)

    @property
    def shard_keys(self) -> set[str]:
        return {*self.detections, *self.embeddings, *self.parts} - {""}


_TEXTS, _COUNTS = pa.list_(pa.string()), pa.list_(pa.int64())
_TYPES = {
    str: pa.string(),
    float: pa.float64(),
    bool: pa.bool_(),
    int: pa.int64(),
    list[str]: _TEXTS,
    list[int]: _COUNTS,
    Sequence[float]: pa.list_(pa.float64()),
}
_SCHEMA = pa.schema([(name, _TYPES[kind]) for name, kind in Source.__annotations__.items()])


@dataclass(frozen=True)
class Recipe:
    """What all the shards of a feature set have in common."""

    identity: str  # a digest of all that shapes the set's shards
    embedder: str | None  # the embedder's name and weights, as fitted configs record them
    settings: dict[str, Any] | None = None  # the extraction's settings; None for imported boxes
    checks: str = ""  # the request of its cameras' checks; "" where none are made


@dataclass(frozen=True)
class ManifestFile:
    """One job's sources. Keys sort by the time of writing."""

    name: str
    recipe: Recipe
    sources: Sequence[Source]
    key: str = field(default="", compare=False)


def write_manifest(store: Store, kind: Literal["manifests", "plans"], manifest: ManifestFile) -> str:
    """Returns the part's key. A new part sorts after all that are there, even if this machine's clock is behind."""
    stamp = max([time.time_ns(), *(int(key[:16], 16) + 1 for key in store.files(kind))])
    key = manifest.key or f"{stamp:016x}{uuid.uuid4().hex[:16]}"
    header = json.dumps({"name": manifest.name, **vars(manifest.recipe)})
    columns = [[source[n] for source in manifest.sources] for n in range(len(_SCHEMA))]
    store.file(kind, key).write_parquet(pa.table(columns, schema=_SCHEMA.with_metadata({_HEADER: header})))
    return key


def read_manifests(store: Store, kind: Literal["manifests", "plans"]) -> list[ManifestFile]:
    """The parts of all feature sets, oldest first. They are listed until no job has merged or removed any meanwhile."""
    read: dict[str, ManifestFile | None] = {}
    listed: list[str] = []
    with ThreadPoolExecutor(8) as pool:
        while listed != (listed := sorted(store.files(kind))):
            fresh = [key for key in listed if read.get(key) is None]
            read.update(zip(fresh, pool.map(lambda key: _read_manifest(store, kind, key), fresh), strict=True))
    return _named_apart([manifest for key in listed if (manifest := read[key]) is not None])


def _named_apart(parts: Sequence[ManifestFile]) -> list[ManifestFile]:
    """Where jobs with different recipes took one name at once, the first keeps it and the others get a suffix."""
    owners = {manifest.name: manifest.recipe.identity for manifest in reversed(parts)}
    return [
        manifest
        if owners[manifest.name] == manifest.recipe.identity
        else replace(manifest, name=_suffixed(manifest.name, manifest.recipe))
        for manifest in parts
    ]


def _suffixed(name: str, recipe: Recipe) -> str:
    return f"{name}-{recipe.identity[:6]}"


def _read_manifest(store: Store, kind: Literal["manifests", "plans"], key: str) -> ManifestFile | None:
    file = store.file(kind, key)
    try:
        table = file.read_parquet()
        header = json.loads(table.schema.metadata[_HEADER])
        table = _upgraded(table).select(_SCHEMA.names).cast(_SCHEMA)
        _check(table, header)
        columns = table.to_pydict()
        columns["image_times"] = list(map(tuple, columns["image_times"]))
        sources = list(map(Source._make, zip(*columns.values(), strict=True)))
        return ManifestFile(header.pop("name"), Recipe(**header), sources, key)
    except (DamagedError, ValueError, KeyError, TypeError, OSError, pa.ArrowException) as error:
        raise DamagedError(
            f"The manifest part {file} is damaged ({error}). Remove it and run its `mcmot extract` or "
            "`mcmot import` again; finished shards are reused."
        ) from error
    except McmotError:
        if file.exists():
            raise
        return None  # Its job has ended since the listing.


def _upgraded(table: pa.Table) -> pa.Table:
    """Version 1 kept no time zone. It held a date with an offset as UTC, and one without as if it were UTC."""
    if "timezone" not in table.column_names:
        table = table.append_column("timezone", pc.if_else(table["dated"], "UTC", ""))
    for name, value in (("image_times", []), ("raw_fps", 0.0), ("version", 1), ("choice", "")):
        if name not in table.column_names:
            table = table.append_column(name, pa.array([value] * len(table), _SCHEMA.field(name).type))
    return table


def _check(table: pa.Table, header: dict[str, Any]) -> None:
    """Refuse a part whose values would mislead a reader, or lead it out of the store."""
    kinds = {"name": str, "identity": str, "embedder": str | None, "settings": dict | None}
    if not all(isinstance(header[name], kind) for name, kind in kinds.items()):
        raise ValueError("a wrong header")
    lists = [column for column in table.columns if pa.types.is_list(column.type)]
    if any(column.null_count for column in (*table.columns, *map(pc.list_flatten, lists))):
        raise ValueError("a missing value")
    for one, other in [*((kind, "shard_frames") for kind in SHARD_KINDS), ("images", "image_frames")]:
        if not pc.list_value_length(table[one]).equals(pc.list_value_length(table[other])):
            raise ValueError("lists of unequal length")
    for kind in SHARD_KINDS:
        if pc.all(pc.match_substring_regex(pc.list_flatten(table[kind]), _KEY)).as_py() is False:
            raise ValueError("a wrong shard name")
    if pc.any(pc.match_substring_regex(pc.list_flatten(table["images"]), r"/|^\.{0,2}$")).as_py():
        raise ValueError("a wrong image name")
    timed, images = (np.asarray(pc.list_value_length(table[name])) for name in ("image_times", "images"))
    if ((timed > 0) & (timed != images)).any():
        raise ValueError("lists of unequal length")
    for zone in filter(None, pc.unique(table["timezone"]).to_pylist()):
        time_zone(zone)
    numbers = [pc.list_flatten(table[name]) for name in ("image_frames", "image_times", "shard_frames")]
    numbers += [table["seconds"], table["frame_count"], pc.abs(table["start"])]
    if not all(((values >= 0) & (values < _MAX_NUMBER)).all() for values in map(np.asarray, numbers)):
        raise ValueError("a number out of range")


def current_sources(parts: Iterable[ManifestFile]) -> list[Source]:
    """Combine a set's parts, given oldest first; sorted by recording, camera and start."""
    cameras: dict[tuple[str, str], list[Source]] = {}
    holds: dict[tuple[str, ...], str] = {}
    for manifest in parts:
        holds |= {_file_name(source): source.fingerprint for source in manifest.sources}
        for camera, newer in by_camera(manifest.sources).items():
            older = cameras.get(camera, [])
            gone = {id(source) for source in replaced(older, newer)}
            cameras[camera] = [source for source in older if id(source) not in gone] + newer
    order = sorted(cameras, key=lambda names: tuple(map(natural_key, names)))
    sources = (source for camera in order for source in sorted(cameras[camera], key=lambda source: source.start))
    # The boxes of a file whose name has been used again stay, but its pixels are gone.
    return [
        one if holds[_file_name(one)] == one.fingerprint or not one.path else one._replace(path="") for one in sources
    ]


def _file_name(source: Source) -> tuple[str, ...]:
    return source.path, *source.images[:1]


def by_camera(sources: Iterable[Source]) -> dict[tuple[str, str], list[Source]]:
    cameras = defaultdict(list)
    for source in sources:
        cameras[source.recording, source.camera].append(source)
    return cameras


def replaced(older: Sequence[Source], newer: Sequence[Source]) -> list[Source]:
    """Those of a camera's sources that newer ones stand for: the same content or the same time.

    A file's name alone does not make it the same: `latest.mp4` is another day's footage each day.
    """
    contents, dated = {source.fingerprint for source in newer}, newer[0].dated
    starts = {source.start for source in newer}
    in_order = sorted(newer, key=lambda source: source.start)
    begins = [source.start for source in in_order]
    ends = list(accumulate((source.start + source.seconds for source in in_order), max))
    namesakes = {_file_name(source): source for source in newer if source.path}

    def is_covered(old: Source) -> bool:
        middle, namesake = old.start + old.seconds / 2, namesakes.get(_file_name(old))
        if namesake and (
            not old.seconds or old.start <= namesake.start + namesake.seconds / 2 < old.start + old.seconds
        ):
            return True
        return (before := bisect_right(begins, middle)) > 0 and middle < ends[before - 1]

    return [
        old
        for old in older
        if old.fingerprint in contents or old.start in starts or old.dated != dated or is_covered(old)
    ]


def choose_name(parts: Sequence[ManifestFile], recipe: Recipe, given: str | None, suggestion: str) -> str:
    """The feature set that a job adds to: the given one, else the one with this recipe, else a new one."""
    recipes = {manifest.name: manifest.recipe.identity for manifest in parts}
    if given is None:
        fresh = suggestion if suggestion not in recipes else _suffixed(suggestion, recipe)
        return next((name for name, identity in recipes.items() if identity == recipe.identity), fresh)
    if not re.fullmatch(r"[\w.+-]{1,100}", given):
        raise McmotError(f"--features {given!r}: a feature set's name takes letters, digits, `.`, `+`, `-` and `_`.")
    if recipes.get(given, recipe.identity) != recipe.identity:
        raise McmotError(
            f"The feature set `{given}` was made with other models or settings. Give --features a new name."
        )
    return given
