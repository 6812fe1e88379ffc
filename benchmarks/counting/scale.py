"""Ten million boxes become a workbook."""

import tempfile
import time
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np
import openpyxl

from benchmarks.archive import measure
from benchmarks.counting.junctions import simulated
from benchmarks.counting.sampled import tool
from mcmot.config import Config
from mcmot.io.locations import Location
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import repeated_text, text_column
from mcmot.tables.frames import Frames
from mcmot.tracks.folder import Origin, TrackedRecording, write_tracks

_BOXES, _CAMERAS, _STREET_FRAMES = 10_000_000, 8, 300
_START = 1_772_406_000  # midnight of 2 March 2026 in Berlin


def _write(folder: Path) -> None:
    """One recording, in which each camera repeats five minutes of a simulated street with new ids and new noise."""
    streets = (own for own in map(simulated, count()) if own and len(own.tracks.table) > 8000)
    all_boxes, all_frames = [], []
    for number, street in enumerate(islice(streets, _CAMERAS)):
        boxes, frames = street.tracks.sampled(1)
        repeat, row = np.divmod(np.arange(_BOXES // _CAMERAS), len(boxes))
        boxes, camera = boxes.sorted().take(row), f"camera{number}"
        frame, ids = boxes.frame + _STREET_FRAMES * repeat, boxes.ids + 2000 * repeat + 10**7 * number
        xywh = boxes.xywh + np.random.default_rng(number).normal(0, 0.02, (len(row), 4)) * np.tile(boxes.xywh[:, 2:], 2)
        label = text_column(["car", "truck", "bus"])[ids % 7 % 3]
        names = repeated_text("week", len(row)), repeated_text(camera, len(row))
        all_boxes.append(Boxes(*names, frame, xywh, frame - 1.0, np.ones(len(row)), label, ids))
        frame = np.arange(1, frame.max() + 1)
        frames = Frames.without_pixels("week", camera, frame, frame - 1.0, tuple(frames.size[0]))
        all_frames.append(
            replace(frames, clock=_START + frames.time, timezone=repeated_text("Europe/Berlin", len(frame)))
        )
    table = Boxes.concat(all_boxes).to_arrow()
    lines = tool().lines_config(["any"])["cameras"]["any"]
    config = Config(defaults=lines | {"sections": {"middle": {"from": "y35", "to": "y65", "metres": 20}}})
    recording = ("week", TrackedRecording.of("", table), table, Frames.concat(all_frames).to_arrow())
    write_tracks(Location.of(folder), Origin("store", "simulated", None, ()), config, [recording])


def section() -> str:
    with tempfile.TemporaryDirectory() as name:
        _write(tracks := (folder := Path(name)) / "tracks")
        began, out = time.monotonic(), folder / "survey.xlsx"
        usage = measure(folder / "log", "export", tracks, "--format", "workbook", "--out", out)
        seconds = time.monotonic() - began
        rows = list(openpyxl.load_workbook(str(out), read_only=True)["Counts"].values)[1:]
    return f"""
{_BOXES:,} simulated boxes of {_CAMERAS} cameras in one recording, each with six lines and a section, become a
workbook of {sum(row[-1] for row in rows):,} vehicles in {seconds:.0f} s ({usage.cpu_seconds:.0f} processor-seconds) and
{usage.peak_gb:.1f} GB.
"""
