import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from made_footage import full_decode, write_images, write_video

import mcmot
from mcmot.config import ExtractSettings
from mcmot.footage import read_pixels
from mcmot.models.embedder import load_embedder
from mcmot.store import open_features

DEMO = {"detector": "demo", "embedder": "demo"}
FLAGS = ["--detector", "demo", "--embedder", "demo"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def video(short_town):
    return short_town / "town" / "market.mp4"


def test_a_second_run_computes_nothing_and_loads_neither_ray_nor_torch(tmp_path, video):
    assert mcmot.extract(video, store=tmp_path, **DEMO).detected == 30
    before = contents(tmp_path)
    code = (
        f"import mcmot, sys; done = mcmot.extract({str(video)!r}, store={str(tmp_path)!r}, actors=2, fps=1, **{DEMO});"
        "print(done.reused, {'ray', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "30 set()"
    assert contents(tmp_path) == before


def test_only_what_is_new_is_computed(tmp_path, short_town, video):
    footage, store = tmp_path / "day", tmp_path / "store"
    footage.mkdir()
    shutil.copy(video, footage)
    mcmot.extract(footage, store=store, detector="demo", embedder="none")
    other_embedder = mcmot.extract(footage, store=store, **DEMO)
    assert (other_embedder.detected, other_embedder.embedded) == (0, 30)
    shutil.copy(short_town / "town" / "park.mp4", footage)
    assert mcmot.extract(footage, store=store, dry_run=True, **DEMO).detected == 30
    assert mcmot.extract(footage, store=store, **DEMO).detected == 30
    (tmp_path / "moved").mkdir()
    moved = mcmot.extract(footage.rename(tmp_path / "moved" / "day"), store=store, **DEMO)
    assert moved.reused == 60
    with pytest.raises(mcmot.McmotError, match="several feature sets"):
        open_features(store)
    frames = open_features(store, moved.features).read("day")[0].frames
    assert np.array_equal(dict(read_pixels(frames))[7], full_decode(video)[7][1])


def test_given_boxes_and_their_halves_are_embedded_from_the_right_pixels(tmp_path, video):
    table = pd.DataFrame({"frame": [3, 3, 4], "x": [300, 0, 300], "y": 200, "w": 80, "h": 60})
    mcmot.extract(video, store=tmp_path, boxes=table, embedder="demo", fps=0.5, parts=True)
    (view,) = open_features(tmp_path).read("market")
    assert (view.frames.frame.tolist(), view.boxes.frame.tolist()) == (list(range(1, 30, 2)), [3, 3])
    image = full_decode(video)[2][1]
    edge = image[200:260, :80]
    crops = [edge, image[200:260, 300:380], edge[:30], edge[:, :40], edge[:, 40:]]
    expected = load_embedder(ExtractSettings(**DEMO)).embed(crops)
    assert np.allclose(np.vstack([view.boxes.embedding, view.boxes.parts[0]]), expected, atol=1e-5)
    assert not view.boxes.parts[1].any()


def test_a_cameras_frames_and_times_run_on_across_its_files(tmp_path):
    write_video(tmp_path / "a.mp4", 50)
    write_video(tmp_path / "b.mp4", 30)
    write_images(tmp_path / "c", ["1.jpg", "3.jpg"])
    (tmp_path / "list.csv").write_text("recording,camera,path,start\nr,1,b.mp4,100\nr,1,c,\nr,1,a.mp4,10\n")
    mcmot.extract(tmp_path / "list.csv", store=tmp_path / "store", **DEMO)
    frames = open_features(tmp_path / "store").read("r")[0].frames
    assert frames.frame.tolist() == [1, 26, 51, 76, 81, 83]
    assert frames.time.tolist() == pytest.approx([10, 11, 100, 101, 101.2, 103.2])
    assert [(source[-5:], number) for source, number in zip(frames.source, frames.source_frame, strict=True)][3:5] == [
        ("b.mp4", 26),
        ("1.jpg", 1),
    ]


def test_broken_files_are_listed_and_do_not_stop_the_rest(tmp_path, cli):
    footage = write_images(tmp_path / "all", ["day/a/1.jpg", "day/a/2.jpg", "day/a/3.jpg"])
    (footage / "day/a/2.jpg").write_bytes(b"no image")
    (footage / "day/b.mp4").touch()
    for _ in range(2):
        status, _, errors = cli("extract", footage, "--store", tmp_path / "store", *FLAGS)
        assert (status, "2.jpg" in errors, "b.mp4: it is empty" in errors) == (3, True, True)
    status, _, errors = cli("track", tmp_path / "store", "--out", tmp_path / "tracks", "--method", "buffer")
    assert "incomplete" in errors
    assert mcmot.Tracks.open(tmp_path / "tracks").frames.frame.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("footage", "flags", "message"),
    [
        ("gone.mp4", FLAGS, "gone.mp4: it does not exist"),
        ("notes.mp4", FLAGS, "not a video"),
        ("real.mp4", [*FLAGS, "--classes", "tram"], "no vehicle class"),
        ("real.mp4", [*FLAGS, "--device", "cuda"], "no GPU"),
        ("real.mp4", [*FLAGS, "--fps", "0"], "fps"),
        ("real.mp4", [*FLAGS, "--config", "wrong.yaml"], "unknown key"),
        ("real.mp4", ["--detector", "gone.pt"], "gone.pt does not exist"),
        ("real.mp4", ["--detector", "demo", "--embedder", "no_such_net"], "no model named no_such_net"),
        ("real.mp4", ["--embedder", "demo", "--boxes", "boxes.csv"], "no box on any sampled frame"),
    ],
)
def test_bad_input_exits_2_and_makes_no_store(tmp_path, monkeypatch, cli, footage, flags, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mcmot.models.engine.gpu_count", lambda: 0)
    write_video(tmp_path / "real.mp4", 30)
    (tmp_path / "notes.mp4").write_text("notes")
    (tmp_path / "wrong.yaml").write_text("speed: 3")
    (tmp_path / "boxes.csv").write_text("frame,x,y,w,h\n2,1,1,20,20\n")
    status, _, errors = cli("extract", footage, "--store", "store", *flags)
    assert (status, message in errors) == (2, True), errors
    assert not (tmp_path / "store").exists()


def test_a_motchallenge_sequence_runs_at_its_own_rate_unless_told(tmp_path):
    for name, rate in (("a", 2), ("b", 3)):
        write_images(tmp_path / "train" / name, [f"img1/{n:06}.jpg" for n in range(1, 6)])
        (tmp_path / "train" / name / "seqinfo.ini").write_text(f"[Sequence]\nframeRate={rate}\n")
    options = {"store": tmp_path / "store", "dry_run": True, **DEMO}
    assert mcmot.extract(tmp_path / "train/a", **options).frames == 3
    assert mcmot.extract(tmp_path / "train/b/img1", **options).frames == 2
    assert mcmot.extract(tmp_path / "train", image_fps=1, **options).frames == 10
    with pytest.raises(mcmot.McmotError, match="different frame rates"):
        mcmot.extract(tmp_path / "train", **options)


def test_given_boxes_past_the_limit_for_a_frame_are_refused(tmp_path, video):
    table = pd.DataFrame({"frame": 1, "x": np.linspace(0, 500, 5001), "y": 9, "w": 9, "h": 9})
    with pytest.raises(mcmot.McmotError, match="5,001 boxes, past the limit"):
        mcmot.extract(video, store=tmp_path, boxes=table, embedder="none")
