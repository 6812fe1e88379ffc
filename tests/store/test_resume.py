import shutil

import pytest
from made_footage import write_video

import mcmot
from mcmot.archive import tracking
from mcmot.config import save_config
from mcmot.extraction.worker import ShardWorker
from mcmot.io.outputs import claim_folder
from mcmot.store import open_features
from mcmot.store.folder import Store
from mcmot.store.manifest import ManifestFile, Recipe, write_manifest


def failing_on(monkeypatch, name, error, times=99):
    """Returns the list of the videos that workers are given."""
    work, given = ShardWorker.__call__, []

    def call(worker, task, advance):
        given.append(task.location.name)
        if task.location.name == name and given.count(name) <= times:
            raise error
        return work(worker, task, advance)

    monkeypatch.setattr(ShardWorker, "__call__", call)
    return given


def test_an_interrupted_job_is_not_readable_and_resumes_with_what_it_lacks(tmp_path, extract, monkeypatch):
    given = failing_on(monkeypatch, "c.mp4", KeyboardInterrupt, times=1)
    with pytest.raises(KeyboardInterrupt):
        extract()
    with pytest.raises(mcmot.McmotError, match="no finished feature set"):
        open_features(tmp_path / "extracted")
    planned = extract(dry_run=True)
    assert (planned.detected, planned.reused) == (5, 7)
    assert not extract().problems
    assert given == ["a.mp4", "b.mp4", "c.mp4", "c.mp4"]
    assert not mcmot.store_info(tmp_path / "extracted").unfinished_jobs


def test_a_shard_that_keeps_failing_is_given_up_and_later_commands_say_so(tmp_path, extract, monkeypatch, cli, boxes):
    given = failing_on(monkeypatch, "b.mp4", RuntimeError("CUDA out of memory"), times=3)
    (problem,) = extract().problems
    assert problem.endswith(
        "b.mp4: Sampled frames 1 to 4 are missing. It failed 3 times (RuntimeError: CUDA out of memory)."
    )
    assert given == ["a.mp4", *["b.mp4"] * 3, "c.mp4"]
    store, tracks = tmp_path / "extracted", tmp_path / "tracks"
    boxes("footage", "a").drop(columns="embedding").to_csv(tmp_path / "labels.csv")
    assert problem in cli("store", "info", store)[1]
    assert problem in cli("track", store, "--out", tracks)[2]
    assert problem in cli("evaluate", tracks, "--labels", tmp_path / "labels.csv")[2]
    assert problem in cli("export", tracks, "--format", "csv", "--out", tmp_path / "tracks.csv")[2]
    again = extract()
    assert (again.detected, again.problems) == (4, ())


def test_a_rerun_with_a_broken_file_in_a_camera_adds_nothing_to_the_store(tmp_path):
    write_video(tmp_path / "good.mp4", 3, rate=1)
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "files.csv").write_text("camera,path\ngate,empty.mp4\ngate,good.mp4\n")
    listings = []
    for _ in range(2):
        assert mcmot.extract(tmp_path / "files.csv", store=tmp_path / "s", detector="demo", embedder="none").problems
        listings.append(sorted((tmp_path / "s").rglob("*.parquet")))
    assert listings[0] == listings[1]


def test_two_recipes_that_took_one_name_at_once_stay_apart(store, boxes):
    first = open_features(store)
    write_manifest(Store.at(store), "manifests", ManifestFile(first.name, Recipe("f" * 32, None), first.sources[:1]))
    mcmot.import_boxes(boxes("friday"), store=store, frame_size=(96, 64))
    sets = {one.name: one.recordings for one in mcmot.store_info(store).feature_sets}
    assert sets == {"imported-2d": ["friday", "monday", "tuesday"], "imported-2d-ffffff": ["monday"]}


