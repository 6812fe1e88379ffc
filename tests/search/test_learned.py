"""Refining `learned` with labels."""

from dataclasses import replace

import numpy as np
import pytest

import mcmot
from mcmot.config import Config
from mcmot.scoring import score
from mcmot.search.learned_refining import CLEANING, LINKING, refine
from mcmot.search.segments import whole_segment
from mcmot.search.space import default_space
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames
from mcmot.tables.views import split_views
from mcmot.tracking.pipeline import track_within

SIZE = (1280, 720)


def recording(name, camera="gate", lane=400):
    """Cars pass in a lane, and the detector often takes a sign above it for one. Returns the boxes and the labels."""
    rng, rows = np.random.default_rng(list(name.encode())), []
    for vehicle in range(40):
        speed, shape = rng.uniform(150, 200), rng.uniform((100, 60), (130, 80))
        rows += [(5 * vehicle + n + 1, 30 + n * speed, lane, *shape, vehicle) for n in range(6)]
    rows += [(frame, 600, 100, 90, 60, -1) for frame in range(1, 201) if rng.random() < 0.9]
    table = np.array(rows)
    boxes = Boxes(
        recording=repeated_text(name, len(rows)),
        camera=repeated_text(camera, len(rows)),
        frame=table[:, 0].astype(np.int64),
        xywh=table[:, 1:5] + rng.normal(0, 1, (len(rows), 4)),
        id=table[:, 5].astype(np.int64),
    )
    return replace(boxes, id=None, score=rng.uniform(0.4, 0.55, len(rows))), boxes.take(boxes.id >= 0)


def segment(*arguments, **options):
    boxes, labels = recording(*arguments, **options)
    return whole_segment(split_views(boxes, Frames.covering(boxes, SIZE)), labels)


def mota(segment, config):
    return score(track_within(segment.views[0], config).boxes, segment.labels).overall.mota


@pytest.fixture(scope="module")
def refined():
    return refine([segment(name) for name in "abc"], Config(), stages=LINKING + CLEANING, embedder=None)


def test_labels_teach_what_simulation_cannot_know(refined):
    assert mota(segment("d"), Config()) < 0.5
    assert mota(segment("d"), refined) > 0.95


def test_a_camera_never_seen_in_fitting_is_tracked_as_with_no_labels(refined):
    view = segment("d", camera="bridge").views[0]
    assert track_within(view, refined).boxes.to_arrow().equals(track_within(view, Config()).boxes.to_arrow())


def test_a_moved_camera_does_no_worse_than_with_no_labels(refined):
    moved = segment("d", lane=170)
    assert mota(moved, refined) >= mota(moved, Config())


def test_too_few_labels_leave_the_config_as_it_is():
    boxes, labels = recording("a")
    few, config = boxes.take(boxes.frame < 4), Config()
    short = whole_segment(split_views(few, Frames.covering(few, SIZE)), labels)
    assert refine([short], config, stages=LINKING + CLEANING, embedder=None) is config


def test_the_default_space_holds_only_settings_of_learned():
    space = default_space("learned")
    assert space.settings_of("learned") and not space.settings_of("buffer")


def test_tune_writes_a_config_that_track_uses(tmp_path):
    boxes, labels = (Boxes.concat(tables) for tables in zip(*map(recording, "abcd"), strict=True))
    mcmot.import_boxes(boxes, store=tmp_path / "store", frame_size=SIZE)
    (tmp_path / "space.yaml").write_text("shared: {link_probability: [0.2, 0.4]}")
    mcmot.tune(tmp_path / "store", labels=labels, out=tmp_path / "tuned", space=tmp_path / "space.yaml", workers=1)
    tracks = mcmot.track(tmp_path / "store", out=tmp_path / "tracks", config=tmp_path / "tuned/config.yaml")
    assert mcmot.evaluate(tracks, labels=labels).overall.mota > 0.95
