"""From pixels to tracks at default settings, with and without adapting."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import mcmot
from benchmarks.learned.cases import ROAD_CONFIG
from benchmarks.reference import CACHE, shared_folder
from benchmarks.training import NIGHT
from mcmot.commands.demo import DEMO_CONFIG
from mcmot.commands.run import Run
from mcmot.scoring import match_boxes, score
from mcmot.simulation import write_demo_footage
from mcmot.simulation.drawing.lighting import LIGHTINGS

FOLDER = CACHE / "adaptation"
CLIPS = ("freeway-1", "freeway-2", "freeway-4")
TOWN_SECONDS = 120
Row = list[Any]


def data(name: str) -> Path:
    return shared_folder() / "data" / name


def run(name: str, footage: Path, adapt: str, **options: Any) -> Run:
    detector = {} if options.get("config") is DEMO_CONFIG else {"detector": data("models/yolo11n-coco.pt")}
    return mcmot.run(footage, out=FOLDER / f"{name}-{adapt}", adapt=adapt, **detector | options)


def score_boxes(done: Run, clip: str) -> dict[str, float]:
    scorer, tracks = shared_folder() / "tools" / "score_boxes.py", done.tracks.folder / "tracks.parquet"
    arguments = map(str, (scorer, tracks, data(f"sites/{clip}.csv"), "640x480"))
    return json.loads(subprocess.check_output([sys.executable, "-B", *arguments]))


def sites() -> list[Row]:
    rows = []
    for clip in CLIPS:
        plain, adapted = (run(clip, data(f"sites/{clip}.mp4"), adapt) for adapt in ("never", "auto"))
        check = adapted.extraction.checks[clip]
        for adapt, done, estimate in (("never", plain, check.found_before), ("auto", adapted, check.found_after)):
            own = score_boxes(done, clip)
            rows.append(
                [
                    f"`{clip}`",
                    f"`{adapt}`",
                    *(own[k] for k in ("f1", "precision", "recall")),
                    estimate,
                    own["called_car"],
                ]
            )
    return rows


def overhead() -> list[Row]:
    runs = {adapt: run("overhead", data("overhead/car-detection.mp4"), adapt) for adapt in ("never", "auto")}
    return [[f"`{adapt}`", len(np.unique(done.tracks.boxes.ids))] for adapt, done in runs.items()]


def _town(name: str, **options: Any) -> dict[str, Any]:
    if not (FOLDER / name / "labels.csv").exists():
        write_demo_footage(FOLDER / name, 0, TOWN_SECONDS, **options)
    return {"footage": FOLDER / name / "town", "labels": FOLDER / name / "labels.csv", "config": DEMO_CONFIG}


def _summary(done: Run) -> Row:
    assert done.scores is not None
    checks = done.extraction.checks.values()
    students = f"{sum(bool(check.choice.student) for check in checks)} of {len(checks)}" if checks else ""
    return [done.scores.overall.idf1, done.scores.overall.mota, students, sum(check.is_poor for check in checks)]


def harm() -> list[Row]:
    sample = data("aicup/sample")
    cases: dict[str, dict[str, Any]] = {
        "road": {"footage": data("road/road.mp4"), "labels": data("road/labels.csv"), "config": ROAD_CONFIG},
        "aicup-sample": {"footage": sample, "labels": sample},
        "town": _town("town"),
    }
    modes = ("never", "auto", "always")
    return [[name, f"`{m}`", *_summary(run(name, adapt=m, **case))] for name, case in cases.items() for m in modes]


def night() -> list[Row]:
    case = _town("night", lighting=dict.fromkeys(LIGHTINGS, NIGHT))
    labels = mcmot.read_boxes(case.pop("labels"))  # `run` would refuse them, as unlike what the blind detector gives.
    case |= {"footage": case["footage"] / "market.mp4", "recording": "town"}
    labels = labels.take(np.asarray(labels.camera == "market"))
    runs = {mode: run("night-market", adapt=mode, **case) for mode in ("never", "auto")}
    scored = {mode: replace(done, scores=score(done.tracks.boxes, labels)) for mode, done in runs.items()}
    return [["its busiest camera by night", f"`{mode}`", *_summary(done)] for mode, done in scored.items()]


def detr() -> list[Row]:
    case = {"labels": data("road/labels.csv"), "config": ROAD_CONFIG, "detector": "facebook/detr-resnet-50"}
    modes = ("never", "auto")
    return [["road, with DETR", f"`{m}`", *_summary(run("detr", data("road/road.mp4"), m, **case))] for m in modes]


def heavy_classes() -> list[Row]:
    """The share of the town's bus and lorry boxes that have their class in the tracks."""
    case = _town("town")
    labels, rows = mcmot.read_boxes(case["labels"]), []
    for adapt in ("never", "auto", "always"):
        boxes = run("town", adapt=adapt, **case).tracks.boxes
        box = match_boxes(boxes, labels).box_of_label
        true, said = np.asarray(labels.label)[box >= 0], np.asarray(boxes.label)[box[box >= 0]]
        rows.append([f"`{adapt}`", *(float((said[true == name] == name).mean()) for name in ("car", "bus", "truck"))])
    return rows
