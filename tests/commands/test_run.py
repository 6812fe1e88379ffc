import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import mcmot
from mcmot.commands.demo import DEMO_CONFIG
from mcmot.config import CameraSettings, ExtractSettings, Fitted


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return mcmot.demo(tmp_path_factory.mktemp("demo"), seconds=40)


def test_the_demo_tracks_its_simulated_town_well(demo):
    assert demo.scores.camera_mean["idf1"] > 0.8
    assert demo.report.exists()


def test_one_actor_gives_the_tracks_of_a_run_in_process(tmp_path, demo):
    on_ray = mcmot.run(demo.tracks.folder / "town", out=tmp_path, config=DEMO_CONFIG, actors=1)
    assert on_ray.extraction.nodes == 1
    pd.testing.assert_frame_equal(on_ray.tracks.to_pandas(), demo.tracks.to_pandas())


def test_two_actors_give_the_same_tracks_and_try_no_connection_beyond_loopback(tmp_path, demo):
    if not all(map(shutil.which, ("strace", "unshare", "ip"))):
        pytest.skip("needs strace, unshare and ip")
    isolated = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c"]
    if subprocess.run([*isolated, "true"], check=False).returncode:
        pytest.skip("this user may not make a network namespace")
    # As on a user's machine, nothing but mcmot asks the libraries to be quiet.
    loud = {
        name: value for name, value in os.environ.items() if not re.match("HF_|RAY_|YOLO_|ULTRA|OPENVINO|CI$", name)
    }
    log = tmp_path / "calls.log"
    traced = ["strace", "-f", "--seccomp-bpf", "-o", log, "-e", "trace=connect,bind,sendto,sendmsg,sendmmsg", "-s", "0"]
    # The empty cache makes the run import ultralytics, timm and OpenVINO's converter, the libraries that phone home.
    models = ["--config", demo.tracks.folder / "settings.yaml", "--actors", "2"]
    command = [sys.executable, "-m", "mcmot", "run", demo.tracks.folder / "town", "--out", tmp_path / "out", *models]
    subprocess.run(
        [*isolated, 'ip link set lo up && exec "$@"', "sh", *map(str, traced + command)],
        env=loud | {"HOME": str(tmp_path), "MCMOT_CACHE": str(tmp_path / "cache")},
        check=True,
    )
    calls = re.findall(r'(\w+)\(.*?htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"', log.read_text())
    assert any(call == "bind" for call, _, _ in calls)
    outside = {(call, port, host) for call, port, host in calls if not re.fullmatch(r"(::ffff:)?127\..*|::1", host)}
    assert (outside, [call for call in calls if call[1] == "53"]) == (set(), [])
    pd.testing.assert_frame_equal(mcmot.Tracks.open(tmp_path / "out").to_pandas(), demo.tracks.to_pandas())


def test_run_tracks_only_its_own_footage_of_a_fuller_store(tmp_path, demo):
    video = demo.tracks.folder / "town" / "park.mp4"
    store = shutil.copytree(demo.extraction.store, tmp_path / "store")
    done = mcmot.run(video, out=tmp_path / "out", store=store, config=DEMO_CONFIG)
    assert (done.extraction.reused, list(done.tracks.recordings)) == (40, ["park"])


def test_a_users_file_in_the_output_folder_is_never_replaced(tmp_path, demo):
    (tmp_path / "tracks.parquet").write_text("mine")
    with pytest.raises(mcmot.McmotError, match="mcmot did not write it"):
        mcmot.run(demo.tracks.folder / "town", out=tmp_path, config=DEMO_CONFIG)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("tracks.parquet", "mine")]


@pytest.mark.parametrize(
    ("labels", "change", "message"),
    [
        ("frame,x,y,w,h\n1,1,1,9,9\n", {}, "has no ids"),
        ("frame,id,x,y,w,h\n", {}, "no labelled box"),
        (
            "frame,id,x,y,w,h\n1,1,1,1,9,9\n",
            {"method": "buffer", "extract": ExtractSettings(detector="demo", embedder="none")},
            "needs an --embedder",
        ),
        ("frame,id,x,y,w,h\n0,1,1,1,9,9\n", {}, "line 2: `frame`"),
        ("frame,id,x,y,w,h\n1,1,1,1,9,9\n", {"cameras": {"gate": CameraSettings()}}, "names cameras gate"),
        ("frame,id,x,y,w,h\n1,1,1,1,9,9\n", {"fitted": Fitted(embedder="other@0")}, "fitted on the embedder"),
    ],
)
def test_faulty_labels_or_a_config_for_other_footage_are_refused_before_any_work(
    tmp_path, short_town, labels, change, message
):
    (tmp_path / "labels.csv").write_text(labels)
    config = DEMO_CONFIG.model_copy(update=change)
    with pytest.raises(mcmot.McmotError, match=message):
        mcmot.run(short_town / "town", out=tmp_path / "out", labels=tmp_path / "labels.csv", config=config)
    assert not (tmp_path / "out").exists()
