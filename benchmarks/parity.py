"""Hold the fast path to torch fp32 on real pixels, and write `results/parity.md`."""

import tempfile
from dataclasses import replace
from pathlib import Path

import mcmot.models

# isort: split
import numpy as np
import pandas as pd
import torch
from torchvision.ops import box_iou

import mcmot
from benchmarks.extraction.cases import Case, all_cases
from benchmarks.extraction.peers import crop_size, frames_of, plain_loop, prepared_crops, torch_embed
from benchmarks.reference import shared_folder, write_results
from mcmot.config import CameraSettings, Config
from mcmot.models.engine import gpu_count
from mcmot.store import open_features
from mcmot.tables.boxes import BOX, unit_length
from mcmot.tables.views import View

# `road` is labelled only where a box's lower edge is at y >= 150 of 540.
ROAD = Config(defaults=CameraSettings(zones=(((0, 0), (1, 0), (1, 149.9 / 540), (0, 149.9 / 540)),)))
METHOD = """
The reference is a plain loop in torch fp32: OpenCV, ultralytics' `predict` and timm. A reference box that scores 0.5
or more is matched when one of mcmot's overlaps it at IoU 0.9 or more; the gate is 98%. Cosines compare mcmot's stored
embeddings with timm's on the same boxes; the gate is 0.99. IDF1 is the default tracker's on `road`, whose labels are
model-labelled, from the reference's boxes and embeddings and from mcmot's; the gate is a difference of 0.01.

The int8 row is not a default path. It is an OpenVINO export of the same weights, given to `--detector` as a folder.
"""


def corners(xywh: np.ndarray) -> np.ndarray:
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])


def road_idf1(store: Path) -> float:
    tracks = mcmot.track(store, out=store / "tracks", config=ROAD)
    return mcmot.evaluate(tracks, labels=shared_folder() / "data" / "road" / "labels.csv").overall.idf1


def compare(case: Case, detector: Path, folder: Path) -> str:
    """One row of the table. `case` is the reference's, and `detector` mcmot's."""
    mcmot.extract(case.footage, store=folder / "fast", detector=detector, embedder=case.embedder, adapt="never")
    features = open_features(folder / "fast")
    view: View = features.read(features.recordings[0])[0]
    loop, embed, size = plain_loop(case, "cpu"), torch_embed(case, "cpu", torch.float32), crop_size(case)
    overlaps, cosines, rows = [], [], []
    for step, image in enumerate(frames_of(case.footage)):
        ours, (theirs,) = view.boxes.take(view.step == step), loop.detect([image])
        pairs = box_iou(torch.from_numpy(theirs[theirs[:, 4] >= 0.5, :4]), torch.from_numpy(corners(ours.xywh)).float())
        overlaps += pairs.numpy().max(axis=1, initial=0).tolist()
        if len(ours) and (size < 200 or step % 6 == 0):
            cosines += (
                (unit_length(embed(np.stack(prepared_crops(image, corners(ours.xywh), size)))) * ours.embedding)
                .sum(1)
                .tolist()
            )
        if len(theirs) and case.footage.stem == "road" and size < 200:
            vectors = embed(np.stack(prepared_crops(image, theirs[:, :4], size)))
            for box, vector in zip(theirs, vectors, strict=True):
                place = dict(zip(BOX, (*box[:2], *(box[2:4] - box[:2])), strict=True))
                rows.append({"frame": view.frames.frame[step], **place, "score": box[4], "embedding": vector})
    scores = "|"
    if rows:
        table = pd.DataFrame(rows).assign(recording="road", camera="road")
        mcmot.import_boxes(table, store=folder / "exact", frame_size=(960, 540), source_fps=25, every=25)
        scores = f"{road_idf1(folder / 'exact'):.4f} | {road_idf1(folder / 'fast'):.4f}"
    matched = f"{np.mean(np.array(overlaps) >= 0.9):.1%}" if overlaps else ""
    return f"| {case.name} | {len(overlaps)} | {matched} | {len(cosines)} | {min(cosines):.4f} | {scores} |"


def main() -> None:
    cases = all_cases()
    int8 = shared_folder() / "data" / "models" / "yolo11n_int8_openvino_model"
    pairs = [(cases[name], cases[name].detector) for name in ("road", "sparse", "jpeg", "dense", "swin")]
    pairs.append((replace(cases["road"], name="`road` with an int8 detector"), int8))
    rows = []
    for case, detector in pairs:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(compare(case, detector, Path(folder)))
    header = (
        "| case | reference boxes | matched | crops | lowest cosine | IDF1, fp32 | IDF1, mcmot |\n" + "|---" * 7 + "|"
    )
    name, device = ("parity-cuda", "CUDA") if gpu_count() else ("parity", "CPU")
    write_results(name, "\n".join([f"# The fast path against torch fp32 ({device})\n", header, *rows, METHOD]))


if __name__ == "__main__":
    main()
