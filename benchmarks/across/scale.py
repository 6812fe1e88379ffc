"""Time and memory on a simulated grid of 100 cameras."""

import multiprocessing
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

from benchmarks.across import markdown_table
from mcmot.answers import camera_links, journeys
from mcmot.config import AcrossSettings
from mcmot.scoring import score
from mcmot.simulation.camera_grid import CameraGrid, visit_tracks
from mcmot.tables.boxes import Boxes
from mcmot.tracking.cross_camera import link_cameras

VEHICLES_A_MINUTE = 1170


def section() -> str:
    os.environ["OMP_NUM_THREADS"] = "1"
    rows = []
    for minutes in (30, 60):
        # A fresh process for each, so that the peak of memory is its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            rows.append(pool.submit(_measure, minutes).result())
    header = ["minutes", "tracks", "CPU seconds", "peak GB", "IDF1 not linked", "IDF1 linked", "links (truly 360)"]
    return f"""## Scale: a simulated grid of 100 cameras

`link_cameras` on one thread, without labels, from true tracks within each camera. Traffic and the 128-dimensional
embeddings are simulated by `mcmot.simulation.camera_grid`. The peak is that of the whole process, simulation included.

{markdown_table(header, rows)}"""


def _measure(minutes: int) -> list[object]:
    truth = CameraGrid(
        shape=(10, 10), vehicles=VEHICLES_A_MINUTE * minutes, seconds=60 * minutes, dimensions=128
    ).views()
    tracks = visit_tracks(truth)
    began = time.process_time()
    linked = link_cameras(tracks, AcrossSettings(), {})
    seconds = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    apart = link_cameras(tracks, AcrossSettings(min_probability=1), {})
    labels, *found = (
        Boxes.concat([replace(v.boxes, embedding=None) for v in views]) for views in (truth, apart, linked)
    )
    scores = (f"{score(boxes, labels).overall.idf1:.3f}" for boxes in found)
    counted = f"{len(journeys(found[0])):,}"
    return [minutes, counted, f"{seconds:.0f}", f"{peak:.1f}", *scores, len(camera_links(journeys(found[1])))]
