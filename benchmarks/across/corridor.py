"""The simulated corridor, by the length of the blind stretch."""

from dataclasses import replace

import numpy as np

from benchmarks.across import markdown_table
from mcmot.config import AcrossSettings
from mcmot.simulation.corridor import Corridor, link_scores
from mcmot.tracking.cross_camera import link_cameras

SITES = 3


def section() -> str:
    rows = []
    for number, (motorway, blind) in enumerate((m, b) for m in (True, False) for b in (-10, 60, 180)):
        scores = []
        for site in 200 + number * SITES + np.arange(SITES):
            truth = Corridor(int(site), motorway=motorway, blind_metres=blind).views()
            bare = [view.with_boxes(replace(view.boxes, embedding=None)) for view in truth]
            scores.append([link_scores(link_cameras(views, AcrossSettings(), {}), truth) for views in (truth, bare)])
        recall, precision = np.moveaxis(np.array(scores), 2, 0)
        cells = [
            f"{own.mean():.2f} at {np.average(sure, weights=own):.2f}" if own.any() else "no link"
            for own, sure in zip(recall.T, precision.T, strict=True)
        ]
        rows.append(["motorway" if motorway else "street", blind, *cells])
    return f"""## The simulated corridor

Recall at precision, between neighbouring cameras, from true tracks within each and without labels. Each row is the mean
of {SITES} sites on which no design was tried; each site draws an embedder, from useless to excellent.

{markdown_table(["road", "blind metres", "with embeddings", "without"], rows)}"""
