"""The speed and memory of `learned` within a camera: `python -m benchmarks.learned.speed`."""

import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import mcmot
from benchmarks.learned.cases import aicup
from benchmarks.reference import shared_folder, write_results
from benchmarks.tuning.stores import seconds_of, tune_command
from mcmot.boxes import Boxes
from mcmot.config import CameraSettings
from mcmot.frames import Frames
from mcmot.simulation import random_scene
from mcmot.tracking.learned import track_camera
from mcmot.views import View, split_views

SIZE = (1280, 720)


def seconds_to_track(views: Sequence[View]) -> float:
    return timeit.timeit(lambda: [track_camera(view, CameraSettings(), {}) for view in views], number=1)


def rate_row(name: str, views: Sequence[View]) -> str:
    boxes = sum(len(view.boxes) for view in views)
    return f"| {name} | {boxes:,} | {boxes / seconds_to_track(views):,.0f} |"


def looped(view: View, hours: float) -> Boxes:
    """A camera's boxes played again and again."""
    length = len(view.frames)
    repeats = round(hours * 3600 / length)
    boxes = view.boxes.take(np.tile(np.arange(len(view.boxes)), repeats))
    return replace(boxes, frame=boxes.frame + np.repeat(np.arange(repeats) * length, len(view.boxes)), time=None)


def crowded(view: View, copies: int) -> list[View]:
    """A camera tiled `copies` by `copies` in one frame, each tile at another moment."""
    tiles = []
    for tile in range(copies**2):
        xywh = (view.boxes.xywh + np.array([tile % copies * SIZE[0], tile // copies * SIZE[1], 0, 0])) / copies
        tiles.append(replace(view.boxes, xywh=xywh, frame=(view.boxes.frame + 37 * tile) % 360 + 1, time=None))
    boxes = Boxes.concat(tiles)
    return split_views(boxes, Frames.covering(boxes, SIZE))


def command_row(boxes: Boxes, hours: float, scratch: Path) -> str:
    """`mcmot track` in a process of its own."""
    mcmot.import_boxes(boxes, store=scratch / f"store-{hours}", frame_size=SIZE)
    began = timeit.default_timer()
    command = [sys.executable, "-m", "mcmot", "track", str(scratch / f"store-{hours}"), "--out", str(scratch / "out")]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = timeit.default_timer() - began
    return (
        f"| {hours:g} h | {len(boxes):,} | {seconds:.1f} | {len(boxes) / seconds:,.0f} | {usage.ru_maxrss / 1e6:.2f} |"
    )


def tune_seconds(scratch: Path) -> float:
    """The whole command on `train`'s detections, which have the most to fit."""
    labels = shared_folder() / "data/aicup/train/labels.csv"
    store = aicup(scratch, "train", "detections").store
    return seconds_of(tune_command(store, labels, scratch / "tuned", "--method", "learned"))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        detections = aicup(scratch, "train", "detections").views
        embedded = aicup(scratch, "train", "boxes", appearance="trained").views
        busiest = max(detections, key=lambda view: len(view.boxes))
        seconds_to_track([busiest, embedded[0]])  # loads the kernels
        rates = [
            rate_row("AI CUP `train` detections", detections),
            rate_row("its labelled boxes with simulated embeddings of 128 values", embedded),
            rate_row("one frame in three of those, no embeddings", aicup(scratch, "train", "boxes", every=3).views),
            rate_row("its busiest camera tiled 5 by 5: about 200 boxes a frame", crowded(busiest, 5)),
            rate_row(
                "simulated scenes at 25 FPS",
                [random_scene(seed, 25, seconds=60, max_boxes=None).view for seed in range(8)],
            ),
        ]
        lengths = [command_row(looped(busiest, hours), hours, scratch) for hours in (0.1, 2.4, 24)]
        tuning = tune_seconds(scratch)
    newline = "\n"
    write_results(
        "learned-speed",
        f"""
# The speed of `learned` within a camera

## The tracker alone

All passes, with the kernels loaded. A short camera is one window and uses one core; a long one uses two.

| input | boxes | boxes a second |
|---|---|---|
{newline.join(rates)}

## One long camera, through `mcmot track`

The busiest `train` camera's detections in a loop, at 1 FPS. The time includes starting Python, reading and writing.

| length | boxes | seconds | boxes a second | peak memory, GB |
|---|---|---|---|---|
{newline.join(lengths)}

## `mcmot tune --method learned`

On the detections of the eight `train` recordings the whole command takes {tuning:.0f} s.
""",
    )


if __name__ == "__main__":
    main()
