"""Adapting, as `extract` and `run` do it, on one camera of the simulated town.

The user's detector is the demo's at a size at which it is nearly blind. But for one test, teaching is replaced by
handing back the same weights at a size at which they see, so every check and verdict is a real one.
"""

import base64
import functools
import json
import re
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
import yaml
from safetensors import safe_open

import mcmot
from mcmot.adaptation import adapter, checking, start, student, teaching
from mcmot.adaptation.adapter import Adapter
from mcmot.config import load_config
from mcmot.errors import McmotError
from mcmot.extraction.runner import Runner
from mcmot.extraction.timelines import ClipTimeline
from mcmot.models import openvino_engine, resolving
from mcmot.models.cache import SHIPPED
from mcmot.models.checkpoints import detector_bytes, load_detector
from mcmot.store import maintenance, open_features
from mcmot.store.checks import read_checks
from mcmot.store.folder import Store

ROOT = Path(__file__).parents[2]
FRAMES = 20
BLIND = {"detector": "demo", "detector_size": 64, "embedder": "none"}


def film(path, frames, light=1.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as video:
        height, width = frames[0].shape[:2]
        stream = video.add_stream("libx264", 1, {"preset": "ultrafast", "threads": "1"}, width=width, height=height)
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.convertScaleAbs(frame, alpha=light), "bgr24")))
        video.mux(stream.encode())
    return path


def write_config(path, **extract):
    path.write_text(yaml.safe_dump({"extract": BLIND | extract}))
    return path


def files(store):
    return {file: file.stat().st_mtime_ns for file in store.rglob("*") if file.is_file()}


def kill(*_):
    raise KeyboardInterrupt


def forbid(monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, lambda *_: pytest.fail(f"{name} was called"))


@pytest.fixture(scope="module", autouse=True)
def _compiled_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(openvino_engine, "_CompiledNetwork", functools.cache(openvino_engine._CompiledNetwork))
        yield


@pytest.fixture(scope="module")
def town(short_town, tmp_path_factory):
    """The camera's frames, the stand-in student, and a store in which that has won."""
    folder = tmp_path_factory.mktemp("adapted")
    with av.open(short_town / "town/market.mp4") as video:
        frames = [frame.to_ndarray(width=512, height=288, format="bgr24")[64:256, 96:416] for frame in video.decode()]
    seeing = detector_bytes(load_detector(SHIPPED / "demo-detector.safetensors")[0], 320)
    footage, config = film(folder / "monday/market.mp4", frames[:FRAMES]), write_config(folder / "blind.yaml")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(adapter, "_LEAST_FRAMES", FRAMES)
        patch.setattr(adapter, "_taught", lambda *_: seeing)
        done = mcmot.extract(footage, store=folder / "store", config=config)
    return SimpleNamespace(
        frames=frames[:FRAMES], all_frames=frames, seeing=seeing, footage=footage, config=config, done=done
    )


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    def refuse(name):
        raise McmotError(f"Cannot download the detector {name}.")

    monkeypatch.setattr(resolving, "_download_detector", refuse)
    monkeypatch.setattr(adapter, "_LEAST_FRAMES", FRAMES)


@pytest.fixture
def lessons(town, monkeypatch):
    """The cameras that have been taught."""
    cameras = []
    monkeypatch.setattr(adapter, "_taught", lambda camera, *_: cameras.append(camera.name) or town.seeing)
    return cameras


@pytest.fixture
def store(town, tmp_path):
    return Path(shutil.copytree(town.done.store, tmp_path / "store"))


@pytest.fixture
def extract(town, tmp_path):
    def call(footage=town.footage, **options):
        return mcmot.extract(footage, **{"store": tmp_path / "store", "config": town.config} | options)

    return call


@pytest.fixture
def another(town, tmp_path):
    """Films the same traffic in other light, as `recording/camera`."""
    return lambda name, light=0.95, count=FRAMES: film(tmp_path / f"{name}.mp4", town.frames[:count], light)


def boxes_of(done):
    features = open_features(done.store, done.features, sources=done.sources)
    return features.read(features.recordings[0])[0].boxes


