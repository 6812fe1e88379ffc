"""The report's part on each camera: totals, a frame with its tracks and zones, counts over time, and settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcmot.answers import counts
from mcmot.config import METHODS, CameraSettings, Config
from mcmot.reporting.pictures import PictureReader
from mcmot.reporting.wording import clock, duration
from mcmot.tables.views import View

MAX_CARDS = 48
MAX_TRAILS = 150
_TRAIL_POINTS = 24
_BACKDROP_SIZE = (800, 800)
_INTERVALS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)
_BARS = 30


def spread(count: int, most: int) -> np.ndarray:
    """At most `most` of the numbers below `count`, evenly apart, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def busiest_step(view: View) -> int:
    """The row of the frame with most boxes."""
    return int(np.diff(view.starts).argmax())


def camera_totals(views: Sequence[View]) -> pd.DataFrame:
    """A row for each camera, over all recordings."""
    rows = [
        (
            own.camera,
            len(own.frames),
            len(own.frames) * own.period,
            len(own.boxes),
            len(np.unique(own.boxes.ids)),
        )
        for own in views
    ]
    table = pd.DataFrame(rows, columns=["camera", "frames", "seconds", "boxes", "vehicles"])
    return table.groupby("camera", sort=False).sum().reset_index()


def carded(views: Sequence[View]) -> list[View]:
    """The views that get a card: whole recordings, evenly spread, as far as they fit."""
    recordings = list(dict.fromkeys(view.recording for view in views))
    chosen = {recordings[n] for n in spread(len(recordings), max(MAX_CARDS * len(recordings) // len(views), 1))}
    return [view for view in views if view.recording in chosen][:MAX_CARDS]


def camera_card(view: View, visits: pd.DataFrame, config: Config, reader: PictureReader) -> dict[str, Any]:
    """`visits` are this view's rows of the journeys. Places are in pixels of the frame shown."""
    step, settings = busiest_step(view), config.camera(view.camera)
    size = view.frames.size[step]
    shown = view.boxes.take(slice(view.starts[step], view.starts[step + 1]))
    span = float(np.ptp(view.frames.time))
    interval = next(
        (seconds for seconds in _INTERVALS if span < seconds * _BARS), 86400 * (span // (86400 * _BARS) + 1)
    )
    bars = counts(visits, interval, view.frames)
    return {
        "recording": view.recording,
        "camera": view.camera,
        "vehicles": int(visits["id"].nunique()),
        "visits": len(visits),
        "time": clock(view.frames.time[step]),
        "size": size.tolist(),
        "picture": reader.backdrop(view, step, _BACKDROP_SIZE),
        "boxes": np.rint(shown.xywh[:MAX_TRAILS]).astype(int).tolist(),
        "trails": [_trail(view, visit, size) for visit in visits.iloc[spread(len(visits), MAX_TRAILS)].itertuples()],
        "zones": settings.zones,
        "interval": duration(interval) if interval % 60 or interval > 120 else f"{interval // 60:.0f} min",
        "bars": bars[["start_time", "end_time", "label", "count"]].to_dict("records"),
        "settings": _settings(settings, config),
    }


def visit_rows(view: View, visit: Any) -> np.ndarray:
    """The boxes of one row of the journeys."""
    start, stop = np.searchsorted(view.boxes.frame, [visit.first_frame, visit.last_frame + 1])
    return start + np.flatnonzero(view.boxes.ids[start:stop] == visit.id)


def _trail(view: View, visit: Any, size: np.ndarray) -> list[list[int]]:
    rows = visit_rows(view, visit)
    rows = rows[spread(len(rows), _TRAIL_POINTS)]
    xywh = view.boxes.xywh[rows]
    foot = (xywh[:, :2] + xywh[:, 2:] * (0.5, 1)) * size / view.frames.size[view.step[rows]]
    return np.rint(foot).astype(int).tolist()


def _settings(settings: CameraSettings, config: Config) -> list[tuple[str, str, bool]]:
    """The name and value of each setting that the method reads, and whether it differs from the default."""
    names = ["min_score", *METHODS[config.method].settings.model_fields]
    values, defaults = settings.model_dump(), CameraSettings().model_dump()
    words = {name: "default" if values[name] is None else f"{values[name]}".lower() for name in names}
    own = [(name, word, values[name] != defaults[name]) for name, word in words.items()]
    return [*own, ("zones", str(len(settings.zones)), bool(settings.zones))]
