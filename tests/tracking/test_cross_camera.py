from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from grid_tracks import idf1, joined, linked, spanning, with_columns

from mcmot import McmotError
from mcmot.answers import camera_links, journeys
from mcmot.config import AcrossSettings
from mcmot.simulation.camera_grid import CameraGrid, visit_tracks
from mcmot.tables.boxes import Boxes, unit_length
from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames
from mcmot.tables.views import split_views
from mcmot.tracking.cross_camera import link_cameras, pairs
from mcmot.tracking.cross_camera.matching import SECOND_PARTNER_ODDS, match_probabilities
from mcmot.tracking.cross_camera.merging import TrackLinks, merge
from mcmot.tracking.cross_camera.visits import Visits, view_quality


@pytest.fixture(scope="module")
def truth():
    return CameraGrid(seed=11).views()


@pytest.fixture(scope="module")
def found(truth):
    return linked(truth)


def renamed(view, camera, seconds=0):
    """The view as another camera, whose clock is ahead."""
    boxes = replace(view.boxes, camera=repeated_text(camera, len(view.boxes)), time=view.boxes.time + seconds)
    return replace(view, camera=camera, boxes=boxes, frames=replace(view.frames, time=view.frames.time + seconds))


def test_vehicles_are_followed_across_cameras_without_labels(truth, found):
    assert idf1(linked(truth, min_probability=1), truth) < 0.75
    assert idf1(found, truth) > 0.95


def test_the_learned_links_are_the_streets_of_the_grid(truth, found):
    learned, true = (camera_links(journeys(joined(views))) for views in (found, truth))
    assert len(true) == 14
    assert learned[["from_camera", "to_camera"]].equals(true[["from_camera", "to_camera"]])
    np.testing.assert_allclose(learned["travel_p50"], true["travel_p50"], rtol=0.1)


def test_every_visit_but_a_vehicles_first_carries_a_probability(found):
    visits = journeys(joined(found))
    assert visits["link_probability"].isna().equals(visits["visit"] == 1)
    assert visits["link_probability"].dropna().between(0.5, 1).all()


def test_a_higher_least_probability_links_fewer_and_surer():
    truth = CameraGrid(seed=12, individuality=0.2).views()
    loose, strict = (journeys(joined(linked(truth, min_probability=p))) for p in (0.5, 0.95))
    assert 0 < (strict["visit"] > 1).sum() < (loose["visit"] > 1).sum()
    assert strict["link_probability"].min() >= 0.95


def test_a_wrong_clock_changes_no_link_and_is_found(truth, found):
    shifted = linked([renamed(view, view.camera, 30 * (view.camera == "x1y0")) for view in truth])
    assert idf1(shifted, truth) > idf1(found, truth) - 0.01
    offsets = journeys(joined(shifted)).groupby("camera")["clock_offset"].first()
    np.testing.assert_allclose(offsets, 30 * (offsets.index == "x1y0"), atol=5)


def test_a_vehicle_may_come_back():
    truth = CameraGrid(seed=13, shape=(2, 2), vehicles=900, onward=1, individuality=1).views()
    true, found = (journeys(joined(views)).duplicated(["id", "camera"]).sum() for views in (truth, linked(truth)))
    assert true >= 10
    assert 0.5 * true <= found <= 1.5 * true


def test_overlapping_views_are_linked():
    [view] = CameraGrid(seed=14, shape=(1, 1), vehicles=80).views()
    rng = np.random.default_rng(0)
    [other] = with_columns(
        [renamed(view, "other")], embedding=lambda b: unit_length(b.embedding + rng.normal(0, 0.05, b.embedding.shape))
    )
    assert idf1(linked([view, other]), [view, other]) > 0.97


@pytest.mark.parametrize("individuality", [0, 0.7])
@pytest.mark.parametrize("seed", range(4))
def test_cameras_that_share_no_vehicle_are_not_linked_however_alike_vehicles_look(seed, individuality):
    assert spanning(linked(CameraGrid(seed, vehicles=600, onward=0, individuality=individuality).views())) == 0


