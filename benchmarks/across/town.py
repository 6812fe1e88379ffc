"""The demo's simulated town, from pixels and without labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import mcmot
from benchmarks.across import markdown_table, unlinked
from benchmarks.across.aicup import spanning
from mcmot.answers import camera_links, journeys
from mcmot.commands.demo import DEMO_CONFIG
from mcmot.scoring import match_boxes, score
from mcmot.simulation import write_demo_footage
from mcmot.store import open_features
from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View
from mcmot.tracking.pipeline import track_recording

EMBEDDERS = {"the demo's": "demo", "the default, trained on ImageNet": None}
SHIFT_SECONDS = 30
DEALS = 10


def section(work: Path) -> str:
    town = write_demo_footage(work / "demo")
    links = town.links.set_index(["from_camera", "to_camera"])
    rows = []
    for name, embedder in EMBEDDERS.items():
        found = mcmot.extract(work / "demo" / "town", store=work / "town", detector="demo", embedder=embedder)
        views = open_features(work / "town", found.features).read("town")
        tracks = track_recording(views, DEMO_CONFIG)
        learned = camera_links(journeys(tracks)).astype({"from_camera": str, "to_camera": str})
        links = links.join(learned.set_index(links.index.names)["travel_p50"].rename(name), how="outer")
        shifted = [track_recording([_ahead(v) if v is late else v for v in views], DEMO_CONFIG) for late in views]
        offsets = [journeys(own).groupby("camera")["clock_offset"].first().iloc[n] for n, own in enumerate(shifted)]
        scores = [
            score(own, town.labels).overall.idf1 for own in (track_recording(views, unlinked(DEMO_CONFIG)), tracks)
        ]
        worst = min(score(own, town.labels).overall.idf1 for own in shifted)
        strangers = np.mean(
            [spanning(track_recording(own, DEMO_CONFIG).to_pandas()) for own in _dealt(views, town.labels)]
        )
        clocks = ", ".join(f"{offset:.0f}" for offset in offsets)
        rows.append([name, *(f"{value:.4f}" for value in (*scores, worst)), clocks, f"{strangers:.2%}"])
    header = ["embedder", "not linked", "linked", "one clock wrong", "offsets found (s)", "ids that span, none shared"]
    times = links.drop(columns="vehicles").reset_index().fillna("no link").to_numpy()
    return f"""## The demo's town: simulated footage, real models, no labels

Overall IDF1 from pixels, with the demo's detector and settings. "One clock wrong" is the worst of the four cameras,
each in turn put {SHIFT_SECONDS} s ahead. For the last column each vehicle is kept in one camera only,
drawn at random ({DEALS} draws).

{markdown_table(header, rows)}

Every link that the simulator has or that was learned, with its median travel time in seconds:

{markdown_table(["from", "to", "simulator", *(f"embedder: {name}" for name in EMBEDDERS)], times)}"""


def _ahead(view: View) -> View:
    frames = replace(view.frames, time=view.frames.time + SHIFT_SECONDS)
    return replace(view, frames=frames, boxes=replace(view.boxes, time=frames.time[view.step]))


def _dealt(views: list[View], labels: Boxes) -> list[list[View]]:
    """Recordings whose cameras share no vehicle, but keep their platoons and look-alikes."""
    matched = [match_boxes(view.boxes, labels).label_of_box for view in views]
    vehicles = [np.where(label >= 0, np.asarray(labels.id)[label], 0) for label in matched]
    deals = []
    for seed in range(DEALS):
        draw = np.random.default_rng(seed).random((len(views), np.asarray(labels.id).max() + 1))
        seen = np.array([np.isin(np.arange(draw.shape[1]), own) for own in vehicles])
        keeper = (draw * seen).argmax(axis=0)
        keep = [(keeper[own] == n) & (own > 0) for n, own in enumerate(vehicles)]
        deals.append([view.with_boxes(view.boxes.take(own)) for view, own in zip(views, keep, strict=True)])
    return deals
