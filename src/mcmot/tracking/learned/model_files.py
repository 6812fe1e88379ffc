"""A model file: gzipped JSON with a version, and each stage's trees with the names of the features that they read."""

import gzip
import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from mcmot.errors import McmotError
from mcmot.tracking.learned.features.names import Names
from mcmot.tracking.learned.forest import Forest

# Files of version 1 record no version, no names and no base.
MODEL_VERSION = 2

Forests = Mapping[str, Forest]


def pack(forests: Forests, **facts: Any) -> bytes:
    """A model file's content."""
    lists = {stage: forest.to_lists() for stage, forest in forests.items()}
    text = json.dumps({"version": MODEL_VERSION, "forests": lists, **facts}, separators=(",", ":"))
    return gzip.compress(text.encode(), mtime=0)


def unpack(content: bytes, name: str) -> dict[str, Any]:
    """The document in a model file that is not too new."""
    with reading_model(name):
        document = {"version": 1, **json.loads(gzip.decompress(content))}
        if (version := document["version"]) > MODEL_VERSION:
            raise McmotError(
                f"The model {name} has version {version}; this mcmot reads {MODEL_VERSION}. Upgrade mcmot."
            )
    return document


def checked_forests(document: Mapping[str, Any], stages: Mapping[str, Names], name: str) -> Forests:
    """A document's trees, made to read the features that their stages offer."""
    with reading_model(name):
        stored = {stage: Forest.from_lists(lists) for stage, lists in document["forests"].items()}
    try:
        if unknown := stored.keys() - stages.keys():
            raise ValueError(f"it has the unknown stage `{min(unknown)}`")
        return {stage: forest.reading(stages[stage]) for stage, forest in stored.items()}
    except ValueError as error:
        raise McmotError(f"The model {name} does not fit this mcmot: {error}. Run `mcmot tune` again.") from error


@contextmanager
def reading_model(name: str) -> Iterator[None]:
    """Explains content that is not a model's."""
    try:
        yield
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise McmotError(f"The model {name} is damaged ({error}). Run `mcmot tune` again.") from error
