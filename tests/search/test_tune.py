"""Whole searches, on one Ray."""

import json
import os
import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import mcmot
from mcmot import McmotError
from mcmot.cli import main
from mcmot.commands.tune import _labelled_recordings
from mcmot.config import CameraSettings, Config
from mcmot.config.editing import set_camera_settings
from mcmot.config.keys import settings_key
from mcmot.io.locations import Location
from mcmot.runtime.cluster import ray_session
from mcmot.scoring import score
from mcmot.search import trials
from mcmot.search.buffer_scorers import Regrouping, Rematching
from mcmot.search.journal import Journal
from mcmot.search.results import write_results
from mcmot.search.scorers import Relinking, Retracking
from mcmot.search.segments import held_out_splits
from mcmot.search.session import Resources, Search
from mcmot.search.space import default_space
from mcmot.search.summary import read_summary
from mcmot.store import open_features
from mcmot.tables.boxes import unit_length
from mcmot.tracking.pipeline import track_recording

NOISY, CLEAR, SPARSE, UNLABELLED = "../x", "$路口 3$", "<img src=x>", "=1+1"
THRESHOLDS, SIZES = [0.2, 0.35, 0.5, 0.6, 0.75, 0.9], [1, 2, 5, 8]
GRID = f"per_camera: {{threshold: {THRESHOLDS}, buffer_frames: {SIZES}}}\n"


def traffic(recordings):
    """Vehicles that pass every camera, are sometimes hidden, and look more alike in one camera than in another."""
    random, rows = np.random.default_rng(0), []
    for recording, vehicle in product(recordings, range(40)):
        look, start = random.normal(size=12), random.integers(1, 70)
        for camera, noise in {NOISY: 0.9, CLEAR: 0.35, SPARSE: 0.5, UNLABELLED: 0.5}.items():
            for frame in range(start, start + 7) if camera != SPARSE or vehicle < 3 else ():
                if random.random() < 0.75:
                    embedding = look + noise * random.normal(size=12)
                    rows.append(
                        (
                            recording,
                            camera,
                            frame,
                            30.0 * vehicle,
                            50.0,
                            25.0,
                            25.0,
                            random.uniform(0.3, 1),
                            vehicle,
                            embedding,
                        )
                    )
    return pd.DataFrame(rows, columns=["recording", "camera", "frame", "x", "y", "w", "h", "score", "id", "embedding"])


def labelled_store(folder, recordings):
    table = traffic(recordings)
    mcmot.import_boxes(table.drop(columns="id"), store=folder / "store", frame_size=(1280, 720))
    table[table.camera != UNLABELLED].drop(columns=["embedding", "score"]).to_parquet(folder / "labels.parquet")
    return folder


def tune(folder, space, out="out", **options):
    (folder / "space.yaml").write_text(space)
    options = {"labels": folder / "labels.parquet", "space": folder / "space.yaml", "workers": 1} | options
    return mcmot.tune(folder / "store", out=folder / out, **options)


def total(counts):
    return counts.idf1 + counts.mota


@pytest.fixture(scope="module")
def ray():
    with ray_session(cpus=2):
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return labelled_store(tmp_path_factory.mktemp("tune"), "abc")


@pytest.fixture(scope="module")
def segments(folder):
    return _labelled_recordings(open_features(folder / "store"), folder / "labels.parquet")[0]


@pytest.fixture(scope="module")
def tuned(ray, folder):
    return tune(folder, GRID + "across: {threshold: [0.5, 0.7, 0.9, null]}\nplateau_tolerance: 0")


@pytest.fixture(scope="module")
def brute_force(segments):
    """The counts of each camera in each recording at each point, from the tracker and scorer alone."""
    counts = {}
    for threshold, size, segment in product(THRESHOLDS, SIZES, segments):
        config = Config(method="buffer", defaults=CameraSettings(threshold=threshold, buffer_frames=size))
        for camera, own in score(track_recording(segment.views, config), segment.labels).per_camera.items():
            counts.setdefault(camera, {}).setdefault((threshold, size), {})[segment.name] = own
    return counts


def test_every_point_scores_as_in_a_brute_force_loop_and_the_grid_is_covered_once(tuned, brute_force):
    points = tuned.points().query("stage == 'within cameras'")
    for camera, own in points.groupby("camera"):
        expected = {point: total(c["a"] + c["b"] + c["c"]) for point, c in brute_force[camera].items()}
        assert len(own) == len(expected)
        assert {(row.threshold, row.buffer_frames): row.score for row in own.itertuples()} == expected
        assert (own.point.iloc[0], own.threshold.iloc[0], own.buffer_frames.iloc[0]) == (0, 0.6, 5)
        assert own.chosen.sum() == 1


