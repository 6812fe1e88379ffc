"""The rule for stale results, which `mcmot.io.revisions` states."""

import mcmot
from mcmot.io import revisions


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
