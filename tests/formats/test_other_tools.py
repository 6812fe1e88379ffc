import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import mcmot
from mcmot import McmotError
from mcmot.formats import read_boxes, read_labels, read_truth
from mcmot.tables.frames import Frames

GT = "1,1,10,20,30,40,1,3,1.0\n1,2,200,200,50,50,0,7,0.5\n3,1,12,20,30,40,1,3,1.0\n"
DETRAC = """<?xml version="1.0" encoding="utf-8"?>
<sequence name="MVI_1">
  <ignored_region><box left="0" top="0" width="100" height="100"/></ignored_region>
  <frame density="1" num="2"><target_list><target id="5">
    <box left="10" top="20" width="30" height="40"/><attribute speed="1" vehicle_type="van"/>
  </target></target_list></frame>
</sequence>"""
CVAT = """<annotations><version>1.1</version><meta><task><source>gate.mp4</source></task></meta>
<track id="4" label="bus">
  <box frame="0" outside="0" xtl="10" ytl="20" xbr="40" ybr="60"/>
  <box frame="1" outside="1" xtl="10" ytl="20" xbr="40" ybr="60"/>
</track></annotations>"""
YOLO = "0 0.25 0.4 0.3 0.4 9\n"
CITYFLOW = "6 2 5 10 20 30 40 -1 -1\n"
BOX = (10, 20, 30, 40)


@pytest.fixture
def folder(tmp_path):
    def make(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path

    return make


def rows(boxes):
    table = boxes.to_pandas()[["recording", "camera", "frame", "id", "x", "y", "w", "h"]].round(6)
    return list(table.itertuples(index=False, name=None))


def found(name, frame, *boxes):
    return read_boxes(pd.DataFrame(boxes, columns=list("xywh")).assign(frame=frame), recording=name, camera=name)


def test_a_motchallenge_folder_gives_times_and_leaves_out_ignored_rows(folder):
    files = {"gt/gt.txt": GT, "det/det.txt": "1,-1,1,1,5,5,0.9\n", "seqinfo.INI": "[Sequence]\nframeRate=4\n"}
    truth = read_truth(folder({f"train/MOT-02/{name}": text for name, text in files.items()}))
    assert rows(truth.boxes) == [("MOT-02", "MOT-02", 1, 1, *BOX), ("MOT-02", "MOT-02", 3, 1, 12, 20, 30, 40)]
    assert truth.boxes.time.tolist() == [0, 0.5]
    assert truth.boxes.score is None
    assert truth.scored(found("MOT-02", [1, 1, 3], BOX, *[(201, 200, 50, 50)] * 2)).frame.tolist() == [1, 3]


def test_motchallenge_detections_have_scores_and_no_ids(folder):
    boxes = read_boxes(folder({"a.txt": "Title\n1,-1,1,1,5,5,0.9,-1,-1,-1,\n1,-1,9,9,5,5,0.4,-1,-1,-1,\n"}) / "a.txt")
    assert boxes.id is None
    assert boxes.score.tolist() == [0.9, 0.4]


def test_a_cityflow_scenario_is_one_recording(folder):
    root = folder({f"S01/{name}/gt/gt.txt": "5,2,10,20,30,40,1,-1,-1,-1\n" for name in ("c001", "c002")})
    for place in (root, root / "S01"):
        assert rows(read_labels(place)) == [("S01", "c001", 5, 2, *BOX), ("S01", "c002", 5, 2, *BOX)]


@pytest.mark.parametrize("separator", [" ", ",", "  "])
def test_a_cityflow_submission_is_told_from_motchallenge_text(folder, separator):
    file = folder({"track1.txt": CITYFLOW.replace(" ", separator)}) / "track1.txt"
    assert rows(read_labels(file)) == [("track1", "6", 5, 2, *BOX)]
    frames = Frames.without_pixels("S02", "c006", np.array([5]), np.zeros(1), (99, 99))
    assert rows(read_labels(file, frames=frames)) == [("S02", "c006", 5, 2, *BOX)]


def test_detrac_ignores_only_boxes_in_its_regions_that_match_no_label(folder):
    truth = read_truth(folder({"a.xml": DETRAC}) / "a.xml")
    assert rows(truth.boxes) == [("MVI_1", "MVI_1", 2, 5, *BOX)]
    assert list(truth.boxes.label) == ["van"]
    boxes = found("MVI_1", [2, 2, 2, 7], (11, 20, 30, 40), (60, 60, 30, 30), (90, 0, 30, 30), BOX)
    assert truth.scored(boxes).xywh[:, 0].tolist() == [11, 90]
    assert mcmot.evaluate(replace(boxes, id=np.arange(4)), labels=folder({}) / "a.xml").overall.false_positives == 1


def test_cvat_frames_count_from_0_and_outside_boxes_are_no_boxes(folder):
    assert rows(read_labels(folder({"annotations.xml": CVAT}))) == [("gate", "gate", 1, 4, *BOX)]


def test_aicup_labels_take_their_size_from_the_images_beside_them(folder):
    root = folder({"labels/day/0_00002.txt": YOLO, "labels/day/1_00001.txt": "", "labels/day/._0_00001.txt": b"\0\xff"})
    with pytest.raises(McmotError, match="size is unknown"):
        read_labels(root)
    (root / "images/day").mkdir(parents=True)
    for name in ("0_00002", "1_00001"):
        Image.new("RGB", (100, 100)).save(root / f"images/day/{name}.jpg")
    for place in (root, root / "labels", root / "labels/day"):
        assert rows(read_labels(place)) == [("day", "0", 2, 9, *BOX)]


def test_yolo_text_may_count_from_0_and_have_scores_and_class_names(folder):
    root = folder({"gate/frame_000000.txt": "1 0.25 0.4 0.3 0.4 0.8 9\n", "gate/classes.txt": "car\nbus\n"})
    boxes = read_labels(root / "gate", frame_size=(100, 100))
    assert rows(boxes) == [("gate", "gate", 1, 9, *BOX)]
    assert (boxes.score.tolist(), list(boxes.label)) == ([0.8], ["bus"])


def test_labels_of_another_recording_are_not_given_to_the_one_that_was_tracked(folder):
    root = folder({"day/0_1.txt": YOLO, "night/0_1.txt": YOLO})
    frames = Frames.without_pixels("day", "0", np.array([1]), np.zeros(1), (100, 100))
    assert list(read_labels(root, frames=frames).camera_rows()) == [("day", "0"), ("night", "0")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", DETRAC.replace('width="30"', 'width="wide"'), "line 4: `w` is 'wide'"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a/>', "declares the entity"),
        ("a.xml", "<annotations><image/></annotations>", "CVAT for video"),
        ("a.xml", CVAT[:-3], "not valid XML"),
        ("a.txt", "1,2,3\n", "no header and 3 columns"),
        ("a_1.txt", YOLO + "0 0.5\n", "a_1.txt, line 2 has 2 values"),
        ("a.jpg", "", "holds no boxes"),
        ("mcmot-store.json", "{}", "is a store, not a table"),
    ],
)
def test_a_faulty_file_is_refused_with_the_place_and_the_cause(folder, name, text, message):
    with pytest.raises(McmotError, match=message):
        read_boxes(folder({name: text}), frame_size=(100, 100))


