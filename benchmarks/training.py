"""Training on real crops and on the simulated town, and a detector from the hub.

    python -m benchmarks.training [--only PART ...]

Each finished part is kept in .peers/cache/training; delete that folder to measure anew.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

import mcmot
from benchmarks.across import markdown_table
from benchmarks.buffer import ROAD_ZONE
from benchmarks.reference import CACHE, PROJECT, shared_folder, write_results
from mcmot.config import CameraSettings, Config, ExtractSettings
from mcmot.footage.layouts import find_clips
from mcmot.io.locations import Location
from mcmot.models.embedder import load_embedder
from mcmot.models.resolving import resolve_detector
from mcmot.simulation import Lighting, Town, write_demo_footage
from mcmot.simulation.drawing.lighting import LIGHTINGS
from mcmot.simulation.drawing.renderer import Renderer
from mcmot.training.detector.task import detector_task
from mcmot.training.labelled import read_labelled
from mcmot.training.reid.crops import read_crop_folder
from mcmot.training.reid.ranking import Seen, ranking_scores
from mcmot.training.settings import DetectorRecipe
from mcmot.training.task import decoded

FOLDER = CACHE / "training"
DETR = "facebook/detr-resnet-50"
SWIN_T = "swin_tiny_patch4_window7_224.ms_in1k"
MOBILENET = "MobileNetV3-small, 128 px"
REID_RUNS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "balanced": ("MobileNetV3-small, 224 px", "`balanced` (the default)", {}),
    "paper": (MOBILENET, "`paper`", {"recipe": "paper", "size": 128}),
    "swin": ("Swin-T, 128 px", "`balanced`, cut to 6 epochs", {"backbone": SWIN_T, "size": 128, "epochs": 6}),
}
TABLES = ("table-3", "table-4", "end-to-end")
NIGHT = Lighting(200, 12, (0.2, 0.1, 0.02), (0.1, 0.11, 0.2))

Row = list[Any]


def data(name: str) -> Path:
    return shared_folder() / "data" / name


def untrained() -> Row:
    embedder, test = load_embedder(ExtractSettings()), read_crop_folder(Location.of(data("two-camera-crops")))[1]
    assert test is not None
    seen = (Seen(embedder.embed(list(map(decoded, crops.jpeg))), crops.vehicle, crops.camera) for crops in test)
    return [MOBILENET, "not trained", "", "", "", *ranking_scores(*seen).values(), ""]


def reid(name: str) -> Row:
    (backbone, recipe, options), began = REID_RUNS[name], time.process_time()
    done = mcmot.train_reid(data("two-camera-crops"), out=FOLDER / name, device="cpu", overwrite=True, **options)
    assert done.test is not None
    seconds = round(time.process_time() - began)
    return [backbone, recipe, done.best.number, *done.best.scores.values(), *done.test.values(), seconds]


def road_scores(method: Any, min_score: float | None, **extract: Any) -> dict[str, float]:
    done = mcmot.extract(data("road/road.mp4"), store=FOLDER / "road-store", device="cpu", adapt="never", **extract)
    config = Config(method=method, defaults=CameraSettings(min_score=min_score, zones=(ROAD_ZONE,)))
    tracks = mcmot.track(done.store, features=done.features, config=config, out=FOLDER / "road-tracks")
    return mcmot.evaluate(tracks, labels=data("road/labels.csv")).camera_mean


def road() -> list[Row]:
    sources = {
        "labelled": {"boxes": data("road/boxes-1fps.csv")},
        "YOLO11n": {"detector": data("models/yolo11n-coco.pt")},
    }
    embedders = (None, FOLDER / "balanced" / "best.safetensors")
    return [
        [f"`{method}`", name, *(road_scores(method, None, embedder=one, **boxes)["idf1"] for one in embedders)]
        for method in ("learned", "buffer")
        for name, boxes in sources.items()
    ]


def hub() -> list[Row]:
    runs = [(f"`{DETR}`", DETR, 0.1), (f"`{DETR}`", DETR, 0.9), ("YOLO11n", data("models/yolo11n-coco.pt"), 0.1)]
    scores = [(name, low, road_scores("learned", low, detector=detector)) for name, detector, low in runs]
    return [[name, str(low), own["idf1"], own["mota"]] for name, low, own in scores]


def night() -> list[Row]:
    """Fine-tune on one town by night, and score on the second half of another."""
    for seed in (1, 2):
        write_demo_footage(FOLDER / f"night-{seed}", seed, 80, fps=0.25, lighting=dict.fromkeys(LIGHTINGS, NIGHT))
    seen, unseen = (Location.of(FOLDER / f"night-{seed}") for seed in (1, 2))
    options = {"labels": seen / "labels.csv", "detector": "demo", "device": "cpu", "overwrite": True}
    done = mcmot.train_detector(seen / "town", out=FOLDER / "night", **options)
    labelled = read_labelled(
        unseen, find_clips(unseen / "town"), unseen / "labels.csv", ExtractSettings(), need_ids=False
    )
    rows = []
    for title, weights, epoch in (("as shipped", "demo", done.history[0]), ("fine-tuned", done.weights, done.best)):
        settings = ExtractSettings(detector=str(weights))
        task = detector_task(resolve_detector(settings), labelled, DetectorRecipe(held_out=0.5), settings)
        with torch.no_grad():
            rows.append([title, *epoch.scores.values(), *task.learner.eval().score().values()])
    return rows


def sample() -> str:
    options = {"detector": data("models/yolo11n-coco.pt"), "epochs": 1, "device": "cpu", "overwrite": True}
    return mcmot.train_detector(data("aicup/sample"), out=FOLDER / "sample", **options).held_out


def write_aicup(folder: Path, recording: str, town: Town) -> None:
    """A simulated town as one recording in the AI CUP layout."""
    images, texts = (folder / kind / recording for kind in ("images", "labels"))
    for place in (images, texts):
        place.mkdir(parents=True, exist_ok=True)
    for number, (_, name, labels) in enumerate(town.labels.by_camera()):
        camera = town.cameras[name]
        corner, size = np.split(labels.xywh / np.tile(camera.size, 2), 2, axis=1)
        rows = np.column_stack([np.zeros(len(labels)), corner + size / 2, size, labels.ids])
        for frame, image in enumerate(Renderer(town).film(camera, LIGHTINGS[name], range(len(town.times))), 1):
            cv2.imwrite(str(images / f"{number}_{frame:05d}.jpg"), image)
            np.savetxt(texts / f"{number}_{frame:05d}.txt", rows[labels.frame == frame], "%d %f %f %f %f %d")


def reproduction() -> list[Row]:
    """Run the job, and score what it wrote."""
    aicup, out = FOLDER / "aicup", FOLDER / "reproduction"
    for seed, (recording, seconds) in enumerate({"train": 10, "tune": 24, "score": 24}.items(), 11):
        if not (aicup / "labels" / recording).exists():
            write_aicup(aicup, recording, Town(seed, seconds))
    job = [sys.executable, PROJECT / "jobs" / "reproduce_paper.py", aicup, "--out", out, "--device", "cpu"]
    small = ["--detector", "demo", "--backbone", ExtractSettings().embedder, "--epochs", 1, "--budget-seconds", 3]
    options = ["--tuning", "tune", "--validation", "score", "--veri", data("two-camera-crops"), *small]
    subprocess.run(list(map(str, [*job, *options])), check=True)
    labels = mcmot.read_boxes(aicup / "labels" / "score", need_ids=True)
    return [
        [
            f"`{method}`",
            *(mcmot.evaluate(out / method / f"tracks-{name}", labels=labels).camera_mean["idf1"] for name in TABLES),
            len((out / method / "submission" / "score.txt").read_text().splitlines()),
        ]
        for method in ("buffer", "learned")
    ]


PARTS: dict[str, Callable[[], Any]] = {
    "untrained": untrained,
    **{name: partial(reid, name) for name in REID_RUNS},
    **{part.__name__: part for part in (road, night, sample, hub, reproduction)},
}


def measured(name: str) -> Any:
    file = FOLDER / f"{name}.json"
    if not file.exists():
        file.write_text(json.dumps(PARTS[name]()))
    return json.loads(file.read_text())


def table(header: list[str], rows: list[Row]) -> str:
    return markdown_table(
        header, ([f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in rows)
    )


def page() -> str:
    columns = ["best epoch", "held-out mAP", "held-out rank-1", "test mAP", "test rank-1", "CPU seconds"]
    return f"""
