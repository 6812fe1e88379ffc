import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from grid_tracks import joined

import mcmot
from mcmot import McmotError
from mcmot.answers import camera_links, counts, journeys, origin_destination
from mcmot.cli import main
from mcmot.formats import read_boxes
from mcmot.simulation.camera_grid import CameraGrid
from mcmot.tables.frames import Frames


def table(*visits):
    """From (id, camera, first second, last second, label)."""
    rows = [
        ("r", camera, second + 1, 100 * vehicle, 10, 50, 40, vehicle, label)
        for vehicle, camera, first, last, label in visits
        for second in range(first, last + 1)
    ]
    return pd.DataFrame(rows, columns=["recording", "camera", "frame", *"xywh", "id", "label"])


@pytest.fixture(scope="module")
def boxes():
    return read_boxes(
        table(
            *[(1, "a", 0, 4, "car"), (1, "=1+1", 20, 21, "bus"), (1, "a", 50, 52, "car")],  # there and back
            *[(2, "a", 10, 12, "bus"), (2, "a", 40, 41, "bus"), (2, "=1+1", 71, 75, "bus")],  # hidden for a while
            (3, "=1+1", 130, 131, "car"),
        )
    )


@pytest.fixture(scope="module")
def grid():
    return joined(CameraGrid(seed=31, vehicles=900).views())


def test_a_return_is_another_visit_but_a_spell_out_of_sight_is_not(boxes):
    found = journeys(boxes).fillna({"travel_seconds": -1})
    assert found[["id", "visit", "camera", "label", "enter_time", "leave_time", "travel_seconds"]].values.tolist() == [
        [1, 1, "a", "car", 0, 4, -1],
        [1, 2, "=1+1", "car", 20, 21, 16],
        [1, 3, "a", "car", 50, 52, 29],
        [2, 1, "a", "bus", 10, 41, -1],
        [2, 2, "=1+1", "bus", 71, 75, 30],
        [3, 1, "=1+1", "car", 130, 131, -1],
    ]


def test_lone_sightings_an_hour_apart_are_two_visits():
    found = journeys(read_boxes(table((1, "a", 0, 0, "car"), (1, "a", 3600, 3600, "car"))))
    assert found["enter_time"].tolist() == [0, 3600]


def test_a_slow_camera_beside_a_fast_one_sees_one_visit():
    slow = [(1, "slow", second, second, "car") for second in range(0, 100, 20)]
    found = journeys(read_boxes(table(*slow, (1, "fast", 30, 70, "car"))))
    assert found[["camera", "boxes"]].values.tolist() == [["slow", 5], ["fast", 41]]


def test_a_visit_at_an_intervals_start_is_counted_in_it():
    found = counts(journeys(read_boxes(table((1, "a", 1, 1, "car"), (2, "a", 3, 3, "car")))), 0.2)
    assert found.loc[found["count"] > 0, "start_time"].tolist() == [1, 3]


def test_journeys_do_not_depend_on_the_order_of_rows(grid):
    assert journeys(grid.take(np.random.default_rng(0).permutation(len(grid)))).equals(journeys(grid))


def test_counts_list_quiet_intervals_as_zero(boxes):
    found = counts(journeys(boxes), 60).set_index(["camera", "label", "start_time"])["count"]
    assert len(found) == 2 * 2 * 3
    assert found[found > 0].to_dict() == {
        ("a", "car", 0): 2,
        ("a", "bus", 0): 1,
        ("=1+1", "car", 0): 1,
        ("=1+1", "bus", 60): 1,
        ("=1+1", "car", 120): 1,
    }


def test_counts_cover_the_time_that_was_looked_at(boxes):
    found = counts(journeys(boxes), 60, Frames.covering(boxes, (640, 360), last=300))
    assert (found["end_time"].max(), found["count"].sum()) == (300, 6)


@pytest.mark.parametrize("seconds", [0, -1, np.nan, np.inf, 1e-9])
def test_a_senseless_interval_is_refused(boxes, seconds):
    with pytest.raises(McmotError, match="--interval-seconds"):
        counts(journeys(boxes), seconds)


def test_origins_and_destinations_equal_a_plain_loop(grid):
    trips = {}
    for _, own in grid.to_pandas().sort_values("time").groupby("id"):
        cameras, times = own["camera"].tolist(), own["time"].tolist()
        trips.setdefault((cameras[0], cameras[-1]), []).append(times[-4] - times[3] if len(own) > 4 else None)
    found = origin_destination(journeys(grid))
    assert len(found) == len(trips)
    for row in found.itertuples():
        own = trips[row.origin, row.destination]
        quantiles = pd.Series(own, dtype=float).quantile([0.1, 0.5, 0.9])
        assert row.vehicles == len(own)
        np.testing.assert_allclose([row.travel_p10, row.travel_p50, row.travel_p90], quantiles, atol=0.051)


@pytest.mark.parametrize("ahead", [-90, 0, 30])
def test_a_wrong_clock_is_allowed_for(grid, ahead):
    found = journeys(replace(grid, time=grid.time + ahead * (grid.camera == "x1y1")))
    np.testing.assert_allclose(found["clock_offset"], ahead * (found["camera"] == "x1y1"), atol=3)
    np.testing.assert_allclose(camera_links(found)["travel_p50"], camera_links(journeys(grid))["travel_p50"], atol=3)


def test_a_camera_that_misses_some_vehicles_makes_no_short_cut(grid):
    missed = (grid.camera == "x1y0") & (grid.id % 6 == 0)
    links, true = (camera_links(journeys(boxes)) for boxes in (grid.take(~missed), grid))
    assert links[["from_camera", "to_camera"]].equals(true[["from_camera", "to_camera"]])


@pytest.mark.parametrize(("format", "rows"), [("journeys", 6), ("counts", 6), ("od", 3), ("links", 0)])
def test_the_exports_keep_names_as_text(boxes, tmp_path, format, rows):
    boxes.to_pandas().to_parquet(tracks := tmp_path / "tracks.parquet")
    with pytest.raises(SystemExit, match="0"):
        main(["export", str(tracks), "--format", format, "--interval-seconds", "60", "--out", str(tmp_path / "a.csv")])
    _, *lines = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert len(lines) == rows
    assert not any(cell.startswith("=") for line in lines for cell in line)


@pytest.mark.parametrize("format", ["journeys", "counts", "od", "links"])
def test_no_tracks_give_a_header_alone(boxes, tmp_path, format):
    file = mcmot.export(boxes.take(slice(0)), format=format, out=tmp_path / "a.csv")
    assert len(file.read_bytes().splitlines()) == 1
