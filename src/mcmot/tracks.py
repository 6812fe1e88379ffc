"""The tracks folder that `track` and `run` write. Its tables hold one recording after another, for streaming."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mcmot.boxes import Boxes
from mcmot.config import Config, load_config, save_config
from mcmot.errors import DamagedError, McmotError
from mcmot.frames import Frames
from mcmot.locations import Location, Place, parquet_options
from mcmot.outputs import claim_folder

TRACKS_FILE = "tracks.parquet"
FRAMES_FILE = "frames.parquet"
SETTINGS_FILE = "settings.yaml"
ORIGIN_FILE = "origin.json"
TRACKS_FOLDER_FILES = (TRACKS_FILE, FRAMES_FILE, SETTINGS_FILE, ORIGIN_FILE)

_RECORDINGS = "mcmot.recordings"
# Enough for any recording, so that row group N of both tables is recording N.
_GROUP_ROWS = 2**26


@dataclass(frozen=True)
class Origin:
    """Where tracks came from."""

    store: str  # a path or a URI; relative to the tracks folder where the store lies inside it
    features: str  # the feature set's name
    config: str | None  # the config that the user gave
    notes: tuple[str, ...]  # what was skipped or assumed


class TrackedRecording(NamedTuple):
    key: str  # a digest of all that shaped its tracks
    boxes: int
    vehicles: int


@dataclass(frozen=True)
class Tracks:
    """A tracks folder, read as its parts are asked for."""

    folder: Location
    store: str
    features: str
    config_file: str | None
    notes: tuple[str, ...]

    @staticmethod
    def is_at(place: Place) -> bool:
        """Whether a place is a tracks folder, as against a box table."""
        location = Location.of(place)
        return location.is_folder() and (location / ORIGIN_FILE).exists() and (location / TRACKS_FILE).exists()

    @staticmethod
    def open(place: "Place | Tracks") -> "Tracks":
        if isinstance(place, Tracks):
            return place
        folder = Location.of(place)
        if not Tracks.is_at(folder):
            raise McmotError(f"{folder} is not a tracks folder. Give the --out folder of `mcmot track` or `mcmot run`.")
        try:
            origin = Origin(**json.loads((folder / ORIGIN_FILE).read_bytes()))
            return Tracks(
                folder, str(folder.resolve(origin.store)), origin.features, origin.config, tuple(origin.notes)
            )
        except (ValueError, TypeError) as error:
            raise DamagedError(f"{folder / ORIGIN_FILE} is damaged. Run `mcmot track` again.") from error

    @cached_property
    def boxes(self) -> Boxes:
        """Every tracked box, with its id and without embeddings."""
        return Boxes.from_arrow((self.folder / TRACKS_FILE).read_parquet())

    @cached_property
    def frames(self) -> Frames:
        """Every frame that was looked at."""
        return Frames.from_arrow((self.folder / FRAMES_FILE).read_parquet())

    @cached_property
    def config(self) -> Config:
        """The settings that were used."""
        return load_config(self.folder / SETTINGS_FILE)

    @cached_property
    def recordings(self) -> dict[str, TrackedRecording]:
        """The recordings in the tables' order, read from their footers alone."""
        footers = []
        for name in (TRACKS_FILE, FRAMES_FILE):
            with (self.folder / name).parquet() as file:
                footers.append((file.metadata.metadata or {}).get(_RECORDINGS.encode()))
        if footers[0] is None or footers[0] != footers[1]:
            raise DamagedError(
                f"The tables in {self.folder} were not written by one `mcmot track`. Run it again, or give "
                f"{TRACKS_FILE} itself if you have edited it."
            )
        return {name: TrackedRecording(*facts) for name, facts in json.loads(footers[0]).items()}

    def read_recording(self, name: str) -> tuple[pa.Table, pa.Table]:
        """One recording's rows of the tracks table and of the frames table."""
        group = list(self.recordings).index(name)
        with (self.folder / TRACKS_FILE).parquet() as boxes, (self.folder / FRAMES_FILE).parquet() as frames:
            return boxes.read_row_group(group), frames.read_row_group(group)

    def by_recording(self) -> Iterator[tuple[str, Boxes, Frames]]:
        """One recording at a time, for archives that do not fit in memory."""
        for name in self.recordings:
            boxes, frames = self.read_recording(name)
            yield name, Boxes.from_arrow(boxes), Frames.from_arrow(frames)

    def to_pandas(self) -> pd.DataFrame:
        """A DataFrame with one row a tracked box."""
        return self.boxes.to_pandas()

    def _repr_html_(self) -> str | None:
        return self.boxes._repr_html_()


def write_tracks(
    folder: Location,
    origin: Origin,
    settings: Config,
    recordings: Iterable[tuple[str, TrackedRecording, pa.Table, pa.Table]],
) -> Tracks:
    """Write each recording's tracks and frames as they come. Earlier tables stay until the new ones are whole."""
    written: dict[str, TrackedRecording] = {}
    with ExitStack() as stack:
        writers: list[pq.ParquetWriter] = []
        for name, facts, *tables in recordings:
            if not writers:
                claim_folder(folder, [*TRACKS_FOLDER_FILES, *settings.fitted.models])
                for file, table in zip((TRACKS_FILE, FRAMES_FILE), tables, strict=True):
                    stream = stack.enter_context((folder / file).writing())
                    writers.append(
                        stack.enter_context(pq.ParquetWriter(stream, table.schema, **parquet_options(table)))
                    )
            for writer, table in zip(writers, tables, strict=True):
                writer.write_table(table, _GROUP_ROWS)
            written[name] = facts
        if not written:
            raise McmotError(f"The feature set `{origin.features}` has no readable frame.")
        for writer in writers:
            writer.add_key_value_metadata({_RECORDINGS: json.dumps(written)})
    save_config(settings, folder / SETTINGS_FILE)
    store = Location.of(origin.store)
    described = asdict(origin) | ({"store": store.name} if store.parent == folder else {})
    (folder / ORIGIN_FILE).write_bytes(json.dumps(described, indent=1).encode())
    return Tracks.open(folder)
