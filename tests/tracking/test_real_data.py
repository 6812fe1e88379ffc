"""Floors on real footage, a little under what the defaults reach. Nothing is chosen here."""

import pytest

import mcmot


@pytest.mark.parametrize(("boxes", "idf1", "mota"), [("boxes", 0.95, 0.98), ("detections", 0.77, 0.76)])
def test_the_defaults_track_the_ai_cup_validation_pair(shared, tmp_path, boxes, idf1, mota):
    folder = shared / "data" / "aicup" / "val"
    mcmot.import_boxes(folder / f"{boxes}.csv", store=tmp_path / "store", frame_size=(1280, 720))
    tracks = mcmot.track(tmp_path / "store", out=tmp_path / "tracks")
    reached = mcmot.evaluate(tracks, labels=folder / "labels.csv").camera_mean
    assert reached["idf1"] > idf1 and reached["mota"] > mota, reached