SEEDS = {
    "a.csv": "recording,camera,frame,time,x,y,w,h,score,label,id,filled,embedding\n"
    'r,c,1,0,1,2,3,4,0.5,car,7,true,"[1, 2]"\n'
    'r,c,2,1,1,2,3,4,0.5,,7,false,"[3, 4]"\n',
    "b.csv": "Title\nframe;x1;y1;x2;y2;id\n1;1,5;2;30;40;7\n2;1,5;2;1.030,5;40;7\n",
    "s/gt/gt.txt": GT,
    "s/seqinfo.ini": "[Sequence]\nframeRate=4\n",
    "track1.txt": CITYFLOW * 2,
    "cvat.xml": CVAT,
    "detrac.xml": DETRAC,
    "0_00001.txt": YOLO * 2,
}
DIRT = [
    *(bytes([byte]) for byte in b"\0\xff\"'\n\r\t ,;.-<>&0"),
    b"nan",
    b"1e999",
    b"1e300",
    b"9" * 30,
    b"",
    b"\xc2\x85",
]


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files_end_in_sound_boxes_or_our_own_error(folder, name):
    chance, read = random.Random(name), 0
    for _ in range(120):
        data = bytearray(SEEDS[name].encode())
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(data) + 1)
            data[start : start + chance.choice([0, 1, 1, 8])] = chance.choice(DIRT)
        root = folder({"s/gt/gt.txt": GT, name: bytes(data)})
        try:
            boxes = read_labels(root / name.partition("/")[0], frame_size=(100, 100))
        except McmotError:
            continue
        read += 1
        assert np.isfinite(boxes.xywh).all() and (boxes.xywh[:, 2:] > 0).all() and (boxes.frame >= 1).all()
    assert 0 < read < 120


@pytest.mark.parametrize("name", [{"camera": "gate"}, {"recording": "week"}])
def test_one_name_never_merges_the_files_of_different_cameras(folder, name):
    root = folder(dict.fromkeys(("mon/a.txt", "mon/b.txt", "tue/a.txt"), GT))
    with pytest.raises(McmotError, match="would make one camera of mon/a and"):
        read_boxes(root, **name)
    assert list(read_boxes(root / "mon", recording="week").camera_rows()) == [("week", "a"), ("week", "b")]


def test_row_numbers_named_id_are_not_taken_for_vehicles():
    table = pd.DataFrame({"id": [1, 2], "track_id": 7, "frame": [1, 2]}).assign(x=1, y=2, w=3, h=4)
    with pytest.raises(McmotError, match="`id` seems to number the rows, and `track_id` the vehicles"):
        read_labels(table)
    assert read_labels(table.assign(id=5)).ids.tolist() == [5, 5]
