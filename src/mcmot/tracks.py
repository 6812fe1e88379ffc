"""The tracks folder that `track` and `run` write."""

import json
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from mcmot.boxes import Boxes
from mcmot.config import Config, load_config
from mcmot.errors import McmotError
from mcmot.frames import Frames
from mcmot.locations import Location, Place

TRACKS_FILE = "tracks.parquet"
FRAMES_FILE = "frames.parquet"
SETTINGS_FILE = "settings.yaml"
ORIGIN_FILE = "origin.json"


@dataclass(frozen=True)
class Tracks:
    """A tracks folder, read as its parts are asked for."""

    folder: Location
    store: str  # where the features were when they were tracked
    features: str  # the feature set's name
    config_file: str | None  # the config that the user gave
    notes: tuple[str, ...]  # what was skipped or assumed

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
            origin = json.loads((folder / ORIGIN_FILE).read_bytes())
            store = str(folder.resolve(origin["store"]))
            return Tracks(folder, store, origin["features"], origin["config"], tuple(origin["notes"]))
        except (ValueError, KeyError, TypeError) as error:
            raise McmotError(f"{folder / ORIGIN_FILE} is damaged. Run `mcmot track` again.") from error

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

    def to_pandas(self) -> pd.DataFrame:
        """A DataFrame with one row a tracked box."""
        return self.boxes.to_pandas()

    def _repr_html_(self) -> str | None:
        return self.boxes._repr_html_()
