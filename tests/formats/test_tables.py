import logging

import numpy as np
import pandas as pd
import pytest

from mcmot import McmotError
from mcmot.formats import read_boxes, read_labels
from mcmot.tables.frames import Frames
from mcmot.tables.limits import MAX_FRAME_BOXES

HEADER = "recording,camera,frame,x,y,w,h,id\n"
ROWS = "day,007,1,10.5,20.25,30.5,40,7\nday,007,2,1234.5,21,31,41.75,7\nday,路口 3,2,0,1,2,3,8\n"
CLEAN = HEADER + ROWS
EXPECTED = {
    "recording": ["day"] * 3,
    "camera": ["007", "007", "路口 3"],
    "frame": [1, 2, 2],
    "x": [10.5, 1234.5, 0],
    "y": [20.25, 21, 1],
    "w": [30.5, 31, 2],
    "h": [40, 41.75, 3],
    "id": [7, 7, 8],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "points that group thousands": EUROPEAN.replace("1234,5", "1.234,5"),
    "commas that group thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "headers in capitals with spaces": HEADER.upper().replace(",", " , ") + ROWS,
    "padded cells": CLEAN.replace(",", ", "),
    "a title": "Counts, frame by frame\n\n" + CLEAN,
    "blank rows": HEADER + "\n,,,,,,,\n" + ROWS.replace("\n", "\n  \n"),
    "ids as floats": CLEAN.replace(",7\n", ",7.0\n"),
    "no last newline": CLEAN.strip(),
    "columns in another order": pd.DataFrame(EXPECTED).iloc[:, ::-1].to_csv(),
    "other tools' headers": "sequence,camera_id,frame,bb_left,bb_top,bb_width,bb_height,track id,x,y\n"
    + ROWS.replace("\n", ",-1,-1\n"),
    "corners": "recording,camera,frame,x1,y1,x2,y2,id\n"
    "day,007,1,10.5,20.25,41,60.25,7\nday,007,2,1234.5,21,1265.5,62.75,7\nday,路口 3,2,0,1,2,4,8\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="boxes.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(saved, way):
    assert read_labels(saved(SAVED[way])).to_pandas().to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("day,a,0,1,1,5,5,1", "`frame` is '0', but frames count from 1"),
        ("day,a,1.5,1,1,5,5,1", "`frame` is '1.5', but it must be a whole number"),
        ("day,a,1,NaN,1,5,5,1", "`x` is 'NaN', but it must be a finite number"),
        ("day,a,1,1,,5,5,1", "`y` is empty"),
        ("day,a,1,1,1,-5,5,1", "`w` is '-5', but a box's size must be above 0"),
        ("day,a,1,1,1,5,5 px,1", "`h` is '5 px', but it must be a number"),
        ("day,,1,1,1,5,5,1", "`camera` is empty"),
        ("day,a,1,1,1,5,5", "has 7 cells where the table has 8 columns"),
        ("day,007,1,1,1,5,5,7", "id 7 is in frame 1 twice"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_its_cause(saved, row, message):
    with pytest.raises(McmotError, match=f"boxes.csv, line 8:? {message}"):
        read_boxes(saved(f"A title\n{HEADER}\n{ROWS},,,,,,,\n{row}\n"), need_ids=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,x,y,w,h\n1,0.5,0.5,0.1,0.1\n", "line 2.*look like fractions"),
        ("frame;x;y;w;h\n1;1,234;5;6;7\n", "line 2.*decimals or thousands"),
        ("frame,cx,cy,w,h\n1,1,1,5,5\n", "Line 1 lacks x, y"),
        ("frame,x,y\n1,1,1\n", "no box sizes"),
        ("frame,x,X,y,w,h\n1,1,2,1,5,5\n", "two columns for `x`"),
        ("", "is empty"),
        ("\n", "needs a header"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("big5"), "not UTF-8"),
        ("frame,x,y,w,h,id\n" + "1,1,1,5,5,1\n" * (MAX_FRAME_BOXES + 1), "past the limit"),
        ('frame,x,y,w,h,id,embedding\n1,1,1,5,5,1,"[1, 2]"\n1,1,1,5,5,2,"[1]"\n', "line 3.*must hold 2 numbers"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_table_that_cannot_be_trusted_is_refused_with_the_cause(saved, text, message):
    with pytest.raises(McmotError, match=message):
        read_labels(saved(text))


def test_labels_keep_the_first_row_of_a_repeated_id_and_say_so(saved, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("mcmot"), "propagate", True)
    assert read_labels(saved(CLEAN + "day,007,1,9,9,9,9,7\n")).to_pandas().to_dict("list") == EXPECTED
    assert "line 5: id 7 is in frame 1 twice" in caplog.text


def test_cameras_saved_as_floats_are_the_whole_numbers(saved):
    assert list(read_boxes(saved("camera,frame,x,y,w,h\n0.0,1,1,1,5,5\n10.0,1,1,1,5,5\n")).camera) == ["0", "10"]


def test_labels_need_ids(saved):
    with pytest.raises(McmotError, match="no ids"):
        read_labels(saved("frame,x,y,w,h\n1,1,1,5,5\n"))


def test_embeddings_come_from_dataframes_parquet_and_csv(tmp_path):
    vectors = np.random.default_rng(0).integers(-9, 9, (3, 4)).astype(np.float32) / 4
    table = pd.DataFrame(EXPECTED).assign(camera=[0, 0, 1], embedding=list(vectors))
    table.to_parquet(tmp_path / "a.parquet")
    table.to_csv(tmp_path / "a.csv")
    for source in (table, tmp_path / "a.parquet", tmp_path / "a.csv"):
        boxes = read_boxes(source)
        assert list(boxes.camera) == ["0", "0", "1"]
        np.testing.assert_array_equal(boxes.embedding, vectors)


def test_missing_names_come_from_the_caller_then_the_frames_then_the_file(saved):
    def names(**known):
        return list(read_boxes(saved("frame,x,y,w,h\n1,1,1,5,5\n", "north.csv"), **known).camera_rows())

    def frames(*cameras):
        return Frames.concat([Frames.without_pixels("day", own, np.array([1]), np.zeros(1), (9, 9)) for own in cameras])

    assert names(frames=frames("gate"), recording="r", camera="c") == [("r", "c")]
    assert names(frames=frames("gate")) == [("day", "gate")]
    assert names(frames=frames("gate", "north")) == [("day", "north")]
    assert names() == [("north", "north")]


def test_beside_decimal_commas_a_point_groups_thousands(saved):
    boxes = read_boxes(saved("frame;x;y;w;h\n1.000;1.200;2,5;30;40\n"))
    assert (boxes.frame.tolist(), boxes.xywh.tolist()) == ([1000], [[1200, 2.5, 30, 40]])


def test_a_name_is_the_same_however_its_accents_are_stored(saved):
    joined, apart = "K\u00f6ln", "Ko\u0308ln"
    file = saved(f"recording,camera,frame,x,y,w,h\nday,{joined},1,1,1,5,5\nday,{apart},2,1,1,5,5\n")
    assert list(read_boxes(file).camera) == [joined] * 2
    frames = Frames.without_pixels("day", apart, np.array([1]), np.zeros(1), (9, 9))
    assert list(read_boxes(file, frames=frames).camera) == [apart] * 2