# Training

## ReID on `two-camera-crops`

Real crops of 567 vehicles, one in each of two cameras. Each run trains on 312 vehicles of `image_train`, from ImageNet
weights, and picks its epoch on the other 55 ("held-out"; each crop is ranked against the other 109). "Test" is plain
cosine ranking of the 200 queries against the gallery, once for each run. The settings of `balanced` were chosen on 120
vehicles split from `image_train`, but the test was not wholly unseen: a first default at 128 px scored a rank-1 of
0.865 on it, which prompted the comparison of sizes that led to 224 px. One seed, and 200 queries leave about 0.02 of
sampling error. The time is for the whole call, on one thread.

{table(["backbone", "recipe", *columns], [measured(name) for name in ("untrained", *REID_RUNS)])}

Swin-T has a fifth of the epochs and a third of its usual pixels, to fit a few minutes of one core, so it is not at its
best. `paper` runs at 128 px for the same reason, as its triplets take three times the images an epoch. The rows
therefore compare what about equal CPU time buys. At equal size the two recipes were within the sampling error.

## The trained embedder on another road

IDF1 on `road` (model-labelled, 1 FPS), with default settings and a zone where it has no labels. The embedder is the
`balanced` one above, which saw no crop of this road.

{table(["method", "boxes", "default embedder", "trained embedder"], measured("road"))}

## Fine-tuning the detector

The demo's detector, which has seen only daylight, on the simulated town by night: the default recipe on 80 frames, of
which the last fifth are held out. "Other town" has other traffic and houses, and chose nothing.

{table(["", "held-out mAP50-95", "mAP50", "other town: mAP50-95", "mAP50"], measured("night"))}

As a smoke test only, YOLO11n trains for one epoch on the ten frames of the AI CUP sample. Held out:
{measured("sample")}.

## A detector from the Hugging Face hub

`learned` on `road`, as above. The labels were made by YOLO11n, which favours it. 0.9 was not tuned.

{table(["detector", "`min_score`", "IDF1", "MOTA"], measured("hub"))}

## The reproduction job, in small

`jobs/reproduce_paper.py` on three simulated recordings of 10 to 24 s in the AI CUP layout, with `two-camera-crops` in
place of VeRi-776, the demo's detector, MobileNetV3-small and one epoch. It shows that the job runs from end to end, and
says nothing about the paper's figures. Camera-mean IDF1:

{table(["method", "Table 3", "Table 4", "end to end", "submitted boxes"], measured("reproduction"))}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure training, and write results/training.md.")
    parser.add_argument("--only", nargs="+", choices=PARTS, help="measure these parts, and write no page")
    parts = parser.parse_args().only
    shared_folder()
    FOLDER.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    for name in parts or ():
        print(name, measured(name), flush=True)
    if not parts:
        write_results("training", page())


if __name__ == "__main__":
    main()
