"""`mcmot find`."""

from typing import Annotated

from typer import Option

import mcmot
from mcmot.cli import options
from mcmot.cli.evaluate import print_table


def command(
    tracks: options.TracksFolder,
    image: Annotated[str | None, Option("--image", metavar="CROP", help="A picture of one vehicle, cut close.")] = None,
    camera: Annotated[str | None, Option("--camera", metavar="C", help="The camera that took the picture.")] = None,
    id: Annotated[int | None, Option("--id", metavar="N", help="A tracked vehicle, in place of a picture.")] = None,
    recording: Annotated[str | None, Option("--recording", metavar="R", help="The recording of that id.")] = None,
    top: Annotated[int, Option("--top", metavar="N", help="How many tracks to list.")] = 11,
    out: Annotated[
        str | None, Option("--out", metavar="FILE", help="The contact sheet; by default TRACKS/find.jpg.")
    ] = None,
    overwrite: options.Overwrite = False,
    store: options.MovedStore = None,
    as_json: Annotated[bool, Option("--json", help="Print the matches as JSON, and nothing else.")] = False,
) -> None:
    """Rank the tracks that look like a crop or a tracked vehicle, and draw a contact sheet."""
    found = mcmot.find(
        tracks,
        image=image,
        camera=camera,
        id=id,
        recording=recording,
        top=top,
        out=out,
        overwrite=overwrite,
        store=store,
    )
    if as_json:
        print(found.matches.to_json(orient="records", indent=1))
        return
    rows = [
        [
            str(m.rank),
            f"{m.similarity:.3f}",
            m.recording,
            str(m.id),
            m.camera,
            f"{m.enter_time:.1f}",
            f"{m.leave_time:.1f}",
        ]
        for m in found.matches.itertuples()
    ]
    print_table(["rank", "similarity", "recording", "id", "camera", "from (s)", "to (s)"], rows)
    if found.sheet is not None:
        print(f"Contact sheet: {found.sheet}")
