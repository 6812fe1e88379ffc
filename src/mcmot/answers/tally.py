"""The survey beside a manual count."""

import logging
import unicodedata
from collections.abc import Iterable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from mcmot.answers.intervals import VIEW
from mcmot.answers.lines import DIRECTIONS
from mcmot.answers.survey import Survey
from mcmot.answers.tally_file import ALL, TallyRow, read_tally
from mcmot.answers.tally_times import Period, readings
from mcmot.errors import McmotError
from mcmot.io.locations import Place
from mcmot.tables.frames import Frames

log = logging.getLogger(__name__)

_FILMED_SHARE = 0.95


def compare_tally(survey: Survey, tally: Place | pd.DataFrame) -> pd.DataFrame:
    """A row for each figure of a manual count: the `tally`, the survey's `count`, their `error`, and the GEH.

    `geh` is of the two counts as they stand, and `geh_hourly` of the hourly flows that they amount to.
    """
    labels = {*survey.runs.votes["label"].unique(), *survey.config.extract.classes, *survey.config.classes}
    classes = sorted({survey.config.classes.get(label, label) for label in labels})
    table_of, named = cache(partial(_timed, survey)), []
    for row in read_tally(tally, classes):
        try:
            named.append(_compared(row, survey, classes, table_of))
        except McmotError as fault:
            raise McmotError(f"{row.where}: {fault}") from None
    table = pd.DataFrame(named)
    if (short := table.pop("short")).any():
        log.warning(f"The footage covers only part of the period of {short.sum():,} row(s): see their seconds filmed.")
    error = table["count"] - table["tally"]
    geh = np.sqrt(2 * error**2 / (table["count"] + table["tally"]).clip(lower=1))
    return table.assign(
        error=error,
        error_percent=(100 * error / table["tally"].where(table["tally"] > 0)).round(1),
        geh=geh.round(2),
        geh_hourly=(geh * np.sqrt(3600 / table["seconds_filmed"])).round(2),
    )


def _compared(row: TallyRow, survey: Survey, classes: list[str], table_of: Any) -> dict[str, Any]:
    camera = _one_of(row.camera, (name for _, name in survey.cameras), "camera")
    recordings = [name for name, own in survey.cameras if own == camera]
    recording = _one_of(row.recording, recordings, "recording") if row.recording else ""
    views = [survey.cameras[name, camera] for name in ([recording] if recording else recordings)]
    if row.movement and row.line:
        raise McmotError("give a movement or a line, not both.")
    if row.direction.lower() not in ALL and not row.line:
        raise McmotError("a direction needs a line. To count by where vehicles go, name a movement.")
    arms = {arm for view in views for own in view.movements for arm in (own.origin, own.destination)}
    arms |= {*views[0].settings.arms}
    # A person can count a movement that the survey found nobody making.
    movements = {own.name for view in views for own in view.movements}
    possible = {f"{origin} to {destination}" for origin in arms for destination in arms}
    possible = {views[0].settings.movements.get(name, name) for name in possible} | {
        *views[0].settings.movements.values()
    }
    known = {"movement": movements, "line": views[0].settings.lines, "direction": DIRECTIONS, "label": classes}
    wanted = {"recording": recording, "camera": camera}
    for name, choices in known.items():
        typed, unlisted = getattr(row, name), possible if name == "movement" else ()
        is_all = typed.lower() in ALL and typed not in choices
        wanted[name] = "" if is_all else _one_of(typed, choices, name.replace("label", "class"), unlisted)
    frames, events = table_of("frames", camera), table_of("crossings" if wanted["line"] else "passages", camera)
    for name, value in wanted.items():
        events = events[events[name] == value] if value else events
    frames = frames[frames["recording"] == recording] if recording else frames
    period = _period(row, frames)
    filmed = _filmed(frames, period)
    figures = {"seconds_filmed": round(filmed, 3), "tally": row.vehicles}
    figures["count"] = int(events[period.scale].between(period.start, period.end, "left").sum())
    short = bool(row.start) and filmed < _FILMED_SHARE * (period.end - period.start)
    return wanted | {"start": f"{row.date} {row.start}".strip(), "end": row.end, **figures, "short": short}


def _one_of(typed: str, choices: Iterable[str], kind: str, unlisted: Iterable[str] = ()) -> str:
    """The name that was meant, whatever its case and spaces. Nothing typed means the only one."""
    names = list(dict.fromkeys(choices))

    def plain(name: str) -> str:
        return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).lstrip("0")

    fits = {
        name
        for name in (*names, *unlisted)
        if not typed or plain(typed) in (plain(name) + end for end in ("", "s", "es"))
    }
    if typed in fits or len(fits) == 1:
        return typed if typed in fits else fits.pop()
    listed = f"The survey has: {', '.join(sorted(names)[:30])}." if names else "Give the --config that defines it."
    raise McmotError(f"there is no {kind} {typed!r}. {listed}" if typed else f"name the {kind}. {listed}")


def _period(row: TallyRow, frames: pd.DataFrame) -> Period:
    """The one reading of a row's times that the camera filmed."""
    if not (row.start or row.end or row.date):
        period = Period("time", -np.inf, np.inf)
        if not _filmed(frames, period):
            raise McmotError("that camera filmed nothing.")
        return period
    if not (row.start and row.end):
        raise McmotError("a period needs a `start` and an `end`.")
    wall, asked = frames["wall"].dropna().to_numpy(), f"{row.date} {row.start} to {row.end}".strip()
    fits = [own for own in readings(row.date, row.start, row.end, np.unique(wall // 86400)) if _filmed(frames, own)]
    covered = [own for own in fits if _filmed(frames, own) >= _FILMED_SHARE * (own.end - own.start)]
    fits = covered or fits
    if not fits:
        if not len(wall):
            span = f"The footage has no clock, so give seconds from its start, up to {frames['time'].max():.0f}"
        else:
            span = "It filmed from {} to {}".format(*np.array([wall.min(), wall.max()]).astype("datetime64[s]"))
        raise McmotError(f"{asked!r} is no period that the camera filmed. {span}.")
    if fits[0].scale == "time" and frames["recording"].nunique() > 1:
        raise McmotError("the camera has several recordings, so name one in a `recording` column.")
    if len(fits) > 1 or _filmed(frames, fits[0]) > 1.01 * (fits[0].end - fits[0].start):
        example = "2026-03-02T08:00+01:00, or name the recording" if len(wall) else "0:15:00"
        raise McmotError(f"{asked!r} fits the footage in more than one way. Write times in full, as in {example}.")
    return fits[0]


def _filmed(frames: pd.DataFrame, period: Period) -> float:
    begins = frames[period.scale]
    return float(
        ((begins + frames["seconds"]).clip(upper=period.end) - begins.clip(lower=period.start)).clip(lower=0).sum()
    )


def _timed(survey: Survey, name: str, camera: str) -> pd.DataFrame:
    """One camera's frames, or its rows of one of the survey's tables, with their times on each scale of a `Period`."""
    frames: Frames = survey.frames.take(np.asarray(survey.frames.camera == camera))
    if name == "frames":
        table = pd.DataFrame(dict(zip(VIEW, (frames.recording, frames.camera), strict=True)))
        table = table.assign(time=frames.time, seconds=frames.seconds_filmed())
    else:
        table = getattr(survey, name).loc[lambda own: own["camera"] == camera]
    clock = frames.local_clock(table["recording"], table["time"].to_numpy())
    return table.assign(
        wall=clock.wall_seconds, unix=np.where(np.isnan(clock.offset_seconds), np.nan, clock.unix_seconds)
    )
