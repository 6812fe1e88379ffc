"""The rule for stale results, which `mcmot.io.revisions` states."""

import shutil
from pathlib import Path

import numpy as np

import mcmot
from mcmot.io import revisions
from mcmot.store import open_features


def test_any_change_to_the_package_renews_the_tracks(store, tmp_path, monkeypatch):
    package = tmp_path / "package"
    (package / "store").mkdir(parents=True)
    monkeypatch.setattr(revisions, "_PACKAGE", package)
    monkeypatch.setattr("mcmot.archive.tracking.code_revision", revisions.code_revision.__wrapped__)
    where = {"out": tmp_path / "tracks", "method": "buffer"}
    for text in ("one", "two"):
        (package / "store" / "reading.py").write_text(text)
        assert not mcmot.plan_tracking(store, **where).reused
        mcmot.track(store, **where)
        assert not mcmot.plan_tracking(store, **where).to_track


def test_a_setting_renews_the_tracks_only_if_it_shapes_them(store, tmp_path):
    def to_track(**settings):
        config = mcmot.Config(method="buffer", **settings)
        return mcmot.plan_tracking(store, out=tmp_path / "tracks", config=config).to_track

    mcmot.track(store, out=tmp_path / "tracks", method="buffer")
    assert not to_track(cameras={"gate": {"lines": {"stop": [[0, 0.5], [1, 0.5]]}}}, classes={"truck": "Heavy"})
    assert (
        to_track(cameras={"gate": {"threshold": 0.1}}) == to_track(across={"threshold": 0.9}) == ["monday", "tuesday"]
    )


def test_the_released_shards_are_reused_and_are_still_what_extraction_gives(tmp_path):
    """If the second half fails, raise `SHARD_REVISION`: stores would mix two kinds of shard."""
    kept = Path(__file__).with_name("version-1")
    old, new = shutil.copytree(kept / "extracted", tmp_path / "old"), tmp_path / "new"
    done = [mcmot.extract(kept / "market.mp4", store=own, detector="demo", embedder="demo") for own in (old, new)]
    assert [(one.reused, one.detected) for one in done] == [(3, 0), (0, 3)]
    then, now = (open_features(own).read(done[0].sources[0].recording)[0].boxes for own in (old, new))
    sure = then.take(then.score > 0.5)
    assert len(sure) > 5
    for frame, xywh, embedding in zip(sure.frame, sure.xywh, sure.embedding, strict=True):
        distance = np.abs(now.xywh - xywh).max(axis=1) + 1000 * (now.frame != frame)
        # Processors with and without bf16 differ by less than this.
        assert distance.min() < 2 and now.embedding[distance.argmin()] @ embedding > 0.97
