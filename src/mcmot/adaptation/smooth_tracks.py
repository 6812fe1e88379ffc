"""The tracker as a witness: a weak box that travels on from frame to frame is a vehicle, however faint."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mcmot.adaptation.sample import SampledFrame
from mcmot.config import CameraSettings, Config
from mcmot.models.detection import Found
from mcmot.tables.boxes import BOX, Boxes
from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames
from mcmot.tables.views import View
from mcmot.tracking.pipeline import track_within

_ONLY_LINKS = Config(defaults=CameraSettings(keep_probability=0, fill_probability=1, max_gap_seconds=0))
_LEAST_BOXES = 3
_BETWEEN_RUNS_SECONDS = 3600


def smooth_tracks(frames: Sequence[SampledFrame], found: Sequence[Found]) -> list[np.ndarray]:
    """For each frame, each box's track; -1 where that is short, or stays in its place."""
    counts = [len(own.score) for own in found]
    is_next = np.diff([frame.position for frame in frames], prepend=-2) == 1
    time, step = np.cumsum(np.where(is_next, 1.0, _BETWEEN_RUNS_SECONDS)), np.repeat(np.arange(len(frames)), counts)
    names, xywh = repeated_text("", len(step)), np.concatenate([own.xywh for own in found])
    looked_at = replace(
        Frames.without_pixels("", "", np.arange(len(frames)) + 1, time, (1, 1)),
        size=np.array([frame.image.shape[1::-1] for frame in frames]),
    )
    boxes = Boxes(names, names, step + 1, xywh, time=time[step])
    tracked = track_within(View("", "", boxes.sorted(), looked_at), _ONLY_LINKS).boxes.to_pandas()
    by_track = tracked.assign(u=tracked.x + tracked.w / 2, v=tracked.y + tracked.h / 2).groupby("id")
    travel = np.hypot(*(by_track[axis].last() - by_track[axis].first() for axis in "uv"))
    is_smooth = (by_track.size() >= _LEAST_BOXES) & (travel > by_track["h"].median())
    smooth = tracked[tracked["id"].map(is_smooth).astype(bool)].drop_duplicates(["frame", *BOX])
    track = pd.DataFrame(xywh, columns=BOX).assign(frame=step + 1).merge(smooth, how="left", on=["frame", *BOX])["id"]
    return np.split(track.fillna(-1).to_numpy(np.int64), np.cumsum(counts)[:-1])
