import json
import logging
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from grid_tracks import joined
from PIL import Image

import mcmot
from mcmot import McmotError
from mcmot.footage.crops import read_crops
from mcmot.formats import read_labels
from mcmot.scoring import match_boxes
from mcmot.simulation.camera_grid import CameraGrid
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import repeated_text


@pytest.fixture(scope="module")
def town(short_town, tmp_path_factory):
    """Tracks of the town's labelled boxes, the labels, and the footage."""
    folder = tmp_path_factory.mktemp("find")
    shutil.copytree(short_town / "town", folder / "town")
    mcmot.extract(folder / "town", store=folder / "store", boxes=short_town / "labels.csv", embedder="demo")
    return mcmot.track(folder / "store", out=folder / "tracks"), read_labels(short_town / "labels.csv"), folder / "town"


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    """Unlinked tracks of two recordings of the same simulated traffic, with no pixels, and its labels."""
    folder, day = tmp_path_factory.mktemp("imported"), joined(CameraGrid(41, (2, 1), 120, individuality=1).views())
    night = replace(day, recording=repeated_text("night", len(day)))
    mcmot.import_boxes(replace(Boxes.concat([day, night]), id=None), store=folder / "store", frame_size=(1280, 720))
    config = mcmot.Config(method="buffer", defaults={"threshold": 0.75, "buffer_frames": 1})
    return mcmot.track(folder / "store", out=folder / "tracks", config=config), day


@pytest.mark.parametrize("name_the_camera", [False, True])
def test_a_crop_finds_its_own_track(town, tmp_path, name_the_camera):
    tracks, _, _ = town
    large = tracks.boxes.take(np.argsort(-tracks.boxes.xywh[:, 2:].min(axis=1))[:200:40])
    hits = 0
    for row, crop in read_crops(large, tracks.frames):
        cv2.imwrite(str(tmp_path / "crop.png"), crop)
        found = mcmot.find(tracks, image=tmp_path / "crop.png", camera=large.camera[row] if name_the_camera else None)
        assert found.matches["similarity"].is_monotonic_decreasing
        hits += large.id[row] in found.matches["id"][:2].tolist()
    assert hits >= 4


def test_crops_are_the_pixels_under_their_boxes_even_at_the_frames_edge(town):
    tracks, _, footage = town
    boxes = tracks.boxes.take(np.flatnonzero((tracks.boxes.camera == "park") & (tracks.boxes.frame == 1))[[0, 0, 0]])
    boxes = replace(boxes, xywh=np.array([[100, 200, 50, 30], [-20, -20, 30, 40], [9000, 0, 5, 5]], float))
    crops = dict(read_crops(boxes, tracks.frames))
    _, frame = cv2.VideoCapture(str(footage / "park.mp4")).read()
    assert [crops[row].shape[:2] for row in range(3)] == [(30, 50), (20, 10), (5, 1)]
    assert np.abs(crops[0].astype(int) - frame[200:230, 100:150]).mean() < 3


def test_the_command_prints_matches_and_draws_them(town, cli, tmp_path):
    tracks, _, _ = town
    status, out, _ = cli("find", tracks.folder, "--id", 1, "--top", 7)
    assert status == 0
    assert len(out.splitlines()) == 9
    assert Image.open(str(tracks.folder / "find.jpg")).height > 300
    arguments = ("find", tracks.folder, "--id", 1, "--top", 2, "--json", "--out", tmp_path / "sheet.png")
    assert [match["rank"] for match in json.loads(cli(*arguments)[1])] == [1, 2]
    assert Image.open(tmp_path / "sheet.png").format == "PNG"
    assert "--overwrite" in cli(*arguments)[2]


def test_a_vehicle_is_found_in_the_other_camera_and_recording_with_no_pixels(imported, caplog):
    tracks, labels = imported
    day = tracks.boxes.take(tracks.boxes.recording == "grid-41")
    table = day.to_pandas().assign(vehicle=labels.id[match_boxes(day, labels).label_of_box])
    twice = table.groupby("vehicle").filter(lambda own: own["camera"].nunique() == 2).groupby("vehicle")["id"].unique()
    for ids in twice[twice.map(len) == 2][:3]:
        with caplog.at_level(logging.WARNING):
            found = mcmot.find(tracks, id=ids[0], recording="grid-41", top=3)
        assert found.sheet is None
        assert set(map(tuple, found.matches[["recording", "id"]].values)) == {
            ("night", ids[0]),
            ("night", ids[1]),
            ("grid-41", ids[1]),
        }
    assert twice.map(len).eq(2).sum() >= 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either"),
        ({"id": 1, "image": "a.png"}, "either"),
        ({"id": 1, "camera": "x0y0"}, "--camera names"),
        ({"id": 1}, "--recording one of: grid-41, night"),
        ({"id": 10**6}, "no vehicle 1000000"),
        ({"id": 1, "recording": "noon"}, "in a recording 'noon'"),
        ({"id": 1, "top": 0}, "--top"),
        ({"id": 1, "out": "sheet.txt"}, "ends in .jpg or .png"),
        ({"image": "no-such.png"}, "does not exist"),
        ({"image": np.zeros((9, 9, 3), np.uint8), "camera": "7"}, "--camera one of: x0y0, x1y0"),
        ({"image": np.zeros((9, 9, 3), np.uint8)}, "imported"),
        ({"image": np.zeros((9, 9))}, "BGR"),
    ],
)
def test_a_bad_query_is_explained(imported, options, message):
    with pytest.raises(McmotError, match=message):
        mcmot.find(imported[0], **options)


def test_read_only_tracks_are_searched_all_the_same(town, monkeypatch, caplog):
    def refuse(location):
        raise mcmot.McmotError(f"Cannot write {location}: Read-only file system")

    tracks, _, _ = town
    monkeypatch.setattr("mcmot.io.locations.Location.writing", refuse)
    found = mcmot.find(tracks, id=int(tracks.boxes.id[0]))
    assert len(found.matches) and found.sheet is None and "Read-only" in caplog.text
