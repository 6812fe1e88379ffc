"""Cameras that share no vehicle, although their traffic lights may share a cycle."""

from dataclasses import replace

import pandas as pd

from benchmarks.across import markdown_table
from benchmarks.reference import simulated_appearance
from mcmot.config import Config
from mcmot.formats import read_boxes
from mcmot.simulation.corridor import Corridor
from mcmot.tables.frames import Frames
from mcmot.tables.views import View, split_views
from mcmot.tracking.pipeline import link_across, track_within

SITES = range(100, 112)


def section() -> str:
    boxes = read_boxes(simulated_appearance("train", "boxes", "generic"))
    views = split_views(boxes, Frames.covering(boxes, (1280, 720)))
    tracked = {(view.recording, view.camera): track_within(view, Config()) for view in views}
    recordings, cameras = (sorted(set(names)) for names in zip(*tracked, strict=True))
    mixes = [
        [(recordings[(first + step * n) % len(recordings)], camera) for n, camera in enumerate(cameras)]
        for step in (1, 3)
        for first in range(len(recordings))
    ]
    real = [[tracked[key] for key in mix if key in tracked] for mix in mixes]
    simulated = [[Corridor(site, day, motorway=site % 3 == 0).views()[day] for day in range(3)] for site in SITES]
    rows = [
        [name, len(own), *(_spanning(own, embeddings) for embeddings in (True, False))]
        for name, own in {"AI CUP `train`, real boxes": real, "the simulated corridor": simulated}.items()
    ]
    return f"""## Strangers

Each camera of a made-up recording comes from another real recording, or another simulated day whose signals keep the
very same times. The figures are ids that span cameras, of all ids. Embeddings are simulated (`generic` for AI CUP).
The timing test was checked on other mixes of `train` while it was designed; the simulated sites are new.

{markdown_table(["cameras from", "recordings", "with embeddings", "without"], rows)}"""


def _spanning(recordings: list[list[View]], embeddings: bool) -> str:
    spanning = total = 0
    for views in recordings:
        given = views if embeddings else [view.with_boxes(replace(view.boxes, embedding=None)) for view in views]
        cameras = pd.concat(pd.Series(view.boxes.id).drop_duplicates() for view in link_across(given, Config()))
        spanning, total = spanning + (cameras.value_counts() > 1).sum(), total + cameras.nunique()
    return f"{spanning} of {total:,}"
