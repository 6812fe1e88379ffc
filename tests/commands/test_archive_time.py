"""From an archive's files to answers on the clock."""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import av
import cv2
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from made_footage import filmed, street, write_frames, write_images, write_video
from report_pages import data_of, text_of

import mcmot
from mcmot.extraction import worker
from mcmot.footage import read_pixels
from mcmot.models.detection import Found
from mcmot.store import open_features

BERLIN = ZoneInfo("Europe/Berlin")
SCENE = street().clip(0, 190)
MODELS = {"detector": "demo", "embedder": "none", "adapt": "never"}


class BrightBlocks:
    """An engine that finds the blocks which `filmed` draws, so that the right counts are known."""

    lanes, batch_frames = 1, 8

    def hold(self, images):
        return images

    def detect(self, images, detector=None):
        blocks = [cv2.connectedComponentsWithStats((image[..., 0] > 225).astype(np.uint8))[2][1:] for image in images]
        boxes = [own[own[:, 4] > 100, :4].astype(float) for own in blocks]
        return [Found(own, np.full(len(own), 0.9), ["car"] * len(own)) for own in boxes]


@pytest.fixture(autouse=True)
def engine(monkeypatch):
    monkeypatch.setattr(worker, "start_engine", lambda *_: BrightBlocks())
    monkeypatch.setattr("mcmot.extraction.runner.is_worth_ray", lambda *_: False)


def drive(seconds, seed, enters=2):
    """Frames in which one car crosses the picture in 12 s."""
    chance = np.random.default_rng(seed)
    cars = [[(2 + 11 * (n - enters), 40, 30, 18)] * (0 <= n - enters < 12) for n in range(seconds)]
    return [filmed(SCENE, chance, 3, own) for own in cars]


def counts(tracks, tmp_path):
    mcmot.export(tracks, format="counts", out=tmp_path / "counts.csv", overwrite=True)
    return pd.read_csv(tmp_path / "counts.csv")


def frames_of(store):
    features = open_features(store)
    return features.read(features.recordings[0])[0].frames


def test_a_week_of_recorder_files_gives_one_table_on_the_local_clock(tmp_path):
    expected = {}

    def record(day):
        """Each camera films 16 s either side of 06:15 UTC, in two files. One is out on Friday's second."""
        quarter = datetime(2026, 3, day, 6, 15, tzinfo=UTC)
        for number, camera in enumerate(("ch01", "ch02", "ch03")):
            for piece, offset in enumerate((-16, 0)):
                if (day, camera, piece) != (27, "ch02", 1):
                    began = (quarter + timedelta(seconds=offset)).astimezone(BERLIN)
                    name = f"{began:%Y-%m-%d}/{camera}_{began:%Y%m%d%H%M%S}.mp4"
                    write_frames(tmp_path / "site" / name, drive(16, (day, number, piece)))
                    start = (quarter + timedelta(minutes=15 * (piece - 1))).astimezone(BERLIN)
                    expected[camera, start.isoformat()] = (1, 16)

    def run():
        done = mcmot.run(tmp_path / "site", out=tmp_path / "out", timezone="Europe/Berlin", **MODELS)
        table = counts(done.tracks, tmp_path)
        assert set(table.recording) == {"site"}
        table = table[table.seconds_filmed > 0]
        assert {(row.camera, row.start): (row.count, row.seconds_filmed) for row in table.itertuples()} == expected
        return done.extraction

    for day in range(25, 31):
        record(day)
    assert run().detected == 35 * 16
    assert {("ch01", "2026-03-28T07:00:00+01:00"), ("ch01", "2026-03-29T08:00:00+02:00")} <= expected.keys()
    record(31)
    added = run()
    assert (added.detected, added.reused) == (6 * 16, 35 * 16)


def test_ids_hold_across_a_recorders_joins(tmp_path):
    frames = drive(30, 0, enters=4)
    for n, name in enumerate(("081445", "081455", "081505")):
        write_frames(tmp_path / "site" / f"ch01_20260302{name}.mp4", frames[10 * n : 10 * n + 10])
    mcmot.extract(tmp_path / "site", store=tmp_path / "store", **MODELS)
    tracks = mcmot.track(tmp_path / "store", out=tmp_path / "out")
    table = tracks.to_pandas()
    assert (set(table.camera), table.id.nunique(), len(table)) == ({"ch01"}, 1, 12)
    assert (tracks.frames.time.tolist(), str(table.clock[0])) == (list(range(30)), "2026-03-02 08:14:49")


