"""`mcmot render`."""

from typing import Annotated

from typer import Option

import mcmot
from mcmot.cli import options


def command(
    tracks: options.TracksFolder,
    out: Annotated[str, Option("--out", metavar="VIDEO", help="The .mp4 file to write.")],
    recording: Annotated[str | None, Option(metavar="NAME", help="The recording.  [default: the first]")] = None,
    camera: Annotated[
        list[str] | None, Option(metavar="NAME", help="A camera; repeat it for more.  [default: all]")
    ] = None,
    start: Annotated[float | None, Option(metavar="SECONDS", help="Where in the recording to begin.")] = None,
    seconds: Annotated[float | None, Option(help="How much footage to render.")] = None,
    speed: Annotated[float | None, Option(help="Times real time.  [default: 1, or 4 frames a second]")] = None,
    width: Annotated[int | None, Option(metavar="PIXELS", help="The video's width.  [default: up to 1920]")] = None,
    pictures: options.Pictures = "all",
    store: options.MovedStore = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw tracks into an H.264 video: one camera, or all in a grid aligned by time."""
    print(f"Video: {mcmot.render(**locals())}")
