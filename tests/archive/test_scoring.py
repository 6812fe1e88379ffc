import numpy as np
import pandas as pd
import pytest

import mcmot
from mcmot.archive import scoring
from mcmot.formats import by_recording
from mcmot.simulation import random_scene


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Tracks of four recordings, and shuffled labels that lack one recording and one camera and repeat a row."""
    folder, tables = tmp_path_factory.mktemp("archive"), []
    for n in range(8):
        scene = random_scene(n, 1, detector=False, max_boxes=60).labels.to_pandas()
        names = {"recording": f"day {n // 2}", "camera": f'gate "{n % 2}",\nnorth'}
        tables.append(scene[["frame", "x", "y", "w", "h", "id"]].assign(**names))
    boxes = pd.concat(tables)
    boxes["embedding"] = list(np.random.default_rng(0).normal(size=(len(boxes), 2)))
    mcmot.import_boxes(boxes, store=folder / "store", frame_size=(3840, 2160))
    labels = pd.concat([*tables[3:], tables[3][:1]]).sample(frac=1, random_state=0)
    return mcmot.track(folder / "store", out=folder / "tracks", method="buffer"), labels


@pytest.fixture
def streamed(monkeypatch):
    def evaluate(tracks, labels):
        monkeypatch.setattr(scoring, "STREAM_BOXES", 0)
        monkeypatch.setattr(by_recording, "PIECE_BYTES", 5000)
        monkeypatch.setattr(by_recording, "PIECE_ROWS", 100)
        opened = mcmot.Tracks.open(tracks.folder)
        scores = mcmot.evaluate(opened, labels=labels)
        assert "boxes" not in vars(opened)
        return scores

    return evaluate


@pytest.mark.parametrize("form", ["frame", "labels.csv", "labels.parquet"])
def test_scores_by_recording_equal_those_of_the_whole_tables(tmp_path, archive, streamed, form):
    tracks, labels = archive
    whole = mcmot.evaluate(tracks, labels=labels).to_dict(digits=10)
    (tmp_path / "labels.csv").write_text("Labels of the gates\n" + labels.to_csv(index=False))
    labels.to_parquet(tmp_path / "labels.parquet")
    assert streamed(tracks, labels if form == "frame" else tmp_path / form).to_dict(digits=10) == whole
    assert len(whole["left_out"]) == 3


def test_a_bad_cell_deep_in_streamed_labels_is_named_by_its_line(tmp_path, archive, streamed):
    tracks, labels = archive
    labels = labels.assign(camera="gate", frame=np.where(np.arange(len(labels)) == 200, 0, labels.frame))
    labels.to_csv(tmp_path / "labels.csv", index=False)
    with pytest.raises(mcmot.McmotError, match=r"labels\.csv, line 202"):
        streamed(tracks, tmp_path / "labels.csv")


def test_labels_of_other_footage_are_refused(archive, streamed):
    tracks, labels = archive
    with pytest.raises(mcmot.McmotError, match="names no camera of this footage"):
        streamed(tracks, labels.assign(recording="elsewhere"))
