"""Cameras that sway, are knocked or drift."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mcmot
from mcmot.config import CameraSettings, Config
from mcmot.scoring import Scores, score
from mcmot.simulation import random_scene
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames
from mcmot.tables.views import split_views
from mcmot.tracking.pipeline import track_within
from mcmot.tracking.sway import with_shift

SIZE, FRAMES = (960, 540), 120
PARKED = [(100, 80, 30, 22), (134, 82, 28, 22), (700, 420, 44, 30), (420, 100, 32, 24)]
SWAY = np.random.default_rng(0).normal(0, 6, (FRAMES, 2))
KNOCK = np.outer(np.arange(FRAMES) >= 80, (14, -20))


def street(shift, standing=PARKED):
    """Parked cars with ids from 1 and a lane of traffic, as a camera that moves by (F, 2) pixels sees them."""
    rows = [(frame, *box, 1 + n) for frame in range(FRAMES) for n, box in enumerate(standing)]
    rows += [(frame, 30 + 160 * (frame % 6), 280, 60, 40, 100 + frame // 6) for frame in range(FRAMES)]
    table = np.array(rows, float)
    frame = table[:, 0].astype(np.int64)
    xywh = table[:, 1:5] + np.random.default_rng(1).normal(0, 0.4, (len(rows), 4))
    xywh[:, :2] += shift[frame]
    names = repeated_text("r", len(rows)), repeated_text("c", len(rows))
    boxes = Boxes(*names, frame + 1, xywh, id=table[:, 5].astype(np.int64), score=np.full(len(rows), 0.9))
    return split_views(boxes, Frames.covering(boxes, SIZE))[0]


def tracked(view, config=None):
    return track_within(view.with_boxes(replace(view.boxes, id=None)), config or Config()).boxes


@pytest.mark.parametrize("shift", [SWAY, KNOCK])
def test_standing_boxes_give_the_shift_and_tracks_hold(shift):
    view = street(shift)
    assert np.hypot(*(with_shift(view).frames.shift - shift).T).mean() < 1.5
    assert score(tracked(view), view.boxes).overall.idf1 == 1


def test_a_known_shift_is_kept_and_an_unknown_one_joins_it():
    view = street(SWAY)
    given = np.where(np.arange(FRAMES)[:, None] < 60, SWAY + 30, np.nan)
    shift = with_shift(replace(view, frames=replace(view.frames, shift=given))).frames.shift
    assert (shift[:60] == given[:60]).all()
    assert np.abs(shift[60:] - SWAY[60:] - 30).mean() < 1.5


def test_a_queue_that_moves_up_is_no_knock():
    queue = [(100 + 70 * n, 150, 60, 40) for n in range(5)]
    view = street(np.outer(np.arange(FRAMES) >= 80, (25, 0)), queue)
    assert with_shift(view) is view


def test_traffic_alone_shifts_no_still_camera():
    for seed in range(40):
        view = random_scene(seed, 1, seconds=40, aerial=seed % 2 == 0, max_boxes=800).view
        assert with_shift(view) is view


def test_zones_move_with_the_picture():
    around_first_car = [(x / SIZE[0], y / SIZE[1]) for x, y in [(110, 97), (120, 97), (120, 107), (110, 107)]]
    tracks = tracked(street(SWAY), Config(defaults=CameraSettings(zones=(around_first_car,))))
    assert (len(tracks), len(set(tracks.id))) == (4 * FRAMES, 3 + FRAMES // 6)


def test_a_box_drawn_in_a_gap_lies_where_the_shifted_picture_has_its_vehicle():
    view = street(SWAY)
    missed = (view.boxes.frame == 33) & (view.boxes.id > 99)
    tracks = tracked(view.with_boxes(view.boxes.take(~missed)))
    assert tracks.xywh[tracks.filled] == pytest.approx(view.boxes.xywh[missed], abs=2)


def test_the_tracks_folder_holds_the_shift(tmp_path):
    mcmot.import_boxes(replace(street(SWAY).boxes, id=None), store=tmp_path / "store", frame_size=SIZE)
    mcmot.track(tmp_path / "store", out=tmp_path / "tracks")
    frames = pd.read_parquet(tmp_path / "tracks/frames.parquet")
    assert np.abs(frames[["shift_x", "shift_y"]].to_numpy() - SWAY).mean() < 1


def test_tracks_hold_under_a_drifting_drone():
    options = {"detector": False, "seconds": 15, "aerial": True, "moving": True, "clock": "even", "max_boxes": 500}
    scenes = [random_scene(seed, 1, **options) for seed in range(12)]
    assert sum((score(tracked(scene.view), scene.labels) for scene in scenes), Scores()).overall.idf1 > 0.8