def test_a_taught_student_is_stored_as_safetensors_that_detector_takes(town, tmp_path, monkeypatch, cli):
    monkeypatch.setattr(student, "STEPS", 2)
    monkeypatch.setattr(teaching, "LEAST_LABELS", 10)
    monkeypatch.setattr(checking, "_MOST_FRAMES", 3)
    monkeypatch.setattr(Adapter, "_wins", lambda *_: True)
    dusk, store = film(tmp_path / "dusk.mp4", town.all_frames, 0.6), tmp_path / "store"
    config = write_config(tmp_path / "config.yaml", detector_size=320)
    status, out, err = cli("extract", dusk, "--store", store, "--config", config, "--adapt", "always")
    assert status == 0 and re.search(r"dusk: the detector finds about \d+%.*Adapting it to 1 camera", err, re.S)
    assert re.search(r"dusk: Finds .* of the moving traffic \(\d+% before adapting", out)
    (weights,) = (store / "detectors").iterdir()
    assert f"adapted detector: {weights}" in cli("store", "info", store)[1]
    with safe_open(weights, "numpy") as taught, safe_open(SHIPPED / "demo-detector.safetensors", "numpy") as teacher:
        assert any((taught.get_tensor(name) != teacher.get_tensor(name)).any() for name in teacher.keys())  # noqa: SIM118
    elsewhere = mcmot.extract(dusk, store=tmp_path / "other", detector=weights, embedder="none", adapt="never")
    own = open_features(store).read(elsewhere.sources[0].recording)[0].boxes
    assert len(own) and np.array_equal(own.xywh, boxes_of(elsewhere).xywh)


def test_the_stored_boxes_are_the_students_and_the_verdict_says_what_it_gained(town, extract):
    check = town.done.checks["market"]
    assert check.reason == "taught" and check.found_before < 0.5 and check.found_after > 0.9 and not check.is_poor
    plain = extract(adapt="never")
    assert (
        not plain.checks and (boxes_of(town.done).confidence > 0.5).sum() > 3 * (boxes_of(plain).confidence > 0.5).sum()
    )


def test_a_rerun_and_another_embedder_or_rate_need_no_new_check(town, store, extract, monkeypatch):
    forbid(monkeypatch, Adapter, "check")
    before = files(store / "checks") | files(store / "detectors") | files(store / "manifests")
    assert extract().reused == FRAMES and before.items() <= files(store).items()
    embedded, sparser = extract(embedder="demo"), extract(fps=0.2)
    assert (embedded.detected, embedded.embedded, sparser.detected) == (0, FRAMES, FRAMES / 5)
    assert embedded.checks == sparser.checks == town.done.checks


def test_a_killed_job_resumes_with_its_student(town, extract, lessons, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Runner, "run", kill)
        extract()
    forbid(monkeypatch, Adapter, "check")
    assert extract().sources == town.done.sources and lessons == ["market"]


def test_a_new_day_keeps_the_student_also_after_a_day_with_nothing_to_judge(town, store, extract, another, monkeypatch):
    forbid(monkeypatch, Adapter, "find_student")
    quiet, busy = (
        extract(another("tuesday/market", count=3), recording="tuesday"),
        extract(another("wednesday/market"), recording="wednesday"),
    )
    assert quiet.checks["market"].found_after is None and busy.checks["market"].found_after > 0.9
    assert quiet.checks["market"].choice == busy.checks["market"].choice == town.done.checks["market"].choice
    assert (busy.detected, len(mcmot.store_info(store).feature_sets)) == (FRAMES, 1)


def rewrite_check(store, **facts):
    (file,) = (store / "checks").iterdir()
    file.write_text(json.dumps(json.loads(file.read_text()) | facts))


def test_a_student_that_has_declined_stays_until_a_better_one_is_taught(town, store, extract, another, monkeypatch):
    monkeypatch.setattr(adapter, "is_good", lambda trial: False)
    monkeypatch.setattr(adapter, "_CHANGE", -1)
    monkeypatch.setattr(adapter, "_taught", lambda *_: "too weak")
    check = extract(another("tuesday/market"), recording="tuesday").checks["market"]
    assert (check.reason, check.choice) == ("too weak", town.done.checks["market"].choice)


def test_a_camera_that_was_too_dark_to_teach_is_taught_once_its_detector_sees_more(
    store, extract, another, lessons, monkeypatch
):
    rewrite_check(store, reason="too weak", choice={}, found_before=0, found_after=0)
    monkeypatch.setattr(Adapter, "_found", lambda *_: 0.4)
    assert extract(another("tuesday/market"), recording="tuesday").checks["market"].reason == "taught"


