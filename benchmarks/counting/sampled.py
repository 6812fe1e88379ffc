"""Line counts from full-rate tracks that are sampled, stripped of their ids, and tracked again."""

import importlib.util
import json
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd

from benchmarks.learned.peers import install
from benchmarks.reference import CACHE, shared_folder
from mcmot.answers import Survey
from mcmot.config import Config
from mcmot.formats import read_boxes
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tables.views import split_views
from mcmot.tracking.pipeline import track_recording

REAL_SETS = ("junctions", "three-cameras", "drone-hovering")


@cache
def tool() -> ModuleType:
    """The reference sampler and scorer."""
    spec = importlib.util.spec_from_file_location("sample_tracks", shared_folder() / "tools" / "sample_tracks.py")
    assert spec is not None and spec.loader is not None
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@dataclass(frozen=True)
class FullRate:
    """True tracks at a camera's own rate."""

    table: pd.DataFrame
    fps: int
    size: str

    @classmethod
    def real(cls, name: str) -> "FullRate":
        return cls(*tool().load(shared_folder() / "data" / "tracks" / f"{name}.parquet"))

    def sampled(self, seconds: float) -> tuple[Boxes, Frames]:
        """The true tracks at one frame in `seconds`, and their frames as `mcmot import` would list them."""
        boxes = read_boxes(tool().sample(self.table, self.fps, seconds), need_ids=True)
        width, height = map(int, self.size.split("x"))
        return boxes, Frames.covering(boxes, (width, height))

    def error(self, crossings: pd.DataFrame, seconds: float) -> np.ndarray:
        """The crossings miscounted, and the true total."""
        return np.array(tool().count_error(crossings, tool().true_crossings(self.table, self.fps, self.size, seconds)))


def tracked(boxes: Boxes, frames: Frames) -> Boxes:
    """The default tracker's tracks of these boxes."""
    recordings: dict[str, list] = {}
    for view in split_views(replace(boxes, id=None), frames):
        recordings.setdefault(view.recording, []).append(view)
    return Boxes.concat([track_recording(views, Config()) for views in recordings.values()])


def surveyed(tracks: Boxes, frames: Frames) -> Survey:
    """With the reference scorer's six lines."""
    return Survey.of_batches([tracks], frames, Config(**tool().lines_config(list(frames.camera.categories))))


def peer_crossings(name: str, full: FullRate, seconds: float) -> pd.DataFrame:
    """Those of ByteTrack with LineZone. They are cached, since they are slow."""
    if not (cached := CACHE / f"line-zone-{name}-{seconds}.csv").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        lines = json.dumps(tool().lines_config(["any"])["cameras"]["any"]["lines"])
        with tempfile.TemporaryDirectory() as folder:
            tool().sample(full.table, full.fps, seconds).to_parquet(source := Path(folder) / "boxes.parquet")
            worker = [install("bytetrack"), "-P", Path(__file__).with_name("bytetrack.py")]
            rate = full.fps / round(full.fps * seconds)
            subprocess.run([*map(str, (*worker, source, *full.size.split("x"), rate, lines, cached))], check=True)
    return pd.read_csv(cached)


def section() -> str:
    sets = {name: FullRate.real(name) for name in REAL_SETS}
    errors: dict[tuple[str, float], list[np.ndarray]] = {}
    for name, full in sets.items():
        for seconds in (0.1, 1):
            found = peer_crossings(name, full, seconds)
            errors.setdefault(("ByteTrack with LineZone", seconds), []).append(full.error(found, seconds))
        for seconds in (1, 2):
            labels, frames = full.sampled(seconds)
            tracks = tracked(labels, frames)
            counters = {
                "mcmot's tracks, first and last sight on opposite sides": tool().net_crossings(
                    tracks.to_pandas().astype({"recording": str, "camera": str}), full.size
                ),
                "**mcmot**": surveyed(tracks, frames).crossings,
                "mcmot's survey of the true tracks": surveyed(labels, frames).crossings,
            }
            for counter, found in counters.items():
                errors.setdefault((counter, seconds), []).append(full.error(found, seconds))
    rows = [
        f"| {counter} | {1 / seconds:g} | "
        + " | ".join(f"{wrong / total:.1%}" for wrong, total in (*own, np.sum(own, axis=0)))
        + " |"
        for (counter, seconds), own in errors.items()
    ]
    totals = " + ".join(f"{total:,}" for _, total in errors["**mcmot**", 1])
    return f"""
Real tracks at their full rate are sampled, stripped of their ids, and tracked at the defaults. Each camera has six
lines. The error is the sum of |counted - true| over cameras, lines and directions, over the true total ({totals}
crossings at 1 FPS). The reference `tools/sample_tracks.py` samples and scores. The peer is ByteTrack from roboflow's
`trackers` 2.6.1 with supervision's LineZone, given the frame rate and otherwise not tuned.

| counter | FPS | {" | ".join(f"`{name}`" for name in sets)} | pooled |
|---|---|---|---|---|---|
{chr(10).join(rows)}

The survey's design and constants were chosen on simulated streets and AI CUP `train`, but these sets are not wholly
unseen: their errors were studied during the work. That led to six changes, each then checked on those two: warier
joining of fragments, a stricter test for U-turns, keeping vehicles that were seen once, following a speed's trend,
restoring boxes that the frame's bottom cuts off, and shorter steps where last sights bunch. The first look, before
them, gave 5.8% at 1 FPS and 13.6% at 0.5 FPS.

The last row of each rate shows how much is the tracker's. `junctions` has few vehicles to draw the paths, and one of
its views is labelled only up to a border in mid frame, past which tracks are drawn on.
"""
