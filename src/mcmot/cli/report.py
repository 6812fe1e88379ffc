"""`mcmot report`."""

from typing import Annotated

from typer import Option

import mcmot
from mcmot.cli import options


def command(
    tracks: options.TracksFolder,
    labels: options.OptionalLabels = None,
    config: Annotated[
        str | None, Option("--config", metavar="FILE", help="Lines and names, in place of the tracks' own.")
    ] = None,
    pictures: options.Pictures = "all",
    store: options.MovedStore = None,
) -> None:
    """Write report.html into a tracks folder: counts, movements, journeys to review, and with labels the errors."""
    print(f"Report: {mcmot.report(**locals())}")
