import numpy as np
import pandas as pd
import pytest

import mcmot

TABLE = pd.DataFrame(
    {"recording": "r", "camera": ["007", "007", "b"], "frame": [1, 11, 21], "x": 5, "y": 5, "w": 9, "h": 9}
)


def test_frames_run_to_the_recordings_last_box_in_steps_of_every(tmp_path):
    first, second = mcmot.import_boxes(TABLE, store=tmp_path, frame_size=(99, 50), source_fps=5, every=5).read("r")
    assert (first.camera, first.frames.frame.tolist()) == ("007", [1, 6, 11, 16, 21])
    assert (first.boxes.time.tolist(), second.boxes.time.tolist()) == ([0, 2], [4])


def test_the_tables_own_times_are_kept_and_spread_over_empty_frames(tmp_path):
    view = mcmot.import_boxes(TABLE.assign(time=[10, 40, 70]), store=tmp_path, frame_size=(99, 50)).read("r")[0]
    assert view.frames.time[[0, 5, 10, 20]].tolist() == [10, 25, 40, 70]


def test_embeddings_come_back_at_unit_length_under_the_embedders_name(tmp_path):
    table = TABLE.assign(embedding=[[3.0, 4.0]] * 3)
    features = mcmot.import_boxes(table, store=tmp_path, frame_size=(99, 50), embedder="mine")
    assert features.embedder == "mine-2d"
    assert np.allclose(features.read("r")[0].boxes.embedding, [0.6, 0.8])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"x": 500}, {}, "Check --frame-size"),
        ({"frame": 2}, {"every": 5}, "No box lies on frames 1, 6, 11"),
        ({"frame": 900_000_000}, {}, "past the limit"),
        ({"time": [46103.34351, 46103.34362, 46103.34373]}, {}, "count of days"),
        ({"time": [9, 3, 1]}, {}, "`time` falls"),
        ({}, {"every": 0}, "above 0"),
        ({}, {"source_fps": 1e-320}, "above 0"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(tmp_path, change, options, message):
    with pytest.raises(mcmot.McmotError, match=message):
        mcmot.import_boxes(TABLE.assign(**change), store=tmp_path / "s", frame_size=(99, 50), **options)
    assert not (tmp_path / "s").exists()


NIGHT = ["2026-10-25T02:59:50", "2026-10-25T02:00:00", "2026-10-25T02:00:10"]
MORNING = ["2026-03-02T08:00:00", "2026-03-02T08:00:10", "2026-03-02T08:00:20"]


@pytest.mark.parametrize(
    ("columns", "options", "last"),
    [
        ({}, {"start": "2026-03-02T08:00", "timezone": "Europe/Berlin"}, "2026-03-02T08:00:20+01:00"),
        ({"time": pd.to_datetime(MORNING)}, {}, "2026-03-02T08:00:20"),
        ({"time": pd.to_datetime(MORNING).tz_localize("Asia/Kolkata")}, {}, "2026-03-02T08:00:20+05:30"),
        ({"time": [f"{time}-05:00" for time in MORNING]}, {}, "2026-03-02T08:00:20-05:00"),
        ({"time": [1772438400, 1772438410, 1772438420]}, {"timezone": "+01:00"}, "2026-03-02T09:00:20+01:00"),
        ({"time": [0, 10, 20], "clock": MORNING}, {}, "2026-03-02T08:00:20"),
        ({"time": NIGHT}, {"timezone": "Europe/Berlin"}, "2026-10-25T02:00:10+01:00"),
    ],
)
def test_the_clock_comes_from_start_or_from_the_tables_dates(tmp_path, columns, options, last):
    table = TABLE.assign(camera="a", **columns)
    frames = mcmot.import_boxes(table, store=tmp_path, frame_size=(99, 50), **options).read("r")[0].frames
    assert frames.time.tolist() == list(range(21))
    assert frames.local_clock("r", frames.time).iso()[-1] == last


@pytest.mark.parametrize("column", ["time", "clock"])
@pytest.mark.parametrize(
    "spelling", ["22/03/2026 20:14:{}", "3/22/2026 8:14:{} PM", "22.03.2026 20:14:{},0", "2026/03/22 20:14:{}"]
)
def test_dates_are_read_as_a_spreadsheet_saves_them(tmp_path, column, spelling):
    table = TABLE.assign(camera="a", **{column: [spelling.format(second) for second in (10, 20, 30)]})
    features = mcmot.import_boxes(table, store=tmp_path, frame_size=(99, 50), timezone="Europe/Berlin")
    frames = features.read("r")[0].frames
    assert frames.local_clock("r", frames.time).iso()[-1] == "2026-03-22T20:14:30+01:00"


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("02/03/2026 08:14:30", "more than one way"),
        ("02/03/2026 08:15", "no seconds"),
        ("31/13/2026 08:14:30", "no date"),
        ("soon", "a date and a time"),
    ],
)
def test_unclear_dates_are_refused_as_time_and_left_out_as_clock(tmp_path, caplog, last, cause):
    dates = ["02/03/2026 08:14:10", "02/03/2026 08:14:20", last]
    with pytest.raises(mcmot.McmotError, match=cause):
        mcmot.import_boxes(TABLE.assign(time=dates), store=tmp_path, frame_size=(99, 50))
    view = mcmot.import_boxes(TABLE.assign(clock=dates), store=tmp_path, frame_size=(99, 50)).read("r")[0]
    assert np.isnan(view.frames.clock).all()
    assert cause in caplog.text


def test_tracks_have_the_clock_beside_recordings_that_have_none_and_can_be_imported_again(tmp_path):
    car = pd.DataFrame(
        {"camera": "a", "frame": range(1, 6), "x": 5, "y": 5, "w": 30, "h": 20, "embedding": [[1.0, 0]] * 5}
    )
    options = {"store": tmp_path / "store", "frame_size": (99, 50)}
    mcmot.import_boxes(car, recording="a", **options)
    mcmot.import_boxes(car, recording="b", start="2026-03-02T08:00", timezone="Europe/Berlin", **options)
    tracks = mcmot.track(tmp_path / "store", out=tmp_path / "tracks", method="buffer")
    table = pd.read_parquet(tmp_path / "tracks" / "tracks.parquet")
    assert table.clock.isna().tolist() == [True] * 5 + [False] * 5
    assert table.clock.iloc[-1].isoformat() == "2026-03-02T08:00:04+01:00"
    mcmot.export(tracks, format="csv", out=tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv").clock.iloc[-1] == "2026-03-02T08:00:04.000+01:00"
    again = mcmot.import_boxes(table[5:], store=tmp_path / "again", frame_size=(99, 50)).read("b")[0].frames
    assert again.local_clock("b", again.time).iso()[0] == "2026-03-02T08:00:00+01:00"
    assert mcmot.evaluate(tmp_path / "t.csv", labels=table).overall.idf1 == 1
