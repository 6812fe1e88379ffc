import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import mcmot
from mcmot import McmotError
from mcmot.cli import main


@pytest.fixture(scope="module")
def labels():
    """Eight vehicles at 5 FPS, each a box's length further on in the next frame."""
    rows = [
        ("r", "c", frame, 1000 - (frame * 37 + vehicle * 91) % 900, 20 + 80 * vehicle, 30 + vehicle, 40, vehicle)
        for frame in range(1, 101)
        for vehicle in range(8)
    ]
    return pd.DataFrame(rows, columns=["recording", "camera", "frame", "x", "y", "w", "h", "id"])


@pytest.fixture(scope="module")
def tracks(labels, tmp_path_factory):
    """A perfect run on one frame in five, with a second camera that has no labels."""
    folder = tmp_path_factory.mktemp("evaluate")
    boxes = pd.concat([labels, labels.assign(camera="other")]).query("frame % 5 == 1")
    boxes = boxes.assign(embedding=list(np.eye(8)[boxes.id])).drop(columns="id")
    mcmot.import_boxes(boxes, store=folder / "store", frame_size=(1280, 720), source_fps=5, every=5)
    return mcmot.track(folder / "store", out=folder / "tracks", method="buffer")


def run(capsys, *arguments):
    with pytest.raises(SystemExit, match="0"):
        main(["evaluate", *map(str, arguments)])
    return capsys.readouterr().out


def test_a_folder_is_scored_on_the_frames_looked_at_and_unlabelled_cameras_are_named(tracks, labels, tmp_path, capsys):
    labels.to_csv(tmp_path / "labels.csv", index=False)
    scores = json.loads(run(capsys, tracks.folder, "--labels", tmp_path / "labels.csv", "--json"))
    assert (scores["overall"]["idf1"], scores["overall"]["hota"], scores["overall"]["labels"]) == (1, 1, 160)
    assert scores["left_out"] == [{"recording": "r", "camera": "other"}]
    table = run(capsys, tracks.folder, "--labels", tmp_path / "labels.csv", "--engine", "motmetrics")
    assert table.splitlines()[-1].split() == ["overall", "1.0000", "1.0000", "160", "0", "0", "0"]


def test_a_bare_table_is_scored_on_every_label(tracks, labels):
    assert mcmot.evaluate(tracks.to_pandas(), labels=labels).overall.misses == 640


def test_no_tracks_at_all_score_zero(labels):
    assert mcmot.evaluate(labels[:0], labels=labels).overall.scores() == dict.fromkeys(
        ["idf1", "mota", "hota", "deta", "assa"], 0
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t[:0], "no labelled box|no box"),
        (lambda t: t.assign(recording="R"), "`recording` column has 'R', but the footage has 'r'"),
        (lambda t: t.assign(camera="0"), "`camera` column has '0'"),
        (lambda t: t.assign(x=t.x * 1.5, y=t.y * 1.5, w=t.w * 1.5, h=t.h * 1.5), "scale were 0.667 by 0.667"),
        (lambda t: t.assign(x=t.x / 1280, y=t.y / 720, w=t.w / 1280, h=t.h / 720), "pixels"),
        (lambda t: t.assign(w=t.x + t.w, h=t.y + t.h), "far corner"),
        (lambda t: t.assign(x=t.x + t.w / 2, y=t.y + t.h / 2), "centre"),
        (lambda t: t.assign(frame=t.frame + 1), "moved by -1"),
        (lambda t: t.assign(frame=t.frame + 5000), "moved by -5000"),
        (lambda t: t.query("frame % 5 == 1").eval("frame = frame // 5 + 1"), "were 5 apart"),
        (lambda t: t.query("frame % 5 == 3"), "no label is on a frame that was looked at"),
        (lambda t: t.assign(x=t.x + 1000), "outside the 1280x720 frame"),
    ],
)
def test_labels_that_do_not_fit_are_refused_with_the_likely_cause(tracks, labels, change, cause):
    with pytest.raises(McmotError, match=cause):
        mcmot.evaluate(tracks, labels=change(labels))


def test_merely_bad_tracks_are_scored_and_not_refused(labels):
    assert mcmot.evaluate(labels.assign(y=labels.y + 41), labels=labels).overall.mota == -1


def test_an_unknown_engine_is_refused(labels):
    with pytest.raises(McmotError, match="--engine motmetrics"):
        mcmot.evaluate(labels, labels=labels, engine="trackeval")


def test_every_figure_of_the_reference_scorer_is_printed_and_equal(shared, capsys):
    tracks, labels = (shared / "data/aicup/val" / name for name in ("botsort-tracks.csv", "labels.csv"))
    expected = json.loads(subprocess.check_output([sys.executable, "-B", shared / "tools/score.py", tracks, labels]))
    ours = json.loads(run(capsys, tracks, "--labels", labels, "--json"))
    assert all(expected[key].items() <= ours[key].items() for key in ("camera_mean", "overall"))
    assert all(own.items() <= ours["per_camera"][camera].items() for camera, own in expected["per_camera"].items())


def test_labels_of_only_a_short_stretch_are_scored_with_a_warning(tracks, labels, cli, tmp_path):
    for last, warned in ((100, False), (20, True)):
        labels[labels.frame <= last].to_csv(tmp_path / "labels.csv", index=False)
        status, _, notes = cli("evaluate", tracks.folder, "--labels", tmp_path / "labels.csv")
        assert (status, "only part of the time of camera c of r" in notes) == (0, warned)
