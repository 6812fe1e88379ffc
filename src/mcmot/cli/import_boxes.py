"""`mcmot import`."""

import re
from typing import Annotated

from typer import Argument, Option

import mcmot
from mcmot.cli import options


def command(
    table: Annotated[str, Argument(metavar="TABLE", help="A box table, with or without embeddings.")],
    store: options.TargetStore,
    frame_size: Annotated[str, Option(metavar="WxH", help="The frame's size in pixels, such as 1280x720.")],
    source_fps: Annotated[float, Option(help="The rate at which the table's frames are numbered.")] = 1,
    every: Annotated[int, Option(help="Frames 1, 1 + N, 1 + 2N, ... were looked at.")] = 1,
    frames: Annotated[int | None, Option(help="The last frame; by default that of the recording's last box.")] = None,
    embedder: Annotated[str | None, Option(metavar="NAME", help="The model behind the embeddings.")] = None,
    features: options.Features = None,
    recording: Annotated[str | None, Option(metavar="NAME", help="The recording of rows that name none.")] = None,
    camera: Annotated[str | None, Option(metavar="NAME", help="The camera of rows that name none.")] = None,
    start: options.Start = None,
    timezone: options.Timezone = None,
) -> None:
    """Put boxes that have no pixels into a store."""
    size = re.fullmatch(r"\s*([0-9]+)\s*[x\u00d7,]\s*([0-9]+)\s*", frame_size.lower())
    if size is None:
        raise mcmot.McmotError(f"--frame-size {frame_size!r} is not a size. Write it as 1280x720.")
    imported = mcmot.import_boxes(
        table,
        store=store,
        frame_size=(int(size[1]), int(size[2])),
        source_fps=source_fps,
        every=every,
        frames=frames,
        embedder=embedder,
        features=features,
        recording=recording,
        camera=camera,
        start=start,
        timezone=timezone,
    )
    print(
        f"Feature set `{imported.name}` in {imported.store.folder}: "
        f"{len(imported.recordings)} recording(s), {len(imported.cameras)} camera(s)."
    )
