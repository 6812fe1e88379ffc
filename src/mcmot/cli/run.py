"""`mcmot run`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import mcmot
from mcmot.cli import extract, options
from mcmot.cli.evaluate import print_scores
from mcmot.cli.track import print_tracks

if TYPE_CHECKING:
    from mcmot.commands.run import Run


def command(
    footage: extract.Footage,
    out: options.OutFolder,
    labels: options.OptionalLabels = None,
    store: Annotated[str | None, Option(metavar="URI", help="The feature store.  [default: DIR/store]")] = None,
    config: options.ConfigFile = None,
    method: options.Method = None,
    detector: extract.Detector = None,
    adapt: extract.Adapt = None,
    classes: extract.Classes = None,
    boxes: extract.Boxes = None,
    embedder: extract.Embedder = None,
    fps: extract.Fps = None,
    image_fps: extract.ImageFps = None,
    min_score: extract.MinScore = None,
    parts: extract.Parts = None,
    features: options.Features = None,
    layout: extract.Layout = None,
    recording: options.Recording = None,
    camera: options.Camera = None,
    start: options.Start = None,
    timezone: options.Timezone = None,
    date_order: extract.DateOrder = None,
    source_fps: extract.SourceFps = None,
    device: extract.Device = "auto",
    actors: extract.Actors = None,
    address: options.Address = None,
    wait_seconds: extract.WaitSeconds = None,
) -> None:
    """From footage to tracks, scores and a report: extract, track, evaluate and report."""
    done = mcmot.run(**locals())
    print_run(done)
    extract.exit_if_incomplete(done.extraction)


def print_run(done: "Run") -> None:
    extract.print_extraction(done.extraction)
    print_tracks(done.tracks)
    if done.scores is not None:
        print_scores(done.scores)
    print(f"Report: {done.report}")