@pytest.mark.parametrize("period_seconds", [100, 400])
def test_light_that_changes_over_all_cameras_at_once_links_nothing(period_seconds):
    directions = unit_length(np.random.default_rng(0).normal(size=(3, 64)))

    def under_clouds(boxes):
        light = np.sin(2 * np.pi * boxes.time[:, None] / period_seconds * [1, 0.7, 0.4])
        return unit_length(boxes.embedding + 0.5 * light @ directions)

    assert spanning(linked(with_columns(CameraGrid(vehicles=600, onward=0).views(), embedding=under_clouds))) == 0


def test_a_stranger_camera_stays_out_of_a_connected_network():
    """It sees other vehicles of the same models."""
    grid = CameraGrid(seed=11, vehicles=900).views()
    half = np.random.default_rng(0).random(901) < 0.5
    network = [view.with_boxes(view.boxes.take(half[view.boxes.id])) for view in grid]
    *network, stranger = linked(
        [*network, renamed(grid[2].with_boxes(grid[2].boxes.take(~half[grid[2].boxes.id])), "far")]
    )
    assert spanning(network) > 0.3
    assert not np.isin(stranger.boxes.id, joined(network).id).any()


def test_rare_sharing_among_look_alikes_does_no_harm():
    truth = CameraGrid(seed=15, vehicles=900, onward=0.1, individuality=0.4).views()
    assert idf1(linked(truth), truth) >= idf1(linked(truth, min_probability=1), truth) - 0.002


@pytest.mark.parametrize(
    "embedding",
    [
        lambda boxes: None,
        lambda boxes: np.zeros_like(boxes.embedding),
        lambda boxes: np.ones((len(boxes), 1), np.float32),
        lambda boxes: unit_length(np.random.default_rng(len(boxes)).normal(size=boxes.embedding.shape)),
    ],
    ids=["none", "zeros", "constant", "random"],
)
@pytest.mark.filterwarnings("error")
def test_useless_embeddings_link_nothing_where_travel_times_scatter(truth, embedding):
    result = linked(with_columns(truth, embedding=embedding))
    assert spanning(result) == 0
    assert np.isnan(joined(result).link_probability).all()


def test_the_rounding_errors_of_equal_embeddings_are_no_appearance():
    [view] = CameraGrid(seed=14, shape=(1, 1), vehicles=150).views()
    look = unit_length(np.random.default_rng(0).normal(size=32))
    views = with_columns([view, renamed(view, "other", 30)], embedding=lambda boxes: np.tile(look, (len(boxes), 1)))
    cameras = pairs.describe_cameras(views, [Visits.of(view) for view in views])
    assert not any(camera.appearance.vectors.any() for camera in cameras)


def test_a_reach_far_beyond_the_recordings_length_still_links(truth):
    assert idf1(linked(truth, max_travel_seconds=86_400), truth) > 0.93


@pytest.mark.parametrize("sizes", [(0,), (0, 0), (1,), (1, 1), (0, 1, 5), (4, 4), (1, 10_000, 10_000, 0)])
@pytest.mark.filterwarnings("error")
def test_cameras_with_few_boxes_or_none_work(truth, sizes):
    views = [view.with_boxes(view.boxes.take(slice(size))) for view, size in zip(truth, sizes, strict=False)]
    result = link_cameras(views, AcrossSettings(), {})
    assert [len(view.boxes.id) for view in result] == [len(view.boxes) for view in views]


def test_ids_do_not_depend_on_the_order_of_cameras_or_on_their_own_ids(truth, found):
    scrambled = with_columns(visit_tracks(truth), id=lambda boxes: 5000 - boxes.id)[::-1]
    assert np.array_equal(joined(link_cameras(scrambled, AcrossSettings(), {})[::-1]).id, joined(found).id)


