"""`learned` on hard real footage: sparse frames, moving cameras, doubled boxes and short clips."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from PIL import Image
from scipy import ndimage

import mcmot
from benchmarks.learned.cases import ROAD_CONFIG, ROAD_FPS, road, table
from benchmarks.reference import CACHE, shared_folder, write_results
from mcmot.config import Config
from mcmot.formats import read_boxes, read_labels
from mcmot.scoring import score
from mcmot.search.learned_refining import LINKING, refine
from mcmot.search.segments import whole_segment
from mcmot.store import open_features
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tables.views import View, split_views
from mcmot.tracking.pipeline import track_within

DEFAULTS = Config()
ROAD_SIZE = (960, 540)

Labelled = tuple[Sequence[View], Boxes]


def sampled(name: str, seconds: int, phase: int = 0) -> Labelled:
    """Full-rate tracks at one frame in so many seconds, from `phase` seconds on."""
    stored = pq.read_table(shared_folder() / f"data/tracks/{name}.parquet")
    fps, (width, height) = int(stored.schema.metadata[b"fps"]), map(int, stored.schema.metadata[b"size"].split(b"x"))
    rows = stored.to_pandas()
    step, rest = np.divmod(rows["frame"] - 1 - phase * fps, fps * seconds)
    labels = read_labels(rows.assign(frame=step + 1, time=step * float(seconds))[(rest == 0) & (step >= 0)])
    return unlabelled(labels, (width, height))


def unlabelled(labels: Boxes, size: tuple[int, int]) -> Labelled:
    """The labels' boxes without their ids."""
    return split_views(replace(labels, id=None), Frames.covering(labels, size)), labels


def idf1(views: Sequence[View], labels: Boxes, config: Config = DEFAULTS) -> float:
    """The mean over cameras."""
    return score(Boxes.concat([track_within(view, config).boxes for view in views]), labels).camera_mean["idf1"]


def rate_table() -> str:
    names = ("junctions", "three-cameras", "drone-hovering", "drone-moving")
    rows = ([f"`{name}`", *(f"{idf1(*sampled(name, seconds)):.3f}" for seconds in (1, 2, 3))] for name in names)
    return table(("seconds between frames", "1", "2", "3"), rows)


def shaken_road(pixels: float) -> float:
    """`road` at 1 FPS through the detector, with each frame shifted at random by this much on each axis."""
    data, folder = shared_folder() / "data", CACHE / f"road-shaken-{pixels:g}" / "road"
    labels = read_labels(data / "road/labels.csv")
    labels = labels.take((labels.frame - 1) % ROAD_FPS == 0)
    step = (labels.frame - 1) // ROAD_FPS
    shift = np.random.default_rng(0).normal(0, pixels, (step.max() + 1, 2)).round().astype(int)
    folder.mkdir(parents=True, exist_ok=True)
    if len(list(folder.iterdir())) < len(shift):
        with av.open(str(data / "road/road.mp4")) as video:
            for number, frame in zip(range(len(shift)), islice(video.decode(video=0), 0, None, ROAD_FPS), strict=False):
                picture = ndimage.shift(
                    frame.to_ndarray(format="rgb24"), (*shift[number, ::-1], 0), order=0, mode="nearest"
                )
                Image.fromarray(picture).save(folder / f"{number + 1:03}.jpg", quality=92)
    store = folder.parent.with_name(f"{folder.parent.name}-store")
    mcmot.extract(folder, store=store, detector=data / "models/yolo11n-coco.pt", adapt="never")
    moved = replace(labels, frame=step + 1, time=None, xywh=labels.xywh + np.pad(shift[step], ((0, 0), (0, 2))))
    return idf1(open_features(store).read("road"), moved, ROAD_CONFIG)


def sway_table() -> str:
    views, labels = sampled("drone-hovering", 1)
    frames = Frames.concat([view.frames for view in views])

    def shaken(seed: int) -> float:
        shift = np.random.default_rng(seed).normal(0, 7, (len(frames), 2))[frames.rows_of(labels)]
        moved = replace(labels, xywh=labels.xywh + np.pad(shift, ((0, 0), (0, 2))))
        return idf1(split_views(replace(moved, id=None), frames), moved)

    pair = read_labels(shared_folder() / "data/cases/swaying.parquet")
    pole = [idf1(*unlabelled(pair.take(pair.camera == name), ROAD_SIZE)) for name in ("still", "swaying")]
    rows = {
        "`swaying.parquet`: 6 px of sway, four parked cars": pole,
        "`drone-hovering` at 1 s: 7 px on each axis, mean of 3 seeds": [
            idf1(views, labels),
            sum(map(shaken, range(3))) / 3,
        ],
        "`road` from pixels, YOLO11n: 7 px on each axis": [shaken_road(0), shaken_road(7)],
    }
    return table(("input", "as it is", "shaken"), ([name, *(f"{x:.3f}" for x in both)] for name, both in rows.items()))