def test_a_second_camera_is_checked_on_ray_and_shares_the_student(town, store, extract, another, monkeypatch):
    monkeypatch.setattr(Runner, "shares_out", lambda *_: True)
    monkeypatch.setattr(cv2, "getNumberOfCPUs", lambda: 1)
    for step in ("check", "find_student"):  # In this process alone.
        forbid(monkeypatch, Adapter, step)
    check = extract(another("square")).checks["square"]
    assert (check.reason, check.choice) == ("shared", town.done.checks["market"].choice)
    assert len(list((store / "detectors").iterdir())) == 1


def test_a_student_that_is_no_better_is_not_kept(town, tmp_path, extract, lessons):
    (weights := tmp_path / "seeing.safetensors").write_bytes(town.seeing)
    options = {"config": None, "detector": weights, "embedder": "none"}
    check = extract(adapt="always", **options).checks["market"]
    assert (check.reason, check.choice.student, lessons) == ("no gain", "", ["market"])
    assert not (tmp_path / "store/detectors").exists()
    assert extract(**options).reused == FRAMES  # The set stays one that always adapts.


@pytest.fixture
def no_start(monkeypatch, tmp_path):
    """The user's detector is too large to start from, and nothing published is at hand."""
    monkeypatch.setattr(start, "_SMALL_PARAMETERS", 0)
    monkeypatch.setattr(start, "PUBLISHED", "yolo-small.pt")
    monkeypatch.chdir(tmp_path)


def test_with_no_start_the_camera_is_named_as_poor_everywhere_until_one_is_there(
    town, tmp_path, no_start, lessons, monkeypatch, cli
):
    out, poor = (
        tmp_path / "out",
        r"market: Finds about \d+% of the moving traffic.*no small detector.*Do not trust its counts",
    )
    command = ("run", town.footage, "--out", out, "--config", town.config)
    status, printed, err = cli(*command)
    assert status == 0 and "Cannot fetch yolo-small.pt" in err and re.search(poor, printed) and not lessons
    assert re.search(poor, cli("store", "info", out / "store")[1])
    assert re.search(poor, cli("track", out / "store", "--out", tmp_path / "tracks")[2])
    assert "Do not trust its counts" in (out / "report.html").read_text()
    assert cli("export", out, "--format", "workbook", "--out", tmp_path / "survey.xlsx")[0] == 0
    with zipfile.ZipFile(tmp_path / "survey.xlsx") as book:
        assert any(re.search(poor.encode(), book.read(name)) for name in book.namelist())

    (tmp_path / "yolo-small.safetensors").write_bytes(town.seeing)
    monkeypatch.setattr(start, "PUBLISHED", "yolo-small.safetensors")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("mcmot.extraction.job._carry_out", kill)
        mcmot.extract(town.footage, store=out / "store", config=town.config)
    status, printed, _ = cli(*command)
    assert status == 0 and f"detected {FRAMES}" in printed and "before adapting" in printed and lessons == ["market"]
    assert "Do not trust its counts" not in (out / "report.html").read_text()


def test_the_report_shows_the_verdict_and_as_much_of_its_frame_as_is_allowed(town, tmp_path, monkeypatch):
    monkeypatch.setattr(cv2, "rectangle", lambda *_: None)  # Drawn boxes are sharp in any picture.
    tracks, detail = mcmot.track(town.done.store, out=tmp_path / "tracks"), {}
    for pictures in ("all", "blurred", "none"):
        page = Path(mcmot.report(tracks, pictures=pictures).path).read_text()
        (picture,) = re.findall(r'before adapting the detector[^}]*"picture": ?(?:null|"[^,]+,([^"]+)")', page)
        if picture:
            image = cv2.imdecode(np.frombuffer(base64.b64decode(picture), np.uint8), cv2.IMREAD_GRAYSCALE)
            detail[pictures] = cv2.Laplacian(image, cv2.CV_32F).std()
    assert sorted(detail) == ["all", "blurred"] and detail["blurred"] < 0.5 * detail["all"]


def test_the_verdict_counts_only_boxes_that_are_stored(town, tmp_path, extract):
    (weights := tmp_path / "seeing.safetensors").write_bytes(town.seeing)
    done = extract(config=None, detector=weights, embedder="none", min_score=0.999)
    assert not len(boxes_of(done)) and done.checks["market"].is_poor


def test_footage_that_could_not_be_read_for_its_check_is_checked_by_the_next_job(extract, lessons, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ClipTimeline, "read", lambda *_: {})
        assert "tries again" in extract().checks["market"].verdict
    done = extract()
    assert (done.checks["market"].reason, done.detected) == ("taught", FRAMES)


