import json

from benchmarks.testbed.s3 import BUCKET
from mcmot.config import ExtractSettings
from mcmot.io.locations import Location
from mcmot.models.resolving import resolve_embedder


def test_a_job_trains_on_two_nodes_into_object_storage(two_nodes, folder):
    out = Location.of(f"{BUCKET}/reid")
    footage = [folder / "town", "--labels", folder / "labels.csv", "--fps", 0.25]
    job = two_nodes.submit("train.py", "reid", *footage, "--init", "demo", "--epochs", 2, "--workers", 2, "--out", out)
    assert job.wait() == 0, job.output
    assert "Training on 2 cpu worker(s)" in job.output and "Epoch 2/2" in job.output
    assert [epoch["number"] for epoch in json.loads((out / "training.json").read_bytes())["history"]] == [0, 1, 2]
    assert resolve_embedder(ExtractSettings(embedder=str(out / "best.safetensors"))).is_embedder
