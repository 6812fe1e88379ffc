"""From the AI CUP folder to the paper's two models, its search, its Tables 2 to 4 and a submission.

    ray job submit --runtime-env jobs/runtime-env.yaml -- python jobs/reproduce_paper.py AICUP --out DIR [--veri VERI]

The networks train on the recordings that neither --tuning nor --validation names, the search runs on the first, and
the tables score the second. The same command resumes.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import typer
from typer import Argument, Option

import mcmot
from mcmot import Boxes, Config, McmotError
from mcmot.cli import extract, options, run_program
from mcmot.footage.layouts import find_clips
from mcmot.formats import read_labels
from mcmot.io.locations import Location
from mcmot.io.outputs import claim_folder
from mcmot.runtime.cluster import ray_session
from mcmot.search.results import without_second_buffer
from mcmot.search.tables import camera_table, settings_table

METHODS = ("buffer", "learned")
Recordings = Annotated[str, Option(metavar="A,B", help="Recordings that the networks never see.")]


@dataclass(frozen=True)
class Split:
    """Some recordings' labels, and their store, which has the feature sets `labelled` and `detected`."""

    labels: Boxes
    store: Location


def split_labels(aicup: Location, tuning: list[str], validation: list[str]) -> list[Boxes]:
    """Those of the training, tuning and validation recordings."""
    recordings = list(dict.fromkeys(clip.recording for clip in find_clips(aicup, "aicup")))
    if unknown := [name for name in (*tuning, *validation) if name not in recordings]:
        raise McmotError(f"{aicup} has no recording {unknown[0]}. It has {', '.join(recordings)}. See --validation.")
    training = [name for name in recordings if name not in (*tuning, *validation)]
    if not training or set(tuning) & set(validation):
        raise McmotError("--tuning and --validation must differ, and leave a recording to train on.")
    labels = read_labels(aicup / "labels")
    return [labels.take(labels.recording.isin(names)) for names in (training, tuning, validation)]


def extracted(aicup: Location, labels: Boxes, store: Location, detector: Location, **settings: Any) -> Split:
    for name in labels.recording.unique():
        footage, own = aicup / "images" / name, labels.take(labels.recording == name)
        mcmot.extract(footage, store=store, features="labelled", boxes=own, **settings)
        mcmot.extract(footage, store=store, features="detected", detector=detector, **settings)
    return Split(labels, store)


def method_tables(method: str, tuning: Split, validation: Split, test: Location, out: Location, budget: float) -> str:
    """Search, score and write the submission of one method."""

    def scored(config: Config, features: str, name: str) -> dict[str, Any]:
        tracks = mcmot.track(validation.store, features=features, config=config, out=out / f"tracks-{name}")
        return mcmot.evaluate(tracks, labels=validation.labels).to_dict()

    search = {"labels": tuning.labels, "method": method, "budget_seconds": budget}
    labelled, detected = (
        mcmot.tune(tuning.store, features=name, out=out / f"tuned-{name}", **search)
        for name in ("labelled", "detected")
    )
    tracks = mcmot.track(test, features="detected", config=detected.config, out=out / "tracks-submission")
    mcmot.export(tracks, format="aicup", out=out / "submission")
    parts = [
        f"## `{method}`",
        "### Table 2: the settings found",
        settings_table(labelled.summary) or "The search kept the defaults.",
        "### Table 3: on labelled boxes",
        camera_table({"validation": scored(labelled.config, "labelled", "table-3")}),
        "### Table 4: without the second buffer, which only `buffer` has",
        camera_table({"validation": scored(without_second_buffer(labelled.config), "labelled", "table-4")}),
        "### End to end: on the trained detector's boxes",
        camera_table({"validation": scored(detected.config, "detected", "end-to-end")}),
    ]
    return "\n\n".join(parts)


def reproduce(
    aicup: Annotated[str, Argument(metavar="AICUP", help="The folder that holds images/ and labels/.")],
    out: options.OutFolder,
    veri: Annotated[str | None, Option(metavar="DIR", help="VeRi-776, for the first stage of SwinReID.")] = None,
    test: Annotated[str | None, Option(metavar="DIR", help="Footage to submit; by default the validation's.")] = None,
    tuning: Recordings = "1016_150000_151900,1016_190000_191900",
    validation: Recordings = "1015_150000_151900,1015_190000_191900",
    detector: Annotated[str, Option(metavar="WEIGHTS", help="The weights to fine-tune.")] = "yolov9c.pt",
    backbone: Annotated[str, Option(metavar="MODEL", help="A timm model; swinreid is Swin-B.")] = "swinreid",
    epochs: Annotated[int | None, Option(metavar="N", help="For every training, in place of the paper's.")] = None,
    budget_seconds: Annotated[float, Option(metavar="S", help="Of each search.")] = 600,
    device: extract.Device = "auto",
) -> None:
    """Train, search and score as the paper does."""
    source = Location.of(aicup)
    training, *held_out = split_labels(source, tuning.split(","), validation.split(","))
    if test is not None:
        find_clips(Location.of(test), "aicup")  # A slip in its name should not wait for the training to end.
    folder = claim_folder(out, ["tables.md"])

    paper: dict[str, Any] = {"recipe": "paper", "epochs": epochs, "device": device}
    footage: dict[str, Any] = {"labels": training, "layout": "aicup"}
    start: dict[str, Any] = {"backbone": backbone}
    if veri is not None:
        start = {"init": mcmot.train_reid(veri, out=folder / "reid-veri", part_probability=0, **start, **paper).weights}
    boxes = mcmot.train_detector(source, out=folder / "detector", detector=detector, **footage, **paper).weights
    embedder = mcmot.train_reid(source, out=folder / "reid", detector=boxes, **start, **footage, **paper).weights

    settings = {"embedder": embedder, "parts": True, "adapt": "never", "layout": "aicup", "device": device}
    stores = [folder / "stores" / name for name in ("tuning", "validation", "test")]
    to_tune, to_score = (extracted(source, held_out[n], stores[n], boxes, **settings) for n in range(2))
    if test is not None:
        mcmot.extract(test, store=stores[2], features="detected", detector=boxes, **settings)
    submitted = to_score.store if test is None else stores[2]
    with ray_session():
        pages = [method_tables(name, to_tune, to_score, submitted, folder / name, budget_seconds) for name in METHODS]
    page = "\n\n".join(["# The paper's tables", f"Tuned on {tuning}, and scored on {validation}.", *pages])
    (folder / "tables.md").write_bytes(f"{page}\n".encode())
    print(page)


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.command()(reproduce)
    run_program(app)
