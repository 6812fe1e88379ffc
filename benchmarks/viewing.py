"""The report of a million boxes, and rendering beside a plain OpenCV loop. Writes results/viewing.md."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import mcmot
from benchmarks.reference import shared_folder, write_results
from mcmot.commands.render import render as render_video
from mcmot.config import Config
from mcmot.footage import read_pixels
from mcmot.io.locations import Location
from mcmot.reporting.colours import vehicle_bgr
from mcmot.reporting.painting import Painter
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames
from mcmot.tables.views import split_views
from mcmot.tracks.folder import Origin, TrackedRecording, Tracks, write_tracks

SIZE, FPS = (960, 540), 25
RECORDINGS, CAMERAS, SECONDS_APART = 15, 8, 30


def road_tracks(folder: Path, *, every: int = 1, recordings: int = 1, cameras: int = 1) -> Tracks:
    """The road clip's labels as tracks, copied into many cameras that see each vehicle in turn."""
    road = shared_folder() / "data" / "road"
    labels = mcmot.read_boxes(road / "labels.csv")
    own = Frames.covering(labels, SIZE, source_fps=FPS, every=every)
    own = replace(own, source=repeated_text(str(road / "road.mp4"), len(own)))
    tables = []
    for recording in (f"day {n}" for n in range(recordings)):
        boxes, frames = [], []
        for camera in range(cameras):
            names = partial(_named, recording, f"camera {camera}")
            frames.append(replace(own, time=own.time + SECONDS_APART * camera, **names(len(own))))
            boxes.append(split_views(replace(labels, **names(len(labels))), frames[-1])[0].boxes)
        facts = TrackedRecording(recording, sum(map(len, boxes)), len(np.unique(labels.ids)))
        tables.append((recording, facts, Boxes.concat(boxes).to_arrow(), Frames.concat(frames).to_arrow()))
    return write_tracks(Location.of(folder), Origin("store", "labels", None, ()), Config(), tables)


def _named(recording: str, camera: str, count: int) -> dict[str, pd.Categorical]:
    return {"recording": repeated_text(recording, count), "camera": repeated_text(camera, count)}


def report_row(folder: Path) -> str:
    tracks = road_tracks(folder, recordings=RECORDINGS, cameras=CAMERAS)
    labels = tracks.to_pandas()
    labels.assign(id=labels["id"] + 1000 * (labels["frame"] // 500)).to_parquet(folder / "labels.parquet")
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "mcmot", "report", folder, "--labels", folder / "labels.parquet"], check=True)
    seconds = time.perf_counter() - began
    return f"| {len(labels):,} | {seconds:.1f} | {(folder / 'report.html').stat().st_size / 1e6:.1f} |"


def plain_frames(tracks: Tracks) -> Iterator[np.ndarray]:
    """What one would write by hand: read the frames that were looked at, and draw boxes, ids and trails."""
    wanted, boxes = set(tracks.frames.frame.tolist()), tracks.boxes
    by_frame = pd.Series(boxes.frame).groupby(boxes.frame).indices
    trails: dict[int, list[tuple[int, int]]] = {}
    length = round(4 * FPS / np.diff(tracks.frames.frame)[0]) + 1
    video = cv2.VideoCapture(tracks.frames.source[0])
    for number in range(1, max(wanted) + 1):
        video.grab()
        if number not in wanted:
            continue
        pixels = video.retrieve()[1]
        for row in by_frame.get(number, ()):
            vehicle, (x, y, w, h) = int(boxes.ids[row]), boxes.xywh[row].round().astype(int).tolist()
            trails.setdefault(vehicle, []).append((x + w // 2, y + h))
            cv2.polylines(pixels, [np.array(trails[vehicle][-length:])], False, vehicle_bgr(vehicle), 2, cv2.LINE_AA)
            cv2.rectangle(pixels, (x, y), (x + w, y + h), vehicle_bgr(vehicle), 2)
            cv2.putText(pixels, str(vehicle), (x, y - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.5, vehicle_bgr(vehicle), 1)
        yield pixels


def plain_render(tracks: Tracks, out: Path) -> None:
    writer = cv2.VideoWriter(str(out), cv2.VideoWriter.fourcc(*"mp4v"), FPS, SIZE)
    for pixels in plain_frames(tracks):
        writer.write(pixels)
    writer.release()


def own_frames(tracks: Tracks) -> Iterator[np.ndarray]:
    painter = Painter(split_views(tracks.boxes, tracks.frames)[0], (), SIZE)
    return (painter.paint(step, pixels) for step, pixels in read_pixels(tracks.frames))


def own_render(tracks: Tracks, out: Path) -> None:
    render_video(tracks, out=out, overwrite=True)


def render_rows(folder: Path, every: int) -> Iterator[str]:
    tracks, out = road_tracks(folder, every=every), folder / "video.mp4"
    for name, render, drawn in (("plain OpenCV", plain_render, plain_frames), ("mcmot", own_render, own_frames)):
        began = time.perf_counter()
        render(tracks, out)
        rate = len(tracks.frames) / (time.perf_counter() - began)
        video = cv2.VideoCapture(str(out))
        quality = np.mean([cv2.PSNR(pixels, video.read()[1]) for pixels in drawn(tracks)])
        yield f"| {FPS // every} FPS | {name} | {rate:.0f} | {quality:.1f} | {out.stat().st_size / 1e6:.1f} |"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        report = report_row(Path(scratch) / "report")
        renders = "\n".join(row for every in (FPS, 1) for row in render_rows(Path(scratch) / str(every), every))
    write_results("viewing", RESULTS.format(report=report, renders=renders))


RESULTS = f"""
# The report and rendered video

Both use the `road` clip (960x540, 25 FPS), with its model-labelled boxes as tracks.

## A report of a million boxes

The clip stands for {CAMERAS} cameras in each of {RECORDINGS} recordings, with as many labels as boxes.
The time is that of the whole command `mcmot report --labels`, with its pictures.

| boxes | seconds | MB |
|---|---|---|
{{report}}

## Rendering

The plain loop reads with `cv2.VideoCapture`, draws boxes, ids and trails, and writes with `cv2.VideoWriter`. It writes
MPEG-4 part 2, which browsers do not play, because OpenCV's wheels have no H.264 encoder.
Speed is of one run over the whole clip, so a difference under a tenth is noise.
Quality is the mean PSNR of the file's frames against those that were drawn.

| tracks at | renderer | frames a second | quality, dB | MB |
|---|---|---|---|---|
{{renders}}
"""

if __name__ == "__main__":
    main()
