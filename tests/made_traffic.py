"""Vehicles on made-up paths, seen from above at one frame a second, whose true counts and speeds are plain."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mcmot.answers import Survey
from mcmot.config import Config
from mcmot.formats import read_boxes
from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames

SIZE = (1000, 1000)
EAST, WEST = [(20, 560), (980, 560)], [(980, 440), (20, 440)]
TURN = [(20, 560), (380, 560), (440, 620), (440, 980)]
ACROSS = {"middle": [[0.5, 0], [0.5, 1]]}  # forward is rightwards


def drive(path, start, speed=120, label="car", fps=1):
    """The boxes of one vehicle that sets off at `start` seconds and keeps a speed in pixels a second."""
    along = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
    frame = np.arange(np.ceil(max(start, 0) * fps), (start + along[-1] / speed) * fps)
    x, y = (np.interp((frame / fps - start) * speed, along, axis) for axis in np.array(path).T)
    boxes = {"frame": frame.astype(int) + 1, "time": frame / fps, "x": x - 20, "y": y - 30, "w": 40.0, "h": 30.0}
    return pd.DataFrame(boxes).assign(label=label)


def stand(x, y, seconds, seed=0, label="car"):
    jitter = np.random.default_rng(seed).normal(0, 1.5, (2, seconds))
    boxes = {"frame": np.arange(seconds) + 1, "x": x - 20 + jitter[0], "y": y - 30 + jitter[1], "w": 40.0, "h": 30.0}
    return pd.DataFrame(boxes).assign(time=np.arange(seconds, dtype=float), label=label)


def stream(path, count, headway=7.37, start=2.0, **options):
    return [drive(path, start + n * headway, **options) for n in range(count)]


def table(vehicles, camera="north", recording="day"):
    """Each with an id of its own."""
    rows = pd.concat([own.assign(id=n + 1) for n, own in enumerate(vehicles)], ignore_index=True)
    return rows.assign(recording=recording, camera=camera)


def filmed(seconds, fps=1, start=None, timezone=""):
    """One camera's frames. `start` is a moment with an offset."""
    frame = np.arange(round(seconds * fps))
    frames = Frames.without_pixels("day", "north", frame + 1, frame / fps, SIZE)
    if start is None:
        return frames
    return replace(
        frames, clock=pd.Timestamp(start).timestamp() + frames.time, timezone=repeated_text(timezone, len(frame))
    )


def survey_of(vehicles, frames=None, interval_seconds=900, classes=None, **settings):
    boxes = read_boxes(table(vehicles), need_ids=True)
    config = Config(defaults=settings, classes=classes or {})
    return Survey.of_batches([boxes], frames or filmed(boxes.time.max() + 5), config, interval_seconds)


def sums(counts, *keys):
    return counts.groupby(list(keys) if len(keys) > 1 else keys[0])["count"].sum().to_dict()