def test_comparisons_grow_no_faster_than_the_recording(monkeypatch):
    compared, compare = [], pairs.compare

    def counting(*arguments, **options):
        for block in compare(*arguments, **options):
            compared[-1] += block.score.size
            yield block

    monkeypatch.setattr(pairs, "compare", counting)
    for hours in (1, 5):
        compared.append(0)
        truth = CameraGrid(16, (2, 1), vehicles=1000 * hours, seconds=3600 * hours).views()
        assert idf1(linked(truth), truth) > 0.97
    assert compared[1] < 5 * compared[0]


def test_a_damaged_network_file_is_refused(truth):
    with pytest.raises(McmotError, match=r"network\.json.*mcmot tune"):
        linked(truth, {"network.json": b'{"version": 1}'})


@pytest.mark.parametrize("seed", range(10))
def test_merging_never_puts_a_vehicle_in_one_camera_twice_at_once(seed):
    rng = np.random.default_rng(seed)
    enter = np.sort(rng.integers(0, 60, (3, 12)), axis=1).astype(float)
    cameras = [Visits(str(n), np.arange(12), own, own + 5, np.zeros((12, 6))) for n, own in enumerate(enter)]
    vehicle, probability = merge(cameras, TrackLinks(rng.integers(0, 36, (80, 2)), rng.uniform(0.8, 1, 80)), 0.86)
    assert np.isnan(probability).sum() == vehicle.max() < 20
    for own, times in zip(vehicle.reshape(3, 12), enter, strict=True):
        assert all(own[m] != own[n] or times[n] - times[m] > 5 for m, n in combinations(range(12), 2))


@pytest.mark.parametrize(
    ("onward", "joins"),
    [([], True), ([[2, 4]], True), ([[3, 5]], False)],
    ids=["not compared", "plausible", "ruled out"],
)
def test_a_doubtful_link_may_skip_a_camera_but_not_fork_a_journey(onward, joins):
    times = np.array([[0.0, 100], [20, 120], [30, 130]])
    cameras = [Visits(str(n), np.arange(2), time, time + 5, np.zeros((2, 6))) for n, time in enumerate(times)]
    links = TrackLinks(np.array([[0, 2], [0, 4], *onward]), np.array([0.99, 0.6, 0.3])[: 2 + len(onward)])
    vehicle = merge(cameras, links, 0.5)[0]
    assert vehicle[0] == vehicle[2]
    assert (vehicle[0] == vehicle[4]) == joins


def test_match_probabilities_equal_a_sum_over_all_matchings_where_pairs_form_a_tree():
    i, j = np.array([0, 0, 1, 1, 2, 3]), np.array([0, 1, 1, 2, 2, 2])
    odds = np.random.default_rng(0).lognormal(4, 2, 6)
    subsets = np.array(list(product([False, True], repeat=6)))
    partners = np.array([[*np.bincount(i[rows], minlength=4), *np.bincount(j[rows], minlength=3)] for rows in subsets])
    weights = (odds**subsets).prod(axis=1) * np.array([1, 1, SECOND_PARTNER_ODDS, 0])[partners].prod(axis=1)
    np.testing.assert_allclose(match_probabilities(i, j, odds), weights @ subsets / weights.sum())


def test_large_whole_and_unoccluded_views_count_most():
    xywh = [[100, 100, 80, 80], [300, 100, 40, 40], [0, 300, 80, 80], [500, 100, 80, 80], [510, 130, 80, 80]]
    names = repeated_text("a", 6)
    boxes = Boxes(names, names, np.array([1] * 5 + [2]), np.array([*xywh, xywh[0]], float), filled=np.arange(6) == 5)
    [view] = split_views(boxes, Frames.covering(boxes, (1280, 720)))
    cut_off, clear, small, hidden, in_front, filled = view_quality(view)
    assert clear == in_front > max(cut_off, small, hidden)
    assert filled == 0
