"""Labels mean what the tool that wrote them means."""

import json
import logging

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import mcmot
from mcmot import McmotError
from mcmot.formats import read_boxes, read_labels, read_truth
from mcmot.search.segments import whole_segment
from mcmot.store import open_features
from mcmot.tables.frames import Frames

BOX = list("xywh")


@pytest.fixture(autouse=True)
def notes(monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("mcmot"), "propagate", True)
    caplog.set_level(logging.INFO, "mcmot")


def traffic(frames, vehicles=2):
    rows = [(frame, n + 1, 20 + frame / 2, 60.0 * n + 10, 50.0, 40.0) for frame in frames for n in range(vehicles)]
    return pd.DataFrame(rows, columns=["frame", "id", *BOX])


def written(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def mot(file, table, *rest):
    table = table.assign(**{f"column {n}": values for n, values in enumerate(rest)})
    return written(file, table.to_csv(header=False, index=False))


def cvat(file, start, stop, step, held="task", frames=None):
    boxes = traffic(range(start + 1, stop + 2, step) if frames is None else frames)
    line = '<box frame="{}" outside="0" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'
    tracks = "".join(
        f'<track id="{id}" label="car">'
        + "".join(line.format(b.frame - 1, b.x, b.y, b.x + b.w, b.y + b.h) for b in own.itertuples())
        + "</track>"
        for id, own in boxes.groupby("id")
    )
    meta = f"<start_frame>{start}</start_frame><stop_frame>{stop}</stop_frame><frame_filter>step={step}</frame_filter>"
    return written(file, f"<annotations><meta><{held}>{meta}</{held}></meta>{tracks}</annotations>")


@pytest.mark.parametrize("task", [(0, 500, 10), (0, 200, 10), (100, 300, 1, "job")])
def test_only_the_frames_that_a_cvat_task_holds_are_scored(tmp_path, caplog, task):
    labels, table = cvat(tmp_path / "my task.xml", *task), traffic(range(1, 502, 25)).assign(camera="gate")
    mcmot.import_boxes(table, store=tmp_path / "store", frame_size=(640, 360), source_fps=25, every=25)
    folder = mcmot.track(tmp_path / "store", out=tmp_path / "tracks")
    held = sorted(set(range(1, 502, 25)) & set(range(task[0] + 1, task[1] + 2, task[2])))
    for tracks in (table, folder):
        overall = mcmot.evaluate(tracks, labels=labels).overall
        assert (overall.mota, overall.labels) == (1, 2 * len(held))
    assert not caplog.text

    views, truth = open_features(tmp_path / "store").read("table"), read_truth(labels, frames=folder.frames)
    [searched] = whole_segment(views, truth.boxes, truth.scopes).views
    assert searched.frames.frame.tolist() == np.unique(searched.boxes.frame).tolist() == held


def test_a_false_box_on_a_held_frame_still_counts(tmp_path):
    cvat(tmp_path / "gate.xml", 0, 9, 1, "job")
    tracks = traffic(range(1, 41), 3).assign(recording="day", camera="gate")
    overall = mcmot.evaluate(tracks, labels=tmp_path / "gate.xml").overall
    assert (overall.labels, overall.false_positives) == (20, 10)


def test_cvat_boxes_off_the_task_s_frames_are_refused(tmp_path):
    with pytest.raises(McmotError, match="start_frame, stop_frame and step leave that frame out"):
        read_labels(cvat(tmp_path / "a.xml", 0, 50, 10, frames=[1, 2]))


@pytest.mark.parametrize("rest", [(), (-1, -1, -1), (1, 1.0)])
def test_flag_0_is_honoured_whatever_the_file_s_name_and_width(tmp_path, rest):
    table = traffic(range(1, 6))
    labels = mot(tmp_path / "truth" / "road.txt", table, 2 - table["id"], *rest)
    tracks = mot(tmp_path / "tracks" / "road.txt", table[table["id"] == 1], 0, -1, -1, -1)
    overall = mcmot.evaluate(tracks, labels=labels).overall
    assert (overall.mota, overall.labels) == (1, 5)


@pytest.mark.parametrize("seed", range(3))
def test_motchallenge_files_score_as_in_trackeval(tmp_path, seed):
    trackeval, chance = pytest.importorskip("trackeval"), np.random.default_rng(seed)
    classes = np.array([1, 1, 1, 1, 1, 1, 2, 3, 4, 7, 8, 9, 12, 13])
    truth = pd.DataFrame([(f, n + 1) for f in range(1, 31) for n in range(len(classes))], columns=["frame", "id"])
    truth[BOX] = np.c_[chance.uniform(0, 45, (len(truth), 2)), np.full((len(truth), 2), 50)].round(2)
    kind = classes[truth["id"] - 1]
    flag = (np.isin(kind, (1, 7)) & (chance.random(len(truth)) < 0.8)).astype(int)
    tracks = truth.assign(x=truth["x"] + chance.normal(0, 4, len(truth))).sample(frac=0.7, random_state=seed)
    labels = mot(tmp_path / "gt" / "seq" / "gt" / "gt.txt", truth, flag, kind, 1.0)
    found = mot(tmp_path / "trackers" / "ours" / "data" / "seq.txt", tracks, 0.9, -1, -1, -1)

    folders = {"GT_FOLDER": str(tmp_path / "gt"), "TRACKERS_FOLDER": str(tmp_path / "trackers")}
    data = trackeval.datasets.MotChallenge2DBox({**folders, "SKIP_SPLIT_FOL": True, "SEQ_INFO": {"seq": 30}})
    sequence = data.get_preprocessed_seq_data(data.get_raw_seq_data("ours", "seq"), "pedestrian")
    ours = mcmot.evaluate(found, labels=labels).overall
    assert (ours.labels, ours.boxes) == (sequence["num_gt_dets"], sequence["num_tracker_dets"])
    assert ours.boxes < len(tracks)
    assert ours.idf1 == pytest.approx(trackeval.metrics.Identity().eval_sequence(sequence)["IDF1"])
    assert ours.hota == pytest.approx(trackeval.metrics.HOTA().eval_sequence(sequence)["HOTA"].mean())


def test_mot_classes_are_kept_and_people_are_not_vehicles(tmp_path, caplog):
    table = traffic([1, 2], 3)
    file = mot(tmp_path / "gt" / "gt.txt", table, 1, table["id"].map({1: 1, 2: 3, 3: 5}), 1.0)
    assert read_labels(file).label.tolist() == read_boxes(file).label.tolist() == ["car", "motorbike"] * 2
    assert "1 (pedestrian) is no vehicle" in caplog.text
    written(tmp_path / "gt" / "labels.txt", "bus\nvan\nperson\ntram\ntruck\n")
    assert read_labels(file).label.tolist() == read_labels(tmp_path).label.tolist() == ["bus", "truck"] * 2


def test_people_in_a_table_of_labels_are_neither_missed_nor_false():
    labels = traffic([1, 2]).assign(label=["car", "Person"] * 2)
    for tracks in (labels, labels[labels["id"] == 1]):
        assert mcmot.evaluate(tracks, labels=labels).overall.to_dict()["boxes"] == 2
    assert mcmot.evaluate(labels, labels=labels.assign(label="person")).overall.labels == 4


@pytest.mark.parametrize("none", [-1, None])
def test_a_box_with_no_id_is_in_no_track(tmp_path, none):
    table = traffic([1, 2, 3]).rename(columns={"id": "tracker_id"}).astype({"tracker_id": "Int64"})
    table.loc[table["frame"] == 1, "tracker_id"] = none
    for tracks in (table, written(tmp_path / "a.csv", table.to_csv(index=False))):
        assert read_boxes(tracks, need_ids=True).ids.tolist() == [1, 2, 1, 2]
    overall = mcmot.evaluate(traffic([1, 2, 3]), labels=table.fillna(-1)).overall
    assert (overall.mota, overall.labels) == (1, 4)


def test_scores_in_percent_are_the_same_fractions(tmp_path):
    table, scores = traffic(range(1, 16)), np.arange(30) / 40 + 0.005
    percent = (scores * 100).round(1)
    for given in (
        table.assign(score=percent),
        table.assign(score=[f"{value} %" for value in percent]),
        mot(tmp_path / "a.txt", table, percent, 3, -1),
    ):
        assert read_boxes(given).score.tolist() == scores.round(3).tolist()


@pytest.mark.parametrize(
    "scores", [[0.2, 3.5, 2, 2], [0.5, 0.5, 0.5, 80], [50, 0.5, 80, 0.9], [-0.5, 1, 1, 1], [255] * 4]
)
def test_scores_on_another_scale_are_refused_for_tracking_but_not_for_scoring(scores):
    table = traffic([1, 2]).assign(score=scores, camera=["a", "b"] * 2)
    with pytest.raises(McmotError, match="scores run from 0 to 1, or else are all in percent"):
        read_boxes(table)
    assert mcmot.evaluate(table, labels=table).overall.mota == 1


def test_cityflow_scores_only_vehicles_in_two_cameras_and_its_region(tmp_path):
    seen = traffic([1, 2], 3)  # 1 is labelled; 2 stays in each camera; 3 stands outside c001's region
    mask = np.full((360, 640), 255, np.uint8)
    mask[160:] = 0
    tracks = pd.concat([seen.assign(camera="c001"), seen.assign(camera="c002", id=seen["id"].replace(2, 9))])
    flat = tracks[tracks["id"] == 1].assign(camera=[1, 1, 2, 2])[["camera", "id", "frame", *BOX]]
    kit = mot(tmp_path / "kit" / "ground_truth_train.txt", flat, -1, -1)
    for name in ("c001", "c002"):
        mot(tmp_path / "S01" / name / "gt" / "gt.txt", seen[seen["id"] == 1], 1, -1, -1, -1)
    tracks = tracks.assign(recording="S01")
    assert mcmot.evaluate(tracks, labels=tmp_path / "S01").overall.false_positives == 4
    for folder in (tmp_path / "S01" / "c001", tmp_path / "kit" / "ROIs" / "train" / "c001"):
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(mask).save(folder / "roi.jpg")
    for labels in (tmp_path / "S01", kit):
        overall = mcmot.evaluate(tracks, labels=labels).overall
        assert (overall.mota, overall.labels) == (1, 4)
    assert mcmot.evaluate(tracks[tracks["camera"] == "c002"], labels=tmp_path / "S01").overall.matches == 2


def test_labels_that_the_tracks_lack_are_named(caplog):
    tracks = traffic([1, 2]).assign(recording="town", camera="gate")
    with pytest.raises(McmotError, match="gate of TOWN, but the tracks have gate of town"):
        mcmot.evaluate(tracks, labels=tracks.assign(recording=["town", "TOWN"] * 2))
    mcmot.evaluate(tracks, labels=tracks.assign(recording=["town", "city"] * 2))
    assert "gate of city, which the tracks lack. Those labels count as missed" in caplog.text


def coco(names, **annotation):
    images = [{"id": 10 + n, "file_name": name} for n, name in enumerate(names)]
    first = {"image_id": 10, "category_id": 3, "bbox": [10, 20, 30, 40], **annotation}
    kinds = [(1, "person", "person"), (3, "car", "vehicle"), (10, "traffic light", "outdoor")]
    categories = [dict(zip(("id", "name", "supercategory"), kind, strict=True)) for kind in kinds]
    others = [{**first, "category_id": 1}, {**first, "category_id": 10}]
    crowd = {**first, "bbox": [200, 200, 100, 100], "iscrowd": 1}
    return {"images": images, "annotations": [first, *others, crowd], "categories": categories}


@pytest.mark.parametrize(
    ("names", "annotation", "camera", "frame"),
    [
        (["000003.jpg", "000004.jpg"], {"track_id": 7}, "gate", 3),
        (["frame_000000.png", "frame_000001.png"], {"instance_id": 7}, "gate", 1),
        (["frame_000010.png"], {"attributes": {"occluded": False, "track_id": 7}}, "gate", 11),
        (["north\\img1\\0002.jpg", "south\\img1\\0002.jpg"], {"track_id": 7}, "north", 2),
        (["north_0005_jpg.rf.0a1b2c3d.jpg"], {"track_id": 7}, "north", 5),
        (["dusk.jpg", "dawn.jpg"], {"track_id": "7"}, "gate", 2),
    ],
)
def test_coco_json_gives_the_vehicles_of_each_image(tmp_path, names, annotation, camera, frame):
    written(tmp_path / "gate.json", json.dumps(coco(names, **annotation)))
    [row] = read_labels(tmp_path).to_pandas().to_dict("records")
    assert [row[name] for name in ("camera", "frame", "id", "label", *BOX)] == [camera, frame, 7, "car", 10, 20, 30, 40]


def test_coco_scores_only_its_images_and_not_its_crowds(tmp_path):
    labels = written(tmp_path / "a.json", json.dumps(coco(["1.jpg", "3.jpg"], track_id=7)))
    rows = [(frame, 1, 10, 20, 30, 40) for frame in (1, 2, 3)] + [(1, 2, 210, 210, 30, 30)]
    overall = mcmot.evaluate(pd.DataFrame(rows, columns=["frame", "id", *BOX]), labels=labels).overall
    assert (overall.matches, overall.false_positives) == (1, 1)


def test_coco_results_are_detections(tmp_path):
    results = [{"image_id": n, "category_id": 2, "bbox": [1, 2, 3, 4], "score": 0.5} for n in (26, 1)]
    frames = Frames.without_pixels("day", "gate", np.array([1, 26]), np.arange(2.0), (99, 99))
    boxes = read_boxes(written(tmp_path / "predictions.json", json.dumps(results)), frames=frames)
    assert (boxes.frame.tolist(), boxes.score.tolist(), boxes.id, boxes.camera[0]) == ([26, 1], [0.5] * 2, None, "gate")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ('{"a": 1}', "not COCO JSON: it lacks the key 'annotations'"),
        ("[1]", "not COCO JSON"),
        (json.dumps(coco(["1.jpg"], image_id=5)), "annotation 1: no image has the id 5"),
        (json.dumps(coco(["1.jpg"], bbox=[1, 2, 3])), "annotation 1: `bbox` must be a list"),
        (json.dumps(coco(["1.jpg"], bbox=[1, 2, 0, 4])), "annotation 1: `w` is '0'"),
        (json.dumps(coco(["1.jpg", "01.png"])), "one frame of a camera"),
    ],
    ids=range(7),
)
def test_faulty_coco_json_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(McmotError, match=message):
        read_boxes(written(tmp_path / "a.json", text))
