import os
import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from mcmot import McmotError
from mcmot.footage.clock_sources import describe_clock
from mcmot.footage.layouts import find_clips
from mcmot.footage.local_time import ClockOptions
from mcmot.footage.timeline import clip_starts
from mcmot.io.locations import Location


def find(root, names, *, given="", layout=None, start=None, timezone=None, date_order=None):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return find_clips(Location.of(root / given), layout, clock=ClockOptions.of(start, timezone, date_order))


def times(clips):
    """Each camera's files' times, as they read in UTC."""
    found = {}
    for clip in clips:
        for time in clip.image_times or [0]:
            moment = datetime.fromtimestamp(round(clip.start + time, 3), UTC).replace(tzinfo=None)
            found.setdefault(clip.camera, []).append(moment)
    return found


def clock_times(clips):
    return {camera: [f"{time:%d %H:%M:%S}" for time in own] for camera, own in times(clips).items()}


@pytest.mark.parametrize(
    "spelling",
    [
        "{camera}_%Y%m%d%H%M%S.mp4",
        "{camera}_%Y%m%d_%H%M%S.jpg",
        "%Y%m%d-%H%M%S-{camera}.jpg",
        "{camera} %Y-%m-%d %H.%M.%S.mkv",
        "{camera} %Y-%m-%d at %I.%M.%S %p.mov",
        "{camera}-%Y-%m-%dT%H-%M-%SZ.jpg",
        "{camera}.%Y_%m_%d_%H_%M_%S.png",
        "{camera}_%Y-%m-%d_%Hh%Mm%Ss.mp4",
        "{camera}_%d-%m-%Y_%H-%M-%S.jpg",
        "{camera}_%m-%d-%Y_%H%M%S.jpg",
        "{camera}_%d%m%Y_%H%M%S.avi",
        "{camera}_%d-%b-%Y_%H%M%S.mp4",
        "{camera} %B %d, %Y %H-%M-%S.mp4",
        "{camera}_%Y年%m月%d日%H时%M分%S秒.mp4",
        "{camera}_%Y%m%d%H%M%S_{end:%Y%m%d%H%M%S}.dav",
        "{camera}_%Y%m%d_%H%M%S_{end:%H%M%S}_{serial:04}.mp4",
        "{serial:05}_{camera}_%Y%m%d_%H%M%S.jpg",
        "{camera}_%Y%m%d%H%M%S000_TIMING.jpg",
        "{camera}.{unix}.jpg",
        "{camera}_{unix}000.jpg",
        "{camera}/%Y%m%d_%H%M%S.jpg",
        "{camera}/snap_%Y%m%d_%H%M%S.jpg",
        "%Y-%m-%d/{camera}_%Y%m%d%H%M%S.mp4",
        "%Y-%m-%d/{camera}_%H%M%S.mp4",
        "%Y-%m-%d/{camera}/%H%M%S.jpg",
        "%A/{camera}_%Y%m%d_%H%M%S.mp4",
        "{camera}/%Y%m%d/%H-%M-%S.mp4",
        "{camera}/%Y/%m/%d/%H/%M.%S.mp4",
        "{camera}/%Y/%m/%d/%H/%Y%m%d%H%M%S.jpg",
        "{camera}/%Y-%m/%d/%H%M%S.jpg",
        "{camera}/%Y%m/%d/%Y%m%d%H%M%S.jpg",
        "%Y-%m-%d/%H/{camera}/%M.%S.mp4",
        "%Y-%m-%d/{camera}/dav/%H/%H.%M.%S-{end:%H.%M.%S}[M][0@0][0].dav",
        "%Y-%m-%d_%H-%M-%S/{camera}.mp4",
        "[{camera}] %Y-%m-%d %H.%M.%S.avi",
        "%Y%m%d_%H%M%S[{camera}].jpg",
        "{camera} %Y-%m-%d %I.%M.%S {half}.m..mp4",
        "{camera}_%Y-%m-%d_%Hh%Mmin%Ss000ms.asf",
        "{camera} %m-%d-%Y, %H.%M.%S GMT+0 - {end:%m-%d-%Y, %H.%M.%S} GMT+0.mp4",
        "{camera}/%Y%m%d_%H%M%S_{serial}AF{serial}.mkv",
        "{camera}/%Y%m%d_%H%M%S_tp{serial:05}.mp4",
        "{camera}/%Y%m%d%p/%Y%m%d-%H%M%S-{unix}.mp4",
        "{camera}/%B/%a/%Y%m%d_%H%M%S.mp4",
        "%y%m%d/{camera}_%Y%m%d_%H%M%S.mp4",
        "{camera}/%m-%d/%Y%m%d_%H%M%S.mp4",
        "{camera}/year=%Y/month=%m/day=%d/hour=%H/%Y%m%d_%H%M%S.mp4",
        "{camera}/%Y-%m-%d/{local:%H}/{unix}.jpg",
    ],
)
def test_names_as_recorders_write_them_give_cameras_and_times(tmp_path, spelling):
    chance = random.Random(spelling)
    moments = [datetime(2026, 3, 30) + timedelta(seconds=s) for s in sorted(chance.sample(range(0, 345_600, 7), 8))]
    names = [
        moment.strftime(
            spelling.format(
                camera=camera,
                end=moment + timedelta(seconds=5),
                local=moment + timedelta(hours=2),
                half="ap"[moment.hour // 12],
                serial=n,
                unix=int(moment.replace(tzinfo=UTC).timestamp()),
            )
        )
        for n, moment in enumerate(moments)
        for camera in ("ch01", "north gate")
    ]
    clips = find(tmp_path / "site", names)
    assert {clip.recording for clip in clips} == {"site"}
    assert times(clips) == {"ch01": moments, "north gate": moments}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["1_20260302_081445.mp4", "2_20260302_081446.mp4"], {"1": ["02 08:14:45"], "2": ["02 08:14:46"]}),
        (["20260302_081445_1.mp4", "20260302_081445_2.mp4"], {"1": ["02 08:14:45"], "2": ["02 08:14:45"]}),
        (["a/ch1_20260302_0800.mp4", "a/ch2_20260302_0800.mp4"], {"a-ch1": ["02 08:00:00"], "a-ch2": ["02 08:00:00"]}),
        (["20260302/01/011445.mp4", "20260302/04/011445.mp4"], {"01": ["02 01:14:45"], "04": ["02 01:14:45"]}),
        (["gate/20260302/0000.mp4", "gate/20260302/0100.mp4"], {"gate": ["02 00:00:00", "02 01:00:00"]}),
        (["gate_2026030208.mp4", "gate_2026030209.mp4"], {"gate": ["02 08:00:00", "02 09:00:00"]}),
        (["20260302T081445+0100.mp4", "20260302T091445-0500.mp4"], {"site": ["02 07:14:45", "02 14:14:45"]}),
        (["gate_20260302081445.mp4", "gate_20260302081445.jpg"], {"gate": ["02 08:14:45"]}),
        (["gate/20260302_081445/1.jpg", "gate/20260302_081445/2.jpg"], {"gate": ["02 08:14:45"]}),
        (["cam_1_20260302_0800.mp4", "cam_2_20260302_0900.mp4"], {"cam_1": ["02 08:00:00"], "cam_2": ["02 09:00:00"]}),
        (["g(1)_20260302_0800.mp4", "g(2)_20260302_0900.mp4"], {"g(1)": ["02 08:00:00"], "g(2)": ["02 09:00:00"]}),
        (["20260302/02/081445.mp4", "20260302/03/081445.mp4"], {"02": ["02 08:14:45"], "03": ["02 08:14:45"]}),
        (["1_20260302_0800_717.mp4", "2_20260302_0800_718.mp4"], {"1": ["02 08:00:00"], "2": ["02 08:00:00"]}),
        (["g_20260302_00.mp4", "g_20260302_01.mp4"], {"g": ["02 00:00:00", "02 01:00:00"]}),
        (["g_20260302_000000.mp4", "g_20260303_000001.mp4"], {"g": ["02 00:00:00", "03 00:00:01"]}),
        (["g 20260302_0800 (UTC+05_30).mp4", "g 20260302_0800 GMT-5.mp4"], {"g": ["02 02:30:00", "02 13:00:00"]}),
        (
            [f"gate_{day}_2026030{day}_0{hour}00.mp4" for day in (1, 2) for hour in (7, 8)],
            {f"gate_{day}": [f"0{day} 07:00:00", f"0{day} 08:00:00"] for day in (1, 2)},
        ),
    ],
)
def test_numbers_and_folders_around_the_time_are_told_apart(tmp_path, names, expected):
    assert clock_times(find(tmp_path / "site", names)) == expected


