import os
import random
from datetime import UTC, datetime
from fractions import Fraction

import av
import numpy as np
import pytest
from made_footage import full_decode, picture, write_video

from mcmot.footage.layouts import find_clips
from mcmot.footage.video import decode_frames
from mcmot.footage.video_index import index_video
from mcmot.io.locations import Location

CONTAINERS = {
    "libx264": ["mp4", "mkv", "ts", "avi", "flv", "h264"],
    "intra-refresh": ["mp4", "mkv", "ts"],
    "interlaced": ["mp4", "ts"],
    "libx265": ["mp4", "mkv", "ts", "hevc"],
    "libsvtav1": ["mp4", "mkv"],
    "libvpx-vp9": ["webm", "mp4"],
    "mpeg4": ["avi", "mp4"],
    "mpeg2video": ["mpg", "ts"],
}


def encoding(kind, keys, b_frames):
    x264 = f"keyint={keys}:bframes={b_frames}:b-adapt=0:scenecut=0:threads=1"
    return {
        "libx264": ("libx264", {"x264-params": x264}),
        "intra-refresh": ("libx264", {"x264-params": f"{x264}:intra-refresh=1"}),
        "interlaced": ("libx264", {"x264-params": f"{x264}:tff=1"}),
        "libx265": (kind, {"preset": "ultrafast", "x265-params": f"keyint={keys}:bframes={b_frames}:log-level=none"}),
        "libsvtav1": (kind, {"g": str(keys), "preset": "12", "svtav1-params": "lp=1"}),
        "libvpx-vp9": (kind, {"g": str(keys), "deadline": "realtime", "cpu-used": "8"}),
    }.get(kind, (kind, {"g": str(keys), "bf": str(b_frames)}))


def sampled(path, fps=1, threads=1, source_fps=None):
    index = index_video(Location.of(path)).at_rate(source_fps)
    numbers, times = index.sampled(fps)
    found = {number: pixels() for number, pixels in decode_frames(Location.of(path), index, numbers, threads)}
    assert list(found) == numbers.tolist()
    return times, found


@pytest.mark.parametrize("seed", range(int(os.environ.get("MCMOT_VIDEO_SEEDS", "32"))))
def test_the_sampled_frames_of_any_video_are_those_of_a_plain_decode(tmp_path, monkeypatch, seed):
    monkeypatch.setenv("SVT_LOG", "0")
    chance, kind = random.Random(seed), list(CONTAINERS)[seed % len(CONTAINERS)]
    codec, options = encoding(kind, chance.choice([5, 12, 30, 250]), chance.choice([0, 1, 3]))
    rate = chance.choice([25, 30] if codec == "mpeg2video" else [5, 10, 25, Fraction(30000, 1001)])
    path = tmp_path / f"a.{chance.choice(CONTAINERS[kind])}"
    pixels = [image for _, image in full_decode(write_video(path, 90, codec=codec, options=options, rate=rate))]
    for threads in (1, 2, 5):
        fps = chance.choice([0.4, 1, 2.5])
        times, found = sampled(path, fps, threads)
        ticks = np.arange(0, 89 / rate + 1e-6, 1 / fps)
        assert list(found) == [int(np.ceil(tick * rate - 1e-6)) + 1 for tick in ticks]
        assert times == pytest.approx([float((number - 1) / rate) for number in found], abs=0.002)
        assert all(np.array_equal(image, pixels[number - 1]) for number, image in found.items())


