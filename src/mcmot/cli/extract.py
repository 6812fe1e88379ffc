"""`mcmot extract`, and the options that `run` shares with it."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import mcmot
from mcmot.cli import options

if TYPE_CHECKING:
    from mcmot.extraction.job import Extraction

_MOST_CAMERAS_SHOWN = 12

Footage = Annotated[str, Argument(metavar="FOOTAGE", help="A video, a folder of cameras or recordings, or a manifest.")]
Detector = Annotated[
    str | None,
    Option(metavar="WEIGHTS", help="Ultralytics weights, or a Hugging Face detector.  [default: yolov9c.pt]"),
]
Adapt = Annotated[
    str | None,
    Option(metavar="auto|always|never", help="Adapt the detector to cameras whose traffic it misses.  [default: auto]"),
]
Classes = Annotated[str | None, Option(metavar="A,B", help="The classes to track.  [default: car, truck, bus, ...]")]
Boxes = Annotated[str | None, Option(metavar="TABLE", help="Embed these boxes in place of detecting.")]
Embedder = Annotated[
    str | None,
    Option(metavar="MODEL", help="A timm model, swinreid, a checkpoint, or none.  [default: MobileNetV3-small]"),
]
Fps = Annotated[float | None, Option(help="Frames sampled each second.  [default: 1]")]
ImageFps = Annotated[float | None, Option(help="The rate at which numbered images were filmed.  [default: 1]")]
MinScore = Annotated[float | None, Option(help="The lowest confidence that is stored.  [default: 0.1]")]
Parts = Annotated[bool | None, Option("--parts/--no-parts", help="Also embed halves of boxes, for the second buffer.")]
Layout = Annotated[
    str | None,
    Option(
        metavar="NAME", help="video, videos, images, image-folders, timed, aicup, cityflow, recordings or manifest."
    ),
]
DateOrder = Annotated[
    str | None, Option(metavar="dmy|mdy|ymd", help="The order of day, month and year, where file names leave it open.")
]
SourceFps = Annotated[float | None, Option(help="The rate at which footage with no timestamps was filmed.")]
Device = Annotated[str, Option(metavar="auto|cpu|cuda", help="auto takes GPUs when there are any.")]
Actors = Annotated[int | None, Option(help="How many Ray actors work at once; by default, what the hardware fits.")]
WaitSeconds = Annotated[float | None, Option(help="How long to wait for an autoscaled worker.  [default: 900]")]


def command(
    footage: Footage,
    store: options.TargetStore,
    config: options.ConfigFile = None,
    detector: Detector = None,
    adapt: Adapt = None,
    classes: Classes = None,
    boxes: Boxes = None,
    embedder: Embedder = None,
    fps: Fps = None,
    image_fps: ImageFps = None,
    min_score: MinScore = None,
    parts: Parts = None,
    features: options.Features = None,
    layout: Layout = None,
    recording: options.Recording = None,
    camera: options.Camera = None,
    start: options.Start = None,
    timezone: options.Timezone = None,
    date_order: DateOrder = None,
    source_fps: SourceFps = None,
    device: Device = "auto",
    actors: Actors = None,
    address: options.Address = None,
    wait_seconds: WaitSeconds = None,
    dry_run: options.DryRun = False,
) -> None:
    """Detect and embed the vehicles of some footage into a feature store."""
    extraction = mcmot.extract(**locals())
    print_extraction(extraction, dry_run)
    exit_if_incomplete(extraction)


def print_extraction(done: "Extraction", dry_run: bool = False) -> None:
    verbs = ("would detect", "embed", "and reuse") if dry_run else ("detected", "embedded", "reused")
    counts = (done.detected, done.embedded, done.reused)
    work = ", ".join(f"{verb} {count:,}" for verb, count in zip(verbs, counts, strict=True))
    nodes = f" on {done.nodes} nodes" if done.nodes > 1 else ""
    print(f"Feature set `{done.features}` in {done.store}: {done.frames:,} frames; {work}{nodes}.")
    checks = sorted(done.checks.items(), key=lambda item: not item[1].is_poor)
    shown = max(_MOST_CAMERAS_SHOWN, sum(check.is_poor for _, check in checks))
    for camera, check in checks[:shown]:
        print(f"  {camera}: {check.verdict}")
    if checks[shown:]:
        print(f"  and {len(checks) - shown:,} more, which `mcmot store info` lists.")


def exit_if_incomplete(done: "Extraction") -> None:
    if done.problems:
        print("\n  ".join(["Incomplete: some footage could not be read.", *done.problems]), file=sys.stderr)
        raise Exit(options.INCOMPLETE)