def test_a_manifests_start_puts_intervals_on_the_quarter_hour(tmp_path, cli):
    write_frames(tmp_path / "a.mp4", drive(30, 0))
    (tmp_path / "m.csv").write_text("camera,path,start\ng,a.mp4,2026-03-02T08:14:40+01:00\n")
    said = cli("extract", tmp_path / "m.csv", "--store", tmp_path / "s", "--detector=demo", "--embedder=none")[2]
    assert "Clock: from the manifest, in +01:00; the footage begins at 2026-03-02T08:14:40+01:00." in said
    table = counts(mcmot.track(tmp_path / "s", out=tmp_path / "out"), tmp_path)
    assert table[["start", "seconds_filmed"]].to_numpy().tolist() == [
        ["2026-03-02T08:00:00+01:00", 20],
        ["2026-03-02T08:15:00+01:00", 10],
    ]


def test_snapshots_keep_an_outage_and_a_new_day_alone_is_extracted(tmp_path):
    names = [f"north_20260302_{time}.jpg" for time in ("081458", "081459", "085500", "085501")]
    footage, options = write_images(tmp_path / "site", names), {"store": tmp_path / "store", **MODELS}
    mcmot.extract(footage, **options)
    frames = frames_of(tmp_path / "store")
    assert (frames.time.tolist(), frames.seconds_filmed().sum()) == ([0, 1, 2402, 2403], 4)
    write_images(footage, ["north_20260301_120000.jpg"])
    assert mcmot.extract(footage, **options).detected == 1
    assert [Path(source).name for source in frames_of(tmp_path / "store").source][1:] == names