@pytest.mark.parametrize(
    ("stems", "seconds"),
    [
        (["g.1772438400.95", "g.1772438400.137", "g.1772438401.1"], [0, 0.813, 0.963]),
        (["20260302_081445_250", "20260302_081445_750", "20260302_081446_010"], [0, 0.5, 0.76]),
        (["20260302081445-00", "20260302081445-01", "20260302081446-00", "20260302081446-01"], [0, 0.5, 1, 1.5]),
    ],
)
def test_images_within_a_second_are_in_filming_order(tmp_path, stems, seconds):
    (clip,) = find(tmp_path, [f"{stem}.jpg" for stem in stems])
    assert clip.image_times == pytest.approx(seconds, abs=1e-5)


@pytest.mark.parametrize(
    "names",
    [
        [f"2026-03-02/gate/{n:06}.jpg" for n in range(1, 130)],
        [f"2026-03-02/gate/{n:04}.jpg" for n in range(100, 130)],
        [f"2026-03-02/{n:04}.mp4" for n in range(1, 4)],
        ["2026-03-02/north.mp4", "2026-03-03/north.mp4"],
        ["images/1001_151105_152105/0_00001.jpg", "images/1001_151105_152105/1_00001.jpg"],
        ["00000001.jpg", "00000002.jpg"],
        ["a.mp4", "b_20260302_081445.mp4"],
        [f"gate_20260302_{n:04}.jpg" for n in range(1, 50)],
        [f"gate_20260302_{n:06}.jpg" for n in range(1, 130)],
        ["20260302_01.mp4", "20260302_02.mp4"],
        ["2026-03-02/MVI_1234.MP4", "2026-03-02/MVI_1235.MP4"],
        ["2026-03-02/GH010123.MP4", "2026-03-02/GH020123.MP4"],
        ["2026-03-02/cam1001.mp4", "2026-03-02/cam1002.mp4"],
        ["2026-03-02/gate_1_01.mp4", "2026-03-02/gate_2_01.mp4"],
        ["2026-03-02/road_2025.mp4"],
    ],
)
def test_counters_and_bare_dates_give_no_clock(tmp_path, names):
    clips = find(tmp_path / "site", names)
    assert sum(len(clip.files) for clip in clips) == len(names)
    assert not any(clip.dated for clip in clips)
    assert "Clock: unknown" in describe_clock(clips)