def field_coded_stream(frames):
    """H.264 with a picture for each field, which no encoder here writes: one block of raw samples, at 25 FPS."""

    def golomb(value):
        return f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1)

    def unit(header, bits, samples=b""):
        bits += "" if samples else "1"
        bits += "0" * (-len(bits) % 8)
        body = int(bits, 2).to_bytes(len(bits) // 8) + (samples + b"\x80" if samples else b"")
        escaped = bytearray()
        for byte in body:
            escaped += bytes([3, byte] if escaped[-2:] == b"\0\0" and byte < 4 else [byte])
        return b"\0\0\0\1" + bytes([header]) + escaped

    timing = "1" + "0000" + f"1{1:032b}{50:032b}1" + "0000"
    sequence = f"{77:08b}{0:08b}{30:08b}" + "".join(map(golomb, (0, 0, 2, 2))) + "0" + "11" + "0010" + timing
    stream = b""
    for frame in range(frames):
        number = frame % 10
        stream += b"" if number else unit(0x67, sequence) + unit(0x68, "11" + "00" + "111" + "000" + "111" + "000")
        for bottom in (0, 1):
            is_key = not number and not bottom
            bits = "1" + golomb(7) + f"1{number:04b}1{bottom}" + (golomb(frame // 10) + "00" if is_key else "0") + "1"
            stream += unit(0x65 if is_key else 0x61, bits + golomb(25), bytes([20 + frame + 80 * bottom] * 384))
    return stream


def remux(source, target, stamp):
    """Copies packets, with the pts and dts in 90 kHz that `stamp` makes of each one's number and own."""
    with av.open(source) as old, av.open(target, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for number, packet in enumerate(packet for packet in old.demux(video=0) if packet.size):
            packet.pts, packet.dts = stamp(number)
            packet.time_base, packet.duration, packet.stream = Fraction(1, 90_000), 0, stream
            new.mux(packet)
    return target


@pytest.mark.parametrize("suffix", ["h264", "ts"])
def test_a_frames_two_fields_are_one_frame(tmp_path, suffix):
    path = tmp_path / "fields.h264"
    path.write_bytes(field_coded_stream(100))
    if suffix == "ts":
        path = remux(path, tmp_path / "fields.ts", lambda number: (1800 * number,) * 2)
    pixels = [image for _, image in full_decode(path)]
    times, found = sampled(path, threads=2)
    assert (len(pixels), times.tolist(), list(found)) == (100, [0, 1, 2, 3], [1, 26, 51, 76])
    assert all(np.array_equal(image, pixels[number - 1]) for number, image in found.items())


def with_moved_stamps(path, moves, only_pts=False):
    """Adds seconds to the stamps of some packets of an MPEG-TS file, in place."""
    data, number = bytearray(path.read_bytes()), 0
    for at in range(0, len(data), 188):
        if data[at + 1] & 0x40 and (header := data.find(b"\0\0\1\xe0", at, at + 188)) >= 0:
            for place in [header + 9, header + 14][: 2 if data[header + 7] & 0x40 and not only_pts else 1]:
                bits = int.from_bytes(data[place : place + 5])
                stamp = (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7FFF) << 15 | bits >> 1 & 0x7FFF
                stamp = (stamp + round(moves.get(number, 0) * 90_000)) % 2**33
                bits = (
                    bits & 0xF1_0001_0001 | (stamp >> 30) << 33 | (stamp >> 15 & 0x7FFF) << 17 | (stamp & 0x7FFF) << 1
                )
                data[place : place + 5] = bits.to_bytes(5)
            number += 1
    path.write_bytes(data)
    return path


def stream_of_20_seconds(path, b_frames):
    write_video(path, 100, rate=5, options={"x264-params": f"keyint=10:bframes={b_frames}:b-adapt=0:scenecut=0"})
    return with_moved_stamps(path, dict.fromkeys(range(100), 10_000))


@pytest.mark.parametrize("b_frames", [0, 2])
@pytest.mark.parametrize(
    ("moves", "only_pts"),
    [
        ({62: 36_000}, False),
        ({62: -3_600}, False),
        ({41: 2}, False),
        ({41: 36_000}, True),
        ({99: 36_000}, False),
        ({0: -50}, False),
        (dict.fromkeys(range(2, 100, 10), 36_000), False),
        (dict.fromkeys(range(30, 55), 3_600), False),
    ],
)
def test_timestamps_that_stray_and_come_back_change_nothing(tmp_path, b_frames, moves, only_pts):
    path = stream_of_20_seconds(tmp_path / "a.ts", b_frames)
    _, clean = sampled(path)
    times, found = sampled(with_moved_stamps(path, moves, only_pts))
    assert times == pytest.approx(range(20))
    assert all(np.array_equal(found[number], image) for number, image in clean.items())


@pytest.mark.parametrize("b_frames", [0, 2])
def test_a_real_gap_stays_beside_a_stray_timestamp(tmp_path, b_frames):
    path = stream_of_20_seconds(tmp_path / "a.ts", b_frames)
    times, _ = sampled(with_moved_stamps(path, {**dict.fromkeys(range(50, 100), 600), 22: 9_000}))
    assert times == pytest.approx([*range(10), *range(610, 620)])


def write_still(path, describe):
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", 1, {"crf": "5"}, width=96, height=64)
        describe(stream)
        video.mux(stream.encode(av.VideoFrame.from_ndarray(picture(7), format="bgr24")))
        video.mux(stream.encode())
    return path


@pytest.mark.parametrize(("pixel_shape", "size"), [(2, (192, 64)), (Fraction(1, 2), (96, 128)), (1, (96, 64))])
def test_pixels_that_are_not_square_are_stretched(tmp_path, pixel_shape, size):
    def describe(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_shape)

    assert sampled(write_still(tmp_path / "a.mp4", describe))[1][1].shape[1::-1] == size


@pytest.mark.parametrize(
    ("a", "b", "c", "d"), [(-1, 0, 0, 1), (1, 0, 0, -1), (0, 1, 1, 0), (0, -1, -1, 0), (0, 1, -1, 0), (-1, 0, 0, -1)]
)
def test_a_display_matrix_moves_each_pixel_where_it_says(tmp_path, a, b, c, d):
    matrix = [a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30]
    path = write_still(tmp_path / "a.mp4", lambda stream: stream.set_display_matrix(matrix))
    y, x = np.indices((64, 96))
    across, down = a * x + c * y, b * x + d * y
    assert np.array_equal(sampled(path)[1][1][down - down.min(), across - across.min()], full_decode(path)[0][1])


@pytest.mark.parametrize(("written_after", "is_trusted"), [(40, True), (2, False), (3640, False)])
def test_a_creation_time_counts_only_if_the_file_was_written_as_it_was_filmed(tmp_path, written_after, is_trusted):
    began = datetime(2026, 3, 2, 7, tzinfo=UTC)
    with av.open(tmp_path / "a.mp4", "w") as video:
        video.metadata["creation_time"] = began.isoformat()
        stream = video.add_stream("libx264", 1, width=96, height=64)
        for number in range(40):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture(number), format="bgr24")))
        video.mux(stream.encode())
    os.utime(tmp_path / "a.mp4", (began.timestamp() + written_after,) * 2)
    (clip,) = find_clips(Location.of(tmp_path / "a.mp4"))
    assert (clip.dated, clip.start) == (is_trusted, began.timestamp() * is_trusted)