def test_the_moved_config_reproduces_the_brute_force_best_exactly(tuned, brute_force, folder, tmp_path):
    shutil.copytree(folder / "out", tmp_path / "moved")
    tracks = mcmot.track(folder / "store", out=tmp_path / "tracks", config=tmp_path / "moved/config.yaml")
    scores = mcmot.evaluate(tracks, labels=folder / "labels.parquet")
    for camera in (NOISY, CLEAR):
        assert total(scores.per_camera[camera]) == max(
            total(c["a"] + c["b"] + c["c"]) for c in brute_force[camera].values()
        )
    assert scores.to_dict() == tuned.summary["scores"]["tuned_on"]
    assert total(scores.overall) == tuned.points().query("stage == 'across cameras'").score.max()
    assert tuned.config.across.threshold is not None
    assert tuned.config.camera(NOISY).threshold < tuned.config.camera(CLEAR).threshold


def test_held_out_scores_come_from_settings_chosen_without_that_recording(tuned, brute_force):
    expected = []
    for held, (first, second) in zip("abc", ("bc", "ac", "ab"), strict=True):
        expected.append(max(brute_force[NOISY].values(), key=lambda c: total(c[first] + c[second]))[held])
    assert (
        tuned.summary["scores"]["held_out"]["per_camera"][NOISY] == (expected[0] + expected[1] + expected[2]).to_dict()
    )


def test_cameras_with_few_labels_or_none_keep_the_shared_best_and_are_named(tuned):
    assert set(tuned.config.cameras) == {NOISY, CLEAR}
    notes = tuned.summary["notes"]
    assert any("too few labels" in note and SPARSE in note for note in notes)
    assert any("no label" in note and UNLABELLED in note for note in notes)


def test_the_folder_holds_tables_and_figures_and_names_stay_text(tuned, folder):
    out = folder / "out"
    pictures = sorted(file.name for file in (out / "heat-maps/within cameras").iterdir())
    assert pictures == ["$路口 3$.png", "%2E.%2Fx.png", "%3Cimg src=x%3E.png"]
    assert (out / "buffer-size.png").read_bytes().startswith(b"\x89PNG")
    tables = (out / "tables.md").read_text()
    assert all(f"Table {n}" in tables for n in (2, 3, 4)) and " <img" not in tables
    assert read_summary(out / "config.yaml") == read_summary(out) == json.loads((out / "summary.json").read_text())
    assert read_summary(folder / "space.yaml") is None


def test_a_stopped_search_resumes_without_repeating_a_block(tuned, folder, monkeypatch):
    added, add = [], Journal.add

    def add_then_stop(journal, block):
        add(journal, block)
        added.append(block.numbers)
        if len(added) == 2:
            raise McmotError("No space left on device")

    monkeypatch.setattr(Journal, "add", add_then_stop)
    monkeypatch.setattr(trials, "BLOCK_SECONDS", 0.003)
    with pytest.raises(McmotError, match="No space left"):
        tune(folder, GRID, out="resumed")
    assert not (folder / "resumed/config.yaml").exists()
    resumed = tune(folder, GRID, out="resumed").points()
    assert sorted(np.concatenate(added)) == list(range(1, 25))
    assert resumed.score.tolist() == tuned.points().query("stage == 'within cameras'").score.tolist()


def test_ranges_are_sampled_for_hota_on_a_lone_recording(ray, tmp_path, capsys):
    folder = labelled_store(tmp_path, "a")
    space = "per_camera: {threshold: {from: 0.7, to: 0.95}, buffer_frames: {from: 1, to: 9}, min_score: [0.2, 0.5]}"
    (folder / "space.yaml").write_text(f"max_points: 96\n{space}")
    (folder / "start.yaml").write_text("defaults: {threshold: 0.99}")
    places = {"--labels": "labels.parquet", "--out": "out", "--space": "space.yaml", "--config": "start.yaml"}
    flags = [text for flag, name in places.items() for text in (flag, str(folder / name))]
    with pytest.raises(SystemExit, match="0"):
        main(
            ["tune", str(folder / "store"), *flags, "--objective", "hota", "--budget-seconds", "1e6", "--workers", "1"]
        )
    printed, summary = capsys.readouterr().out, read_summary(folder / "out")
    assert "tuned, held out" in printed and "s of a" in summary["held_out_by"] and summary["points"] >= 96
    assert any("`threshold`" in note and "lowest end" in note for note in summary["notes"])
    for camera in summary["stages"][0]["cameras"]:
        assert camera["chosen"]["score"] == summary["scores"]["tuned_on"]["per_camera"][camera["camera"]]["hota"]
        assert camera["chosen"]["score"] > camera["current"]["score"]