@pytest.mark.parametrize("hours", [[8], [8, 9]])
@pytest.mark.parametrize("counter", ["{:03}", "{:06}", "frame{}"])
def test_frames_cut_from_timed_videos_count_on_from_each_start(tmp_path, hours, counter):
    clips = find(tmp_path, [f"g_20260302_0{h}1445_{counter.format(n)}.jpg" for h in hours for n in range(1, 121)])
    assert clock_times(clips) == {"g": [f"02 0{hour}:14:45" for hour in hours]}
    assert {(clip.image_frames, clip.image_times) for clip in clips} == {(tuple(range(1, 121)), ())}


def test_a_small_camera_with_no_times_is_not_left_out_beside_a_large_one(tmp_path):
    timed = [f"north/{1772438400 + n}.jpg" for n in range(200)]
    assert len(find(tmp_path, [*timed, "plans/map.png"])) == 1
    with pytest.raises(McmotError, match=r"south/0\.jpg has no time"):
        find(tmp_path, [f"south/{n}.jpg" for n in range(12)])


def test_the_folders_above_give_a_date_but_no_time_of_day(tmp_path):
    assert clock_times(find(tmp_path, ["2026-03-02/g/08-14-45.mp4"], given="2026-03-02/g")) == {"g": ["02 08:14:45"]}
    assert not find(tmp_path, ["20260302_101010/in/road.mp4"], given="20260302_101010/in")[0].dated


def test_a_day_and_month_that_could_be_swapped_are_refused_until_the_order_is_given(tmp_path):
    with pytest.raises(McmotError, match=r"(?s)--date-order dmy: 2 March 2026.*--date-order mdy: 3 February 2026"):
        find(tmp_path, ["02-03-2026_08-00-00.jpg"])
    assert clock_times(find(tmp_path, [], date_order="mdy")) == {tmp_path.name: ["03 08:00:00"]}
    with pytest.raises(McmotError, match="--date-order mdy gives no date for 31-03"):
        find(tmp_path, ["31-03-2026_08-00-00.jpg"], date_order="mdy")


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["260312_081445.mp4"], {}, "--date-order ymd: 12 March 2026"),
        (["g_20260302081445.mp4", "g_20260302081455.mp4", "export.mp4"], {}, "export.mp4 has no time"),
        ([f"2026030208144{s}_{n}.jpg" for s in (1, 2) for n in (1, 2)], {}, "(?s)--layout timed.*--layout images"),
        (["20260329_023000.mp4"], {"timezone": "Europe/Berlin"}, r"skipped 02:30.*--timezone \+01:00"),
        (["a.mp4"], {"timezone": "Berlin"}, "mean Europe/Berlin"),
        (["a.mp4"], {"start": "02/03/2026"}, "Write it as"),
        (["a.mp4"], {"start": "2026-10-25T02:30", "timezone": "Europe/Berlin"}, r"twice.*02:30:00\+01:00"),
        (["mon/a.mp4", "tue/a.mp4"], {"start": "2026-03-02T08:00"}, "has several"),
    ],
)
def test_what_cannot_be_placed_in_time_is_refused_with_its_mend(tmp_path, names, options, message):
    with pytest.raises(McmotError, match=message):
        find(tmp_path, names, **options)


