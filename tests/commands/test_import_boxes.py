import numpy as np
import pandas as pd
import pytest

import mcmot

TABLE = pd.DataFrame(
    {"recording": "r", "camera": ["007", "007", "b"], "frame": [1, 11, 21], "x": 5, "y": 5, "w": 9, "h": 9}
)


def test_frames_run_to_the_recordings_last_box_in_steps_of_every(tmp_path):
    first, second = mcmot.import_boxes(TABLE, store=tmp_path, frame_size=(99, 50), source_fps=5, every=5).read("r")
    assert (first.camera, first.frames.frame.tolist()) == ("007", [1, 6, 11, 16, 21])
    assert (first.boxes.time.tolist(), second.boxes.time.tolist()) == ([0, 2], [4])


def test_the_tables_own_times_are_kept_and_spread_over_empty_frames(tmp_path):
    view = mcmot.import_boxes(TABLE.assign(time=[10, 40, 70]), store=tmp_path, frame_size=(99, 50)).read("r")[0]
    assert view.frames.time[[0, 5, 10, 20]].tolist() == [10, 25, 40, 70]


def test_embeddings_come_back_at_unit_length_under_the_embedders_name(tmp_path):
    table = TABLE.assign(embedding=[[3.0, 4.0]] * 3)
    features = mcmot.import_boxes(table, store=tmp_path, frame_size=(99, 50), embedder="mine")
    assert features.embedder == "mine-2d"
    assert np.allclose(features.read("r")[0].boxes.embedding, [0.6, 0.8])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"x": 500}, {}, "Check --frame-size"),
        ({"frame": 2}, {"every": 5}, "No box lies on frames 1, 6, 11"),
        ({"frame": 900_000_000}, {}, "past the limit"),
        ({"time": [9, 3, 1]}, {}, "`time` falls"),
        ({}, {"every": 0}, "above 0"),
        ({}, {"source_fps": 1e-320}, "above 0"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(tmp_path, change, options, message):
    with pytest.raises(mcmot.McmotError, match=message):
        mcmot.import_boxes(TABLE.assign(**change), store=tmp_path / "s", frame_size=(99, 50), **options)
    assert not (tmp_path / "s").exists()
