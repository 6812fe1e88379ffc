"""The GPUs are logical: Ray places actors by them, and the actors then compute on the CPU."""

import shutil

import pytest
import torch
import yaml

import mcmot
from benchmarks.testbed.footage import MODELS
from benchmarks.testbed.kills import FOOTAGE, same_tracks
from benchmarks.testbed.nodes import HEAD, PROJECT, WORKER
from benchmarks.testbed.s3 import BUCKET

MANIFEST = f"{FOOTAGE}/manifest.csv"


@pytest.fixture
def autoscaling(one_node):
    """A head that believes it came from cluster.yaml, cut down to one worker. The tests start that worker."""
    cluster = yaml.safe_load((PROJECT / "cluster.yaml").read_text()) | {"max_workers": 1}
    cluster["available_node_types"]["gpu-spot"]["resources"] = {"CPU": 2, "GPU": 2}
    one_node.offer(cluster)
    return one_node


def test_the_job_waits_for_a_gpu_worker_and_places_the_actors_asked_for(autoscaling, folder, clean):
    store = f"{BUCKET}/gpus"
    job = autoscaling.mcmot("extract", MANIFEST, "--store", store, *MODELS, "--actors", 3, "--adapt", "never")
    job.wait_for(lambda: "Waiting up to 900 s for a GPU worker" in job.output)
    autoscaling.start_worker(cpus=2, gpus=2, own_models=True)
    job.wait_for(lambda: len(autoscaling.actors(WORKER)) == 3)
    assert not autoscaling.actors(HEAD)
    assert job.wait() == 0, job.output
    assert "3 actor(s) with 0.5 CPU and 0.5 GPU each" in job.output
    (node,) = [node["node_id"] for node in autoscaling.listed("nodes") if node["resources_total"].get("GPU")]
    actors = [one for one in autoscaling.listed("actors") if one["node_id"] == node and "Shard" in one["class_name"]]
    assert [one["required_resources"] for one in actors] == [{"CPU": 0.5, "GPU": 0.5}] * 3
    assert same_tracks(mcmot.track(store, out=folder / "gpu-tracks"), clean)


def test_the_wait_for_a_worker_ends(autoscaling):
    job = autoscaling.mcmot("extract", MANIFEST, "--store", f"{BUCKET}/waited", *MODELS, "--wait-seconds", 2)
    assert job.wait() == 2, job.output
    assert job.output.rstrip().splitlines()[-1].startswith("Error: No GPU worker joined within 2 s.")
    assert "Traceback" not in job.output


def test_a_gpu_that_cannot_come_is_refused_at_once(one_node, folder):
    job = one_node.mcmot("extract", MANIFEST, "--store", folder / "no-gpu", *MODELS, "--device", "cuda")
    assert job.wait() == 2, job.output
    assert "the cluster has no GPU" in job.output
    assert not (folder / "no-gpu").exists()


def test_no_shard_is_lost_to_a_gpu_that_fails_on_every_call(one_node, folder, clean):
    one_node.gpu_faults.mkdir()
    try:
        one_node.start_worker(cpus=2, gpus=2)
        job = one_node.mcmot("extract", MANIFEST, "--store", folder / "bad-gpu", *MODELS, "--actors", 2)
        assert job.wait() == 0, job.output
    finally:
        shutil.rmtree(one_node.gpu_faults)
    assert f"of node {WORKER} keeps failing" in job.output and "ECC" in job.output
    assert "raylet" not in job.output and ".cc:" not in job.output
    assert same_tracks(mcmot.track(folder / "bad-gpu", out=folder / "bad-gpu-tracks"), clean)


def test_a_gpu_that_torch_cannot_use_is_refused_and_not_taken_for_a_cpu(one_node, folder):
    if torch.cuda.is_available():
        pytest.skip("this machine's GPU works")
    one_node.start_worker(gpus=1, pretend=False)
    job = one_node.mcmot("extract", MANIFEST, "--store", folder / "no-driver", *MODELS, "--actors", 1)
    assert job.wait() == 2, job.output
    assert f"No working device is left. GPU 0 of node {WORKER}: torch cannot use the GPU" in job.output
    assert not list((folder / "no-driver").glob("detections/*"))