def test_shared_work_gives_the_same_counts_as_tracking_afresh(segments):
    random, segment, config = np.random.default_rng(1), segments[0], Config(method="buffer")
    view = segment.views[0]
    parts = unit_length(view.boxes.embedding[:, None] + random.normal(0, 0.2, (len(view.boxes), 3, 12)))
    view = view.with_boxes(replace(view.boxes, parts=parts))
    values = product([0.3, 0.8], [None, 0.4], [0.01, 0.1], [None, 0.6], [(), (((0, 0), (0.3, 0), (0, 1)),)])
    names = ("threshold", "part_threshold", "edge_margin", "min_score", "zones")
    candidates = [CameraSettings(**dict(zip(names, own, strict=True))) for own in values]
    fast, plain = (
        make(view, segment.labels_of(view.camera), config, candidates, True) for make in (Rematching, Retracking)
    )
    assert all(fast(settings).to_dict() == plain(settings).to_dict() for settings in candidates)
    fast, plain = (make(segment, segment.tracked(config), config, True) for make in (Regrouping, Relinking))
    linking = config.across.model_copy(update={"threshold": 0.7})
    assert fast(linking).to_dict() == plain(linking).to_dict()


@pytest.mark.parametrize(("threshold", "kept"), [(0.5, True), (0.999, False)])
def test_a_fit_sees_all_labels_only_after_it_wins_held_out(segments, tmp_path, threshold, kept):
    seen, start = [], Config(method="buffer", defaults=CameraSettings(threshold=0.95))

    def fit(own, config):
        seen.append([segment.name for segment in own])
        return config.model_copy(update={"defaults": CameraSettings(threshold=threshold)})

    search = Search(
        segments, start, default_space("buffer"), 1, None, Resources(Location.of(tmp_path), "", 1, 1, 0, None)
    )
    assert search.fit("threshold", fit) == kept
    assert seen == [["a", "b"], ["a", "b", "c"]][: 1 + kept]
    assert (search.config != start) == kept
    notes = write_results(search, start, False, Location.of(tmp_path)).summary["notes"]
    assert any("optimistic" in note for note in notes) == kept


def test_stretches_of_a_lone_recording_share_no_frame_and_lose_none(segments):
    splits, _ = held_out_splits(segments[:1], 4, Config())
    stretches = [split.held_out[0] for split in splits]
    assert (
        np.concatenate([own.views[0].frames.frame for own in stretches]).tolist()
        == segments[0].views[0].frames.frame.tolist()
    )
    assert sum(len(own.labels) for own in stretches) == len(segments[0].labels)
    assert all(split.held_out[0] not in split.tune_on and len(split.tune_on) == 2 for split in splits)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda labels: labels.assign(camera="cam" + labels.camera), "names no camera"),
        (lambda labels: labels.assign(x=labels.x / 2, y=labels.y / 2, w=12.5, h=12.5), "scale were 2 by 2"),
        (lambda labels: labels.assign(y=400.0), "no box that overlaps"),
    ],
)
def test_labels_that_do_not_fit_are_refused_before_anything_is_written(folder, change, message):
    with pytest.raises(McmotError, match=message):
        tune(folder, GRID, out="refused", labels=change(pd.read_parquet(folder / "labels.parquet")))
    assert not (folder / "refused").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "learned"}, "only `buffer` reads"),
        ({"workers": 0}, "above 0"),
        ({"out": "labels.parquet"}, "is a file"),
    ],
)
def test_bad_options_are_refused(folder, options, message):
    with pytest.raises(McmotError, match=message):
        tune(folder, GRID, **options)


def test_a_config_that_mcmot_did_not_write_is_not_replaced(folder):
    (folder / "mine").mkdir()
    (folder / "mine/config.yaml").write_text("method: buffer")
    with pytest.raises(McmotError, match="did not write it"):
        tune(folder, GRID, out="mine")


def test_zones_drawn_into_a_tuned_config_survive_the_next_search(tuned, folder):
    shutil.copytree(folder / "out", out := folder / "edited")
    set_camera_settings(Location.of(out / "config.yaml"), {CLEAR: {"zones": [[(0, 0), (0.1, 0), (0, 0.1)]]}})
    with pytest.raises(McmotError, match="has been edited"):
        tune(folder, GRID, out="edited")
    again = tune(folder, "name: again\nper_camera: {threshold: [0.5, 0.7]}", out="edited", config=out)
    assert again.config.camera(CLEAR).zones
    assert any("itself tuned" in note for note in again.summary["notes"])
    assert {file.parent.name for file in out.rglob("*.png")} == {"again"}