def test_start_beats_names_and_keeps_their_distances(tmp_path):
    clips = find(tmp_path, ["g_20000101000000.mp4", "g_20000101001000.mp4"], start="2026-03-02 08:00", timezone="utc+1")
    assert clock_times(clips) == {"g": ["02 07:00:00", "02 07:10:00"]}
    assert describe_clock(clips) == "Clock: from --start, in +01:00; the footage begins at 2026-03-02T08:00:00+01:00."


@pytest.mark.parametrize("minutes", [7, 25, 30, 60])
def test_videos_of_the_night_when_clocks_go_back_join_up(tmp_path, minutes):
    starts = datetime(2026, 10, 24, 23, tzinfo=UTC).timestamp() + np.arange(0, 4 * 3600, minutes * 60)
    local = [datetime.fromtimestamp(start, ZoneInfo("Europe/Berlin")) for start in starts]
    names = [f"g_{time:%Y%m%d%H%M%S}{' (1)' * time.fold * (60 % minutes == 0)}.mp4" for time in local]
    clips = find(tmp_path, names, timezone="Europe/Berlin")
    placed = clip_starts(clips, [minutes * 60] * len(clips))
    assert {clip.location.name: start for clip, start in zip(clips, placed, strict=True)} == dict(
        zip(names, starts, strict=True)
    )


@pytest.mark.parametrize("suffix", [".jpg", ".mp4"])
def test_modification_times_tell_the_two_hours_of_that_night_apart(tmp_path, suffix):
    filmed = {f"20261025_024000{suffix}": 1792888800, f"20261025_021000{suffix}": 1792890600}
    find(tmp_path, filmed)
    for name, time in filmed.items():
        os.utime(tmp_path / name, (time, time))
    clips = find(tmp_path, [], timezone="Europe/Berlin")
    starts = clip_starts(clips, [10] * len(clips))
    found = [start + time for clip, start in zip(clips, starts, strict=True) for time in clip.image_times or [0]]
    assert sorted(found) == list(filmed.values())


def test_a_manifest_takes_one_image_a_row_with_or_without_starts(tmp_path):
    (tmp_path / "timed.csv").write_text("camera,path,start\ng,b.jpg,2026-03-02T08:00:07\ng,a.jpg,2026-03-02T08:00:02\n")
    (tmp_path / "plain.csv").write_text("camera,path\ng,b.jpg\ng,a.jpg\n")
    (tmp_path / "named.csv").write_text("camera,path\ng,x_20260302_080009.jpg\n")
    files = ["a.jpg", "b.jpg", "x_20260302_080009.jpg"]
    assert clock_times(find(tmp_path, files, given="timed.csv", timezone="+01:00")) == {
        "g": ["02 07:00:02", "02 07:00:07"]
    }
    assert clock_times(find(tmp_path, [], given="named.csv")) == {"g": ["02 08:00:09"]}
    (tmp_path / "pieces.csv").write_text("camera,path\ng,20260302_080000/a.mp4\ng,20260302_080000/b.mp4\n")
    pieces = find(tmp_path, ["20260302_080000/a.mp4", "20260302_080000/b.mp4"], given="pieces.csv")
    assert clip_starts(pieces, [10, 10]) == [0, 10]
    (clip,) = find(tmp_path, [], given="plain.csv")
    assert ([file.location.name for file in clip.files], clip.image_frames) == (["b.jpg", "a.jpg"], (1, 2))


def test_the_recordings_layout_keeps_timed_days_apart(tmp_path):
    names = ["mon/g_20260302080000.mp4", "mon/g_20260302090000.mp4", "tue/g_20260303080000.mp4", "old/g.mp4"]
    clips = find(tmp_path, names, layout="recordings")
    assert sorted((clip.recording, clip.camera, clip.dated) for clip in clips) == [
        ("mon", "g", True),
        ("mon", "g", True),
        ("old", "g", False),
        ("tue", "g", True),
    ]


@pytest.mark.parametrize(
    "start", ["22/03/2026 8:14", "3/22/2026 8:14:00 AM", "22.03.2026 08:14:00", "2026/03/22 08:14"]
)
def test_a_manifest_takes_dates_as_a_spreadsheet_saves_them(tmp_path, start):
    (tmp_path / "m.csv").write_text(f"camera,path,start\ng,a.mp4,{start}\n")
    assert clock_times(find(tmp_path, ["a.mp4"], given="m.csv")) == {"g": ["22 08:14:00"]}
    (tmp_path / "m.csv").write_text("camera,path,start\ng,a.mp4,02/03/2026 08:14\n")
    with pytest.raises(McmotError, match="--date-order dmy: 2 March"):
        find(tmp_path, [], given="m.csv")
