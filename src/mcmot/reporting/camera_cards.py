"""The report's card for each camera: its movements, lines and speeds, a frame, counts over time, and settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcmot.answers import Survey
from mcmot.answers.cameras import CameraSurvey
from mcmot.answers.trails import spread
from mcmot.config import METHODS, CameraSettings, Config
from mcmot.reporting.cameras import clear_step, visit_rows
from mcmot.reporting.pictures import PictureReader
from mcmot.reporting.times import Times
from mcmot.reporting.wording import duration, tenths
from mcmot.tables.views import View
from mcmot.tracking.zones import footholds

MAX_CARDS = 48
_TRAILS, _TRAIL_POINTS = 100, 16
_BACKDROP_SIZE = (900, 900)
# A chart's interval, and the longest footage that it serves, in seconds. Quarter hours, the trade's own, serve a day.
_INTERVALS = {1: 30, 2: 60, 5: 150, 10: 300, 30: 900, 60: 1800, 300: 3600, 900: 86400, 3600: 8 * 86400}
_MAX_INTERVALS = 50_000
_FILMED_SHARE = 0.9


def camera_cards(
    views: Sequence[View], visits: pd.DataFrame, survey: Survey, used: Config, times: Times, reader: PictureReader
) -> list[dict[str, Any]]:
    """For whole recordings, evenly spread, as far as they fit. `used` is the config that the tracks were made with."""
    recordings = list(dict.fromkeys(view.recording for view in views))
    chosen = {recordings[n] for n in spread(len(recordings), max(MAX_CARDS * len(recordings) // len(views), 1))}
    views = [view for view in views if view.recording in chosen][:MAX_CARDS]
    interval = _interval(max(np.ptp(view.frames.time) for view in views), survey.totals["seconds_filmed"].sum())
    tables = (visits, survey.totals, survey.passages, survey.with_interval(interval).counts)
    rows = [table.groupby(["recording", "camera"], observed=True).indices for table in tables]
    cards, classes = [], class_order(survey)
    for view in views:
        key = view.recording, view.camera
        seen, totals, passages, counts = (table.iloc[own.get(key, [])] for table, own in zip(tables, rows, strict=True))
        cards.append(
            {
                **_scene(view, seen, reader),
                **_totals(totals.iloc[0]),
                **_movements(survey.cameras[key], passages, classes),
                **_lines(survey.cameras[key]),
                **_chart(view.recording, counts, interval, times),
                "zones": used.camera(view.camera).zones,
                "settings": _settings(used.camera(view.camera), used.method),
            }
        )
    return cards


def class_order(survey: Survey) -> list[str]:
    """The classes that passed, the commonest first."""
    return list(survey.passages["label"].value_counts().index)


def drawn_paths(camera: CameraSurvey) -> list[dict[str, Any]]:
    """A camera's movements for a page to draw. Those that share a name share a `colour`."""
    names = list(dict.fromkeys(own.name for own in camera.movements))
    return [
        {name: getattr(own, name) for name in ("name", "origin", "destination")}
        | {"count": int(own.count), "path": own.path.clip(0, 1).round(3).tolist(), "colour": names.index(own.name)}
        for own in camera.movements
    ]


def _interval(span: float, seconds_in_all: float) -> float:
    fitting = (own for own, longest in _INTERVALS.items() if span <= longest and seconds_in_all < own * _MAX_INTERVALS)
    return next(fitting, 86400)


def _scene(view: View, visits: pd.DataFrame, reader: PictureReader) -> dict[str, Any]:
    step, trails = clear_step(view), []
    for visit in visits.iloc[spread(len(visits), _TRAILS)].itertuples():
        rows = visit_rows(view, visit)
        rows = rows[spread(len(rows), _TRAIL_POINTS)]
        trails.append(footholds(view.boxes.xywh[rows], view.frames.size[view.step[rows]]).round(3).tolist())
    picture = reader.backdrop(view, step, _BACKDROP_SIZE)
    return {"size": view.frames.size[step].tolist(), "picture": picture, "trails": trails}


def _totals(totals: pd.Series) -> dict[str, Any]:
    details = [f"in {duration(totals['seconds_filmed'])} filmed"]
    details += [f"{totals['per_hour']:,.0f} per hour"] if pd.notna(totals["per_hour"]) else []
    details += [f"{totals['parked']:,} more parked"] if totals["parked"] else []
    return {**totals[["recording", "camera"]], "vehicles": int(totals["count"]), "detail": " · ".join(details)}


def _movements(camera: CameraSurvey, passages: pd.DataFrame, classes: list[str]) -> dict[str, Any]:
    by_label = passages["label"].value_counts().reindex(classes).dropna().astype(int)
    each = passages[["movement", "label"]].value_counts()
    rows = {own.name: [int(each.get((own.name, label), 0)) for label in by_label.index] for own in camera.movements}
    return {
        "paths": drawn_paths(camera),
        "labels": list(by_label.index),
        "by_label": by_label.tolist(),
        "movements": [{"name": name, "by_label": counts, "count": sum(counts)} for name, counts in rows.items()],
    }


def _lines(camera: CameraSurvey) -> dict[str, Any]:
    counts, speeds = camera.measure(camera.settings.lines, camera.settings.sections)
    return {
        "lines": [{"name": name, "ends": ends, **counts[name]} for name, ends in camera.settings.lines.items()],
        "speeds": [
            {"section": name, "direction": direction, "vehicles": own["vehicles"]}
            | {figure: tenths(own[figure]) for figure in ("median_kmh", "p85_kmh")}
            for name, both in speeds.items()
            for direction, own in both.items()
        ],
    }


def _chart(recording: str, counts: pd.DataFrame, interval: float, times: Times) -> dict[str, Any]:
    during = ["start_time", "end_time"]
    intervals = counts.drop_duplicates("start_time")
    starts = times.texts(recording, intervals["start_time"], seconds=interval < 60)
    filmed = intervals["seconds_filmed"].map(duration)
    unfilmed = [
        {"start_time": own.start_time, "end_time": own.end_time, "text": f"{duration(own.seconds_filmed)} filmed"}
        for own in intervals[intervals["seconds_filmed"] < _FILMED_SHARE * interval].itertuples()
    ]
    between = zip(intervals["end_time"].iloc[:-1], intervals["start_time"].iloc[1:], strict=True)
    unfilmed += [{"start_time": end, "end_time": start, "text": "not filmed"} for end, start in between if end < start]
    return {
        "interval": duration(interval) if interval < 60 or interval > 3600 else f"{interval // 60:.0f} min",
        "intervals": intervals[during].assign(start=starts, filmed=filmed).to_dict("records"),
        "unfilmed": unfilmed,
        "bars": counts.loc[counts["count"] > 0, [*during, "label", "count"]].to_dict("records"),
    }


def _settings(settings: CameraSettings, method: str) -> list[tuple[str, str, bool]]:
    """The name and value of each setting that the method reads, and whether it differs from the default."""
    names = ["min_score", *METHODS[method].settings.model_fields]
    values, defaults = settings.model_dump(), CameraSettings().model_dump()
    words = {name: "default" if values[name] is None else f"{values[name]}".lower() for name in names}
    own = [(name, word, values[name] != defaults[name]) for name, word in words.items()]
    return [*own, ("zones", str(len(settings.zones)), bool(settings.zones))]
