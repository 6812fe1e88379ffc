"""Linking by lanes, speeds, sizes and timing, on the simulated corridor."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from grid_tracks import joined, spanning, with_columns

from mcmot.config import AcrossSettings
from mcmot.simulation.corridor import Corridor, link_scores
from mcmot.tables.boxes import unit_length
from mcmot.tables.frames import Frames
from mcmot.tables.views import split_views
from mcmot.tracking.cross_camera import discovery, link_cameras, rhythm, streams
from mcmot.tracking.cross_camera.appearance import Appearance
from mcmot.tracking.cross_camera.ends import track_ends
from mcmot.tracking.cross_camera.estimation import Teachers, densities
from mcmot.tracking.cross_camera.gates import find_gates
from mcmot.tracking.cross_camera.metric import adapted
from mcmot.tracking.cross_camera.pairs import CameraTracks, Pairs
from mcmot.tracking.cross_camera.visits import Visits

JAM = Corridor(site=7, blind_metres=70, seconds=150)
STREET = Corridor(site=16, motorway=False, blind_metres=15)
pytestmark = pytest.mark.filterwarnings("error")


@cache
def filmed(corridor):
    return corridor.views()


def bare(views):
    return with_columns(views, embedding=lambda boxes: None)


def linked(views, **settings):
    own = with_columns(views, id=lambda boxes: boxes.id * (2 * len(boxes) + 1) % 2**20)
    return link_cameras(own, AcrossSettings(**settings), {})


def assert_linked(views, recall, precision=0.95):
    found = link_scores(linked(views), views)
    assert found.recall >= recall
    assert found.precision >= precision


def test_a_jam_is_linked_across_a_blind_stretch_although_appearance_is_weak():
    def blurred(boxes):
        noise = np.random.default_rng(len(boxes)).normal(size=(boxes.id.max() + 1, boxes.embedding.shape[1]))
        return unit_length(boxes.embedding + boxes.embedding.std(axis=0) * noise[boxes.id])

    assert_linked(with_columns(filmed(JAM)[:2], embedding=blurred), 0.93)


@pytest.mark.parametrize(
    "corridor", [STREET, Corridor(site=0, blind_metres=-15, seconds=90)], ids=["street", "overlap"]
)
def test_neighbouring_cameras_are_linked_without_embeddings(corridor):
    assert_linked(bare(filmed(corridor)), 0.9)


def test_timing_links_whatever_the_clocks_say():
    first, second = bare(filmed(STREET)[:2])
    assert_linked([first, replace(second, frames=replace(second.frames, time=second.frames.time - 90))], 0.9)


def test_timing_keeps_to_the_longest_travel_time():
    first, second = bare(filmed(STREET)[:2])
    late = replace(second, frames=replace(second.frames, time=second.frames.time + 90))
    assert spanning(linked([first, late], max_travel_seconds=30)) == 0


def test_a_swaying_camera_gives_the_links_of_a_still_one():
    first, second = bare(filmed(STREET)[:2])
    shift = np.random.default_rng(0).normal(0, 30, (len(second.frames), 2))
    boxes = replace(second.boxes, xywh=second.boxes.xywh + np.pad(shift[second.step], ((0, 0), (0, 2))))
    assert_linked([first, replace(second, boxes=boxes, frames=replace(second.frames, shift=shift))], 0.9)


def test_a_long_stream_is_followed_in_stretches(monkeypatch):
    monkeypatch.setattr(streams, "_STRETCH", 80)
    assert_linked(bare(filmed(Corridor(site=0, blind_metres=-15, seconds=90))[:2]), 0.9)


def test_a_large_network_finds_its_streams_without_trying_all(monkeypatch):
    monkeypatch.setattr(discovery, "_ALWAYS_TRIED", 0)
    monkeypatch.setattr(discovery, "_TRIED_PER_GATE", 1)
    strangers = [replace(view, camera=f"far {view.camera}") for view in filmed(replace(STREET, site=15))]
    truth = filmed(STREET)[:2]
    assert link_scores(linked(bare([*truth, *strangers]))[:2], truth).recall > 0.9


@pytest.mark.parametrize("embeddings", [True, False])
@pytest.mark.parametrize("corridor", [JAM, STREET, replace(STREET, site=15)], ids=["jam", "street", "busy street"])
def test_strangers_stay_apart_although_their_signals_keep_the_same_times(corridor, embeddings):
    views = [filmed(replace(corridor, day=day))[day] for day in range(3)]
    assert spanning(linked(views if embeddings else bare(views))) == 0


def test_parked_vehicles_and_single_boxes_link_nothing():
    views = bare(filmed(STREET))
    parked = with_columns(views, xywh=lambda boxes: np.c_[boxes.id, boxes.id, np.full((len(boxes), 2), 40.0)])
    single = [view.with_boxes(view.boxes.take(np.sort(np.unique(view.boxes.id, True)[1]))) for view in views]
    assert np.isnan(joined(linked(parked) + linked(single)).link_probability).all()


def test_a_gate_is_passed_between_frames():
    """The same traffic, filmed on the even and on the odd seconds, passes at the same times."""
    view, passed = filmed(Corridor(site=0, blind_metres=-15, seconds=90))[2], []
    for phase in range(2):
        half = view.with_boxes(view.boxes.take(view.boxes.frame % 2 == phase))
        visits = Visits.of(half)
        [gate] = find_gates(track_ends(half, visits)[1])
        vehicle = half.boxes.id[np.unique(visits.of_box, return_index=True)[1]]
        passed.append(dict(zip(vehicle[gate.tracks], gate.time, strict=True)))
    errors = [passed[0][vehicle] - passed[1][vehicle] for vehicle in passed[0].keys() & passed[1].keys()]
    assert streams.spread(np.array(errors)) < 0.5  # their last frames are 1 s apart or more


def test_no_link_speaks_for_itself():
    rng = np.random.default_rng(0)
    column, target = rng.normal(size=(2, 12))
    teachers = Teachers.of(np.arange(12), np.ones(12))
    # A fit to noise that had seen its own targets would correlate with them.
    predictions = teachers.predict(target, [column, *rng.normal(size=(8, 12))])
    assert np.corrcoef(predictions, target)[0, 1] < 0.1
    np.testing.assert_allclose(teachers.predict(3 * column + 1, [column]), 3 * column + 1, atol=0.9)


def test_densities_equal_a_sum_of_kernels():
    values = np.round(np.random.default_rng(0).normal(size=100) * 32) / 32
    expected = np.exp(-(((values[:, None] - values) / 0.1) ** 2) / 2).mean(axis=1) / (0.1 * np.sqrt(2 * np.pi))
    np.testing.assert_allclose(densities(values, np.array([0.1]))[0], expected, rtol=1e-6)


def test_the_forward_pass_equals_a_product_of_matrices():
    ratios = np.random.default_rng(0).gamma(2, 0.5, (30, 40)).astype(np.float32)
    moves, lags = np.eye(40) * (1 - 2 * rhythm._DRIFTS.sum()), np.arange(40)
    for step, chance in zip((rhythm._NEAR, rhythm._FAR, rhythm._FARTHEST), rhythm._DRIFTS, strict=True):
        for way in (-step, step):
            moves[lags, (lags + way).clip(0, 39)] += chance
    belief = np.full(40, 1 / 40)
    for ratio in ratios:
        belief = moves @ belief * ratio
    assert rhythm._follow(ratios)[1] == pytest.approx(np.log(belief.sum()), abs=1e-3)


@pytest.mark.parametrize("related", [True, False])
def test_the_adapted_score_learns_what_one_view_turns_into_but_never_its_own_links(related):
    rng, count = np.random.default_rng(0), 200
    one = rng.normal(size=(count, 16))
    other = related * one @ np.linalg.qr(rng.normal(size=(16, 16)))[0] + rng.normal(0, 0.5, (count, 16))
    a, b = (CameraTracks(None, Appearance(unit_length(own), None, None), [], []) for own in (one, other))
    i, j = np.tile(np.arange(count), 2), np.r_[:count, 1:count, 0]
    score = adapted(Pairs(a, b, i, j, rng.normal(size=len(i)), i, len(i)), (i == j) * 1.0).score
    wins = (score[:count] > score[count:]).mean()
    assert wins > 0.85 if related else wins < 0.58


def test_lanes_that_each_keep_a_lag_of_their_own_are_linked_without_embeddings():
    view = bare(filmed(Corridor(site=0, blind_metres=-15, seconds=150)))[0]
    visits = Visits.of(view)
    [gate] = find_gates(track_ends(view, visits)[1])
    delay = np.zeros(len(visits), np.int64)
    delay[gate.tracks] = 20 + np.rint(5 * gate.lane)
    boxes = replace(
        view.boxes,
        time=None,
        frame=view.boxes.frame + delay[visits.of_box],
        camera=view.boxes.camera.rename_categories(lambda name: f"{name} again"),
    )
    assert_linked([view, *split_views(boxes, Frames.covering(boxes, (1280, 720)))], 0.85, precision=0.9)
