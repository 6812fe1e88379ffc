"""The inputs that `learned` is measured on, as stores with their labels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import mcmot
from benchmarks.buffer import ROAD_ZONE
from benchmarks.reference import CACHE, reference_score, shared_folder, simulated_appearance
from mcmot.config import CameraSettings, Config
from mcmot.formats import read_boxes, read_labels
from mcmot.scoring import score
from mcmot.store import open_features
from mcmot.tables.boxes import Boxes, unit_length
from mcmot.tables.views import View
from mcmot.tracking.pipeline import admit

ROAD_FPS = 25
ROAD_CONFIG = Config(defaults=CameraSettings(zones=(ROAD_ZONE,)))


@dataclass(frozen=True, eq=False)
class Case:
    """A store, and the labels of the frames that it looked at."""

    store: Path
    labels: Boxes
    config: Config

    @property
    def views(self) -> list[View]:
        """Every camera, as a tracker is given it."""
        features = open_features(self.store)
        views = [view for name in features.recordings for view in features.read(name)]
        return [admit(view, self.config.defaults, "learned") for view in views]

    def tracks(self, config: Config | None = None) -> Boxes:
        """What `mcmot track` gives."""
        return mcmot.track(self.store, out=self.store.with_name("tracks"), config=config or self.config).boxes

    def scores(self, tracks: Boxes, *, reference: bool = False) -> dict[str, float]:
        """Camera-mean `idf1` and `mota`, and `overall` IDF1 + MOTA. The reference scorer gives the same, slowly."""
        labels = self.labels
        printed = (
            reference_score(tracks.to_pandas(), labels.to_pandas()) if reference else score(tracks, labels).to_dict()
        )
        return {**printed["camera_mean"], "overall": printed["overall"]["idf1"] + printed["overall"]["mota"]}


def aicup(scratch: Path, split: str, table: str, *, every: int = 1, appearance: str | None = None) -> Case:
    """`appearance` is a level of the reference appearance simulator, or "random"."""
    data, store = shared_folder() / "data/aicup" / split, scratch / f"{split}-{table}-{every}-{appearance}"
    if not store.exists():
        simulated = appearance not in (None, "random")
        boxes = read_boxes(simulated_appearance(split, table, str(appearance)) if simulated else data / f"{table}.csv")
        boxes = _with_noise(boxes) if appearance == "random" else boxes
        mcmot.import_boxes(_sampled(boxes, every), store=store, frame_size=(1280, 720), every=every)
    return Case(store, _sampled(read_labels(data / "labels.csv"), every), Config())


def road(scratch: Path, fps: float, *, appearance: str | None = None, detect: bool = False) -> Case:
    """The labelled boxes without their ids, or a detector's. `appearance` is "real" or "random"."""
    data, store = shared_folder() / "data", scratch / f"road-{fps}-{appearance}-{detect}"
    every, labels = round(ROAD_FPS / fps), read_labels(data / "road/labels.csv")
    boxes = _sampled(replace(labels, id=None), every)
    if detect or appearance == "real":
        store, given = (
            CACHE / store.name,
            {"detector": data / "models/yolo11n-coco.pt", "adapt": "never"} if detect else {"boxes": boxes},
        )
        mcmot.extract(data / "road/road.mp4", store=store, fps=fps, **given)
    elif not store.exists():
        boxes = _with_noise(boxes) if appearance == "random" else boxes
        mcmot.import_boxes(boxes, store=store, frame_size=(960, 540), source_fps=ROAD_FPS, every=every)
    return Case(store, _sampled(labels, every), ROAD_CONFIG if detect else Config())


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """As Markdown."""
    names = list(header)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (names, ["---"] * len(names), *rows))


def _sampled(boxes: Boxes, every: int) -> Boxes:
    return boxes.take((boxes.frame - 1) % every == 0)


def _with_noise(boxes: Boxes) -> Boxes:
    return replace(boxes, embedding=unit_length(np.random.default_rng(0).normal(size=(len(boxes), 128))))
