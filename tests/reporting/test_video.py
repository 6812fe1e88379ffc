import shutil
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
from report_pages import passing, tracks_of

import mcmot
from mcmot.io.locations import Location
from mcmot.reporting.colours import vehicle_bgr
from mcmot.reporting.painting import Painter
from mcmot.reporting.video import write_video
from mcmot.tables.columns import text_column
from mcmot.tables.views import split_views


def decoded(file):
    with av.open(str(file)) as video:
        return np.array([frame.to_ndarray(format="bgr24") for frame in video.decode()])


def test_a_grid_is_aligned_by_time_and_a_vehicle_keeps_its_colour(filmed, cameras, tmp_path):
    frames = decoded(mcmot.render(filmed, out=tmp_path / "a.mp4", width=1920, seconds=36))
    assert frames.shape == (36, 1080, 1920, 3)
    for box in filmed.to_pandas().query("frame <= 36").itertuples():
        row, column = divmod(sorted(cameras).index(box.camera), 2)
        tile = frames[box.frame - 1, 540 * row :, 960 * column :]
        x, y = int(3 * box.x), int(3 * (box.y + box.h / 2))
        np.testing.assert_allclose(tile[y, x + 40], (0, 200, 0), atol=25)
        assert np.abs(tile[y - 20 : y + 20, x].mean(axis=0) - vehicle_bgr(box.id)).max() < 60


def test_one_camera_has_its_zone_and_trails_over_the_chosen_time(filmed, cameras, tmp_path):
    frames = decoded(mcmot.render(filmed, out=tmp_path / "a.mp4", camera=cameras[0], start=4, seconds=3))
    assert frames.shape == (3, 180, 320, 3)
    blue, _, red = frames[0, 148:152, 295:315].mean(axis=(0, 1))
    assert red > blue + 20
    trail = np.abs(frames[:, 74:79, 90:110] - 128.0).max(axis=(1, 2, 3))
    assert trail[0] < 20 < trail[1]


def test_frames_without_footage_are_drawn_plain_among_the_others(filmed, tmp_path):
    frames = replace(filmed.frames, source=text_column(np.where(filmed.frames.frame % 3, filmed.frames.source, "")))
    view = split_views(filmed.boxes, frames.take(frames.frame < 7))[0]
    write_video([view], filmed.config, Location.of(tmp_path / "a.mp4"), None, None, "all")
    assert [np.median(own) > 100 for own in decoded(tmp_path / "a.mp4")] == [True, True, False] * 2


def test_the_caption_shows_the_local_clock_and_what_was_not_filmed(tmp_path, monkeypatch):
    captions, captioned = [], Painter._captioned
    monkeypatch.setattr(Painter, "_captioned", lambda *own: captions.append(own[2]) or captioned(*own))
    tracks = tracks_of(tmp_path, [passing(1, "gate", 1, steps=2)], start="2026-03-29 01:59:59", last=3, dead=[3])
    mcmot.render(tracks, out=tmp_path / "a.mp4")
    assert captions[1:] == [
        "2026-03-29 01:59:59+01:00",
        "2026-03-29 03:00:00+02:00",
        "not filmed  2026-03-29 03:00:01+02:00",
    ]


def test_the_video_plays_in_a_browser(imported, visit, tmp_path):
    file = Path(str(mcmot.render(imported, out=tmp_path / "a.mp4", seconds=8)))
    assert file.read_bytes().index(b"moov") < file.read_bytes().index(b"mdat")
    (tmp_path / "index.html").write_text("<video muted src=a.mp4></video>")
    page = visit((tmp_path / "index.html").as_uri(), file.as_uri())
    played = page.eval_on_selector("video", "async (video) => (await video.play(), [video.videoWidth, video.duration])")
    assert played == [640, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--camera", "north"], "no camera 'north'. There are: ../x"),
        (["--recording", "night"], "no recording 'night'"),
        (["--start", "900"], "runs from 0 s to 52 s"),
        (["--speed", "0"], "above 0"),
        ([], "does not exist"),
    ],
)
def test_a_refused_video_leaves_no_file(filmed, cli, tmp_path, options, message):
    shutil.rmtree(tmp_path / "footage")
    status, _, error = cli("render", filmed.folder, "--out", tmp_path / "videos" / "a.mp4", *options)
    assert (status, message in error) == (2, True)
    assert not list(tmp_path.glob("videos/*"))
