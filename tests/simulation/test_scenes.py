import numpy as np
import pytest

from mcmot import McmotError
from mcmot.scoring import match_boxes
from mcmot.simulation import random_scene


@pytest.fixture(scope="module")
def scenes():
    return [random_scene(seed) for seed in range(80)]


def places(boxes):
    return list(zip(boxes.frame.tolist(), boxes.id.tolist(), strict=True))


def test_a_seed_fixes_the_scene():
    first, again, other = (random_scene(seed).view.boxes.to_arrow() for seed in (3, 3, 4))
    assert first.equals(again)
    assert not first.equals(other)


def test_boxes_lie_in_their_frames_in_order(scenes):
    for scene in scenes:
        boxes, frames = scene.view.boxes, scene.view.frames
        assert (np.diff(frames.time) > 0).all() and (np.diff(boxes.frame) >= 0).all()
        assert (boxes.time == frames.time[scene.view.step]).all()
        assert (boxes.xywh[:, :2] >= 0).all() and (boxes.xywh[:, 2:] > 0).all()
        assert (boxes.xywh[:, :2] + boxes.xywh[:, 2:] <= scene.view.frame_size + 1e-6).all()
        assert ((boxes.confidence > 0) & (boxes.confidence <= 1)).all()


def test_a_labelled_vehicle_has_one_box_a_frame_and_it_lies_on_the_label(scenes):
    on_label = []
    for scene in scenes:
        true, labelled = scene.view.boxes.take(scene.view.boxes.id > 0), set(places(scene.labels))
        assert len(set(places(true))) == len(true)
        marked = np.array([place in labelled for place in places(true)], bool)
        assert marked.all() or true.score is not None  # only a detector finds what no labeller would mark
        on_label += (match_boxes(true.take(marked), scene.labels).label_of_box >= 0).tolist()
    assert np.mean(on_label) > 0.97


def test_scenes_span_frame_rates_frame_shapes_and_freezes(scenes):
    rates = [scene.fps for scene in scenes]
    assert 0.25 <= min(rates) < 0.4 and 20 < max(rates) <= 30
    assert len({tuple(scene.view.frames.size[0]) for scene in scenes}) >= 5
    assert any(scene.frozen.any() for scene in scenes) and not all(scene.frozen.any() for scene in scenes)
    assert any(np.ptp(np.diff(scene.view.frames.time)) > 0.5 / scene.fps for scene in scenes)


def test_a_frozen_frame_repeats_the_labels_before_it(scenes):
    scene = max(scenes, key=lambda scene: scene.frozen.sum())
    for frame in scene.view.frames.frame[scene.frozen]:
        now, before = (scene.labels.xywh[scene.labels.frame == number] for number in (frame, frame - 1))
        assert now == pytest.approx(before)


def test_a_detector_misses_vehicles_and_adds_less_confident_false_boxes():
    scenes = [random_scene(seed, 1, detector=True) for seed in range(20)]
    ids = np.concatenate([scene.view.boxes.id for scene in scenes])
    scores = np.concatenate([scene.view.boxes.score for scene in scenes])
    assert 0.01 < (ids < 0).mean() < 0.3
    assert 0.7 < (ids > 0).sum() / sum(len(scene.labels) for scene in scenes) < 1.05
    assert scores[ids < 0].mean() < scores[ids > 0].mean()


def test_labelled_boxes_have_no_scores_and_none_is_false():
    boxes = random_scene(0, detector=False).view.boxes
    assert boxes.score is None
    assert (boxes.id > 0).all()


def test_length_follows_seconds_or_stops_at_max_boxes():
    assert len(random_scene(0, 2, seconds=100, max_boxes=None).view.frames) == 200
    assert len(random_scene(0, 2, seconds=0.1).view.frames) == 1
    assert 0 < len(random_scene(0, 2, seconds=600, max_boxes=100).labels) <= 100


@pytest.mark.parametrize("fps", [0, -1, float("nan")])
def test_an_impossible_frame_rate_is_refused(fps):
    with pytest.raises(McmotError, match="fps"):
        random_scene(0, fps)


def test_aerial_scenes_hold_many_small_vehicles():
    views = [random_scene(seed, 1, seconds=10, aerial=True, detector=False).view for seed in range(12)]
    assert np.median([np.diff(view.starts).mean() for view in views]) > 12
    assert np.median([np.median(view.boxes.xywh[:, 2] / view.frame_size[:, 0]) for view in views]) < 0.05


def test_a_swaying_camera_sees_the_same_traffic_with_one_shift_a_frame():
    still, swaying = (random_scene(5, 1, seconds=60, moving=moving, clock="even").labels for moving in (False, True))
    both = still.to_pandas().merge(swaying.to_pandas(), on=["frame", "id"])
    shift = (both.x_y - both.x_x).groupby(both.frame)
    assert len(both) > 0.8 * len(still)
    assert shift.median().std() > 1 + 3 * shift.std().median()


def test_paired_frames_keep_the_mean_rate():
    gaps = np.diff(random_scene(0, 1, seconds=21, clock="paired", max_boxes=None).view.frames.time)
    assert gaps.mean() == pytest.approx(1)
    assert gaps[::2].max() <= 0.6
