"""A point's cost and a search's rate, beside plain NumPy, motmetrics and roboflow's Tuner."""

import subprocess
import sys
import tempfile
import timeit
from dataclasses import replace
from pathlib import Path

import numpy as np

import mcmot
from benchmarks.reference import PROJECT, write_results
from benchmarks.tuning import plain
from benchmarks.tuning.stores import aicup_store, seconds_of, tune_command
from mcmot.config import CameraSettings, Config
from mcmot.formats import read_labels
from mcmot.runtime.cluster import ray_session
from mcmot.scoring.cross_check import count_with_motmetrics
from mcmot.search.buffer_scorers import Rematching
from mcmot.store import open_features
from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View

PEER = PROJECT / ".peers/roboflow"
PAPER_GRID = "per_camera: {threshold: {from: 0.1, to: 0.9, step: 0.02}, buffer_frames: {from: 1, to: 15, step: 1}}"
POINTS = [CameraSettings(threshold=value, buffer_frames=size) for value, size in ((0.1, 15), (0.5, 8), (0.9, 1))]

Cameras = list[tuple[View, Boxes]]


def labelled_cameras(store: Path, labels: Path) -> Cameras:
    features = open_features(store)
    truth = {(recording, camera): own.sorted() for recording, camera, own in read_labels(labels).by_camera()}
    return [(view, truth[name, view.camera]) for name in features.recordings for view in features.read(name)]


def point_cost(cameras: Cameras) -> str:
    def prepare() -> list[Rematching]:
        return [Rematching(view, labels, Config(), POINTS, False) for view, labels in cameras]

    def compiled() -> list[tuple[int, ...]]:
        counts = [scorer(point) for point in POINTS for scorer in scorers]
        return [(own.matches, own.switches, own.id_matches) for own in counts]

    def in_numpy() -> list[tuple[int, ...]]:
        return [
            plain.count(view.boxes, plain.track(view, point.threshold, point.buffer_frames), labels)
            for point in POINTS
            for view, labels in cameras
        ]

    scorers = prepare()
    assert np.allclose(np.sum(compiled(), axis=0), np.sum(in_numpy(), axis=0), rtol=0.002), "the baseline differs"
    once = min(timeit.repeat(prepare, number=1, repeat=5))
    fast, slow = (min(timeit.repeat(run, number=1, repeat=5)) / len(POINTS) for run in (compiled, in_numpy))
    rows = {
        "a NumPy tracker and a NumPy scorer": slow,
        "mcmot, without the one-time work": fast,
        "mcmot, with the one-time work spread over 615 points": fast + once / 615,
        "mcmot, one lone point with all the one-time work": fast + once,
    }
    return "\n".join(f"| {name} | {seconds * 1e3:.2f} | {slow / seconds:.1f}x |" for name, seconds in rows.items())


def motmetrics_seconds(cameras: Cameras) -> float:
    def point() -> None:
        for view, labels in cameras:
            ids = plain.track(view, POINTS[1].threshold, POINTS[1].buffer_frames)
            count_with_motmetrics(replace(view.boxes, id=ids), labels)

    return timeit.timeit(point, number=1)


def roboflow_seconds(cameras: Cameras, scratch: Path) -> float:
    """A trial of its Tuner on SORT, its lightest tracker, with each camera of each recording as a sequence."""
    if not PEER.exists():
        subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
        subprocess.run([PEER / "bin/pip", "install", "--quiet", "trackers[tune]==2.6.1"], check=True)
    for n, (view, labels) in enumerate(cameras):
        for kind, boxes in (("truth", labels), ("boxes", view.boxes)):
            ids = np.full(len(boxes), -1) if boxes.id is None else boxes.id
            (scratch / kind).mkdir(exist_ok=True)
            rows = np.column_stack([boxes.frame, ids, boxes.xywh, np.ones((len(boxes), 3))])
            np.savetxt(scratch / kind / f"{n}.txt", rows, "%g", ",")
    command = [
        PEER / "bin/python",
        Path(__file__).with_name("roboflow.py"),
        "sort",
        scratch / "truth",
        scratch / "boxes",
    ]
    return float(subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout.split()[-1])


def search_seconds(store: Path, labels: Path, scratch: Path) -> float:
    (scratch / "grid.yaml").write_text(PAPER_GRID)
    with ray_session(cpus=1):
        options = {"labels": labels, "out": scratch / "grid", "space": scratch / "grid.yaml", "workers": 1}
        return timeit.timeit(lambda: mcmot.tune(store, **options), number=1) / 615


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        points = point_cost(labelled_cameras(*aicup_store("val", scratch)))
        store, labels = aicup_store("train", scratch)
        cameras = labelled_cameras(store, labels)
        costs = {
            "roboflow trackers 2.6.1 Tuner (SORT)": roboflow_seconds(cameras, scratch),
            "a NumPy tracker scored by motmetrics": motmetrics_seconds(cameras),
            "`mcmot.tune`": (ours := search_seconds(store, labels, scratch)),
        }
        whole = seconds_of(tune_command(store, labels, scratch / "whole", "--method", "buffer"))
    rates = "\n".join(f"| {name} | {1 / seconds:.3g} | {seconds / ours:.0f}x |" for name, seconds in costs.items())
    write_results(
        "tuning",
        f"""
# Tuning speed

AI CUP labelled boxes with simulated embeddings (`trained` level). A point tracks and scores all eight cameras.

## One point, on the validation pair

The mean of three points from corner to corner of the paper's grid, on one core. The one-time work is the
similarities for the whole grid and the overlaps with the labels.

| | ms a point | speed-up |
|---|---|---|
{points}

## A search, on the eight training recordings

One worker on each side. For mcmot this is the whole call on the 615-point grid once Ray is up: reading, starting the
worker, held-out scores and figures included.

| | points a second | mcmot's lead |
|---|---|---|
{rates}

The whole command `mcmot tune --method buffer`, with Ray's start and the stage across cameras, takes {whole:.0f} s with
kernels cached.
""",
    )


if __name__ == "__main__":
    main()
