from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames


def frames_at(time, start=None, timezone="", recording="r"):
    time = np.asarray(time, float)
    frames = Frames.without_pixels(recording, "c", np.arange(len(time)) + 1, time, (64, 48))
    if start is None:
        return frames
    clock = datetime.fromisoformat(start).timestamp() + time
    return replace(frames, clock=clock, timezone=repeated_text(timezone, len(time)))


@pytest.mark.parametrize(
    ("time", "seconds"),
    [
        (range(60), 60),
        ([0, 1, 2, 2400, 2401, 2402], 6),
        ([0, 1, 2, 4, 5, 6], 7),
        ([*range(30), *range(30, 330, 10)], 330),
        ([0, 1, 3600], 3),
        ([5], 1),
    ],
)
def test_filmed_time_leaves_out_outages_but_not_a_dropped_frame_or_a_slower_rate(time, seconds):
    assert frames_at(time).seconds_filmed().sum() == seconds


def test_dead_frames_are_not_filmed_time():
    frames = replace(frames_at(range(4)), dead=np.array([False, True, True, False]))
    assert frames.seconds_filmed().tolist() == [1, 0, 0, 1]


def test_the_local_clock_follows_each_recording_and_a_change_of_clocks():
    frames = Frames.concat(
        [
            frames_at([0, 1], "2026-03-29T00:59:00Z", "Europe/Berlin", "spring"),
            frames_at([0, 1], "2026-03-02T08:00:00Z", "", "local"),
            frames_at([0, 1], "2026-03-02T08:00:00Z", "-03:30", "offset"),
            frames_at([0, 1], recording="undated"),
        ]
    )
    clock = frames.local_clock(
        np.array(["spring", "spring", "local", "offset", "undated"]), np.array([-1, 60, 5, 0, 0])
    )
    assert clock.iso().tolist() == [
        "2026-03-29T01:58:59+01:00",
        "2026-03-29T03:00:00+02:00",
        "2026-03-02T08:00:05",
        "2026-03-02T04:30:00-03:30",
        "",
    ]
    assert frames.local_clock("spring", np.zeros(0)).iso().tolist() == []


def test_frames_survive_arrow_and_a_version_1_table_opens():
    frames = replace(
        frames_at([0, 0.5], "2026-03-02T07:00:00Z", "Europe/Berlin"), shift=np.array([[1, 2], [np.nan] * 2])
    )
    table = frames.to_arrow()
    assert table["clock"][1].as_py().isoformat() == "2026-03-02T08:00:00.500000+01:00"
    assert Frames.from_arrow(table).to_arrow().equals(table)
    old = Frames.from_arrow(table.select(range(8)))
    assert np.isnan(old.clock).all()
    assert np.isnan(old.shift).all()
    assert not old.dead.any()
    assert old.to_arrow()["clock"].null_count == 2
