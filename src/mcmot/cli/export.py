"""`mcmot export`."""

from typing import Annotated

from typer import Option

import mcmot
from mcmot.cli import options


def command(
    tracks: options.TracksOrTable,
    format: Annotated[
        str,
        Option(
            "--format",
            metavar="NAME",
            help="counts, movements, crossings, speeds, parked, journeys, od or links; "
            "mot, aicup, cityflow, cvat or csv.",
        ),
    ],
    out: Annotated[str, Option("--out", metavar="PATH", help="A file for a table, else a folder.")],
    config: Annotated[
        str | None, Option("--config", metavar="FILE", help="Lines, sections and names for the survey.")
    ] = None,
    frames: Annotated[
        int | None, Option("--frames", metavar="N", help="aicup, from a box table: the frames that each camera has.")
    ] = None,
    interval_seconds: Annotated[
        float, Option("--interval-seconds", metavar="S", help="The length of the survey's intervals.")
    ] = 900,
    overwrite: options.Overwrite = False,
) -> None:
    """Write tracks in another tool's format, or as a traffic survey, journeys and travel times."""
    written = mcmot.export(
        tracks,
        format=format,
        out=out,
        config=config,
        frames=frames,
        interval_seconds=interval_seconds,
        overwrite=overwrite,
    )
    print(f"Wrote {written}")
