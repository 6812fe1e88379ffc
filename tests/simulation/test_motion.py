import numpy as np
import pytest
import shapely

from mcmot.simulation.motion import Habits, simulate
from mcmot.simulation.roads import Node, Road, RoadNetwork
from mcmot.simulation.sightings import place_points
from mcmot.simulation.town import Town

CARS = Habits(shares=(1, 0, 0, 0, 0, 0, 0), pace_spread=0, whim=0, lane_changes=0)
NOBODY = np.zeros((0, 3))
STOP_LINE = -10


def crossroads(cycle=0, lanes=1):
    ends = {"west": -200, "east": 200, "north": 200j}
    nodes = {"middle": Node(0j, 10, cycle), **{name: Node(complex(place)) for name, place in ends.items()}}
    return RoadNetwork(nodes, {(name, "middle"): Road(lanes, 12, main=name != "north") for name in ends})


def drive(network, habits=CARS, rate=0.15, end="east", times=None):
    times = np.arange(0, 240, 0.5) if times is None else times
    demand = [(network.route(["west", "middle", end]), rate)]
    return simulate(np.random.default_rng(0), demand, habits, times, parked=NOBODY), times


def steps(traffic):
    """The rows before and after each step of each vehicle."""
    order = np.lexsort((traffic.instant, traffic.vehicle))
    same = np.diff(traffic.vehicle[order]) == 0
    return order[:-1][same], order[1:][same]


def overlapping_share(traffic):
    corners = np.array([[[0.45, 0.45, 0], [-0.45, 0.45, 0], [-0.45, -0.45, 0], [0.45, -0.45, 0]]])
    footprints = place_points(corners, traffic.fleet.size[traffic.vehicle], traffic.pose)[..., :2]
    shapes = shapely.polygons(footprints + 1000 * traffic.instant[:, None, None])
    first, second = shapely.STRtree(shapes).query(shapes, "intersects")
    return (first < second).sum() / len(shapes)


def test_free_traffic_keeps_right_at_the_speed_limit():
    traffic, _ = drive(crossroads(), rate=0.03)
    before, after = steps(traffic)
    assert np.median(traffic.pose[after, 0] - traffic.pose[before, 0]) / 0.5 == pytest.approx(12, rel=0.02)
    assert np.median(traffic.pose[:, 1]) == pytest.approx(-1.9, abs=0.3)


def test_vehicles_queue_at_a_red_signal_without_touching():
    traffic, times = drive(crossroads(cycle=60))
    before, after = steps(traffic)
    crosses = (traffic.pose[before, 0] < STOP_LINE) & (traffic.pose[after, 0] >= STOP_LINE)
    assert crosses.sum() > 20
    assert (times[traffic.instant[after[crosses]]] % 60).max() < 30
    stands = np.abs(traffic.pose[after, 0] - traffic.pose[before, 0]) < 0.05
    assert np.bincount(traffic.instant[before[stands]]).max() >= 3
    assert overlapping_share(traffic) == 0


def test_turning_vehicles_slow_down_and_end_up_facing_the_new_road():
    traffic, _ = drive(crossroads(), end="north")
    before, after = steps(traffic)
    speed = np.linalg.norm(traffic.pose[after, :2] - traffic.pose[before, :2], axis=1) / 0.5
    assert 4 < np.median(speed[np.abs(traffic.pose[before, 3] - np.pi / 4) < 0.2]) < 6.5
    assert traffic.pose[traffic.pose[:, 1] > 20, 3] == pytest.approx(np.pi / 2, abs=0.05)


@pytest.mark.parametrize("filtering", [0, 1])
def test_only_filtering_riders_pass_a_queue(filtering):
    habits = Habits(shares=(3, 0, 0, 0, 0, 0, 1), lane_changes=0, wander=0, filtering=filtering)
    traffic, _ = drive(crossroads(cycle=80), habits)
    arrivals = traffic.vehicle[traffic.pose[:, 0] > 20]
    order = arrivals[np.sort(np.unique(arrivals, return_index=True)[1])]
    assert (np.diff(order) < 0).any() == bool(filtering)


def test_the_frame_rate_does_not_change_the_motion():
    slow, _ = drive(crossroads(cycle=40), times=np.arange(31.0))
    fast, _ = drive(crossroads(cycle=40), times=np.arange(30 * 25 + 1) / 25)
    assert slow.pose == pytest.approx(fast.pose[fast.instant % 25 == 0])


def test_vehicles_in_town_seldom_touch():
    assert overlapping_share(Town(seed=1).traffic) < 0.003
