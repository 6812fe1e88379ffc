from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

import mcmot
from mcmot import McmotError
from mcmot.config import ExtractSettings
from mcmot.footage.layouts import find_clips
from mcmot.io.locations import Location
from mcmot.training.detector.samples import held_out_frames
from mcmot.training.labelled import read_labelled
from mcmot.training.reid.crops import cut_crops, identified, split_vehicles
from mcmot.training.task import decoded


def labelled_from(footage, table, **settings):
    place = Location.of(footage)
    return read_labelled(place, find_clips(place), table, ExtractSettings(**settings), need_ids=True)


@pytest.fixture
def labels(short_town):
    return pd.read_csv(short_town / "labels.csv")


@pytest.fixture
def aicup(tmp_path):
    """Five recordings of two cameras. Frame n has a square of brightness 50 n at (20, 10)."""
    for recording in "abcde":
        for name in (f"{camera}_{frame:05d}" for camera in (0, 1) for frame in (1, 2, 3)):
            image = np.zeros((50, 100, 3), np.uint8)
            image[10:30, 20:40] = 50 * int(name[-1])
            for kind in ("images", "labels"):
                (tmp_path / kind / recording).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(tmp_path / "images" / recording / f"{name}.jpg"), image)
            (tmp_path / "labels" / recording / f"{name}.txt").write_text("0 0.3 0.4 0.2 0.4 7\n")
    return tmp_path


def test_the_aicup_layout_needs_no_labels_option_and_crops_come_from_their_own_frames(aicup):
    crops = cut_crops(labelled_from(aicup, None), None)
    assert sorted(set(crops.vehicle)) == [f"7 of {recording}" for recording in "abcde"]
    assert [round(decoded(jpeg).mean() / 50) for jpeg in crops.jpeg] == [1, 2, 3] * 10


def test_the_detector_holds_out_whole_recordings_or_else_the_latest_time(aicup, short_town, labels):
    frames = labelled_from(aicup, None).frames
    held, words = held_out_frames(frames, 0.2)
    assert words == "recording e" and (held == (frames.recording == "e")).all()
    frames = labelled_from(short_town / "town", labels).frames
    held, _ = held_out_frames(frames, 0.2)
    assert frames.time[~held].max() < frames.time[held].min() == 24


def test_only_labelled_frames_are_used_and_no_more_than_fps_of_them(short_town, labels):
    some = labels[(labels["camera"] == "market") & labels["frame"].isin([2, 3, 4, 20])]
    assert list(labelled_from(short_town / "town", some, fps=1 / 3).frames.frame) == [2, 4, 20]


def test_a_cameras_files_are_numbered_on_in_order_of_time(short_town, labels, tmp_path):
    first, second = (short_town / "town" / f"{name}.mp4" for name in ("market", "park"))
    (tmp_path / "list.csv").write_text(f"recording,camera,path,start\ntown,c,{second},100\ntown,c,{first},0\n")
    frames = labelled_from(tmp_path / "list.csv", labels[:1].assign(camera="c", frame=33)).frames
    assert (frames.source[0], frames.source_frame[0], frames.time[0]) == (str(second), 3, 102)


@pytest.mark.parametrize("train", ["train_detector", "train_reid"])
def test_a_label_outside_the_frame_is_named_before_training(short_town, labels, tmp_path, train):
    labels.loc[5, "x"] = 800
    name = "id {id} in frame {frame} of town/{camera}".format(**labels.loc[5])
    with pytest.raises(McmotError, match=f"outside the frame of 768x432: {name}"):
        getattr(mcmot, train)(short_town / "town", labels=labels, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_labels_of_other_footage_and_missing_labels_are_refused(short_town, labels):
    with pytest.raises(McmotError, match="`recording` column has 'city'"):
        labelled_from(short_town / "town", labels.assign(recording="city"))
    with pytest.raises(McmotError, match="Give --labels"):
        labelled_from(short_town / "town", None)


def test_a_detection_takes_the_id_of_the_label_that_it_overlaps_by_more_than_0_6(short_town):
    place = {"recording": "town", "camera": "park", "frame": 2, "y": 0, "w": 100, "h": 100}
    labelled = labelled_from(short_town / "town", pd.DataFrame({**place, "x": [100, 110, 400], "id": [1, 2, 3]}))
    found = mcmot.read_boxes(pd.DataFrame({**place, "x": [102, 108, 424, 426, 100]}))  # The third has 76/124.
    found = identified(replace(found, frame=np.array([2, 2, 2, 2, 3])), labelled)
    assert dict(zip(found.xywh[:, 0], found.id, strict=True)) == {102: 1, 108: 2, 424: 3}


def test_no_vehicle_is_both_trained_on_and_held_out(short_town, labels):
    crops = cut_crops(labelled_from(short_town / "town", labels, fps=0.25), None)
    train, held_out = split_vehicles(crops, 0.3, 0, "town")
    assert len(train) > len(held_out) > 0 and not set(train.vehicle) & set(held_out.vehicle)


def test_images_are_sampled_at_the_rate_that_their_sequence_declares(tmp_path):
    (tmp_path / "seq" / "img1").mkdir(parents=True)
    (tmp_path / "seq" / "seqinfo.ini").write_text("[Sequence]\nframeRate=3\n")
    for frame in range(1, 7):
        cv2.imwrite(str(tmp_path / "seq" / "img1" / f"{frame:06}.jpg"), np.zeros((32, 32, 3), np.uint8))
    table = pd.DataFrame({"frame": range(1, 7), "id": 1, "x": 5, "y": 5, "w": 20, "h": 20})
    assert list(labelled_from(tmp_path / "seq", table).frames.frame) == [1, 4]
    assert list(labelled_from(tmp_path / "seq", table, image_fps=2).frames.frame) == [1, 3, 5]


def test_a_broken_video_is_named_with_its_folder(tmp_path, labels):
    (tmp_path / "park.mp4").touch()
    with pytest.raises(McmotError, match=f"{tmp_path}/park.mp4: .* empty. Mend it"):
        labelled_from(tmp_path, labels)
