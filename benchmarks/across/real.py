"""Links between real cameras, without labels: a freeway with pixels, and a street without."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import mcmot
from benchmarks.across import markdown_table
from benchmarks.reference import CACHE, shared_folder
from mcmot.config import Config, load_config
from mcmot.store import open_features
from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View
from mcmot.tracking.pipeline import link_across, track_within


def freeway_section(work: Path) -> str:
    data, store = shared_folder() / "data" / "two-cameras", CACHE / "across" / "two-cameras"
    found = mcmot.extract(data / "freeway", store=store, boxes=data / "boxes.parquet")
    views, rows = open_features(store, found.features).read("freeway"), []
    bare = [view.with_boxes(replace(view.boxes, embedding=None)) for view in views]
    for name, config in {
        "seven seconds hidden by `gap.yaml`": load_config(data / "gap.yaml"),
        "whole": Config(),
    }.items():
        for embedder, own in {"the default": views, "none": bare}.items():
            rows.append([name, embedder, *_link_scores(_tracked(own, config, work), data / "labels.csv", "up", "down")])
    return f"""## Two real cameras over a congested freeway, given boxes

Five minutes of `two-cameras` at about 1 FPS, whose 567 vehicles are model-labelled. A vehicle counts if it has one id
in both cameras and no other vehicle has that id. The scores are the reference link scorer's.

The design was chosen on the simulator and AI CUP `train`, and first scored 0.979 at 0.995 in the first row and no link
in the second. Three choices were then made with these cameras in view: to keep the adapted appearance score, to give
each lane a lag of its own, and to try a stream on 400 departures instead of 200.

{markdown_table(["views", "embedder", "recall", "precision"], rows)}"""


def pixels_section(work: Path) -> str:
    data, store = shared_folder() / "data", CACHE / "across" / "two-cameras-pixels"
    detector, labels = data / "models" / "yolo11n-coco.pt", data / "two-cameras" / "labels.csv"
    run = mcmot.run(data / "two-cameras" / "freeway", out=work / "run", store=store, detector=detector)
    scores = _link_scores(_saved(run.tracks.boxes, work), labels, "up", "down")
    return f"""## The same two cameras, from pixels

`mcmot run` with YOLO11n's COCO weights and every other setting at its default, on the whole views.

{markdown_table(["recall", "precision"], [scores])}"""


def street_section(work: Path) -> str:
    table, rows = shared_folder() / "data" / "tracks" / "three-cameras.parquet", []
    for seconds in (1, 2):
        folder = work / f"street-{seconds}"
        size = _tool("sample_tracks", table, "--seconds", seconds, "--out", folder).split()[-1]
        mcmot.import_boxes(folder / "boxes.csv", store=folder / "store", frame_size=tuple(map(int, size.split("x"))))
        features = open_features(folder / "store")
        tracks = _tracked(features.read(features.recordings[0]), Config(), work)
        for pair in (("c1", "c2"), ("c2", "c3"), ("c1", "c3")):
            rows.append([seconds, " and ".join(pair), *_link_scores(tracks, folder / "labels.csv", *pair)])
    return f"""## Three real cameras on a street, no embeddings

Five minutes of `three-cameras`, which has boxes and no pixels. Only times, places and sizes link them.
Travel times to `c3` scatter by more than the time between vehicles, which is too little evidence to link on.

{markdown_table(["seconds between frames", "cameras", "recall", "precision"], rows)}"""


def _tracked(views: Sequence[View], config: Config, work: Path) -> Path:
    linked = link_across([track_within(view, config) for view in views], config)
    return _saved(Boxes.concat([replace(view.boxes, embedding=None, parts=None) for view in linked]), work)


def _saved(tracks: Boxes, work: Path) -> Path:
    tracks.to_pandas().to_parquet(work / "linked.parquet")
    return work / "linked.parquet"


def _link_scores(tracks: Path, labels: Path, source: str, target: str) -> list[str]:
    scores = json.loads(_tool("score_links", tracks, labels, source, target))
    return [f"{scores['recall']:.3f}", f"{scores['precision']:.3f}" if scores["recall"] else "no link"]


def _tool(name: str, *arguments: object) -> str:
    command = [sys.executable, "-B", shared_folder() / "tools" / f"{name}.py", *arguments]
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout
