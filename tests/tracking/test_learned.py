"""`learned` within one camera, as a user meets it."""

from dataclasses import replace

import numpy as np
import pytest

from mcmot.config import CameraSettings
from mcmot.scoring import Scores, score
from mcmot.simulation import random_scene
from mcmot.simulation.embeddings import with_embeddings
from mcmot.tables.boxes import Boxes, unit_length
from mcmot.tables.columns import repeated_text, text_column
from mcmot.tables.frames import Frames
from mcmot.tables.views import split_views
from mcmot.tracking.learned import track_camera
from mcmot.tracking.learned.association import windows

PARKED = (900, 500, 150, 100)


def camera(rows, frames=None, fps=1):
    """A view of (frame, x, y, w, h, score) rows."""
    table = np.array(rows, float).reshape(-1, 6)
    names = repeated_text("r", len(table)), repeated_text("c", len(table))
    boxes = Boxes(*names, table[:, 0].astype(np.int64), table[:, 1:5], score=table[:, 5])
    numbers = np.arange(1, (frames or int(table[:, 0].max())) + 1)
    return split_views(boxes, Frames.without_pixels("r", "c", numbers, (numbers - 1) / fps, (1280, 720)))[0]


def passing(frames, confidence=0.9):
    """A car enters on the left every 7 s."""
    places = ((frame, 20 + 190 * ((frame - 1) % 7)) for frame in range(1, frames + 1))
    return [(frame, x, 300, 110, 70, confidence) for frame, x in places]


def spaced(confidence=0.9):
    """Ten cars, with an empty road between them."""
    return [row for row in passing(140, confidence) if (row[0] - 1) % 14 < 7]


def track(view, **settings):
    return track_camera(view.with_boxes(replace(view.boxes, id=None)), CameraSettings(**settings), {}).boxes


def pooled(scenes, views=None, **settings):
    views = views or [scene.view for scene in scenes]
    scores = (score(track(view, **settings), scene.labels) for scene, view in zip(scenes, views, strict=True))
    return sum(scores, Scores()).overall


def assert_ids_are_unique_in_each_frame(boxes):
    assert len(set(zip(boxes.frame.tolist(), boxes.id.tolist(), strict=True))) == len(boxes)


@pytest.fixture(scope="module")
def sparse_scenes():
    return [random_scene(seed, 1 / 3, detector=False) for seed in range(30)]


@pytest.mark.parametrize(
    ("fps", "detector", "floor"),
    [(0.25, False, 0.85), (0.5, False, 0.93), (1, False, 0.96), (25, False, 0.945), (1, True, 0.86)],
)
def test_accuracy_on_unseen_simulated_scenes(fps, detector, floor):
    """No tracker could reach 1: the simulated labellers and detectors miss boxes."""
    assert pooled([random_scene(seed, fps, detector=detector) for seed in range(25)]).idf1 > floor


@pytest.mark.parametrize("confidence", [0.45, 0.9, 1])
@pytest.mark.parametrize("traffic", [False, True])
def test_a_parked_vehicle_keeps_one_id_and_is_not_dropped(confidence, traffic):
    shake = np.random.default_rng(0).normal(0, 1.5, (200, 4))
    rows = [(frame, *(PARKED + shake[frame - 1]), confidence) for frame in range(1, 201)]
    tracks = track(camera(rows + passing(200) * traffic))
    parked = tracks.take(tracks.xywh[:, 1] > 450)
    assert len(parked) == 200
    assert len(set(parked.id)) == 1


def test_a_faint_parked_vehicle_that_flickers_is_not_dropped():
    rng = np.random.default_rng(0)
    rows = [(frame, *(PARKED + rng.normal(0, 1, 4)), 0.3) for frame in range(1, 201) if rng.random() < 0.7]
    tracks = track(camera(rows + passing(200)))
    parked = tracks.take((tracks.xywh[:, 1] > 450) & ~tracks.filled)
    assert (len(parked), len(set(parked.id))) == (len(rows), 1)


def test_a_waiting_vehicle_keeps_its_id_behind_a_bus():
    rows = [(frame, *PARKED, 0.9) for frame in range(1, 81) if not 30 < frame <= 55]
    bus = [(frame, 760, 440, 450, 230, 0.9) for frame in range(31, 56)]
    view = camera(rows + bus + passing(80))
    for longest, ids in ((90, 1), (10, 2)):
        tracks = track(view, max_gap_seconds=longest)
        assert len(set(tracks.id[(tracks.xywh[:, 1] == 500) & ~tracks.filled])) == ids


@pytest.mark.parametrize(("seconds", "ids"), [(60, [1] * 10), (86_400, [1] * 5 + [2] * 5)])
def test_no_track_spans_a_long_break_in_the_footage(seconds, ids):
    view = camera([(frame, *PARKED, 0.9) for frame in range(1, 11)])
    time = view.frames.time + seconds * (view.frames.frame > 5)
    assert track(replace(view, frames=replace(view.frames, time=time))).id.tolist() == ids


@pytest.mark.parametrize("dead", [False, True])
def test_only_standing_vehicles_keep_their_ids_through_an_outage_or_dead_frames(dead):
    crawling = [(frame, 100 + 4 * frame, 100, 110, 70, 0.9) for frame in range(1, 61)]
    view = camera([(frame, *PARKED, 0.9) for frame in range(1, 61)] + crawling)
    lost = (view.frames.frame > 20) & (view.frames.frame <= 35)
    frames = replace(view.frames, dead=lost) if dead else view.frames.take(~lost)
    tracks = track(replace(view, boxes=view.boxes.take(~lost[view.step]), frames=frames))
    assert not tracks.filled.any()
    assert [len(set(tracks.id[tracks.xywh[:, 1] == y])) for y in (500, 100)] == [1, 2]


@pytest.mark.parametrize("confidence", [0.7, 1])
@pytest.mark.parametrize("inner", [(1, 0, 110, 70), (8, 4, 100, 62), (75, 12, 35, 58), (16, 38, 77, 30)])
def test_a_second_box_on_a_vehicle_or_on_its_cab_is_no_second_vehicle(inner, confidence):
    whole = spaced(max(confidence, 0.9))
    second = [(frame, x + inner[0], y + inner[1], *inner[2:], confidence) for frame, x, y, *_ in whole]
    tracks = track(camera(whole + second))
    assert (len(tracks), len(set(tracks.id))) == (70, 10)
    assert (tracks.xywh[:, 2] == 110).all()
    assert len(track(camera(whole + second), keep_probability=0)) == 140


@pytest.mark.parametrize(
    ("rider", "gain", "label"),
    [((40, 36, 20, 32), 0, None), ((0, 15, 30, 52), 11, None), ((40, 15, 30, 52), 0, "motorcycle")],
)
def test_a_motorcycle_before_a_bus_is_another_vehicle(rider, gain, label):
    buses = spaced()
    riders = [(f, x + rider[0] + gain * ((f - 1) % 7), y + rider[1], *rider[2:], 0.8) for f, x, y, *_ in buses]
    view = camera(buses + riders)
    if label:
        view = view.with_boxes(
            replace(view.boxes, label=text_column(np.where(view.boxes.xywh[:, 2] > 99, "bus", label)))
        )
    tracks = track(view)
    assert (len(tracks), len(set(tracks.id))) == (140, 20)


def test_a_vehicle_seen_once_with_high_confidence_is_kept():
    tracks = track(camera([*passing(70), (33, 100, 30, 40, 90, 0.85)]))
    assert (tracks.id == tracks.id[tracks.xywh[:, 1] == 30].item()).sum() == 1


def test_faint_lone_boxes_and_doubles_are_dropped_unless_the_user_says_not_to():
    view = camera([*passing(70), (33, 100, 30, 40, 90, 0.15), (38, 404, 303, 112, 72, 0.3)])
    assert track(view).confidence.tolist() == [0.9] * 70
    assert len(track(view, keep_probability=0)) == 72


def test_a_missed_box_is_filled_and_marked():
    view = camera([row for row in passing(70) if row[0] != 32])
    view = view.with_boxes(replace(view.boxes, embedding=np.ones((69, 4), np.float32) / 2))
    tracks = track(view)
    filled = tracks.take(tracks.filled)
    assert (filled.frame.tolist(), filled.time.tolist()) == ([32], [31])
    assert filled.xywh[0] == pytest.approx([590, 300, 110, 70], abs=1)
    assert filled.id[0] == tracks.id[tracks.frame == 31].item() == tracks.id[tracks.frame == 33].item()
    assert not filled.embedding.any()
    assert not track(view, fill_probability=1).filled.any()


def test_labelled_boxes_are_neither_dropped_nor_added_to():
    view = camera([row for row in passing(70, 1) if row[0] != 32])
    assert (track(view).xywh == view.boxes.xywh).all()


def test_frozen_frames_do_not_break_tracks():
    rows = [(frame, *passing(70)[frame - 1 - (frame % 7 == 3)][1:]) for frame in range(1, 71)]
    assert track(camera(rows)).id.tolist() == np.repeat(np.arange(1, 11), 7).tolist()


