"""Counts on real footage: `road`, and the two cameras of a freeway."""

from pathlib import Path

import pandas as pd

import mcmot
from benchmarks.counting.sampled import surveyed, tracked
from benchmarks.reference import CACHE, shared_folder
from mcmot.answers import Survey
from mcmot.config import Config
from mcmot.tables.frames import Frames

_LINE_Y = 350


def _run(footage: Path, name: str, fps: float = 1, store: Path | None = None) -> mcmot.Tracks:
    """The store is kept, so a rerun detects nothing again."""
    detector = str(shared_folder() / "data" / "models" / "yolo11n-coco.pt")
    return mcmot.run(footage, out=CACHE / f"counting-{name}", store=store, detector=detector, fps=fps).tracks


def road() -> str:
    data, rows = shared_folder() / "data" / "road", []
    config = Config(defaults={"lines": {"y": [[1, _LINE_Y / 540], [0, _LINE_Y / 540]]}})
    feet = pd.read_csv(data / "labels.csv").sort_values("frame").eval("foot = y + h").groupby("id")["foot"]
    net = (feet.last() >= _LINE_Y).astype(int) - (feet.first() >= _LINE_Y)
    rows.append(f"| the labels, model-labelled at 25 FPS | {(net > 0).sum()} | {(net < 0).sum()} | | {len(net)} |")
    for fps in (1, 5):
        survey = Survey.of(tracks := _run(data / "road.mp4", f"road-{fps}", fps), config)
        ways = survey.crossings["direction"].value_counts()
        figures = ways["forward"], ways["backward"], survey.counts["count"].sum(), len(set(tracks.boxes.ids))
        rows.append(f"| from pixels at {fps} FPS | {' | '.join(map(str, figures))} |")
    return f"""
59 s of a real road, with YOLO11n's COCO weights and otherwise the defaults. The line lies at y = {_LINE_Y}.

| | down over the line | up over the line | `counts` | track ids |
|---|---|---|---|---|
{chr(10).join(rows)}
"""


def given_boxes() -> str:
    boxes = mcmot.read_boxes(shared_folder() / "data" / "two-cameras" / "boxes.parquet")
    frames = Frames.covering(boxes, (640, 480))
    return _busiest(surveyed(tracked(boxes, frames), frames), "from an adapted detector's boxes")


def pixels() -> str:
    tracks = _run(
        shared_folder() / "data" / "two-cameras" / "freeway", "freeway", store=CACHE / "across" / "two-cameras-pixels"
    )
    return _busiest(Survey.of(tracks), "from pixels, starting from YOLO11n's COCO weights, at the defaults")


def _busiest(survey: Survey, how: str) -> str:
    busiest = {camera: own.movements[0] for (_, camera), own in survey.cameras.items()}
    up, down = busiest["up"], busiest["down"]
    return f"""
Five minutes of two neighbouring cameras over a congested freeway, {how}.
The busiest movement has {up.count} vehicles in `up` ({up.name}) and {down.count} in `down` ({down.name}), which
differ by {abs(up.count - down.count) / max(up.count, down.count):.1%}.
"""
