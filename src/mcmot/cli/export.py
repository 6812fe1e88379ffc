"""`mcmot export`."""

from typing import Annotated

from typer import Option

import mcmot
from mcmot.cli import options


def command(
    tracks: options.TracksOrTable,
    format: Annotated[
        str, Option("--format", metavar="NAME", help="mot, aicup, cityflow, cvat, csv, journeys, counts, od or links.")
    ],
    out: Annotated[str, Option("--out", metavar="PATH", help="A file for a table, else a folder.")],
    frames: Annotated[
        int | None, Option("--frames", metavar="N", help="aicup, from a box table: the frames that each camera has.")
    ] = None,
    interval_seconds: Annotated[
        float, Option("--interval-seconds", metavar="S", help="counts: the length of an interval.")
    ] = 900,
    overwrite: options.Overwrite = False,
) -> None:
    """Write tracks in another tool's format, or as journeys, counts and travel times."""
    written = mcmot.export(
        tracks, format=format, out=out, frames=frames, interval_seconds=interval_seconds, overwrite=overwrite
    )
    print(f"Wrote {written}")
