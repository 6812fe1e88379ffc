"""The AI CUP boxes with simulated appearance as stores, and `tune` as a user runs it."""

import subprocess
import sys
import time
from pathlib import Path

import mcmot
from benchmarks.reference import shared_folder, simulated_appearance


def aicup_store(split: str, scratch: Path) -> tuple[Path, Path]:
    """The store and the labels of `train` or `val`."""
    mcmot.import_boxes(simulated_appearance(split, "boxes", "trained"), store=scratch / split, frame_size=(1280, 720))
    return scratch / split, shared_folder() / "data/aicup" / split / "labels.csv"


def tune_command(store: Path, labels: Path, out: Path, *options: object) -> list[str]:
    return [sys.executable, "-m", "mcmot", *map(str, ("tune", store, "--labels", labels, "--out", out, *options))]


def seconds_of(command: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began