def vehicles(name: str) -> int:
    boxes = read_boxes(shared_folder() / f"data/cases/boxes-{name}.csv")
    view = split_views(boxes, Frames.covering(boxes, ROAD_SIZE, source_fps=ROAD_FPS, every=ROAD_FPS))[0]
    return len(np.unique(track_within(view, DEFAULTS).boxes.ids))


def stretch_gains(views: Sequence[View], labels: Boxes) -> Iterator[tuple[float, float]]:
    """The IDF1 of each ten seconds of each camera, without embeddings and with them."""
    for view in views:
        stretch = view.frames.time // 10
        for frames in (view.frames.take(stretch == number) for number in np.unique(stretch)):
            own = labels.take((labels.camera == view.camera) & np.isin(labels.frame, frames.frame))
            seen = split_views(view.boxes, frames)[0]
            if len(own) and len(seen.boxes):
                yield idf1([seen.with_boxes(replace(seen.boxes, embedding=None))], own), idf1([seen], own)


def stretch_table(scratch: Path) -> str:
    data, store = shared_folder() / "data/two-cameras", CACHE / "two-cameras-given"
    mcmot.extract(data / "freeway", store=store, boxes=data / "boxes.parquet")
    case = road(scratch, 1, appearance="real")
    inputs = {
        "`road`": (case.views, case.labels),
        "`two-cameras`": (open_features(store).read("freeway"), read_labels(data / "labels.csv")),
    }

    def cells(name: str) -> list[str]:
        scores = pd.DataFrame(stretch_gains(*inputs[name]), columns=["bare", "embedded"])
        worst = (scores["embedded"] - scores["bare"]).min()
        return [name, str(len(scores)), *(f"{mean:.3f}" for mean in scores.mean()), f"{worst:+.3f}"]

    return table(("input", "stretches", "no embeddings", "default embeddings", "worst change"), map(cells, inputs))


def label_table(scratch: Path) -> str:
    def half(phase: int, second: bool) -> Labelled:
        views, labels = sampled("three-cameras", 3, phase)
        frames = Frames.concat([view.frames.take((view.frames.time >= 156) == second) for view in views])
        own = labels.take(frames.rows_of(labels) >= 0)
        return split_views(replace(own, id=None), frames), own

    views, labels = half(0, second=False)
    store = scratch / "first-half"
    mcmot.import_boxes(replace(labels, id=None), store=store, frame_size=(1920, 1080))
    configs = {
        "none": DEFAULTS,
        "the first half, through `mcmot tune`": mcmot.tune(
            store, labels=labels, out=scratch / "tuned", workers=1
        ).config,
        "the same, with the refined trees forced": refine(
            [whole_segment(views, labels)], DEFAULTS, stages=LINKING, embedder=None
        ),
    }
    rows = (
        [name, *(f"{idf1(*half(phase, True), config):.3f}" for phase in range(3))] for name, config in configs.items()
    )
    return table(("labels", "from 0 s", "from 1 s", "from 2 s"), rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_results(
            "learned-hard",
            f"""
# `learned` on hard real footage

Figures are camera-mean IDF1 within each camera, with default settings and no labels unless a row names them. The trees
are fitted on simulated traffic alone, and thresholds were chosen on the simulator and AI CUP `train`. These inputs are
not blind, though: the errors on `drone-hovering` and `three-cameras` were studied to decide what the simulator and
the features lacked, and the sway and doubled-box cases were at hand while their mends were written.

## Sparse frames

Boxes labelled by the data's authors, with no embeddings. The drone clips (UAVDT) last 9 to 45 s, so at 3 s some have
only four frames, and even the hovering ones drift by about a car's length between them.

{rate_table()}

The drone clips share one camera name, so their boxes are pooled, and one clip has half of `drone-hovering`'s. Most
errors at 1 s are in that clip, while the drone climbs and turns: only a shift of the picture is taken out.

## Sway

The first two rows have boxes alone, with no pixels to tell the shift.

{sway_table()}

## Doubled boxes

`road`'s boxes at 1 FPS give {vehicles("plain")} vehicles. With every box doubled they give {vehicles("doubled")},
and with a second box within a quarter of them {vehicles("nested")}.

## Ten seconds of footage

The tracker ignores embeddings in a clip of under 15 s, so the columns must agree. That rule was added after these
stretches showed no gain from them. Each stretch is tracked alone, from given boxes. Both inputs are
model-labelled. `two-cameras` labels only the vehicles that were paired across its cameras, so the rest count as false.

{stretch_table(Path(folder))}

## What labels add

`three-cameras` at 3 s, scored on its second half. The columns sample that half from three starting times.

{label_table(Path(folder))}
""",
        )


if __name__ == "__main__":
    main()
