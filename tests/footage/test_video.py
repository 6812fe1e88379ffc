import numpy as np
import pytest
from made_footage import full_decode, write_video

from mcmot.errors import DamagedError
from mcmot.footage.sampling import sample
from mcmot.footage.video import decode_frames
from mcmot.footage.video_index import VideoIndex, index_video
from mcmot.io.locations import Location

HEVC = {"codec": "libx265", "options": {"x265-params": "keyint=30:bframes=4:log-level=none"}}
UNEVEN = np.cumsum(np.random.default_rng(0).integers(10, 90, 700))
KINDS = {
    "b-frames.mp4": {},
    "open-groups.mp4": {"options": {"x264-params": "keyint=30:bframes=3:b-adapt=0:scenecut=0:open-gop=1"}},
    "hevc.mp4": HEVC,
    "layered-hevc.mp4": {**HEVC, "options": {"x265-params": "keyint=30:bframes=7:temporal-layers=3:log-level=none"}},
    "variable-rate.mp4": {"milliseconds": UNEVEN - UNEVEN[0]},
    "late-start.mkv": {"milliseconds": UNEVEN + 7_300},
    "stream.ts": {},
    "hevc.ts": HEVC,
    "raw.h264": {},
    "h264.avi": {},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2", "g": "30"}},
    "mjpeg.avi": {"codec": "mjpeg", "options": {}, "pixels": "yuvj420p"},
    "grey.mkv": {"pixels": "gray"},
    "ten-bit.mp4": {"pixels": "yuv420p10le"},
    "odd-size.mp4": {"pixels": "yuv444p", "size": (97, 63)},
}


def read(path, frames, threads=1):
    file = Location.of(path)
    index = VideoIndex.from_arrow(index_video(file).to_arrow())
    return {number: picture() for number, picture in decode_frames(file, index, np.array(frames), threads)}


def first_at_each_tick(times, fps):
    ticks = np.arange(0, times[-1] - times[0] + 1e-6, 1 / fps)
    return sorted({next(n for n, time in enumerate(times, 1) if time - times[0] >= tick - 1e-6) for tick in ticks})


@pytest.mark.parametrize("name", KINDS)
def test_skipping_and_seeking_give_the_frames_of_a_full_decode(tmp_path, name):
    path = write_video(tmp_path / name, 700, **KINDS[name])
    times, pixels = zip(*full_decode(path), strict=True)
    if not name.startswith(("variable", "late")):
        times = np.arange(len(times)) / 25
    index = index_video(Location.of(path))
    assert (len(index.packet_of_frame), index.problem) == (700, "")
    for fps in (1, 0.09, 7):
        assert index.sampled(fps)[0].tolist() == first_at_each_tick(times, fps)
    for threads, frames in enumerate([index.sampled(1)[0].tolist(), [299, 300, 301, 600, 700], [418, 419, 420]]):
        found = read(path, frames, 3 - threads)
        assert list(found) == frames
        assert all(np.array_equal(found[number], pixels[number - 1]) for number in frames)


def test_25_fps_sampled_at_1_gives_frames_1_26_51(tmp_path):
    frames, times = index_video(Location.of(write_video(tmp_path / "a.mp4", 60))).sampled(1)
    assert (frames.tolist(), times.tolist()) == ([1, 26, 51], [0, 1, 2])


def test_times_rounded_to_milliseconds_lose_no_frame(tmp_path):
    index = index_video(Location.of(write_video(tmp_path / "a.mkv", 60, rate=30)))
    assert index.sampled(30)[0].tolist() == list(range(1, 61))


def test_a_source_slower_than_the_sampling_gives_each_frame_once():
    assert sample(np.array([0, 3.0, 6.0, 9.5]), 1).tolist() == [0, 1, 2, 3]


def test_a_gap_in_the_timestamps_stays_a_gap(tmp_path):
    path = write_video(tmp_path / "a.mkv", milliseconds=[0, 500, 1000, 60_200, 60_700, 61_200])
    frames, times = index_video(Location.of(path)).sampled(1)
    assert (frames.tolist(), times.tolist()) == ([1, 3, 4, 6], [0, 1, 60.2, 61.2])


def test_joined_streams_carry_on_across_a_jump_back_and_a_change_of_size(tmp_path):
    parts = [write_video(tmp_path / f"{n}.ts", 300, size=size) for n, size in enumerate([(96, 64), (128, 96)])]
    joined = tmp_path / "joined.ts"
    joined.write_bytes(b"".join(part.read_bytes() for part in parts))
    frames, times = index_video(Location.of(joined)).sampled(1)
    assert (frames.tolist(), times.tolist()) == (list(range(1, 600, 25)), list(range(24)))
    pixels = [image for part in parts for _, image in full_decode(part)]
    for wanted in (frames.tolist(), [560]):
        found = read(joined, wanted, 2)
        assert all(np.array_equal(found[number], pixels[number - 1]) for number in wanted)


def test_rotation_metadata_turns_the_frame_as_a_player_does(tmp_path):
    import cv2

    path = write_video(tmp_path / "a.mp4", 5, rotation=90)
    shown = cv2.VideoCapture(str(path)).read()[1]
    assert shown.shape == (96, 64, 3)
    assert np.abs(read(path, [1])[1].astype(int) - shown).mean() < 2


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_truncated_video_keeps_its_first_frames_and_says_so(tmp_path, name):
    path = write_video(tmp_path / name, 300, container_options={"movflags": "faststart"} if "mp4" in name else {})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "cut short" in index_video(Location.of(path)).problem
    assert list(read(path, [1, 26])) == [1, 26]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"some notes\n" * 50, "not a video"), (b"ffconcat version 1.0\nfile real.mp4\n", "not a video")],
)
def test_a_file_that_is_no_video_is_named(tmp_path, content, cause):
    write_video(tmp_path / "real.mp4", 3)
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(DamagedError, match=rf"a\.mp4.*{cause}"):
        index_video(Location.of(tmp_path / "a.mp4"))
