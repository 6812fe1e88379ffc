"""The accuracy of `buffer` on footage that it was not tuned on, with the second buffer and the zones on and off."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import mcmot
from benchmarks.reference import shared_folder, write_results
from benchmarks.tuning.stores import aicup_store
from mcmot.config import CameraSettings, Config
from mcmot.formats import read_labels
from mcmot.io.locations import Location
from mcmot.runtime.cluster import ray_session
from mcmot.scoring import Scores, score
from mcmot.search import buffer
from mcmot.search.segments import LabelledSegment, whole_segment
from mcmot.search.session import Resources, Search
from mcmot.search.space import default_space
from mcmot.search.stages import Stage
from mcmot.simulation import write_demo_footage
from mcmot.store import open_features
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tracking.pipeline import track_recording

ROAD_ZONE = ((0, 0), (1, 0), (1, 150 / 540), (0, 150 / 540))  # where `road` has no labels
SPACE = default_space("buffer")
GRID, SECOND_BUFFER, _ = SPACE.stages
PARTS_ALONE = replace(SECOND_BUFFER, axes=tuple(axis for axis in SECOND_BUFFER.axes if axis.setting != "second_buffer"))


def halves(store: Path, labels: Boxes) -> list[LabelledSegment]:
    """The first and the second half of the store's one recording."""
    features = open_features(store)
    views, pieces = features.read(features.recordings[0]), []
    for first in (True, False):
        inside = [(view.frames.time < view.frames.time[-1] / 2) == first for view in views]
        cut = [
            replace(view, boxes=view.boxes.take(own[view.step]), frames=view.frames.take(own))
            for view, own in zip(views, inside, strict=True)
        ]
        pieces.append(whole_segment(cut, labels))
    return pieces


def tuned(piece: LabelledSegment, start: Config, stages: Sequence[Stage], scratch: Path) -> Config:
    resources = Resources(Location.of(tempfile.mkdtemp(dir=scratch)), "", 60, 1, 0, None)
    with Search([piece], start, SPACE, 1, None, resources) as search:
        buffer.tune(search, replace(SPACE, stages=tuple(stages)))
    return search.config


def crosswise(pieces: Sequence[LabelledSegment], configs: Sequence[Config]) -> list[Scores]:
    """Each half's config on the other half."""
    return [
        score(track_recording(piece.views, config), piece.labels, Frames.concat([view.frames for view in piece.views]))
        for piece, config in zip(pieces[::-1], configs, strict=True)
    ]


def cells(*scores: Scores) -> str:
    return " | ".join("{idf1:.3f} / {mota:.3f}".format(**own.camera_mean) for own in scores)


def ablation_row(name: str, pieces: Sequence[LabelledSegment], zones: bool, scratch: Path) -> str:
    start = Config(method="buffer", defaults=CameraSettings(second_buffer=False, zones=(ROAD_ZONE,) if zones else ()))
    off = [tuned(piece, start, [GRID], scratch) for piece in pieces]
    switched = [
        own.model_copy(update={"defaults": own.defaults.model_copy(update={"second_buffer": True})}) for own in off
    ]
    on = [tuned(piece, own, [PARTS_ALONE], scratch) for piece, own in zip(pieces, switched, strict=True)]
    totals = (sum(crosswise(pieces, configs), Scores()) for configs in (off, on))
    return f"| {name} | {'on' if zones else 'off'} | {cells(*totals)} |"


def road_rows(pieces: Sequence[LabelledSegment], scratch: Path) -> str:
    start = Config(method="buffer", defaults=CameraSettings(zones=(ROAD_ZONE,)))
    before = crosswise(pieces, [start, start])
    after = crosswise(pieces, [tuned(piece, start, SPACE.within, scratch) for piece in pieces])
    names = ("first half of `road` | second half", "second half of `road` | first half")
    return "\n".join(f"| {name} | {cells(*scores)} |" for name, *scores in zip(names, before, after, strict=True))


def aicup_row(scratch: Path) -> str:
    (train, train_labels), (val, val_labels) = aicup_store("train", scratch), aicup_store("val", scratch)
    config = mcmot.tune(train, labels=train_labels, out=scratch / "tuned", method="buffer", workers=1).config
    tracks = (mcmot.track(val, out=scratch / "tracks", config=own, method="buffer") for own in (None, config))
    return f"| AI CUP `train` | `val` | {cells(*(mcmot.evaluate(own, labels=val_labels) for own in tracks))} |"


def main() -> None:
    data = shared_folder() / "data"
    with tempfile.TemporaryDirectory() as folder, ray_session(cpus=1):
        scratch = Path(folder)
        mcmot.extract(
            data / "road/road.mp4",
            store=scratch / "road",
            detector=data / "models/yolo11n-coco.pt",
            adapt="never",
            parts=True,
        )
        road = halves(scratch / "road", read_labels(data / "road/labels.csv"))
        labels = write_demo_footage(scratch / "demo").labels
        mcmot.extract(scratch / "demo/town", store=scratch / "town", boxes=labels, parts=True)
        tuning = "\n".join([aicup_row(scratch), road_rows(road, scratch)])
        ablation = "\n".join(
            [
                *(ablation_row("`road`, YOLO11n's boxes", road, zones, scratch) for zones in (False, True)),
                ablation_row("the simulated town, labelled boxes", halves(scratch / "town", labels), False, scratch),
            ]
        )
    write_results(
        "buffer",
        f"""
# The accuracy of `buffer`

Camera-mean IDF1 / MOTA, always on footage that the settings were not tuned on. AI CUP has labelled boxes with
simulated embeddings (`trained` level). `road` is 59 s of real pixels at 1 FPS, with YOLO11n's detections and the
default embedder. It is model-labelled, and has only 51 vehicles, so differences of a few hundredths are noise.

## Tuned against the defaults

The `val` figure is a second look: the first rule for choosing a point gave an IDF1 of 0.924 there, and the rule was
then changed by cross-validation on `train`.

| tuned on | scored on | defaults | tuned |
|---|---|---|---|
{tuning}

## The second buffer and the zones

Each half of the footage is scored with the settings tuned on the other half, and the counts are pooled. The second
buffer is switched on at the same threshold and buffer size, and its own two settings are then tuned. The zone covers
the top of `road`, where vehicles are real but unlabelled.

| footage | zone | second buffer off | second buffer on |
|---|---|---|---|
{ablation}
""",
    )


if __name__ == "__main__":
    main()
