"""`find` on real crops of real vehicles in two cameras."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import mcmot
from benchmarks.across import markdown_table
from benchmarks.reference import shared_folder
from mcmot.commands.find import index_tracks
from mcmot.config import CameraSettings, Config, ExtractSettings
from mcmot.models.embedder import load_embedder
from mcmot.store import open_features

# No two crops are joined, so each is a track of its own.
APART = Config(method="buffer", defaults=CameraSettings(threshold=1))


def section(work: Path) -> str:
    data = shared_folder() / "data" / "two-camera-crops"
    queries, gallery = sorted((data / "image_query").iterdir()), sorted((data / "image_test").iterdir())
    cameras = {"c001": sorted((data / "image_train").glob("*_c001_*")), "c002": gallery}
    boxes = pd.concat([_as_footage(files, work / "crops" / camera) for camera, files in cameras.items()])
    mcmot.extract(work / "crops", store=work / "crop-store", boxes=boxes)
    features = open_features(work / "crop-store")
    embeddings = load_embedder(ExtractSettings()).embed([cv2.imread(str(file)) for file in queries])

    def rank_one(config: Config, camera: str | None) -> str:
        table, _, index = index_tracks(mcmot.track(work / "crop-store", out=work / "found", config=config), features)
        rows = np.flatnonzero(table["camera"] == "c002")
        best = [table["frame"][rows[index.like_crop(embedding, camera)[rows].argmax()]] for embedding in embeddings]
        hits = [gallery[frame - 1].name[:4] == query.name[:4] for frame, query in zip(best, queries, strict=True)]
        return f"{np.mean(hits):.3f}"

    alone = APART.model_copy(update={"cameras": {"c001": CameraSettings(min_score=1), "c002": CameraSettings()}})
    rows = [
        ["the gallery alone", "not given", rank_one(alone, None)],
        ["the gallery, and other vehicles in the query's camera", "not given", rank_one(APART, None)],
        ["the same", "given", rank_one(APART, "c001")],
    ]
    return f"""## `find`: real crops, the default embedder

The {len(queries)} queries of `two-camera-crops`, each ranked among the other camera's {len(gallery)} gallery crops.
No query is in the store, and no label is used. The sampling error is about 0.03.

{markdown_table(["tracks in the folder", "`--camera`", "rank-1"], rows)}"""


def _as_footage(files: list[Path], folder: Path) -> pd.DataFrame:
    """Write each crop into the corner of a frame of its own, and return the boxes."""
    crops = [cv2.imread(str(file)) for file in files]
    sizes = np.array([crop.shape[:2] for crop in crops])
    folder.mkdir(parents=True, exist_ok=True)
    for number, (crop, margin) in enumerate(zip(crops, sizes.max(axis=0) - sizes, strict=True), 1):
        cv2.imwrite(str(folder / f"{number:04}.png"), np.pad(crop, ((0, margin[0]), (0, margin[1]), (0, 0))))
    place = {"recording": folder.parent.name, "camera": folder.name, "frame": np.arange(len(files)) + 1}
    return pd.DataFrame({**place, "x": 0, "y": 0, "w": sizes[:, 1], "h": sizes[:, 0], "score": 0.9})
