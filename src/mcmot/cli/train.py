"""`mcmot train`."""

import shlex
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import mcmot
from mcmot.cli import extract, options
from mcmot.cli.evaluate import print_table

if TYPE_CHECKING:
    from mcmot.training.folder import Training

command = Typer(help="Fine-tune the models on your own footage.", no_args_is_help=True, rich_markup_mode=None)

Labels = Annotated[
    str | None, Option(metavar="TABLE", help="The true boxes; by default the footage's `labels` folder.")
]
Epochs = Annotated[int | None, Option(metavar="N", help="Passes over the data; by default the recipe's.")]
BatchSize = Annotated[int | None, Option(metavar="N", help="Images a step for each worker.")]
LearningRate = Annotated[float | None, Option(metavar="RATE", help="AdamW's highest rate.")]
Size = Annotated[int | None, Option(metavar="PIXELS", help="The network's input; by default its weights', or 224.")]
HeldOut = Annotated[float | None, Option(metavar="SHARE", help="The share of the data that chooses the best epoch.")]
Seed = Annotated[int | None, Option(metavar="N", help="Seeds every random choice.  [default: 0]")]
Fps = Annotated[float | None, Option(help="The most labelled frames used of each second.  [default: 1]")]
Workers = Annotated[int | None, Option(metavar="N", help="Processes that train together; by default one a GPU.")]
Restart = Annotated[bool, Option("--overwrite", help="Start anew, replacing the training that the folder holds.")]


@command.command()
def detector(
    footage: extract.Footage,
    out: options.OutFolder,
    labels: Labels = None,
    detector: Annotated[
        str | None, Option("--detector", "--init", metavar="WEIGHTS", help="YOLO weights.  [default: yolov9c.pt]")
    ] = None,
    recipe: Annotated[str | None, Option(metavar="FILE", help="YAML changes to the paper's recipe.")] = None,
    epochs: Epochs = None,
    batch_size: BatchSize = None,
    learning_rate: LearningRate = None,
    size: Size = None,
    held_out: HeldOut = None,
    seed: Seed = None,
    config: options.ConfigFile = None,
    fps: Fps = None,
    layout: extract.Layout = None,
    recording: options.Recording = None,
    camera: options.Camera = None,
    device: extract.Device = "auto",
    workers: Workers = None,
    address: options.Address = None,
    overwrite: Restart = False,
) -> None:
    """Fine-tune a YOLO detector on labelled footage. The same command resumes."""
    _print_training(mcmot.train_detector(**locals()), "--detector")


@command.command()
def reid(
    data: Annotated[str, Argument(metavar="DATA", help="A VeRi-776 style folder, or footage with labels.")],
    out: options.OutFolder,
    labels: Labels = None,
    backbone: Annotated[
        str | None, Option(metavar="MODEL", help="A timm model.  [default: Swin-B on a GPU, else MobileNetV3-small]")
    ] = None,
    init: Annotated[str | None, Option(metavar="CHECKPOINT", help="Go on from an earlier training's weights.")] = None,
    detector: Annotated[
        str | None, Option(metavar="WEIGHTS", help="Also train on this detector's boxes that overlap a label.")
    ] = None,
    store: Annotated[
        str | None, Option("--store", metavar="STORE", help="Where those boxes are kept.  [default: DIR/store]")
    ] = None,
    recipe: Annotated[
        str | None, Option(metavar="balanced|paper|FILE", help="A file holds YAML changes.  [default: balanced]")
    ] = None,
    epochs: Epochs = None,
    batch_size: BatchSize = None,
    learning_rate: LearningRate = None,
    size: Size = None,
    held_out: HeldOut = None,
    seed: Seed = None,
    config: options.ConfigFile = None,
    fps: Fps = None,
    layout: extract.Layout = None,
    recording: options.Recording = None,
    camera: options.Camera = None,
    device: extract.Device = "auto",
    workers: Workers = None,
    address: options.Address = None,
    overwrite: Restart = False,
) -> None:
    """Train an embedder to tell vehicles apart. The same command resumes."""
    _print_training(mcmot.train_reid(**locals()), "--embedder")


def _print_training(training: "Training", flag: str) -> None:
    best = training.best
    rows = {"held out, before": training.history[0].scores, f"held out, after epoch {best.number}": best.scores}
    if training.test:
        rows["query and gallery"] = training.test
    print_table(["", *best.scores], [[title, *(f"{v:.4f}" for v in row.values())] for title, row in rows.items()])
    print(f"Held out: {training.held_out}.")
    if best.number == 0:
        print("No epoch beat the starting weights, so they are kept. Label more, or lower --learning-rate.")
    print(f"Losses and scores: {training.weights.parent / 'curves.png'}")
    print(f"Next: mcmot extract FOOTAGE --store STORE {flag} {shlex.quote(str(training.weights))}")
