"""The contract between the tracker and its trees."""

import gzip
import json
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import pytest

from mcmot import McmotError
from mcmot.config import CameraSettings
from mcmot.scoring import Scores, score
from mcmot.simulation import random_scene
from mcmot.tracking.learned.association.tracker import Tracker
from mcmot.tracking.learned.association.windows import Window, WindowResult, stitch
from mcmot.tracking.learned.model_files import checked_forests, pack, unpack
from mcmot.tracking.learned.models import SHIPPED_FOLDER, base_name, read_refined, shipped
from mcmot.tracking.learned.scene import Scene
from mcmot.tracking.learned.stages import REFINING_STAGES, STAGES
from mcmot.training.tracker.simulated import train_tracker
from mcmot.training.tracker.trees import forest_of

NAMES = tuple("abcde")
VERSION_1 = Path(__file__).parents[1] / "store/version-1/tuned/tracker.json.gz"


@pytest.fixture(scope="module")
def boosted():
    rng = np.random.default_rng(0)
    features = rng.integers(-20, 20, (1000, 5)).astype(np.float32)
    truth = features[:, 0] * features[:, 1] + rng.normal(0, 30, 1000) > features[:, 2]
    options = {"objective": "binary", "verbosity": -1, "num_threads": 1}
    booster = lightgbm.train(options, lightgbm.Dataset(features, truth), 20)
    return pack({"stage": forest_of(booster, NAMES)}), features, booster.predict(features, raw_score=True)


def load(content, offered=NAMES):
    return checked_forests(unpack(content, "mine"), {"stage": offered}, "mine")["stage"]


def edited(content, **changes):
    return gzip.compress(json.dumps(json.loads(gzip.decompress(content)) | changes).encode())


def test_a_stored_forest_predicts_what_lightgbm_does_even_after_features_are_added(boosted):
    content, features, expected = boosted
    assert load(content)(features) == pytest.approx(expected, abs=2e-3)
    assert (load(content, tuple("xabycde"))(np.insert(features, [0, 2], 7, axis=1)) == load(content)(features)).all()


def test_joined_forests_add_up(boosted):
    first = load(boosted[0])
    second = replace(first, feature=4 - first.feature)
    assert (first + second)(boosted[1]) == pytest.approx(first(boosted[1]) + second(boosted[1]), abs=1e-4)


@pytest.mark.parametrize(("offered", "cause"), [("abxde", "unknown feature `c`"), ("acbde", "`b` out of order")])
def test_renamed_or_reordered_features_are_refused(boosted, offered, cause):
    with pytest.raises(McmotError, match=cause):
        load(boosted[0], tuple(offered))


def test_a_damaged_or_newer_model_is_refused(boosted):
    content = boosted[0]
    lists = load(content).to_lists()
    changes = [
        {"names": ["a"]},
        {"middle": [99] * len(lists["middle"])},
        {"value": [0]},
        {"starts": []},
        {"first": None},
    ]
    files = [edited(content, forests={"stage": lists | change}) for change in changes]
    for damaged in [*files, b"", b"text", gzip.compress(b"[1]"), content[:-20]]:
        with pytest.raises(McmotError, match="mine is damaged"):
            load(damaged)
    with pytest.raises(McmotError, match="Upgrade mcmot"):
        load(edited(content, version=99))


def test_no_two_features_share_a_name():
    for names in (*STAGES.values(), *REFINING_STAGES.values()):
        assert len(set(names)) == len(names)


def test_a_tuned_model_keeps_the_base_that_it_was_boosted_on():
    model = read_refined(VERSION_1.read_bytes())
    assert model.base.name == "trees-1.json.gz" and model.forests
    assert base_name(model.base) == "2d3dc17716590f17f80718a2ae725365", "Released trees must never change."
    for file in SHIPPED_FOLDER.iterdir():
        assert read_refined(pack(model.forests, base=base_name(file), footprints={})).base == file
        assert shipped(file).keys() <= STAGES.keys()
    with pytest.raises(McmotError, match="trees that this mcmot lacks"):
        read_refined(pack(model.forests, base="other", footprints={}))


def test_trees_fitted_on_a_few_scenes_track_unseen_ones():
    forests = checked_forests(unpack(pack(train_tracker(16, {})), "new"), STAGES, "new")
    scores = Scores()
    for simulated in (random_scene(seed, 1, detector=False) for seed in range(8)):
        scene, frames = Scene.of(simulated.view), len(simulated.view.frames)
        tracker = Tracker(scene, forests)
        result = WindowResult.of(scene, tracker.track(CameraSettings()))
        scores += score(stitch(scene.view, [Window(0, 0, frames, frames)], [result]).boxes, simulated.labels)
    assert forests.keys() == STAGES.keys()
    assert scores.overall.idf1 > 0.75
