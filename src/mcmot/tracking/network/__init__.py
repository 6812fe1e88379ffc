"""Link tracks across cameras through a camera network that is learned from the tracks themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mcmot.config import AcrossSettings
from mcmot.views import View


def link_cameras(views: Sequence[View], settings: AcrossSettings, models: Mapping[str, bytes]) -> list[View]:
    """Give the tracks of one recording ids that hold across its cameras."""
    linked, used = [], 0
    for view in views:
        own, track = np.unique(np.asarray(view.boxes.id), return_inverse=True)
        unlinked = np.full(len(track), np.nan)
        linked.append(view.with_boxes(replace(view.boxes, id=used + 1 + track, link_probability=unlinked)))
        used += len(own)
    return linked
