import re
import shutil
import sys

import pandas as pd

import mcmot
from benchmarks.testbed.footage import FILE_FRAMES, MODELS, SHARDS
from benchmarks.testbed.kills import FOOTAGE, same_tracks
from benchmarks.testbed.nodes import WORKER
from benchmarks.testbed.s3 import BUCKET
from mcmot.io.locations import Location
from mcmot.tracks.folder import Tracks

TRIAL_ACTOR = "with_parameters.<locals>._Inner"  # what Ray Tune calls the workers of a search


def finish(process, status=0):
    assert process.wait() == status, process.output
    return process.output


def nodes_that_ran(records, name):
    return {one["node_id"] for one in records if name in (one.get("class_name"), one.get("name"))} - {None}


def test_a_head_node_gives_the_demo_footage_the_tracks_of_an_embedded_ray(one_node, folder):
    run = [folder / "town", *MODELS, "--labels", folder / "labels.csv", "--actors", 1, "--out"]
    assert "Ray Data" in finish(one_node.submit("run.py", *run, folder / "job"))
    assert "Ray Data" in finish(one_node.run([sys.executable, "-m", "mcmot", "run", *run, folder / "embedded"]))
    assert same_tracks(Tracks.open(folder / "job"), Tracks.open(folder / "embedded"))


def test_a_job_refuses_an_output_in_the_working_folder_that_ray_deletes(one_node, folder):
    output = finish(one_node.submit("track.py", folder / "store", "--method", "buffer", "--out", "tracks"), 1)
    assert "Ray deletes a job's working folder" in output


def test_jobs_extract_tune_and_track_from_s3_to_s3_on_two_nodes(two_nodes, s3, folder, clean):
    place = f"{BUCKET}/jobs"
    shipped = Location.of(mcmot.__file__).parent / "models" / "shipped"
    models = []
    for kind in ("detector", "embedder"):
        models += [f"--{kind}", weights := f"{place}/{kind}.safetensors"]
        Location.of(weights).write_bytes((shipped / f"demo-{kind}.safetensors").read_bytes())
    store, config = f"{place}/store", f"{place}/tuned/config.yaml"
    outputs = [finish(two_nodes.submit("extract.py", f"{FOOTAGE}/manifest.csv", "--store", store, *models))]
    assert "on 2 nodes" in outputs[0]
    assert same_tracks(mcmot.track(store, out=folder / "from-s3"), clean)

    search = ["--labels", f"{FOOTAGE}/labels.csv", "--space", "tuning/buffer-ranges.yaml", "--budget-seconds", 10]
    outputs.append(finish(two_nodes.submit("tune.py", store, *search, "--out", f"{place}/tuned")))
    assert len(nodes_that_ran(two_nodes.listed("actors"), TRIAL_ACTOR)) == 2

    outputs.append(finish(two_nodes.submit("track.py", store, "--config", config, "--out", f"{place}/tracks")))
    calls = [task for task in two_nodes.listed("tasks") if task["name"] == "_call"]
    last_job = max(calls, key=lambda task: task["creation_time_ms"] or 0)["job_id"]
    assert len(nodes_that_ran([task for task in calls if task["job_id"] == last_job], "_call")) == 2
    local = mcmot.track(folder / "store", config=config, out=folder / "tuned-tracks")
    assert same_tracks(Tracks.open(f"{place}/tracks"), local)

    written = [file.read_bytes() for file, info in Location.of(place).entries(recursive=True).items() if info.is_file]
    assert not [data for data in (*written, *map(str.encode, outputs)) if s3.secret.encode() in data]


def test_reprocessing_computes_only_the_new_day_and_carries_on_past_a_broken_file(two_nodes, archive, folder):
    place, manifest = f"{BUCKET}/reprocess", pd.read_csv(archive / "manifest.csv")
    day1 = manifest[manifest.recording == "day1"].assign(path=lambda rows: f"{archive}/" + rows.path)
    day1.to_csv(folder / "day1.csv", index=False)
    mcmot.extract(folder / "day1.csv", store=f"{place}/store", detector="demo", embedder="demo", features="archive")
    Location.of(f"{place}/buffer.yaml").write_bytes(b"method: buffer")
    mcmot.track(f"{place}/store", out=f"{place}/tracks", config=f"{place}/buffer.yaml")
    # The same files as the store has, at their new place; then one more, and one that is empty.
    rows = pd.concat(
        [manifest.iloc[[*day1.index, -1]], pd.DataFrame([("day2", "park", "empty.mp4")], None, list(day1))]
    )
    Location.of(f"{FOOTAGE}/empty.mp4").write_bytes(b"")
    Location.of(f"{FOOTAGE}/grown.csv").write_bytes(rows.to_csv(index=False).encode())
    where = ["--store", f"{place}/store", "--out", f"{place}/tracks", "--config", f"{place}/buffer.yaml"]
    output = finish(two_nodes.submit("reprocess.py", f"{FOOTAGE}/grown.csv", *where, *MODELS), 1)
    assert f"detected {FILE_FRAMES}, embedded {FILE_FRAMES}, reused {SHARDS * FILE_FRAMES // 2}" in output
    assert "empty.mp4: it is empty" in output
    assert re.search("exit code 3", output)
    assert list(Tracks.open(f"{place}/tracks").recordings) == ["day1", "day2"]


def test_a_path_that_the_worker_lacks_is_refused_before_any_work(two_nodes, archive, folder):
    footage = shutil.copytree(archive, two_nodes.private / "footage")
    for source, store in ((footage, folder / "never"), (archive, two_nodes.private / "never")):
        output = finish(two_nodes.mcmot("extract", source / "manifest.csv", "--store", store, *MODELS), 2)
        assert f"a local path that the cluster's node {WORKER} does not share" in output
        assert not store.exists()
