"""The folder that `tune` writes, and its summary. Reading it needs no Ray."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mcmot.config import Config
from mcmot.errors import McmotError
from mcmot.io.locations import Location, Place

CONFIG_FILE = "config.yaml"
POINTS_FILE = "points.parquet"
SUMMARY_FILE = "summary.json"
TABLES_FILE = "tables.md"
BUFFER_FIGURE = "buffer-size.png"
SUMMARY_VERSION = 1

ROW_TITLES = {
    "defaults": "before tuning, all labels",
    "tuned_on": "tuned, on the labels it saw",
    "defaults_held_out": "before tuning, held out",
    "held_out": "tuned, held out",
}


@dataclass(frozen=True)
class Tuning:
    """What `tune` found."""

    folder: Location
    config: Config
    summary: dict[str, Any]  # as in summary.json

    def points(self) -> pd.DataFrame:
        """Every point that was tried, with a row for each camera."""
        return (self.folder / POINTS_FILE).read_parquet().to_pandas()

    def to_pandas(self) -> pd.DataFrame:
        """The scores before and after tuning, on all labels and held out."""
        return score_table(self.summary)

    def _repr_html_(self) -> str:
        return self.to_pandas().to_html(float_format="{:.4f}".format)


def score_table(summary: dict[str, Any]) -> pd.DataFrame:
    """A row for each of ROW_TITLES that could be scored."""
    rows = {
        title: {
            f"{scope.replace('_', ' ')} {name.upper()}": scores[scope][name]
            for scope in ("camera_mean", "overall")
            for name in ("idf1", "mota", "hota")
        }
        for key, title in ROW_TITLES.items()
        if (scores := summary["scores"][key])
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def read_summary(config: Place | None) -> dict[str, Any] | None:
    """The summary of the search that wrote a config, given that file or its folder; None for any other config."""
    if config is None:
        return None
    place = Location.of(config)
    file = (place.parent if place.name == CONFIG_FILE else place) / SUMMARY_FILE
    if not file.parent.is_folder() or not file.exists():
        return None
    try:
        summary = json.loads(file.read_bytes())
    except ValueError as error:
        raise McmotError(f"{file} is not the summary that `mcmot tune` writes. Move or delete it.") from error
    return summary if isinstance(summary, dict) and summary.get("tune_version") == SUMMARY_VERSION else None