@pytest.mark.parametrize(("kind", "is_damaged"), [("checks", True), ("detectors", True), ("detectors", False)])
def test_verify_finds_a_lost_check_or_student_and_extract_makes_it_again(
    town, store, extract, lessons, cli, kind, is_damaged
):
    assert not mcmot.store_verify(store).faults
    (file,) = (store / kind).iterdir()
    file.write_bytes(file.read_bytes()[:-4] + b"1234") if is_damaged else file.unlink()
    status, out, _ = cli("store", "verify", store)
    assert status == 3 and f"{'damaged, removed' if is_damaged else 'missing'}: {file}" in out and "1 of 1 shard" in out
    assert [fault.is_damaged for fault in mcmot.store_verify(store).faults] == [False]
    if is_damaged:
        done = extract()
        assert (done.checks["market"].choice, done.detected) == (town.done.checks["market"].choice, 0)
        assert file.exists() and not mcmot.store_verify(store).faults


@pytest.mark.parametrize("kind", ["checks", "detectors"])
def test_a_damaged_check_or_student_is_named(town, store, cli, kind):
    (file,) = (store / kind).iterdir()
    file.write_bytes(file.read_bytes()[:100])
    status, _, err = cli("extract", town.footage, "--store", store, "--config", town.config, "--fps", 0.1)
    assert status == 2 and f"{file} is damaged. Remove it" in err


def test_prune_keeps_a_sets_checks_and_students_and_a_dropped_sets_for_a_week(town, store, monkeypatch):
    def unused(**options):
        return {file.parent.name for file in mcmot.store_prune(store, **options)} & {"checks", "detectors"}

    assert not unused(drop=[town.done.features])
    monkeypatch.setattr(maintenance, "ABANDONED_SECONDS", -1)
    assert not unused() and unused(drop=[town.done.features]) == {"checks", "detectors"}


def test_a_dry_run_checks_nothing_and_writes_nothing(town, store, tmp_path, another, cli):
    before, footage = files(store), another("square")
    for place in (store, tmp_path / "new"):
        status, out, err = cli("extract", footage, "--store", place, "--config", town.config, "--dry-run")
        assert status == 0 and "Would check 1 camera" in err and f"would detect {FRAMES}" in out
    assert files(store) == before and not (tmp_path / "new").exists()


def test_a_released_set_keeps_its_detector_and_stays_the_only_one_unless_adapt_is_given(tmp_path, another, extract):
    store = shutil.copytree(ROOT / "tests/store/version-1/extracted", tmp_path / "store")
    (old,), footage = mcmot.store_info(store).feature_sets, another("square", count=2)
    options = {"config": None, "detector": "demo", "embedder": "demo"}
    joined = extract(footage, **options)
    assert (joined.features, joined.checks, len(mcmot.store_info(store).feature_sets)) == (old.name, {}, 1)
    for change in ({"embedder": "none"}, {"features": "renamed"}):
        assert extract(footage, **options | change).detected == 0
    typed = extract(footage, adapt="auto", **options)
    assert typed.features != old.name and list(typed.checks) == ["square"]


def test_tuned_configs_given_boxes_and_the_papers_config_do_not_adapt(tmp_path, another, extract):
    footage, demo = another("square", count=2), {"detector": "demo", "embedder": "demo"}
    (boxes := tmp_path / "boxes.csv").write_text("frame,x,y,w,h\n1,10,10,40,30\n")
    paper = load_config(ROOT / "tuning/paper.yaml")
    cases = [{"config": ROOT / "tests/store/version-1/tuned", **demo}, {"config": paper, **demo}, {"boxes": boxes}]
    for number, options in enumerate(cases):
        done = extract(footage, store=tmp_path / f"store-{number}", **options)
        assert done.settings.adapt == "never" and not read_checks(Store.open(done.store))
    with pytest.raises(McmotError, match="no detector to adapt"):
        extract(footage, boxes=boxes, adapt="always")


@pytest.mark.parametrize("size", [(16, 16), (108, 192)])
def test_tiny_upright_and_grey_frames_are_checked(town, tmp_path, extract, monkeypatch, size):
    monkeypatch.setattr(adapter, "_LEAST_FRAMES", FRAMES + 1)
    (folder := tmp_path / "odd").mkdir()
    for number, frame in enumerate(town.frames, 1):
        cv2.imwrite(str(folder / f"{number}.png"), cv2.cvtColor(cv2.resize(frame, size), cv2.COLOR_BGR2GRAY))
    assert [check.reason for check in extract(folder).checks.values()] in (["no traffic"], ["too short"])
