"""Models in this machine's cache, each in a folder named by its weights' hash.

A card beside the weights says all that planning needs, so a run whose models are cached imports no torch.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from mcmot.io.cache import cache_folder
from mcmot.io.digests import digest
from mcmot.io.locations import Location

SHIPPED = Path(__file__).with_name("shipped")


class Card(TypedDict, total=False):
    """What planning needs to know of a model."""

    size: int  # the long side of a detector's input, or the side of an embedder's crop
    dimensions: int  # an embedder's alone; the rest are a detector's
    names: list[str]  # of its classes
    stride: int
    output: str  # one of the shapes that `mcmot.models.detection` reads
    fixed_shape: list[int] | None  # the height and width of the only input that it takes


@dataclass(frozen=True)
class Weights:
    """A model that the cache holds."""

    name: str  # for people
    digest: str
    files: tuple[str, ...]
    card: Card = field(hash=False)
    origin: str | None = None  # the whole path of the user's file; None for a shipped or published model

    @property
    def folder(self) -> Path:
        return cache_folder() / "models" / self.digest

    @property
    def path(self) -> Path:
        """The main file."""
        return self.folder / self.files[0]

    @property
    def is_embedder(self) -> bool:
        return "dimensions" in self.card

    @property
    def identity(self) -> str:
        return f"{self.name}@{self.digest[:12]}"

    def contents(self) -> dict[str, bytes]:
        """The files, to send to another machine."""
        return {name: (self.folder / name).read_bytes() for name in self.files}

    def is_here(self) -> bool:
        return all((self.folder / name).exists() for name in self.files)

    def install(self, contents: Mapping[str, bytes]) -> None:
        for name, data in contents.items():
            Location.of(self.folder / name).write_bytes(data)


def cached_weights(name: str, contents: Mapping[str, bytes], describe: Callable[[Weights], Card]) -> Weights:
    """Put a model's files into the cache. `describe` loads them to make the card, the first time only."""
    weights = Weights(name, digest(*contents.values()), tuple(contents), {})
    if not weights.is_here():
        weights.install(contents)
    card = Location.of(weights.folder / "card.json")
    if not card.exists():
        card.write_bytes(json.dumps(describe(weights)).encode())
    return Weights(name, weights.digest, weights.files, json.loads(card.read_bytes()))


def remembered(request: object, fetch: Callable[[], Weights]) -> Weights:
    """A published model, fetched the first time that it is asked for."""
    note = Location.of(cache_folder() / "names" / f"{digest(request)}.json")
    if note.exists():
        known = json.loads(note.read_bytes())
        if (weights := Weights(known["name"], known["digest"], tuple(known["files"]), known["card"])).is_here():
            return weights
    weights = fetch()
    note.write_bytes(json.dumps(vars(weights)).encode())
    return weights
