"""A store's folder: its format version, and where each kind of file lies."""

import json
import re
from dataclasses import dataclass
from typing import Literal, Self, get_args

import pyarrow.fs as pafs

from mcmot.errors import McmotError
from mcmot.io.locations import Location, Place

FORMAT_VERSION = 2
MARKER = "mcmot-store.json"

ShardKind = Literal["detections", "embeddings", "parts"]
Kind = Literal[ShardKind, "manifests", "plans", "progress", "fingerprints", "indexes", "checks", "detectors"]
SHARD_KINDS: tuple[ShardKind, ...] = ("detections", "embeddings", "parts")
_KEY = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class Store:
    """Every file is `<kind>/<key>` and a suffix, where a key is 32 hex digits. No shard is ever rewritten."""

    folder: Location

    @classmethod
    def at(cls, place: Place) -> Self:
        """A store that is there, or that may be made there. Writes nothing."""
        folder = Location.of(place)
        if folder.exists() and not folder.is_folder():
            raise McmotError(f"{folder} is a file, but a store is a folder. `mcmot import` puts a table into a store.")
        marker = folder / MARKER
        if marker.exists():
            try:
                version = int(json.loads(marker.read_bytes())["version"])
            except (ValueError, KeyError, TypeError, OverflowError) as error:
                raise McmotError(f'{marker} is damaged. It should hold {{"version": {FORMAT_VERSION}}}.') from error
            if version > FORMAT_VERSION:
                raise McmotError(
                    f"The store {folder} has format version {version}, and this mcmot reads {FORMAT_VERSION}. "
                    "Upgrade mcmot."
                )
        elif any(map(cls(folder).files, get_args(Kind))) and not marker.exists():  # A job may just have made it.
            raise McmotError(
                f"{folder} has no {MARKER}, but holds files that are named like a store's, which `store prune` "
                "would take for its own. Give --store another folder."
            )
        return cls(folder)

    @classmethod
    def open(cls, place: Place) -> Self:
        """A store that must be there."""
        store = cls.at(place)
        if not store.exists():
            raise McmotError(f"There is no store at {store.folder}. `mcmot extract` or `mcmot import` makes one.")
        return store

    def exists(self) -> bool:
        return (self.folder / MARKER).exists()

    def create(self) -> None:
        """Mark the folder as a store of this version, since an older mcmot would take what follows for damage."""
        marker, content = self.folder / MARKER, json.dumps({"version": FORMAT_VERSION}).encode()
        if not marker.exists() or marker.read_bytes() != content:
            marker.write_bytes(content)

    def file(self, kind: Kind, key: str) -> Location:
        return self.folder / f"{kind}/{key}{_suffix(kind)}"

    def files(self, kind: Kind) -> dict[str, pafs.FileInfo]:
        """The store's own files of a kind, by key."""
        entries = (self.folder / kind).entries().values()
        own = (info for info in entries if _KEY.match(info.base_name) and info.base_name[32:] == _suffix(kind))
        return {info.base_name[:32]: info for info in own}


def _suffix(kind: Kind) -> str:
    return {"checks": ".json", "detectors": ".safetensors"}.get(kind, ".parquet")
