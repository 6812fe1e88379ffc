"""The speed and memory of `learned` within a camera: `python -m benchmarks.learned.speed`."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import mcmot
from benchmarks.learned.cases import aicup
from benchmarks.reference import shared_folder, write_results
from benchmarks.tuning.stores import seconds_of, tune_command
from mcmot.config import CameraSettings
from mcmot.simulation import random_scene
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tables.views import View, split_views
from mcmot.tracking.learned import track_camera

SIZE = (1280, 720)
# A child's peak memory starts at its parent's size, so the command is started from a small process.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def rate_row(name: str, views: Sequence[View]) -> str:
    boxes, began = sum(len(view.boxes) for view in views), time.process_time()
    seconds = timeit.timeit(lambda: [track_camera(view, CameraSettings(), {}) for view in views], number=1)
    return f"| {name} | {boxes:,} | {boxes / seconds:,.0f} | {boxes / (time.process_time() - began):,.0f} |"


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
    printed = subprocess.run([sys.executable, "-c", _METER, *command], check=True, capture_output=True, text=True)
    seconds, (busy, kilobytes) = timeit.default_timer() - began, map(float, printed.stdout.split()[-2:])
    return f"| {hours:g} h | {len(boxes):,} | {seconds:.1f} | {busy:.1f} | {kilobytes / 1e6:.2f} |"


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
        rate_row("loading the kernels", [busiest, embedded[0]])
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

Clock times count whatever else the machine is doing; processor times hardly do.
The load average at the end was {os.getloadavg()[0]:.1f}.

## The tracker alone

All passes, with the kernels loaded. A short camera is one window and uses one core; a long one uses two.

| input | boxes | boxes a second | boxes a second of processor time |
|---|---|---|---|
{newline.join(rates)}

## One long camera, through `mcmot track`

The busiest `train` camera's detections in a loop, at 1 FPS. The time includes starting Python, reading and writing.

| length | boxes | seconds | processor seconds | peak memory, GB |
|---|---|---|---|---|
{newline.join(lengths)}

## `mcmot tune --method learned`

On the detections of the eight `train` recordings the whole command takes {tuning:.0f} s.
""",
    )


if __name__ == "__main__":
    main()
