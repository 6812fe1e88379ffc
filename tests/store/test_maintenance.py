import os
import time
from unittest.mock import Mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mcmot
from mcmot.extraction.worker import ShardWorker
from mcmot.store import importing, open_features, plans
from mcmot.store.folder import Store

DAY = 24 * 3600


def files(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def age(folder, seconds):
    for file in files(folder):
        os.utime(file, (time.time() - seconds,) * 2)


def stop_before_publishing(monkeypatch, store, table):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(importing, "publish", Mock(side_effect=KeyboardInterrupt))
        mcmot.import_boxes(table, store=store, frame_size=(96, 64))


def test_verify_finds_missing_and_damaged_shards_and_extract_rebuilds_only_them(tmp_path, extract, cli):
    done, store = extract(), tmp_path / "extracted"
    before = files(store)
    missing, damaged = (store / "detections" / f"{source.detections[0]}.parquet" for source in done.sources[:2])
    missing.unlink()
    damaged.write_bytes(before[damaged][:40] + bytes(8) + before[damaged][48:])
    with pytest.raises(mcmot.McmotError, match="mcmot store verify"):
        mcmot.track(store, out=tmp_path / "tracks", method="buffer")
    status, out, _ = cli("store", "verify", store)
    assert status == 3
    assert f"missing: {missing}" in out
    assert f"damaged, removed: {damaged}" in out
    again = extract()
    assert (again.detected, again.reused) == (3 + 4, 5)
    assert files(store) == before
    assert cli("store", "verify", store)[0] == 0


def test_prune_shows_first_and_removes_only_replaced_shards_and_old_drafts(store, boxes, cli):
    old = {
        store / kind / f"{getattr(open_features(store).sources[0], kind)[0]}.parquet"
        for kind in ("detections", "embeddings")
    }
    mcmot.import_boxes(boxes(x=5), store=store, frame_size=(96, 64))
    old.add(store / "detections" / f".{'a' * 32}.draft")
    for file in (store / "detections" / "notes.parquet", store / "readme.txt", *old):
        file.touch()
    age(store, 2 * DAY)
    (store / "detections" / f".{'b' * 32}.draft").touch()
    before = files(store)
    assert "2 file(s) in detections/" in cli("store", "prune", store)[1]
    assert files(store) == before
    cli("store", "prune", store, "--yes")
    assert before.keys() - files(store).keys() == old


def test_dropping_a_feature_set_keeps_the_detections_that_another_shares(store, boxes):
    mcmot.import_boxes(boxes(), store=store, frame_size=(96, 64), embedder="other", features="second")
    mcmot.store_prune(store, drop=["imported-2d"], confirm=bool)
    assert open_features(store).name == "second"
    assert len(list((store / "detections").iterdir())) == 1
    assert not mcmot.store_verify(store).faults


def test_a_stopped_jobs_shards_are_kept_for_a_week_or_until_the_user_gives_it_up(store, boxes, monkeypatch):
    before = files(store)
    stop_before_publishing(monkeypatch, store, boxes("friday", x=1))
    assert open_features(store).problems == ["imported camera gate of friday: its job is running, or was stopped"]
    assert not mcmot.store_prune(store, stopped_jobs=True)
    age(store, DAY)
    assert not mcmot.store_prune(store)
    assert len(mcmot.store_prune(store, stopped_jobs=True)) == 3
    age(store, 8 * DAY)
    mcmot.store_prune(store, confirm=bool)
    assert files(store) == before


def test_prune_spares_a_running_job_however_long_ago_it_started(tmp_path, extract, monkeypatch):
    store, work, pruned = tmp_path / "extracted", ShardWorker.__call__, []

    def work_then_prune(*arguments):
        outcome = work(*arguments)
        age(store, 30 * DAY)
        while min(plans.silent_seconds(Store.at(store)).values()) > DAY:
            time.sleep(0.01)
        pruned.append(mcmot.store_prune(store, confirm=bool, stopped_jobs=True))
        return outcome

    monkeypatch.setattr(plans, "BEAT_SECONDS", 0.02)
    monkeypatch.setattr(ShardWorker, "__call__", work_then_prune)
    assert not extract().problems
    assert pruned == [{}, {}, {}]
    assert not [*(store / "plans").iterdir(), *(store / "progress").iterdir()]


def test_prune_spares_what_a_job_takes_up_while_the_user_is_asked(store, boxes):
    mcmot.import_boxes(boxes(x=5), store=store, frame_size=(96, 64))
    assert len(mcmot.store_prune(store)) == 2
    assert not mcmot.store_prune(store, confirm=lambda _: mcmot.import_boxes(boxes(), store=store, frame_size=(96, 64)))
    assert not mcmot.store_verify(store).faults


def test_a_folder_of_files_that_prune_would_take_for_shards_does_not_become_a_store(tmp_path, boxes):
    (tmp_path / "detections").mkdir()
    (tmp_path / "detections" / f"{'a' * 32}.parquet").touch()
    with pytest.raises(mcmot.McmotError, match="named like a store's"):
        mcmot.import_boxes(boxes(), store=tmp_path, frame_size=(96, 64))


def test_verify_keeps_a_shard_that_it_has_no_memory_to_read(store, monkeypatch):
    before = files(store)
    monkeypatch.setattr(pq.ParquetFile, "read", Mock(side_effect=pa.ArrowMemoryError))
    with pytest.raises(mcmot.McmotError, match="too little memory"):
        mcmot.store_verify(store)
    assert files(store) == before
