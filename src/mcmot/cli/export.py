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
            help="workbook, counts, movements, crossings, speeds, parked, journeys, od or links; "
            "mot, aicup, cityflow, cvat or csv.",
        ),
    ],
    out: Annotated[str, Option("--out", metavar="PATH", help="A file for a table or a workbook, else a folder.")],
    config: options.SurveyConfig = None,
    frames: Annotated[
        int | None, Option("--frames", metavar="N", help="aicup, from a box table: the frames that each camera has.")
    ] = None,
    interval_seconds: Annotated[
        float, Option("--interval-seconds", metavar="S", help="The length of the survey's intervals.")
    ] = 900,
    pictures: options.Pictures = "all",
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
        pictures=pictures,
        overwrite=overwrite,
    )
    print(f"Wrote {written}")
