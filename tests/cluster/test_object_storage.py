import subprocess
import sys
import time

import av
import numpy as np
import psutil
import pytest

import mcmot
from benchmarks.testbed.footage import MODELS
from benchmarks.testbed.kills import FOOTAGE, same_tracks
from benchmarks.testbed.s3 import BUCKET
from mcmot.footage.video import decode_frames
from mcmot.footage.video_index import index_video
from mcmot.io.locations import Location
from mcmot.store.folder import Store


@pytest.fixture(scope="module")
def long_video(s3, folder):
    """About 60 MB of noise."""
    noise = np.random.default_rng(0)
    with av.open(folder / "noise.mp4", "w") as video:
        stream = video.add_stream("mjpeg", 1, {"qmin": "1", "qmax": "1"}, width=192, height=192, pix_fmt="yuvj420p")
        for _ in range(1500):
            planes = noise.integers(0, 256, (288, 192), np.uint8)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuvj420p")))
        video.mux(stream.encode())
    remote = Location.of(f"{BUCKET}/noise.mp4")
    remote.write_bytes((folder / "noise.mp4").read_bytes())
    return remote, Location.of(folder / "noise.mp4")


def test_a_shard_fetches_its_own_ranges_of_a_video_and_not_the_file(long_video):
    remote, local = long_video
    index, frames = index_video(local), np.arange(1000, 1020)

    def received():  # Only this process and the servers are in the namespace; the S3 server's own hops count too.
        return psutil.net_io_counters().bytes_recv

    start = received()
    pixels = [picture() for _, picture in decode_frames(remote, index, frames)]
    for_a_shard = received() - start
    remote.read_bytes()
    assert for_a_shard < (received() - start - for_a_shard) / 3
    assert np.array_equal(pixels, [picture() for _, picture in decode_frames(local, index, frames)])


def test_an_outage_in_the_middle_of_a_video_is_an_error_and_never_damaged_footage(long_video, s3):
    remote, local = long_video
    frames = decode_frames(remote, index_video(local), np.arange(1, 1000))
    next(frames)
    s3.stop()
    try:
        with pytest.raises(mcmot.McmotError, match=r"Cannot read s3://archive/noise\.mp4") as caught:
            list(frames)
    finally:
        s3.start()
    assert type(caught.value) is mcmot.McmotError


def test_an_object_whose_writer_fails_does_not_appear(s3):
    file = Location.of(f"{BUCKET}/whole")
    file.write_bytes(b"")
    with pytest.raises(ZeroDivisionError), file.writing() as stream:
        stream.write(b"half")
        raise ZeroDivisionError
    assert file.read_bytes() == b""


def test_wrong_credentials_give_one_message_that_does_not_hold_them(s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    done = subprocess.run([sys.executable, "-m", "mcmot", "store", "info", FOOTAGE], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith(f"Error: Cannot look at {FOOTAGE}")
    assert "wrong-secret" not in done.stderr


def test_two_jobs_fill_one_store_at_once_and_verify_and_prune_keep_it_sound(s3, archive, folder, clean, cli):
    store, lines = f"{BUCKET}/together", (archive / "manifest.csv").read_text().splitlines()
    jobs = []
    for day in ("day1", "day2"):
        manifest = Location.of(f"{FOOTAGE}/{day}.csv")
        manifest.write_bytes("\n".join([lines[0], *(line for line in lines if line.startswith(day))]).encode())
        jobs.append(
            subprocess.Popen([sys.executable, "-m", "mcmot", "extract", str(manifest), "--store", store, *MODELS])
        )
    while None in [job.poll() for job in jobs]:
        if Store.at(store).exists():
            assert not mcmot.store_prune(store, confirm=bool, stopped_jobs=True)
        time.sleep(0.3)
    assert [job.returncode for job in jobs] == [0, 0]
    assert same_tracks(mcmot.track(store, out=f"{store}-tracks"), clean)

    opened = Store.open(store)
    opened.file("embeddings", min(opened.files("embeddings"))).write_bytes(b"damaged")
    assert cli("store", "verify", store)[0] == 3
    again = mcmot.extract(f"{FOOTAGE}/manifest.csv", store=store, detector="demo", embedder="demo")
    assert (again.detected, again.embedded) == (0, 5)
    assert cli("store", "verify", store)[0] == 0


def test_a_full_disk_leaves_the_store_readable_and_the_job_resumable(archive, folder, clean):
    """The disk is a real one: a small tmpfs, which a second process mounts where only it and its children see it."""
    disk = folder / "small-disk"
    disk.mkdir()
    mount = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && exec cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", mount, disk], **pipes) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        disk = Location.of(f"/proc/{holder.pid}/root{disk}")
        store, models = disk / "store", {"detector": "demo", "embedder": "demo"}
        mcmot.extract(archive / "day1-park-0.mp4", store=store, **models)
        (disk / "ballast").write_bytes(bytes(psutil.disk_usage(disk.path).free - 50 * 4096))
        with pytest.raises(mcmot.McmotError, match="No space left on device"):
            mcmot.extract(archive / "manifest.csv", store=store, **models)
        assert not mcmot.store_verify(store).faults
        assert len(mcmot.track(store, out=folder / "full-disk-tracks").frames) == 5
        assert not [file for file in store.entries(recursive=True) if file.suffix == ".draft"]
        (disk / "ballast").delete()
        assert 5 < mcmot.extract(archive / "manifest.csv", store=store, **models).reused < len(clean.frames)