def test_the_report_says_when_tracks_did_not_use_what_the_search_chose(tuned, folder, tmp_path):
    shutil.copytree(folder / "out", config := tmp_path / "tuned")

    def warns():
        tracks = mcmot.track(folder / "store", out=tmp_path / "tracks", config=config)
        return b"other settings than this search chose" in mcmot.report(tracks).read_bytes()

    assert not warns()
    set_camera_settings(Location.of(config / "config.yaml"), {CLEAR: {"zones": [[(0, 0), (0.1, 0), (0, 0.1)]]}})
    assert warns()


def test_a_camera_that_sets_a_default_value_differs_from_one_that_inherits():
    own, inherited = (Config(defaults={"threshold": 0.3}, cameras={"a": entry}) for entry in ({"threshold": 0.6}, {}))
    assert settings_key(own) != settings_key(inherited)


def test_ignored_regions_count_as_in_evaluate_and_the_labels_clean_no_reported_run(ray, tmp_path):
    """In the ignored region a look-alike takes the labelled vehicle's id at frame 3, which costs one switch."""
    rows = [(frame, 10, [1, 0.5 * (frame >= 3), 0]) for frame in range(1, 31)]
    rows += [(3, 300, [1, 0, 0]), *((frame, 400, [0, 0, 1]) for frame in range(1, 31))]
    boxes = pd.DataFrame(rows, columns=["frame", "x", "embedding"]).assign(recording="s", camera="s", y=10, w=20, h=20)
    mcmot.import_boxes(boxes, store=tmp_path / "store", frame_size=(640, 360))
    target = '<target_list><target id="1"><box left="10" top="10" width="20" height="20"/></target></target_list>'
    frames = "".join(f'<frame num="{frame}">{target}</frame>' for frame in range(1, 31))
    region = '<ignored_region><box left="200" top="0" width="400" height="100"/></ignored_region>'
    (labels := tmp_path / "s.xml").write_text(f'<sequence name="s">{region}{frames}</sequence>')
    found = tune(tmp_path, "per_camera: {threshold: [0.6, 0.7]}", labels=labels)
    scores = mcmot.evaluate(mcmot.track(tmp_path / "store", out=tmp_path / "t", config=found.folder), labels=labels)
    assert (scores.overall.false_positives, scores.overall.switches) == (0, 1)
    assert found.summary["scores"]["tuned_on"] == scores.to_dict()
    assert found.summary["scores"]["held_out"]["overall"]["boxes"] == 30
    assert found.points().mota.min() > 0.9


def test_only_the_frames_that_a_cvat_task_holds_are_tuned_on(ray, tmp_path):
    boxes = pd.DataFrame({"frame": range(1, 61), "embedding": [[1, 0]] * 60}).assign(x=10, y=10, w=20, h=20)
    mcmot.import_boxes(boxes, store=tmp_path / "store", frame_size=(640, 360))
    task = "<start_frame>0</start_frame><stop_frame>40</stop_frame><frame_filter>step=2</frame_filter>"
    track = "".join(f'<box frame="{frame}" xtl="10" ytl="10" xbr="30" ybr="30"/>' for frame in range(0, 41, 2))
    labels = tmp_path / "task.xml"
    labels.write_text(f'<annotations><meta><task>{task}</task></meta><track id="0">{track}</track></annotations>')
    found = tune(tmp_path, "per_camera: {threshold: [0.6, 0.7]}", labels=labels)
    held_out = found.summary["scores"]["held_out"]["overall"]
    assert (held_out["mota"], held_out["boxes"], found.points().mota.min()) == (1, 21, 1)


def test_more_workers_than_cores_do_not_start_more_processes(folder, monkeypatch):
    def refuse(address, cpus):
        raise McmotError(f"{cpus} cores")

    monkeypatch.setattr("mcmot.commands.tune.has_cluster", lambda address: False)
    monkeypatch.setattr("mcmot.search.session.ray_session", refuse)
    with pytest.raises(McmotError, match=f"^{os.cpu_count()} cores"):
        tune(folder, GRID, out="many", workers=100_000)


def test_a_lost_worker_costs_no_point(ray, segments, tmp_path):
    driver, marker = os.getpid(), tmp_path / "died"

    class DiesOnce(Rematching):
        def __call__(self, settings):
            if os.getpid() != driver and not marker.exists():
                marker.touch()
                os._exit(1)
            return Rematching.__call__(self, settings)

    space, resources = default_space("buffer"), Resources(Location.of(tmp_path), "", 1, 1, 0, None)
    with Search(segments[:2], Config(method="buffer"), space, 1, None, resources) as search:
        search.run(space.stages[:1], prepare=DiesOnce)
    assert marker.exists()
    assert search.outcomes[0].block.numbers.tolist() == list(range(616))
