"""`mcmot track`."""

import os
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from mcmot.archive.tracking import TrackingPlan, plan_features, track_features
from mcmot.config import Config, load_config, with_flags
from mcmot.errors import McmotError
from mcmot.io.locations import Location, Place
from mcmot.store import open_features
from mcmot.tracks.folder import Tracks

Arguments = ParamSpec("Arguments")


def _refusing_boxes(command: Callable[Arguments, Tracks]) -> Callable[Arguments, Tracks]:
    """Point to `track_boxes` before Python objects to the arguments that go with a table."""

    @wraps(command)
    def checked(*values: Arguments.args, **options: Arguments.kwargs) -> Tracks:
        if values and not isinstance(values[0], str | os.PathLike | Location):
            raise McmotError(
                f"`track` takes a store's folder, not a {type(values[0]).__name__}. For boxes in memory, use "
                "mcmot.track_boxes(table, frame_size=(width, height), fps=...)."
            )
        return command(*values, **options)

    return checked


@_refusing_boxes
def track(
    store: Place,
    *,
    out: Place,
    config: Place | Config | None = None,
    method: str | None = None,
    features: str | None = None,
    address: str | None = None,
) -> Tracks:
    """Join a store's boxes into tracks, within and across cameras, and write them to the folder `out`.

    Recordings that the folder already has, from the same features and settings, are not tracked again. The folder's
    corrections are applied, and its report is renewed.
    """
    settings = with_flags(load_config(config), method=method)
    return with_report_renewed(track_features(open_features(store, features), settings, out, config, address=address))


def with_report_renewed(tracks: Tracks) -> Tracks:
    """Bring the folder's report, if it has one, up to date with its tracks."""
    if (tracks.folder / "report.html").exists():
        from mcmot.commands.report import renew_report  # Slow to import, and most folders have no report.

        renew_report(tracks)
    return tracks


def plan_tracking(
    store: Place,
    *,
    out: Place,
    config: Place | Config | None = None,
    method: str | None = None,
    features: str | None = None,
) -> TrackingPlan:
    """What `track` would compute and reuse. Writes nothing."""
    settings, opened = with_flags(load_config(config), method=method), open_features(store, features)
    opened.check(settings)
    return plan_features(opened, settings, Location.of(out))
