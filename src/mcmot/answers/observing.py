"""From tracks to what each camera observed, reading a batch of boxes at a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mcmot.answers.cameras import Observed
from mcmot.answers.ends import Filming
from mcmot.answers.intervals import VIEW
from mcmot.answers.movements import Layout, poses
from mcmot.answers.passages import Passages
from mcmot.answers.summary import Summary
from mcmot.answers.trails import Trails
from mcmot.answers.visits import box_times
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tracks.folder import TRACKS_FILE, Tracks

_BATCH_BOXES = 500_000


def batches(tracks: Tracks) -> Iterator[Boxes]:
    """A tracks folder's boxes in their order, in one batch at least."""
    with (tracks.folder / TRACKS_FILE).parquet() as file:
        if not file.metadata.num_rows:
            yield tracks.boxes
        for batch in file.iter_batches(_BATCH_BOXES):
            yield Boxes.from_arrow(pa.Table.from_batches([batch]))


def guessed_frames(boxes: Boxes) -> Frames:
    """For a bare box table: frames as far apart and as large as its boxes suggest, up to each recording's last box."""
    if not len(boxes):
        return Frames.without_pixels("", "", boxes.frame, np.zeros(0), (1, 1))
    every = max(int(np.gcd.reduce(boxes.frame - 1)), 1)
    frames = Frames.covering(
        replace(boxes, time=box_times(boxes)), (1, 1), every=every if len(np.unique(boxes.frame)) > 2 else 1
    )
    far, cameras = np.ceil(boxes.xywh[:, :2] + boxes.xywh[:, 2:]).clip(1), frames.camera_rows()
    for camera, rows in boxes.camera_rows().items():
        frames.size[cameras[camera]] = far[rows].max(axis=0)
    return frames


def observe(summary: Summary, frames: Frames) -> dict[tuple[str, str], Observed]:
    """By recording and camera, also for those that saw nothing."""
    runs, visits = summary.runs, summary.runs.visits
    run_rows, observed = runs.table.groupby(VIEW, observed=True).indices, {}
    for view, rows in frames.camera_rows().items():
        own, size = run_rows.get(view, np.zeros(0, np.int64)), frames.size[rows[0]]
        own = own[np.lexsort((runs.table["first_frame"].to_numpy()[own], runs.visit[own]))]
        begins = np.diff(runs.visit[own], prepend=-1) > 0
        tracks = Trails(summary.waypoints, summary.starts, size / np.hypot(*size)).take(own).merged(begins)
        # An order that owes nothing to ids, so that other vehicles' tracks cannot change a sample.
        order = np.lexsort([tracks.first[name] for name in ("y", "x", "time")])
        tracks, seen = tracks.take(order), visits.iloc[runs.visit[own][begins][order]]
        filming = Filming.of(frames.take(rows))
        passages = Passages.of(tracks, filming)
        place = tracks.first[passages.parked]
        parked = seen.iloc[passages.parked][["id", "label", "enter_time", "leave_time"]]
        observed[view] = Observed(
            filming,
            passages,
            seen.iloc[passages.visit][["id", "label"]].reset_index(drop=True),
            parked.assign(**{axis: place[axis].astype(float).round(3).clip(0, 1) for axis in "xy"}),
            np.full((len(passages.passes), 2), -1),
            (np.zeros((0, 2)),) * 3,
        )
    return observed | dict(_with_arms(observed))


def _with_arms(observed: dict[tuple[str, str], Observed]) -> Iterator[tuple[tuple[str, str], Observed]]:
    """A camera's recordings share their arms, as long as it was not moved."""
    cameras = defaultdict(list)
    for view in observed:
        cameras[view[1]].append(view)
    for views in cameras.values():
        passages = [observed[view].passages for view in views]
        for group in poses(passages):
            layout = Layout.learn([passages[n] for n in group])
            arms = [layout.arms_of(passages[n]) for n in group]
            used = np.column_stack([np.isin(np.arange(len(layout.ends)), side) for side in np.concatenate(arms).T])
            described = (*layout.arm_places(), used)
            for n, own in zip(group, arms, strict=True):
                yield views[n], replace(observed[views[n]], arms=own, arm_places=described)