def test_an_unknown_rate_is_asked_for(tmp_path):
    jpegs = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in drive(20, 0)]
    (tmp_path / "a.mjpeg").write_bytes(b"".join(jpegs))
    options = {"store": tmp_path / "store", **MODELS}
    for rate in (None, 5, 2, None):
        if rate is None:
            with pytest.raises(mcmot.McmotError, match="Give --source-fps"):
                mcmot.extract(tmp_path / "a.mjpeg", **options)
        else:
            mcmot.extract(tmp_path / "a.mjpeg", source_fps=rate, **options)
            assert frames_of(tmp_path / "store").time.tolist() == list(range(20 // rate))


@pytest.mark.parametrize("suffix", ["mp4", "png"])
def test_a_file_that_is_swapped_during_extraction_leaves_no_boxes_under_its_name(tmp_path, monkeypatch, suffix):
    file, other = tmp_path / "site" / f"1.{suffix}", tmp_path / f"other.{suffix}"
    file.parent.mkdir()
    for path, frames in ((file, drive(5, 0, enters=99)), (other, drive(5, 1, enters=0))):
        write_frames(path, frames) if suffix == "mp4" else cv2.imwrite(path, frames[0])
    with monkeypatch.context() as swapping:
        swapping.setattr(
            worker, "start_engine", lambda *_: file.rename(tmp_path / "kept") and other.rename(file) and BrightBlocks()
        )
        with pytest.raises(mcmot.McmotError, match="changed while it was being read"):
            mcmot.extract(file.parent, store=tmp_path / "store", **MODELS)
    assert not list((tmp_path / "store").glob("detections/*"))
    (tmp_path / "kept").replace(file)
    mcmot.extract(file.parent, store=tmp_path / "store", **MODELS)
    assert not len(open_features(tmp_path / "store").read("site")[0].boxes)


def test_a_reused_file_name_keeps_the_earlier_day_without_its_pixels(tmp_path):
    for day in (2, 3):
        write_frames(tmp_path / "latest.mp4", drive(16, day))
        (tmp_path / "m.csv").write_text(f"camera,path,start\ng,latest.mp4,2026-03-0{day}T08:00:00\n")
        done = mcmot.run(tmp_path / "m.csv", out=tmp_path / "out", **MODELS)
    table = counts(done.tracks, tmp_path).query("seconds_filmed > 0")
    assert table[["start", "count"]].to_numpy().tolist() == [["2026-03-02T08:00:00", 1], ["2026-03-03T08:00:00", 1]]
    assert [bool(source) for source in done.tracks.frames.source] == [False] * 16 + [True] * 16


def test_a_reused_file_name_never_lends_its_new_pixels_to_earlier_tracks(tmp_path):
    def run(day):
        (tmp_path / "m.csv").write_text(f"camera,path,start\ng,latest.mp4,2026-03-0{day}T08:00:00\n")
        return mcmot.run(tmp_path / "m.csv", out=tmp_path / str(day), store=tmp_path / "store", **MODELS).tracks

    def pictured(tracks):
        """Whether each journey has crops, and whether the video shows footage at its start and at its end."""
        journeys = data_of(text_of(tracks))["journeys"]
        with av.open(str(mcmot.render(tracks, out=tmp_path / "a.mp4", overwrite=True))) as video:
            levels = [np.median(frame.to_ndarray(format="gray")[:40]) for frame in video.decode()]
        return [bool(own["stops"][0]["shots"][0]["picture"]) for own in journeys], [levels[n] > 45 for n in (0, -1)]

    write_frames(tmp_path / "latest.mp4", drive(16, 2))
    first = run(2)
    (tmp_path / "latest.mp4").touch()
    assert pictured(first) == ([True], [True, True])
    write_frames(tmp_path / "latest.mp4", drive(16, 3))
    assert pictured(first) == ([False], [False, False])
    assert pictured(run(3)) == ([False, True], [False, True])
    assert pictured(first) == ([False], [False, False])


def test_local_times_are_not_mixed_with_placed_ones(tmp_path):
    for day in (2, 3):
        write_frames(tmp_path / str(day) / f"g_2026030{day}080000.mp4", drive(3, day))
    options = {"store": tmp_path / "store", "recording": "site", **MODELS}
    mcmot.extract(tmp_path / "2", timezone="Europe/Berlin", **options)
    with pytest.raises(mcmot.McmotError, match="Give --timezone Europe/Berlin"):
        mcmot.extract(tmp_path / "3", **options)


def as_version_1(store):
    """Strips a store down to the columns and facts that format version 1 had."""
    for kind, columns in (("manifests", 15), ("detections", 10), ("indexes", 6)):
        for file in (store / kind).iterdir():
            table = pq.read_table(file).select(range(columns))
            if kind == "indexes":
                facts = table.schema.metadata[b"mcmot.index"].partition(b', "aspect"')[0] + b"}"
                table = table.replace_schema_metadata({"mcmot.index": facts})
            pq.write_table(table, file)
    (store / "mcmot-store.json").write_text('{"version": 1}')


def test_only_what_version_1_cached_wrongly_is_redone(tmp_path, monkeypatch):
    footage, store = tmp_path / "site", tmp_path / "store"
    for name, count in (("sound", 3), ("lost", 4)):
        write_video(footage / f"{name}.mp4", count, rate=1)
    write_video(footage / "squeezed.mp4", 5, rate=1, options={"x264-params": "sar=2/1"})
    decode, read_header = worker.decode_frames, mcmot.footage.video_index.read_header
    with monkeypatch.context() as old:
        old.setattr("mcmot.footage.video_index.read_header", lambda file: read_header(file)._replace(aspect=0.0))
        old.setattr(worker, "decode_frames", lambda at, index, rows, _: decode(at, index, rows["lost" in at.name :]))
        assert mcmot.extract(footage, store=store, **MODELS).problems
    as_version_1(store)
    shutil.copytree(store, tmp_path / "old")
    redone = mcmot.extract(footage, store=store, **MODELS)
    assert (redone.detected, redone.reused, redone.problems) == (9, 3, ())
    assert [(len(view.frames), view.frames.size[0, 0]) for view in open_features(store).read("site")] == [
        (4, 96),
        (3, 96),
        (5, 192),
    ]
    mcmot.store_prune(store, confirm=bool)
    assert mcmot.extract(footage, store=store, features="again", **MODELS).detected == 0
    assert next(read_pixels(open_features(tmp_path / "old").read("site")[2].frames))[1].shape == (64, 96, 3)