def test_a_camera_with_no_box_or_one_box():
    assert track(camera([], frames=5)).id.tolist() == []
    for frames in (3, 9):
        assert track(camera([(3, *PARKED, 0.9)], frames)).id.tolist() == [1]
    assert track(camera([(1, *PARKED, 0.9)])).id.tolist() == [1]


@pytest.mark.parametrize("fps", [1, 25])
def test_two_hundred_boxes_a_frame(fps):
    rng = np.random.default_rng(0)
    start = np.array([(30 + 50 * column, 30 + 65 * lane) for column in range(20) for lane in range(10)])
    shape = rng.uniform((28, 18), (40, 26), (200, 2))
    rows = [
        (frame + 1, x + 12 * frame / fps, y, w, h, 0.9)
        for frame in range(15)
        for x, y, w, h in np.hstack([start, shape])
    ]
    tracks = track(camera(rows, fps=fps))
    assert len(tracks) == 3000
    assert len(set(zip(tracks.id, tracks.xywh[:, 2], strict=True))) == len(set(tracks.id)) == 200


def test_absurd_boxes_never_share_an_id_in_a_frame(monkeypatch):
    monkeypatch.setattr(windows, "_CORE_BOXES", 40)
    monkeypatch.setattr(windows, "_CORE_MARGINS", 1)
    for seed in range(30):
        rng = np.random.default_rng(seed)
        count = int(rng.integers(2, 300))
        shapes = np.hstack([rng.uniform(-500, 2000, (12, 2)), 10 ** rng.uniform(-2, 4, (12, 2))])
        rows = np.column_stack([rng.integers(1, 60, count), shapes[rng.integers(12, size=count)], rng.random(count)])
        view = camera(rows, fps=10 ** rng.uniform(-3, 3))
        view = view.with_boxes(replace(view.boxes, embedding=np.full((count, 3), seed % 2, np.float32)))
        tracks = track(view, max_gap_seconds=seed, fill_probability=0.1, keep_probability=0.1)
        assert_ids_are_unique_in_each_frame(tracks)
        assert np.isfinite(tracks.xywh).all() and (np.diff(tracks.frame) >= 0).all()


def test_even_small_windows_cost_little_accuracy(monkeypatch):
    scenes = [random_scene(seed, 1, detector=True, seconds=900, max_boxes=3000) for seed in range(5)]
    whole = pooled(scenes).idf1
    monkeypatch.setattr(windows, "_CORE_BOXES", 500)
    monkeypatch.setattr(windows, "_CORE_MARGINS", 1)
    assert sum(len(windows.plan_windows(scene.view, 90)) for scene in scenes) > 10
    assert pooled(scenes).idf1 > whole - 0.02
    for scene in scenes:
        assert_ids_are_unique_in_each_frame(track(scene.view))


def test_tracks_run_on_from_window_to_window():
    view = camera([(frame, *PARKED, 0.9) for frame in range(1, 7001)] + passing(7000))
    tracks = track(view)
    assert len(windows.plan_windows(view, 90)) > 1
    assert sorted(np.bincount(tracks.id)[1:]) == [7] * 1000 + [7000]


def test_the_resolution_does_not_matter(sparse_scenes):
    view = sparse_scenes[0].view
    larger = replace(
        view.with_boxes(replace(view.boxes, xywh=view.boxes.xywh * 4)),
        frames=replace(view.frames, size=view.frames.size * 4),
    )
    assert (track(larger).id == track(view).id).all()


def test_a_good_embedder_helps(sparse_scenes):
    views = [with_embeddings(np.random.default_rng(n), scene.view) for n, scene in enumerate(sparse_scenes)]
    assert 1 - pooled(sparse_scenes, views).idf1 < 0.75 * (1 - pooled(sparse_scenes).idf1)


@pytest.mark.parametrize("length", [1, 16, 600])
def test_random_embeddings_change_nothing(sparse_scenes, length):
    rng = np.random.default_rng(0)
    for view in (scene.view for scene in sparse_scenes[:10]):
        noise = unit_length(rng.normal(size=(len(view.boxes), length)))
        assert (track(view.with_boxes(replace(view.boxes, embedding=noise))).id == track(view).id).all()


def test_embeddings_change_nothing_in_ten_seconds_of_footage():
    for seed in range(6):
        view = random_scene(seed, 0.5, detector=False, seconds=10, aerial=True, clock="even").view
        assert (track(with_embeddings(np.random.default_rng(seed), view)).id == track(view).id).all()
