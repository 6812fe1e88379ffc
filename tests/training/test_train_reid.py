import json
import math
import os
import shutil
import signal
import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch

import mcmot
from mcmot import McmotError
from mcmot.config import ExtractSettings
from mcmot.io.outputs import claim_folder
from mcmot.models.reid import ReidNetwork, load_reid
from mcmot.models.resolving import resolve_embedder
from mcmot.training.folder import BEST
from mcmot.training.reid.task import ReidLearner
from mcmot.training.settings import REID_RECIPES, ReidRecipe, load_recipe
from mcmot.training.workers import WorkerGroup, plan_workers

SHORT = {"epochs": 6, "learning_rate": 0.003, "dimensions": 16, "held_out": 0.3, "device": "cpu"}


@pytest.fixture(scope="module")
def crops(write_crops, tmp_path_factory):
    return write_crops(tmp_path_factory.mktemp("crops"))


@pytest.fixture(scope="module")
def trained(crops, tiny_network, tmp_path_factory):
    return mcmot.train_reid(crops, out=tmp_path_factory.mktemp("trained"), init=tiny_network, **SHORT)


def test_training_lifts_the_held_out_scores_and_writes_curves(trained):
    assert trained.best.scores["mAP"] > trained.history[0].scores["mAP"] + 0.1
    assert trained.best.scores["mAP"] == max(epoch.scores["mAP"] for epoch in trained.history)
    folder = trained.weights.parent
    assert {file.name for file in folder.entries()} >= {
        "best.safetensors",
        "curves.png",
        "history.csv",
        "training.json",
    }
    history = pd.read_csv(str(folder / "history.csv"))
    assert list(history) == ["epoch", "mAP", "rank-1", "seconds", "triplet loss", "center loss", "identity loss"]


def test_the_best_checkpoint_is_an_embedder_that_gives_the_reported_test_score(trained, crops):
    weights = resolve_embedder(ExtractSettings(embedder=str(trained.weights)))
    assert weights.card == {"size": 32, "dimensions": 16}
    network, vectors = load_reid(weights.path), []
    for name in ("image_query", "image_test"):
        images = [cv2.resize(cv2.imread(str(file)), (32, 32))[..., ::-1] for file in sorted((crops / name).iterdir())]
        vectors.append(torch.nn.functional.normalize(network(torch.tensor(np.stack(images)).permute(0, 3, 1, 2) / 255)))
    assert trained.test["rank-1"] == pytest.approx(((vectors[0] @ vectors[1].T).argmax(1).numpy() == range(10)).mean())


def test_the_three_losses_of_a_step_equal_a_worked_example():
    network = ReidNetwork("test_resnet", 32, 2)
    network.features, network.norm = lambda _: torch.tensor([[0.0, 0], [3, 4], [0, 1]]), torch.nn.Identity()
    learner = ReidLearner(network, 2, None, load_recipe(ReidRecipe, REID_RECIPES, "paper"))
    learner.classifier.data = torch.eye(2)
    losses = learner({"images": torch.zeros(3), "identity": torch.tensor([0, 0, 1])})
    identity = (math.log(2) + math.log(1 + math.e) + math.log(1 + 1 / math.e)) / 3
    expected = {"triplet": 5 - 1 + 0.6, "center": 0.0005 * (25 + 1) / 3 / 2, "identity": identity}
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(expected, rel=1e-4)


KILLED_AFTER_EPOCH_3 = """
import logging, os, signal, sys, json, mcmot
log = logging.getLogger("mcmot.training.workers")
log.setLevel(logging.INFO)
log.addFilter(lambda note: note.getMessage().startswith("Epoch 3/") and os.kill(os.getpid(), signal.SIGKILL))
mcmot.train_reid(**json.loads(sys.argv[1]))
"""


def test_a_killed_training_resumes_at_its_epoch_and_ends_as_an_unbroken_one(trained, crops, tiny_network, tmp_path):
    call = {"data": str(crops), "out": str(tmp_path), "init": str(tiny_network), **SHORT}
    threads = os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    killed = subprocess.run([sys.executable, "-c", KILLED_AFTER_EPOCH_3, json.dumps(call)], env=threads)
    assert killed.returncode == -signal.SIGKILL
    before = pd.read_csv(tmp_path / "history.csv")
    assert list(before["epoch"]) == [0, 1, 2, 3]
    resumed = mcmot.train_reid(**call)
    assert list(resumed.to_pandas()["seconds"][:4]) == pytest.approx(list(before["seconds"]), abs=1e-9)
    assert [epoch.losses for epoch in resumed.history] == [
        pytest.approx(one.losses, rel=1e-3) for one in trained.history
    ]
    assert not (tmp_path / "state.safetensors").exists()


