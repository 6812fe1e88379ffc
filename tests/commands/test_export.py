import csv
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import mcmot
from mcmot import McmotError
from mcmot.cli import main
from mcmot.formats import read_boxes

CAMERAS = ["<img src=x onerror=alert(1)>", "=1+1", "../x", "路口 3", "007", "'@a", "50%2F", "nul"]
KEY = ["recording", "camera", "frame", "id"]


@pytest.fixture(scope="module")
def tracks(tmp_path_factory):
    """Two recordings, sampled at every fifth frame, in which three vehicles stand still in each camera."""
    chance, folder = np.random.default_rng(0), tmp_path_factory.mktemp("export")
    rows = [
        (recording, camera, frame, 200 * n + chance.uniform(0, 9), 50, 60.126, 40, 0.75, "-bus", np.eye(3)[n])
        for recording in ("..", "day")
        for camera in CAMERAS
        for n in range(3)
        for frame in (1, 6, 16)[: n + 1]
    ]
    table = pd.DataFrame(rows, columns=[*KEY[:3], *"xywh", "score", "label", "embedding"])
    mcmot.import_boxes(table, store=folder / "store", frame_size=(640, 360), every=5, frames=21)
    return mcmot.track(folder / "store", out=folder / "tracks", method="buffer")


def ordered(boxes):
    return boxes.to_pandas().sort_values(KEY, ignore_index=True)


@pytest.mark.parametrize(
    ("format", "precision", "needs_frames"),
    [
        ("mot", 0.005, False),
        ("cvat", 0.01, False),
        ("csv", 0.0005, False),
        ("aicup", 0.005, True),
        ("cityflow", 0.5, True),
    ],
)
def test_every_format_reads_back_with_the_same_names_boxes_and_ids(tracks, tmp_path, format, precision, needs_frames):
    mcmot.export(tracks, format=format, out=tmp_path / "a" / "out")
    assert all(tmp_path / "a" / "out" in (path, *path.parents) for path in tmp_path.rglob("*") if path.is_file())
    back = ordered(read_boxes(tmp_path / "a" / "out", need_ids=True, frames=tracks.frames if needs_frames else None))
    pd.testing.assert_frame_equal(back[KEY], ordered(tracks.boxes)[KEY])
    np.testing.assert_allclose(back[list("xywh")], ordered(tracks.boxes)[list("xywh")], atol=precision + 1e-9, rtol=0)


@pytest.mark.parametrize("format", ["csv", "journeys", "counts", "od"])
def test_no_cell_of_a_table_is_a_formula(tracks, tmp_path, format):
    mcmot.export(tracks, format=format, out=tmp_path / "a.csv")
    cells = {cell for row in csv.reader((tmp_path / "a.csv").read_text("utf-8").splitlines()) for cell in row}
    assert {"'=1+1", "路口 3"} <= cells
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_a_cvat_track_goes_outside_after_each_unbroken_run(tracks, tmp_path):
    mcmot.export(tracks, format="cvat", out=tmp_path)
    longest = max(ElementTree.parse(tmp_path / "day" / "007.xml").iter("track"), key=len)
    assert [(int(box.get("frame")), box.get("outside")) for box in longest] == [
        *[(0, "0"), (5, "0"), (6, "1")],
        *[(15, "0"), (16, "1")],
    ]


def test_aicup_frames_run_on_across_cameras(tmp_path):
    table = pd.DataFrame({"recording": "day", "camera": [0, 1], "frame": [3, 1], "id": 7}).assign(x=1, y=2, w=3, h=4)
    for frames, number in ((None, 4), (10, 11)):
        mcmot.export(table, format="aicup", out=tmp_path, frames=frames)
        rest = "7,1.00,2.00,3.00,4.00,1.00,-1,-1,-1"
        assert (tmp_path / "day.txt").read_text() == f"3,{rest}\n{number},{rest}\n"
    with pytest.raises(McmotError, match="box in frame 3"):
        mcmot.export(table, format="aicup", out=tmp_path, frames=2)
    with pytest.raises(McmotError, match="past the limit"):
        mcmot.export(table, format="aicup", out=tmp_path, frames=10**20)


def test_the_baseline_s_tracks_give_its_submission(shared, tmp_path):
    mcmot.export(shared / "data/aicup/val/botsort-tracks.csv", format="aicup", out=tmp_path)
    expected = sorted((shared / "data/aicup/submission-format/botsort").iterdir())
    assert [file.name for file in sorted(tmp_path.glob("*.txt"))] == [file.name for file in expected]
    for file in expected:
        assert sorted((tmp_path / file.name).read_text().splitlines()) == sorted(file.read_text().splitlines())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format", "kitti", "--out", "x"], "mot, aicup, cityflow, cvat, csv"),
        (["--format", "csv", "--out", "day.txt"], "--overwrite"),
        (["--format", "aicup", "--out", "."], "mcmot did not write it"),
        (["--format", "mot", "--out", "one.txt"], "Give --out a folder"),
    ],
)
def test_a_refused_export_exits_with_2_and_touches_nothing(tracks, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "day.txt").write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        main(["export", str(tracks.folder), *options])
    assert message in capsys.readouterr().err
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"day.txt": "mine"}
