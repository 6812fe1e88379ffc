"""A whole method in one file: a box takes the id of the nearest box of the frame before."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from mcmot.config.methods.record import Method
from mcmot.config.section import Section


class NearestSettings(Section):
    reach_pixels: float = Field(1, gt=0)
    """`nearest`: how far a box may move from one frame to the next."""


def track_camera(view, settings, models):
    corner, ids = view.boxes.xywh[:, :2], np.arange(1, len(view.boxes) + 1)
    for row, step in enumerate(view.step):
        before = np.flatnonzero(view.step == step - 1)
        distance = np.linalg.norm(corner[before] - corner[row], axis=1)
        if (distance <= settings.reach_pixels).any():
            ids[row] = ids[before[distance.argmin()]]
    return view.with_boxes(replace(view.boxes, id=ids))


def link_cameras(views, settings, models):
    firsts = np.cumsum([0, *(len(view.boxes) for view in views[:-1])])
    return [v.with_boxes(replace(v.boxes, id=v.boxes.id + first)) for v, first in zip(views, firsts, strict=True)]


METHOD = Method(
    settings=NearestSettings,
    track_camera=track_camera,
    link_cameras=link_cameras,
    space="shared: {reach_pixels: [5, 60]}",
)
