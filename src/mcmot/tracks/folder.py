"""The tracks folder that `track` and `run` write. Its tables hold one recording after another, for streaming."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mcmot.config import Config, load_config, save_config
from mcmot.errors import DamagedError, McmotError
from mcmot.io.locations import Location, Place, parquet_options
from mcmot.io.outputs import claim_folder, seal_files
from mcmot.tables.boxes import Boxes
from mcmot.tables.clock import clock_type
from mcmot.tables.frames import Frames

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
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
    gaps: int = 0  # how many of the notes, the first ones, name footage that the tracks lack


class TrackedRecording(NamedTuple):
    key: str  # a digest of all that shaped its tracks
    boxes: int
    vehicles: int

    @staticmethod
    def of(key: str, tracks: pa.Table) -> "TrackedRecording":
        return TrackedRecording(key, len(tracks), len(tracks["id"].unique()))


Recording = tuple[str, TrackedRecording, pa.Table, pa.Table]  # a name, its facts, its tracks and its frames


@dataclass(frozen=True)
class Tracks:
    """A tracks folder, read as its parts are asked for."""

    folder: Location
    store: str
    features: str
    config_file: str | None
    notes: tuple[str, ...]
    gaps: int = 0

    @staticmethod
    def is_at(place: Place) -> bool:
        """Whether a place is a tracks folder, as against a box table."""
        location = Location.of(place)
        return location.is_folder() and (location / ORIGIN_FILE).exists() and (location / TRACKS_FILE).exists()

    @staticmethod
    def open(place: "Place | Tracks") -> "Tracks":
        """Says if the tracks lack some of their footage."""
        if isinstance(place, Tracks):
            return place
        tracks = Tracks.at(Location.of(place))
        if tracks.gaps:
            more = f" (and {tracks.gaps - 1:,} more, which {ORIGIN_FILE} lists)" if tracks.gaps > 1 else ""
            log.warning(f"The tracks in {tracks.folder} are incomplete: {tracks.notes[0]}{more}")
        return tracks

    @staticmethod
    def at(folder: Location) -> "Tracks":
        """`open`, in silence."""
        if not Tracks.is_at(folder):
            raise McmotError(f"{folder} is not a tracks folder. Give the --out folder of `mcmot track` or `mcmot run`.")
        try:
            described = dict(json.loads((folder / ORIGIN_FILE).read_bytes()))
            if (version := described.pop("version", FORMAT_VERSION)) > FORMAT_VERSION:
                raise McmotError(
                    f"{folder} has format version {version}, and this mcmot reads {FORMAT_VERSION}. Upgrade mcmot."
                )
            origin = Origin(**described)
            store, notes = str(folder.resolve(origin.store)), tuple(origin.notes)
            return Tracks(folder, store, origin.features, origin.config, notes, min(origin.gaps, len(notes)))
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

    @contextmanager
    def reading(self) -> Iterator[Callable[[str], tuple[pa.Table, pa.Table]]]:
        """Yields a function from a recording's name to its rows of the tracks table and of the frames table."""
        groups = {name: n for n, name in enumerate(self.recordings)}
        with ExitStack() as stack:
            files = [stack.enter_context((self.folder / name).parquet()) for name in (TRACKS_FILE, FRAMES_FILE)]

            def read(name: str) -> tuple[pa.Table, pa.Table]:
                boxes, frames = (file.read_row_group(groups[name]) for file in files)
                # The first folders of format version 1 lack the later columns.
                return boxes, frames if "clock" in frames.column_names else Frames.from_arrow(frames).to_arrow()

            yield read

    def by_recording(self, names: Iterable[str] | None = None) -> Iterator[tuple[str, Boxes, Frames]]:
        """All recordings or the named ones, one at a time, for archives that do not fit in memory."""
        with self.reading() as read:
            for name in self.recordings if names is None else names:
                boxes, frames = read(name)
                yield name, Boxes.from_arrow(boxes), Frames.from_arrow(frames)

    def to_pandas(self) -> pd.DataFrame:
        """A DataFrame with one row a tracked box."""
        return (self.folder / TRACKS_FILE).read_parquet().to_pandas()

    def _repr_html_(self) -> str | None:
        return self.boxes._repr_html_()


def _with_clock(boxes: pa.Table, frames: pa.Table, kind: pa.DataType) -> tuple[pa.Table, pa.Table]:
    """Both tables with a `clock` of this type. A box has that of its frame."""
    if "clock" not in boxes.column_names:
        own = Frames.from_arrow(frames)
        rows = own.rows_of(Boxes.from_arrow(boxes))
        boxes = boxes.append_column("clock", frames["clock"].take(pa.array(rows, mask=rows < 0)))
    boxes, frames = (
        table.set_column(table.column_names.index("clock"), "clock", table["clock"].cast(kind))
        for table in (boxes, frames)
    )
    return boxes, frames


def write_tracks(
    folder: Location,
    origin: Origin,
    settings: Config,
    recordings: Iterable[Recording],
    closing_notes: Callable[[], Sequence[str]] = tuple,
    timezones: Set[str] = frozenset(),
) -> Tracks:
    """Write each recording's tracks and frames as they come. Earlier tables stay until the new ones are whole.

    `timezones` are those of all the recordings that have a clock, since the first one's tables set the columns' types.
    """
    written: dict[str, TrackedRecording] = {}
    names = [*TRACKS_FOLDER_FILES, *settings.fitted.models]
    with ExitStack() as stack:
        writers: list[pq.ParquetWriter] = []
        for name, facts, boxes, frames in recordings:
            if not writers:
                kind = clock_type(timezones) if timezones else frames.schema.field("clock").type
            tables = _with_clock(boxes, frames, kind)
            if not writers:
                claim_folder(folder, names)
                for file, table in zip((TRACKS_FILE, FRAMES_FILE), tables, strict=True):
                    stream = stack.enter_context((folder / file).writing())
                    writers.append(
                        stack.enter_context(pq.ParquetWriter(stream, table.schema, **parquet_options(table)))
                    )
            for writer, table in zip(writers, tables, strict=True):
                writer.write_table(table, _GROUP_ROWS)
            written[name] = facts
        for writer in writers:
            writer.add_key_value_metadata({_RECORDINGS: json.dumps(written)})
    save_config(settings, folder / SETTINGS_FILE)
    store = Location.of(origin.store)
    described = {"version": FORMAT_VERSION, **asdict(origin), "notes": [*origin.notes, *closing_notes()]}
    described["store"] = store.name if store.parent == folder else origin.store
    (folder / ORIGIN_FILE).write_bytes(json.dumps(described, indent=1).encode())
    seal_files(folder, names)
    for draft in folder.abandoned_drafts():
        draft.delete()
    return Tracks.at(folder)
