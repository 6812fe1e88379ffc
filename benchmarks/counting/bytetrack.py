"""Runs in the environment of roboflow's `trackers`: `bytetrack.py BOXES.parquet WIDTH HEIGHT FPS LINES_JSON OUT.csv`.

Writes a row for each crossing that ByteTrack and supervision's LineZone report, both at their defaults but for the
frame rate and the anchor, which is the reference scorer's.
"""

import json
import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
import supervision as sv
from trackers import ByteTrackTracker


def crossings(boxes: pd.DataFrame, size: np.ndarray, fps: float, lines: dict) -> Iterator[tuple[str, str]]:
    tracker, frames = ByteTrackTracker(frame_rate=fps), boxes.groupby("frame").indices
    zones = {
        name: sv.LineZone(
            sv.Point(*start * size), sv.Point(*end * size), triggering_anchors=[sv.Position.BOTTOM_CENTER]
        )
        for name, (start, end) in lines.items()
    }
    xywh = boxes[list("xywh")].to_numpy()
    for frame in range(1, max(frames) + 1):
        corners = sv.xywh_to_xyxy(xywh[frames.get(frame, [])])
        found = tracker.update(
            sv.Detections(corners, confidence=np.ones(len(corners)), class_id=np.zeros(len(corners), int))
        )
        if len(found):
            found = found[found.tracker_id >= 0]
            for name, zone in zones.items():
                for direction, crossed in zip(("forward", "backward"), zone.trigger(found), strict=True):
                    yield from [(name, direction)] * int(crossed.sum())


if __name__ == "__main__":
    source, width, height, rate, drawn, out = sys.argv[1:]
    rows = [
        (*view, *crossing)
        for view, own in pd.read_parquet(source).groupby(["recording", "camera"])
        for crossing in crossings(own, np.array([int(width), int(height)]), float(rate), json.loads(drawn))
    ]
    pd.DataFrame(rows, columns=["recording", "camera", "line", "direction"]).to_csv(out, index=False)
