"""`mcmot correct`."""

from typing import Annotated

from typer import Option

import mcmot
from mcmot.cli import options
from mcmot.cli.track import print_tracks


def command(
    tracks: options.TracksFolder,
    corrections: Annotated[
        str, Option("--corrections", metavar="FILE", help="A CSV table, as the report downloads it or typed.")
    ],
) -> None:
    """Merge, split, delete or relabel tracks. The corrections outlast a rerun on the same footage."""
    print_tracks(mcmot.correct(tracks, corrections=corrections))
