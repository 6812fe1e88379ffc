"""`version-1/` holds simulated data that format version 1 wrote. Never rewrite it: a new version gets a new folder."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import mcmot
from mcmot.store import open_features
from mcmot.tracking.cross_camera.fitted import fitted_network

KEPT = Path(__file__).with_name("version-1")


def test_a_version_1_store_gives_what_pandas_reads_from_its_shards():
    shards = pd.read_parquet(KEPT / "store" / "detections").dropna()
    features = open_features(KEPT / "store")
    views = features.read("town")
    assert [(view.camera, len(view.frames)) for view in views] == [("market", 16), ("park", 16)]
    assert sorted(x for view in views for x in view.boxes.xywh[:, 0]) == sorted(shards.x)
    assert all(len(view.boxes.embedding) == len(view.boxes) for view in views)
    assert features.settings.detector == "demo"
    assert not mcmot.store_verify(KEPT / "store").faults


def test_a_version_1_fitted_config_still_tracks_that_store(tmp_path):
    tracks = mcmot.track(KEPT / "store", config=KEPT / "tuned", out=tmp_path)
    assert tracks.config.fitted.models
    assert mcmot.evaluate(tracks, labels=KEPT / "labels.csv").camera_mean["idf1"] > 0.75


def test_the_version_1_models_have_their_say(tmp_path):
    config = mcmot.load_config(KEPT / "tuned")
    trees, network = config.fitted.models.items()

    def tracks(*models):
        own = config.model_copy(update={"fitted": config.fitted.model_copy(update={"models": dict(models)})})
        return mcmot.track(KEPT / "store", config=own, out=tmp_path).to_pandas()

    assert not tracks(trees, network).equals(tracks(network))
    # No vehicle goes from one camera to the other in these few seconds, so the network changes no track.
    assert ("market", "park") in fitted_network(dict([network])).camera_links
    with pytest.raises(mcmot.McmotError, match=r"network\.json"):
        tracks(trees, ("network.json", b"{}"))


def test_a_version_1_tracks_folder_is_scored_exported_and_tracked_into(tmp_path):
    folder = shutil.copytree(KEPT / "tracks", tmp_path / "tracks")
    shutil.copytree(KEPT / "store", folder / "store")
    written, tracks = pd.read_parquet(folder / "tracks.parquet"), mcmot.Tracks.open(folder)
    columns = ["frame", "id", "x", "y", "w", "h", "score", "filled"]
    assert tracks.to_pandas()[columns].equals(written[columns])
    assert (len(tracks.frames), list(tracks.config.fitted.models)) == (32, ["tracker.json.gz", "network.json"])
    assert mcmot.evaluate(folder, labels=KEPT / "labels.csv").camera_mean["idf1"] > 0.75
    for name in ("journeys", "counts"):
        assert len(pd.read_csv(str(mcmot.export(folder, format=name, out=tmp_path / f"{name}.csv"))))
    assert mcmot.report(folder).exists()
    assert list(mcmot.track(folder / "store", out=folder, method="buffer").recordings) == ["town"]


def test_a_version_1_tracks_folder_is_corrected(tmp_path):
    folder = shutil.copytree(KEPT / "tracks", tmp_path / "tracks")
    written = pd.read_parquet(folder / "tracks.parquet")
    corrected = mcmot.correct(folder, corrections=pd.DataFrame({"action": ["delete"], "id": [1]}))
    assert corrected.to_pandas()[written.columns].equals(written[written["id"] != 1].reset_index(drop=True))
    assert (len(corrected.frames), list(corrected.config.fitted.models)) == (32, ["tracker.json.gz", "network.json"])


def test_a_newer_store_config_or_tracks_folder_is_refused(tmp_path, store, cli):
    config = shutil.copytree(KEPT / "tuned", tmp_path / "tuned") / "config.yaml"
    config.write_text(config.read_text().replace("version: 1", "version: 9\nnew_setting: 1"))
    newer = shutil.copytree(KEPT / "store", tmp_path / "newer")
    (newer / "mcmot-store.json").write_text('{"version": 9}')
    origin = Path(mcmot.track(store, out=tmp_path / "tracks", method="buffer").folder.path) / "origin.json"
    origin.write_text(json.dumps({"version": 9}))
    for command in (
        ["track", newer, "--out", tmp_path / "out"],
        ["store", "prune", newer, "--yes"],
        ["track", KEPT / "store", "--config", config, "--out", tmp_path / "out"],
        ["export", origin.parent, "--format", "csv", "--out", tmp_path / "out"],
    ):
        status, _, message = cli(*command)
        assert status == 2
        assert re.search(r"has format version 9, and this mcmot reads \d. Upgrade mcmot.", message)
    with pytest.raises(mcmot.McmotError, match="format version 9"):
        mcmot.import_boxes(KEPT / "labels.csv", store=newer, frame_size=(768, 432))
