"""Tracks made by hand, and what a report of them holds."""

import base64
import json
import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import mcmot
from mcmot.io.locations import Location
from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames
from mcmot.tables.views import split_views
from mcmot.tracks.folder import Origin, TrackedRecording, write_tracks

SIZE = (320, 180)


def passing(vehicle, camera, frame, label="car", y=60, steps=5, **more):
    """The boxes of a vehicle that crosses a view from left to right, one a frame."""
    x = np.linspace(2, 286, steps)
    own = {"recording": "day", "camera": camera, "frame": frame + np.arange(steps), "x": x, "y": y, "w": 32, "h": 24}
    return pd.DataFrame(own | {"id": vehicle, "label": label, "score": 0.9, "link_probability": np.nan} | more)


def tracks_of(folder, passes, *, notes=(), last=None, start=None, dead=(), source_fps=1):
    """A tracks folder with exactly these boxes. `start` is the clock in Berlin, and `dead` are frame numbers."""
    table = pd.concat(passes).sort_values(["camera", "frame"], ignore_index=True)
    boxes = mcmot.read_boxes(table.drop(columns="link_probability"))
    probability = boxes.to_pandas()[["camera", "frame", "id"]].astype({"camera": str}).merge(table)["link_probability"]
    boxes = replace(boxes, link_probability=probability.to_numpy(float), filled=np.zeros(len(boxes), bool))
    frames = Frames.covering(boxes, SIZE, last=last, source_fps=source_fps)
    frames = replace(frames, dead=np.isin(frames.frame, dead))
    if start:
        clock = pd.Timestamp(start, tz="Europe/Berlin").timestamp() + frames.time
        frames = replace(frames, clock=clock, timezone=repeated_text("Europe/Berlin", len(frames)))
    boxes = type(boxes).concat([view.boxes for view in split_views(boxes, frames)])
    recording = "day", TrackedRecording("day", len(boxes), table["id"].nunique()), boxes.to_arrow(), frames.to_arrow()
    return write_tracks(Location.of(folder), Origin("store", "boxes", None, notes), mcmot.Config(), [recording])


def url_of(tracks, **options):
    return Path(str(mcmot.report(tracks, **options))).as_uri()


def text_of(tracks, **options):
    return mcmot.report(tracks, **options).read_bytes().decode()


def data_of(text):
    return json.loads(re.search(r'id="data">(.*?)</script>', text)[1])


def pictures_in(text):
    found = re.findall(r"data:image/(?:jpeg|png);base64,([\w+/=]+)", text)
    return [cv2.imdecode(np.frombuffer(base64.b64decode(own), np.uint8), cv2.IMREAD_COLOR) for own in found]
