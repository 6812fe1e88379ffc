"""The AI CUP validation pair, with simulated appearance."""

from pathlib import Path

import numpy as np
import pandas as pd

import mcmot
from benchmarks.across import markdown_table, unlinked
from benchmarks.reference import reference_score, shared_folder, simulate_appearance, simulated_appearance
from mcmot.config import Config
from mcmot.formats import read_labels
from mcmot.io.locations import Location
from mcmot.search.cross_camera import tune_network
from mcmot.search.objective import Objective
from mcmot.search.segments import whole_segment
from mcmot.search.session import Resources, Search
from mcmot.search.space import Space
from mcmot.store import open_features
from mcmot.tracking.cross_camera.fitted import NETWORK_FILE

LEVELS = ("trained", "generic")


def section(work: Path) -> str:
    data = shared_folder() / "data" / "aicup"
    labels = pd.read_csv(data / "val" / "labels.csv")

    def stored(name: str, table: Path | pd.DataFrame) -> Path:
        mcmot.import_boxes(table, store=work / name, frame_size=(1280, 720))
        return work / name

    def tracks(store: Path, config: Config) -> pd.DataFrame:
        return mcmot.track(store, out=work / "tracks", config=config).to_pandas()

    def row(boxes: str, appearance: str, fitted_on: str, store: Path, config: Config) -> list[str]:
        scores = [reference_score(tracks(store, own), labels)["overall"]["idf1"] for own in (unlinked(config), config)]
        return [boxes, appearance, fitted_on, *(f"{score:.4f}" for score in scores)]

    rows, strangers = [], []
    apart = work / "apart.csv"
    labels.assign(id=labels.groupby(["recording", "camera", "id"]).ngroup()).to_csv(apart, index=False)
    for level in LEVELS:
        train = stored(f"train-{level}", simulated_appearance("train", "boxes", level))
        tuned = _with_network(train, data / "train" / "labels.csv")
        kept = "`train`" if NETWORK_FILE in tuned.fitted.models else "`train` (no network kept)"
        val = stored(f"val-{level}", simulated_appearance("val", "boxes", level))
        detections = stored(f"detections-{level}", simulated_appearance("val", "detections", level))
        rows.append(row("labelled", f"simulated `{level}`", kept, val, tuned))
        rows.append(row("labelled", f"simulated `{level}`", "none", val, Config()))
        rows.append(row("real detections", f"simulated `{level}`", "none", detections, Config()))

        simulate_appearance(data / "val" / "boxes.csv", apart, work / f"apart-{level}.parquet", level)
        store = stored(f"apart-{level}", work / f"apart-{level}.parquet")
        strangers.append(
            [f"simulated `{level}`", *(f"{spanning(tracks(store, own)):.2%}" for own in (Config(), tuned))]
        )
    boxes = pd.read_csv(data / "val" / "boxes.csv")
    noise = list(np.random.default_rng(0).standard_normal((len(boxes), 128), np.float32))
    rows.append(row("labelled", "random", "none", stored("random", boxes.assign(embedding=noise)), Config()))
    rows.append(row("labelled", "none", "none", stored("bare", boxes), Config()))
    return f"""## AI CUP validation pair: real boxes, simulated appearance

Overall IDF1 by the reference scorer, with mcmot's own tracks within each camera. The recordings have no pixels, so the
embeddings come from the reference appearance simulator. Fitted rows run only the cross-camera step of `mcmot tune`,
held-out check included, so the tracks within each camera are the shipped model's in every row.
Two rules of the linking were mended after they had lowered figures here, so these are not wholly held out.

{markdown_table(["boxes", "appearance", "labels fitted on", "not linked", "linked"], rows)}

The share of ids that span cameras when every camera's vehicles get ids of their own before appearance is simulated:

{markdown_table(["appearance", "default settings", "fitted on `train`"], strangers)}"""


def _with_network(store: Path, labels: Path) -> Config:
    features, truth = open_features(store), read_labels(labels)
    recordings = [whole_segment(features.read(name), truth) for name in features.recordings]
    nothing_else = Space("the benchmark", (), Objective.parse("idf1", "the benchmark"), 0, 0)
    resources = Resources(Location.of(store), "", 1, 1, 0, None)
    with Search(recordings, Config(), nothing_else, 1, features.embedder, resources) as search:
        tune_network(search)
    return search.config


def spanning(tracks: pd.DataFrame) -> float:
    """The share of ids that are in several cameras."""
    return (tracks.groupby(["recording", "id"])["camera"].nunique() > 1).mean()