def test_a_new_day_alone_is_tracked_and_a_new_setting_needs_no_pixels(
    tmp_path, store, boxes, extract, monkeypatch, cli
):
    tracked, work = [], tracking.track_recording
    monkeypatch.setattr(
        tracking, "track_recording", lambda views, config: tracked.append(views[0].recording) or work(views, config)
    )
    mcmot.track(store, out=tmp_path / "tracks", method="buffer")
    mcmot.import_boxes(boxes("sunday"), store=store, frame_size=(96, 64))
    out = cli("track", store, "--out", tmp_path / "tracks", "--method", "buffer", "--dry-run")[1]
    assert out == "Would track 1 recording(s) and reuse 2.\n  track sunday\n"
    grown = mcmot.track(store, out=tmp_path / "tracks", method="buffer")
    assert tracked == ["monday", "tuesday", "sunday"]
    assert grown.to_pandas().equals(mcmot.track(store, out=tmp_path / "afresh", method="buffer").to_pandas())

    extract()
    shutil.rmtree(tmp_path / "footage")
    for min_score in (0.3, 0.9):
        config = mcmot.Config(method="buffer", defaults={"min_score": min_score})
        assert len(mcmot.track(tmp_path / "extracted", out=tmp_path / "blind", config=config).frames) == 12
    assert tracked[-2:] == ["footage"] * 2


def test_a_recording_with_no_track_keeps_its_place_among_the_others(tmp_path, store, boxes):
    mcmot.import_boxes(boxes("saturday").assign(score=0.01), store=store, frame_size=(96, 64))
    tracks = mcmot.track(store, out=tmp_path / "tracks", method="buffer")
    found = [(name, list(own.recording.unique()), len(frames)) for name, own, frames in tracks.by_recording()]
    assert found == [("monday", ["monday"], 9), ("saturday", [], 9), ("tuesday", ["tuesday"], 9)]


def test_a_camera_of_many_files_has_the_tracks_of_the_same_frames_in_one_file(tmp_path, boxes):
    write_video(tmp_path / "whole" / "gate.mp4", 9, rate=1)
    for count in (4, 5):
        write_video(tmp_path / f"{count}.mp4", count, rate=1)
    (tmp_path / "whole.csv").write_text("camera,path\ngate,4.mp4\ngate,5.mp4\n")
    tables = []
    for footage in ("whole", "whole.csv"):
        store = tmp_path / f"{footage}-store"
        mcmot.extract(tmp_path / footage, store=store, boxes=boxes("whole"), embedder="none")
        tables.append(mcmot.track(store, out=tmp_path / f"{footage}-tracks").to_pandas())
    assert tables[1].equals(tables[0])
    assert list(tables[1].id) == [1] * 9


def test_footage_that_comes_again_under_another_name_is_reported(tmp_path, extract, cli):
    extract()
    command = ["extract", tmp_path / "footage", "--store", tmp_path / "extracted", "--detector=demo", "--embedder=none"]
    assert "twice" not in cli(*command)[2]
    assert "now has 3 file(s) twice" in cli(*command, "--recording", "monday")[2]


def test_a_camera_with_no_date_begins_with_a_recording_whose_others_have_one(tmp_path, extract):
    extract(recording="monday")
    (tmp_path / "dated.csv").write_text("recording,camera,path,start\nmonday,d,footage/a.mp4,2026-03-01T08:00:00\n")
    mcmot.extract(tmp_path / "dated.csv", store=tmp_path / "extracted", detector="demo", embedder="none")
    assert [view.frames.time[0] for view in open_features(tmp_path / "extracted").read("monday")] == [0] * 4


def test_tracks_do_not_replace_the_fitted_models_of_a_config_in_their_folder(tmp_path, store):
    tuned, other = (mcmot.Config(method="buffer", fitted={"models": {"m.json": own}}) for own in (b"1", b"2"))
    folder = claim_folder(tmp_path / "tuned", ["config.yaml", "m.json"])
    save_config(tuned, folder / "config.yaml")
    mcmot.track(store, out=folder, config=folder)
    with pytest.raises(mcmot.McmotError, match="is a model of the config in that folder"):
        mcmot.track(store, out=folder, config=other)
    assert (folder / "m.json").read_bytes() == b"1"
