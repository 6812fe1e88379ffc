import logging
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import mcmot
from mcmot import McmotError

SIZE = (640, 360)
BOX = list("xywh")


@pytest.fixture(scope="module")
def table():
    """Cars that cross at 1 FPS on frames numbered at 25, with a missed box, an empty stretch and weak false boxes."""
    chance = np.random.default_rng(0)
    rows = [
        (1 + 25 * (start + step), 10 + 55 * step + chance.normal(), 40 + 70 * (start % 4), 60, 40, 0.875, "car")
        for start in (1, 2, 4, 7, 25, 26)
        for step in range(10)
        if (start, step) != (4, 5)
    ]
    rows += [(1 + 25 * step, 500 - 30 * step, 320, 14, 30, 0.125, "bus") for step in (3, 9)]
    table = pd.DataFrame(rows, columns=["frame", *BOX, "score", "label"])
    return table.assign(x=table["x"].round()).sort_values("frame", kind="stable", ignore_index=True)


@pytest.fixture(scope="module")
def ids(table):
    return mcmot.track_boxes(table, frame_size=SIZE, fps=25)["id"]


@pytest.mark.parametrize("method", ["learned", "buffer"])
def test_the_ids_are_those_of_import_and_track(table, tmp_path, method):
    both = pd.concat([table.assign(recording=r, camera=c) for r, c in ("an", "as", "bn")], ignore_index=True)
    both["embedding"] = list(3 * np.eye(5)[(both["y"] // 70).astype(int)])
    config = mcmot.Config(method=method, defaults={"min_score": 0.25})
    mcmot.import_boxes(both, store=tmp_path / "store", frame_size=SIZE, source_fps=25, every=25)
    tracks = mcmot.track(tmp_path / "store", out=tmp_path / "tracks", config=config).to_pandas()
    key = ["recording", "camera", "frame", *BOX]
    expected = both[key].merge(tracks[~tracks["filled"]], how="left")["id"].astype("Int64")
    assert expected.isna().sum() == 6 and expected.nunique() > 3
    pd.testing.assert_series_equal(mcmot.track_boxes(both, frame_size=SIZE, fps=25, config=config)["id"], expected)


def test_the_caller_s_rows_index_and_columns_come_back_untouched(table, ids):
    assert ids[table["label"] == "car"].value_counts().tolist() == [10] * 5 + [9]
    given = table.rename(columns={"x": "Left", "score": "conf"}).assign(mine=[{}, 1, "a"] * 20 + [None], track_id="x")
    given = given.sample(frac=1, random_state=0)
    order, given.index = given.index, ["same"] * len(given)
    before = given.copy()
    tracked = mcmot.track_boxes(given, frame_size=SIZE, fps=25)
    pd.testing.assert_frame_equal(given, before)
    pd.testing.assert_frame_equal(tracked.drop(columns="id"), before)
    assert tracked["id"].array.equals(ids[order].array)


def clock(table):
    return pd.Timestamp("2026-03-29T01:59:50", tz="Europe/Berlin") + pd.to_timedelta(table["frame"] // 25, "s")


@pytest.mark.parametrize(
    ("change", "fps"),
    [
        (lambda table: table.assign(frame=table["frame"] // 25 - 1), 1),
        (lambda table: table.assign(frame=(table["frame"] // 25 * 29.97).round()), 29.97),
        (lambda table: table, 1),
        (lambda table: table.set_index("frame"), 25),
        (lambda table: table.assign(time=clock(table)), 7),
        (lambda table: table.assign(time=clock(table).map(pd.Timestamp.isoformat)), 7),
        (lambda table: table.assign(time=clock(table)).drop(columns="frame"), 1),
        (lambda table: table.assign(score=table["score"] * 100), 25),
    ],
    ids=["from 0", "uneven", "sampled rate", "index", "datetimes", "iso", "no frame", "percent"],
)
def test_frames_times_and_scores_may_be_given_as_people_have_them(table, ids, change, fps):
    assert mcmot.track_boxes(change(table), frame_size=SIZE, fps=fps)["id"].array.equals(ids.array)


def test_times_that_cannot_be_those_of_frames_are_not_tracked_in_silence(table, caplog, monkeypatch):
    stamped = table.assign(time=clock(table) + pd.to_timedelta(40 * table.groupby("frame").cumcount(), "us"))
    with pytest.raises(McmotError, match="as if each box had its own"):
        mcmot.track_boxes(stamped.drop(columns="frame"), frame_size=SIZE, fps=25)
    monkeypatch.setattr(logging.getLogger("mcmot"), "propagate", True)
    mcmot.track_boxes(stamped, frame_size=SIZE, fps=25)
    assert "apart" not in caplog.text
    mcmot.track_boxes(table.assign(time=40 * table["frame"]), frame_size=SIZE, fps=25)
    assert "1000 s apart" in caplog.text


def frames_of(table):
    for frame in range(1, table["frame"].max() + 1, 25):
        own = table[table["frame"] == frame]
        corners = np.c_[own[["x", "y"]], own["x"] + own["w"], own["y"] + own["h"]]
        yield corners, own["score"].to_numpy(), (own["label"] == "bus").to_numpy(int)


def test_a_detector_s_results_and_detections_give_the_same_ids(table, ids):
    import torch
    from supervision import Detections
    from ultralytics.engine.results import Results

    image, names = np.zeros((*SIZE[::-1], 3), np.uint8), {0: "car", 1: "bus"}
    results = [Results(image, "", names, torch.tensor(np.column_stack(own)).float()) for own in frames_of(table)]
    expected = table.assign(frame=table["frame"] // 25 + 1, id=ids)
    for given in (results, ([own] for own in results), map(Detections.from_ultralytics, results)):
        pd.testing.assert_frame_equal(mcmot.track_boxes(given, frame_size=SIZE, fps=1), expected, check_dtype=False)
    bare = mcmot.track_boxes([Detections(np.array([[1.0, 1, 9, 9], [5, 5, 5, 9]]))], frame_size=SIZE, fps=1)
    assert bare["id"].isna().tolist() == [False, True]
    assert mcmot.track_boxes([Detections.empty()], frame_size=SIZE, fps=1).empty
    with pytest.raises(McmotError, match=r"frames of \(640, 360\)"):
        mcmot.track_boxes(results, frame_size=SIZE[::-1], fps=1)


def test_a_config_s_only_camera_is_the_table_s(table):
    config = mcmot.Config(cameras={"gate": {"zones": [[[0, 0], [1, 0], [1, 0.5], [0, 0.5]]]}})
    tracked = mcmot.track_boxes(table, frame_size=SIZE, fps=25, config=config)
    assert tracked.loc[tracked["id"].notna(), "y"].min() == 180


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: mcmot.track(table, frame_size=SIZE, fps=1), "track_boxes"),
        (lambda table: mcmot.track(table, out="out"), "track_boxes"),
        (lambda table: mcmot.track_boxes("boxes.csv", frame_size=SIZE, fps=1), "read_csv"),
        (lambda table: mcmot.track_boxes([np.zeros((2, 6))], frame_size=SIZE, fps=1), "sequence of `ndarray`"),
        (lambda table: mcmot.track_boxes(table, frame_size="640x360", fps=1), "the width and the height"),
        (lambda table: mcmot.track_boxes(table, frame_size=SIZE[::-1], fps=25), "Check frame_size"),
        (lambda table: mcmot.track_boxes(table, frame_size=SIZE, fps=0), "fps must be"),
        (lambda table: mcmot.track_boxes(table[BOX], frame_size=SIZE, fps=1), "`frame` or `time`"),
        (lambda table: mcmot.track_boxes(table.drop(columns="x"), frame_size=SIZE, fps=1), "needs the columns"),
    ],
    ids=range(9),
)
def test_a_wrong_call_is_refused_with_the_mend(table, call, message):
    with pytest.raises(McmotError, match=message):
        call(table)


def test_it_loads_neither_ray_nor_torch_and_writes_nothing(tmp_path):
    code = (
        "import sys, mcmot, pandas as pd\n"
        "mcmot.track_boxes(pd.DataFrame(dict(frame=[1, 2], x=5, y=5, w=9, h=9)), frame_size=(99, 99), fps=1)\n"
        "assert not {'ray', 'torch'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())