def test_a_finished_training_is_kept_unless_it_may_be_overwritten(trained, crops, tiny_network, tmp_path):
    out = shutil.copytree(str(trained.weights.parent), tmp_path / "out")
    assert mcmot.train_reid(crops, out=out, init=tiny_network, **SHORT).history == trained.history
    with pytest.raises(McmotError, match=r"other `epochs`.*--overwrite"):
        mcmot.train_reid(crops, out=out, init=tiny_network, **SHORT | {"epochs": 1})
    assert (out / "best.safetensors").read_bytes() == trained.weights.read_bytes()
    assert (
        len(mcmot.train_reid(crops, out=out, init=tiny_network, overwrite=True, **SHORT | {"epochs": 1}).history) == 2
    )


def test_overwriting_keeps_the_starting_weights_until_an_epoch_replaces_them(
    crops, tiny_network, tmp_path, monkeypatch
):
    monkeypatch.setattr(WorkerGroup, "train", lambda *_: sys.exit())
    best = shutil.copy(tiny_network, str(claim_folder(tmp_path, [BEST, "training.json"]) / BEST))
    (tmp_path / "training.json").write_text("{}")
    with pytest.raises(McmotError, match="missing or damaged"):
        mcmot.train_reid(crops, out=tmp_path, init=best, **SHORT)
    with pytest.raises(SystemExit):
        mcmot.train_reid(crops, out=tmp_path, init=best, overwrite=True, **SHORT)
    assert (tmp_path / BEST).read_bytes() == tiny_network.read_bytes()


def test_init_chains_a_second_stage_on_footage_with_labels(trained, short_town, tmp_path, cli):
    footage = [short_town / "town", "--labels", short_town / "labels.csv", "--fps", 0.25, "--device", "cpu"]
    options = ["--init", trained.weights, "--recipe", "paper", "--epochs", 1, "--learning-rate", 1e-9]
    status, out, notes = cli("train", "reid", *footage, *options, "--out", tmp_path)
    assert status == 0, notes
    assert "Epoch 1/1" in notes and "held-out mAP" in notes and f"--embedder {tmp_path}/best.safetensors" in out
    first, second = (
        safetensors.torch.load_file(str(file)) for file in (trained.weights, tmp_path / "best.safetensors")
    )
    assert torch.allclose(first["neck.weight"], second["neck.weight"], atol=1e-6)


@pytest.mark.parametrize(
    ("vehicles", "message"),
    [
        ({"train": [3, 8, 9]}, r"Too few identities: .*image_train has 3 .*\(0003, 0008, 0009\)"),
        ({"train": range(1, 13), "test": [12, 13]}, "vehicle 0012 is in both image_train and image_query"),
    ],
)
def test_bad_identities_are_named_before_anything_is_written(write_crops, tmp_path, vehicles, message):
    with pytest.raises(McmotError, match=message):
        mcmot.train_reid(write_crops(tmp_path / "data", **vehicles), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backbone": "no_such_net"}, "--backbone: timm has no model named no_such_net"),
        ({"init": "gone.safetensors"}, r"--init: .*gone\.safetensors does not exist"),
        ({"epoch": 3}, "Did you mean `epochs`"),
        ({"recipe": "best"}, "Give balanced or paper"),
        ({"labels": "labels.csv"}, "takes no --labels"),
    ],
)
def test_bad_options_are_refused_with_their_name(crops, tmp_path, options, message):
    with pytest.raises(McmotError, match=message):
        mcmot.train_reid(crops, out=tmp_path, device="cpu", **options)


def test_a_crew_has_a_worker_for_each_live_gpu_and_never_more_than_the_cluster_can_bring():
    head, node = {"CPU": 2.0}, {"CPU": 16.0, "GPU": 4.0}
    assert plan_workers([head, node], [], "auto", None) == WorkerGroup(4, True, 4, True)
    assert plan_workers([head], [head, node, node], "auto", None) == WorkerGroup(1, True, 4, True)
    assert plan_workers([head], [head, node, node], "auto", 8) == WorkerGroup(8, True, 4, True)
    assert plan_workers([head], [], "auto", 2) == WorkerGroup(2, False, 1, True)
    with pytest.raises(McmotError, match="need a GPU each, but Ray has 0"):
        plan_workers([head], [], "cuda", None)
