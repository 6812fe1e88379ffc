"""The memory that `track` and `evaluate` need for an archive of 10 million simulated boxes."""

import json
import re
import sys
import tempfile
import time
from argparse import ArgumentParser
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import psutil
import pyarrow.csv as pacsv

from benchmarks.reference import write_results
from benchmarks.testbed.processes import Process, leave_the_network
from mcmot.simulation import random_scene
from mcmot.store.folder import Store
from mcmot.store.importing import import_views
from mcmot.store.manifest import Recipe
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames
from mcmot.tables.views import View, split_views

RECORDINGS, CAMERAS, CAMERA_BOXES, DIMENSIONS = 20, 100, 5_000, 32


class Usage(NamedTuple):
    peak_gb: float  # of the largest process
    cpu_seconds: float  # of all processes
    output: str


def streets() -> list[View]:
    """A simulated street for each camera, with exact boxes and the true ids."""
    views: list[View] = []
    seed = 0
    while len(views) < CAMERAS:
        scene, seed = random_scene(seed, 1, detector=False, seconds=1200, max_boxes=CAMERA_BOXES + 500), seed + 1
        if len(scene.labels) >= CAMERA_BOXES:
            boxes = scene.labels.sorted().take(slice(CAMERA_BOXES))
            views += split_views(boxes, scene.view.frames)
    return views


def filmed(street: View, recording: str, number: int, chance: np.random.Generator) -> View:
    """The street as one camera of a recording, where each vehicle has a new random look."""
    camera, ids = f"camera{number}", np.unique(street.boxes.ids, return_inverse=True)[1]
    looks = chance.standard_normal((ids.max() + 1, DIMENSIONS), np.float32)[ids]
    looks += 0.5 * chance.standard_normal(looks.shape, np.float32)
    names = repeated_text(recording, len(ids)), repeated_text(camera, len(ids))
    boxes = Boxes(*names, street.boxes.frame, street.boxes.xywh, id=ids + number * CAMERA_BOXES, embedding=looks)
    frames = street.frames
    size = (int(frames.size[0, 0]), int(frames.size[0, 1]))
    return View(recording, camera, boxes, Frames.without_pixels(recording, camera, frames.frame, frames.time, size))


def write_archive(folder: Path) -> None:
    chance, cameras = np.random.default_rng(0), streets()
    with (folder / "labels.csv").open("wb") as labels:
        for day in range(RECORDINGS):
            views = [filmed(street, f"day{day}", number, chance) for number, street in enumerate(cameras)]
            import_views(Store.at(folder / "store"), "simulated", Recipe("0" * 32, f"random-{DIMENSIONS}d"), views)
            append_labels(views, labels)


def append_labels(views: list[View], file: BinaryIO) -> None:
    truth = Boxes.concat([replace(view.boxes, embedding=None) for view in views])
    table = replace(truth, xywh=truth.xywh.round(2)).to_arrow()
    pacsv.write_csv(table, file, pacsv.WriteOptions(include_header=file.tell() == 0))


def measure(log: Path, *arguments: object) -> Usage:
    """Run a command, and watch it and every process that it starts."""
    command, peak, seconds = Process([sys.executable, "-m", "mcmot", *arguments], log), 0, {}
    while command.status is None:
        for process in command.tree():
            with suppress(psutil.Error, OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max([peak, *map(int, re.findall(r"VmHWM:\s*([0-9]+) kB", status))])
                seconds[process.pid] = sum(process.cpu_times()[:2])
        time.sleep(0.2)
    if command.status:
        raise RuntimeError(command.output)
    return Usage(peak * 1024 / 1e9, sum(seconds.values()), command.output)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--method", choices=("learned", "buffer"), default="learned")
    method = parser.parse_args().method
    leave_the_network()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_archive(folder)
        log, track = folder / "log", ("track", folder / "store", "--out", folder / "tracks", "--method", method)
        labels_gb = (folder / "labels.csv").stat().st_size / 1e9
        usages = {
            "`track`": measure(log, *track),
            "`evaluate`": measure(log, "evaluate", folder / "tracks", "--labels", folder / "labels.csv", "--json"),
            "`track` again, reusing every recording": measure(log, *track),
        }
    printed = usages["`evaluate`"].output
    scored = json.loads(printed[printed.index("{") :])["overall"]["labels"]
    table = "\n".join(f"| {name} | {one.peak_gb:.2f} GB | {one.cpu_seconds:,.0f} |" for name, one in usages.items())
    write_results(
        "archive",
        f"""
# An archive of {RECORDINGS * CAMERAS * CAMERA_BOXES:,} boxes

| command | peak memory of the largest process | CPU seconds of all processes |
|---|---|---|
{table}

The store is simulated: {RECORDINGS} recordings of {CAMERAS} cameras, each with {CAMERA_BOXES:,} exact boxes and
random {DIMENSIONS}-number embeddings. No vehicle is in two cameras, so this measures cost and not accuracy.
`track --method {method}` spreads the recordings over an embedded Ray. `evaluate` scored {scored:,} labels
from one CSV file of {labels_gb:.2f} GB. Memory is the peak resident size, read five times a second.
It follows the size of one recording, {CAMERAS * CAMERA_BOXES:,} boxes here, and the length of the embeddings.
""",
    )


if __name__ == "__main__":
    main()
