from dataclasses import replace

import numpy as np
import pytest
from grid_tracks import idf1, joined, linked, spanning

from mcmot.answers import visit_of_box
from mcmot.config import Config, load_config, save_config
from mcmot.io.locations import Location
from mcmot.search.cross_camera import fit_network
from mcmot.search.segments import LabelledSegment
from mcmot.simulation.camera_grid import CameraGrid, visit_tracks
from mcmot.tables.columns import repeated_text


class Tracked(LabelledSegment):
    """A piece whose tracks within each camera are the true ones."""

    def tracked(self, config):
        return visit_tracks(self.views)


@pytest.fixture(scope="module")
def days():
    """Six recordings of one network, with other vehicles in each. On the odd ones, one clock is 40 s ahead."""
    views, days = CameraGrid(seed=21, vehicles=1500, individuality=0.5).views(), []
    for day in range(6):
        days.append([])
        for view in views:
            boxes = view.boxes.take(view.boxes.id % 6 == day)
            ahead = 40 * (day % 2) * (view.camera == "x1y0")
            boxes = replace(boxes, recording=repeated_text(str(day), len(boxes)), time=boxes.time + ahead)
            frames = replace(view.frames, time=view.frames.time + ahead)
            days[-1].append(replace(view, recording=str(day), boxes=boxes, frames=frames))
    return days


def segment(views, *, linked_labels=True):
    labels = joined(views)
    labels = labels if linked_labels else replace(labels, id=visit_of_box(labels))
    return Tracked(views[0].recording, views, labels, frozenset(view.camera for view in views))


@pytest.fixture(scope="module")
def fitted(days):
    return fit_network([segment(day) for day in days[:4]], Config(), "grid", pytest.fail)


def quiet(views, fifth):
    """A fifth of the vehicles: too few to learn a network from."""
    return [view.with_boxes(view.boxes.take(view.boxes.id % 5 == fifth)) for view in views]


@pytest.mark.parametrize("day", [4, 5], ids=["same clocks", "one clock ahead"])
def test_a_fitted_network_links_recordings_too_quiet_to_learn_from(days, fitted, day):
    recordings = [quiet(days[day], fifth) for fifth in range(5)]
    with_labels, without = (
        np.mean([idf1(linked(truth, models), truth) for truth in recordings]) for models in (fitted.fitted.models, {})
    )
    assert with_labels > max(0.9, without + 0.1)


def test_a_fitted_network_survives_saving_and_records_its_embedder(fitted, tmp_path):
    save_config(fitted, Location.of(tmp_path / "config.yaml"))
    assert load_config(tmp_path).fitted == fitted.fitted
    assert fitted.fitted.embedder == "grid"


def test_labels_that_were_never_linked_are_named_and_teach_nothing(days, fitted):
    segments = [*(segment(day) for day in days[:4]), *(segment(day, linked_labels=False) for day in days[4:])]
    skipped = []
    assert fit_network(segments, Config(), "grid", skipped.append) == fitted
    assert skipped == ["4", "5"]


def test_nothing_is_fitted_where_no_labels_are_linked(days):
    config = Config()
    assert fit_network([segment(days[0], linked_labels=False)], config, "grid", lambda name: None) is config


def test_a_fitted_network_links_next_to_nothing_once_the_cameras_share_no_vehicle(days, fitted):
    assert spanning(linked([days[n][n] for n in range(6)], fitted.fitted.models)) <= 0.01


def test_a_camera_that_was_never_fitted_is_linked_too(days):
    config = fit_network([segment(day[:4]) for day in days[:4]], Config(), "grid", pytest.fail)
    found = linked(days[4], config.fitted.models)
    assert np.isin(found[5].boxes.id, joined(found[:4]).id).mean() > 0.2
    assert idf1(found, days[4]) > idf1(linked(days[4]), days[4]) - 0.01
