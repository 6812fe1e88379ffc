"""A random stretch of road or junction, its traffic, and a camera on it. The breadth of these settings is the point."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from mcmot.simulation.camera import Camera
from mcmot.simulation.chance import log_uniform, sometimes
from mcmot.simulation.motion import Habits, Traffic, simulate
from mcmot.simulation.roads import Node, Road, RoadNetwork, Route

_FRAME_SIZES = {
    (1280, 720): 8,
    (1920, 1080): 3,
    (960, 540): 3,
    (640, 480): 1.5,
    (704, 576): 1,
    (352, 288): 0.5,
    (2560, 1440): 1,
    (1024, 1024): 0.7,
    (720, 1280): 0.7,
    (2048, 768): 0.6,
}
_MIDDLE = "middle"


@dataclass(frozen=True, eq=False)
class Street:
    """Traffic, the camera that watches it, and the (K, 2, 3) cuboids that stand in its way."""

    traffic: Traffic
    camera: Camera
    obstacles: np.ndarray


def random_street(rng: Generator, times: np.ndarray) -> Street:
    """Draw every setting afresh, and drive."""
    network = _network(rng)
    camera = _camera(rng, network)
    traffic = simulate(rng, _demand(rng, network), _habits(rng), times, parked=_parked(rng, network))
    hill = sometimes(rng, 0.3, 2e-5, 3e-4) * rng.choice([-1, 1])
    traffic.pose[:, 2] = hill * ((traffic.pose[:, :2] - camera.target) ** 2).sum(axis=1)
    return Street(traffic, camera, _obstacles(rng, network, camera))


def random_aerial_street(rng: Generator, times: np.ndarray) -> Street:
    """Many small vehicles from a mast, a roof or a drone: busy junctions, motorways, jams and car parks."""
    network = _network(rng, aerial=True)
    demand = _demand(rng, network, least_rate=0.05)
    parked = np.concatenate([_parked(rng, network), _car_parks(rng, network)])
    traffic = simulate(rng, demand, _habits(rng), times, parked=parked, warm_up=70)
    return Street(traffic, _aerial_camera(rng, network), np.zeros((0, 2, 3)))


def _network(rng: Generator, *, aerial: bool = False) -> RoadNetwork:
    """Arms round one node: a crossroads, a T, a bend, or an open road that may have a crossing with signals."""
    arms = rng.choice([4, 3, 2], p=[0.42, 0.2, 0.38])
    main = Road(
        lanes=int(rng.choice([1, 2, 3, 4], p=[0.27, 0.36, 0.24, 0.13])),
        speed=rng.uniform(8, 30) if arms == 2 else rng.uniform(6, 19),
        lane_width=rng.uniform(3, 3.8),
        median=0.3 + sometimes(rng, 0.4, 0.5, 7),
    )
    if aerial:
        jammed = rng.random() < 0.15
        main = replace(main, lanes=int(rng.integers(2, 6)), speed=rng.uniform(3, 8) if jammed else main.speed)
    side = replace(main, lanes=int(rng.integers(1, main.lanes + 1)), speed=rng.uniform(6, 14), main=False, median=0.3)
    bend = rng.uniform(-1.5, 1.5) if arms == 2 and rng.random() < 0.3 else rng.normal(0, 0.06)
    skew = rng.normal(0, 0.2)
    bearings = [np.pi, bend, np.pi / 2 + skew, -np.pi / 2 + skew + rng.normal(0, 0.08)][:arms]
    signals = rng.random() < (0.2 if arms == 2 else 0.8)
    radius = main.half_width + (rng.uniform(10, 40) if abs(bend) > 0.3 else rng.uniform(2, 9))
    cycle = rng.uniform(35, 130) * signals
    nodes = {_MIDDLE: Node(0j, radius, cycle, rng.uniform(0.4, 0.72), rng.uniform(0, 130))}
    roads = {}
    for arm, bearing in enumerate(bearings):
        road = main if arm < 2 else side
        nodes[str(arm)] = Node((radius + (110 if aerial else 70) + 6 * road.speed) * np.exp(1j * bearing))
        roads[str(arm), _MIDDLE] = road
    curve = sometimes(rng, 0.35, 2e-4, 3e-3) * rng.choice([-1, 1])
    return RoadNetwork(nodes, roads, curve, grip=rng.uniform(1.8, 4), clearance=rng.uniform(3, 6))


def _demand(rng: Generator, network: RoadNetwork, least_rate: float = 0.006) -> list[tuple[Route, float]]:
    arms = [arm for arm, _ in network.roads]
    lane_rate = log_uniform(rng, least_rate, 0.22 if len(arms) > 2 else 0.45)
    turning, u_turns = log_uniform(rng, 0.05, 0.8), sometimes(rng, 0.15, 0.01, 0.1)
    one_way = rng.random() < 0.12
    demand = []
    for start in arms:
        road = network.road(start, _MIDDLE)
        rate = lane_rate * road.lanes * rng.lognormal(0, 0.45) * (1 if road.main else rng.uniform(0.1, 1))
        ahead = str(int(start) ^ 1)
        weights = np.array([{ahead: 1, start: u_turns}.get(end, turning * rng.exponential(0.6)) for end in arms])
        for end, share in zip(arms, weights / weights.sum(), strict=True):
            if share > 0.01 and not (one_way and (start == "1" or end == "0")):
                demand.append((network.route([start, _MIDDLE, end]), rate * share))
    return demand


def _habits(rng: Generator) -> Habits:
    heavy, riders = log_uniform(rng, 0.01, 0.3), sometimes(rng, 0.45, 0.02, 1.5)
    return Habits(
        shares=(0.35, 0.25, 0.28, rng.uniform(0.02, 0.2), heavy * rng.random(), heavy * rng.random() / 2, riders),
        size_spread=rng.uniform(0.03, 0.08),
        pace_spread=rng.uniform(0.04, 0.2),
        whim=log_uniform(rng, 0.01, 0.15),
        power=rng.uniform(1.1, 2.6),
        headway=rng.uniform(0.7, 1.7),
        lane_changes=log_uniform(rng, 0.003, 0.06),
        wander=rng.uniform(0.1, 0.4),
        filtering=rng.uniform(0.3, 1),
        halting=sometimes(rng, 0.35, 0.005, 0.06),
        platoon_cycle=rng.uniform(30, 120),
        platoon_share=rng.uniform(0.3, 0.8) if rng.random() < 0.55 else 1,
    )


def _roadside(rng: Generator, network: RoadNetwork, distance: float, margin: float) -> tuple[complex, float]:
    """A point beside a random arm, `distance` from the node, and the arm's bearing."""
    arm = str(rng.integers(len(network.roads)))
    right = rng.choice([-1, 1]) * (network.road(arm, _MIDDLE).half_width + margin)
    point = network.beside(_MIDDLE, arm, network.nodes[_MIDDLE].radius + distance, right)
    return complex(network.bent(np.array(point))), float(np.angle(network.direction(_MIDDLE, arm)))


def _parked(rng: Generator, network: RoadNetwork) -> np.ndarray:
    """Short rows of cars, along the kerb or nose in."""
    cars = []
    for _ in range(rng.integers(1, 4) if rng.random() < 0.35 else 0):
        nose_in = rng.random() < 0.25
        point, bearing = _roadside(rng, network, rng.uniform(0, 45), 4 if nose_in else 1.3)
        for n in range(rng.geometric(0.55)):
            place = point + n * (2.8 if nose_in else 6.2) * np.exp(1j * bearing)
            cars.append((place.real, place.imag, bearing + nose_in * np.pi / 2 + rng.normal(0, 0.04)))
    return np.array(cars).reshape(-1, 3)


def _car_parks(rng: Generator, network: RoadNetwork) -> np.ndarray:
    """Grids of bays, partly taken, and long rows at the kerb."""
    cars = [np.zeros((0, 3))]
    for _ in range(rng.integers(1, 4) if rng.random() < 0.45 else 0):
        at_kerb = rng.random() < 0.5
        rows, pitch = (1, 6.0) if at_kerb else (int(rng.integers(1, 4)), 2.7)
        point, bearing = _roadside(rng, network, rng.uniform(0, 40), 1.3 if at_kerb else 4 + 4 * rows)
        bay, row = np.nonzero(rng.random((rng.integers(3, 14), rows)) < rng.uniform(0.4, 1))
        place = point + (bay * pitch + 8j * (row - (rows - 1) / 2)) * np.exp(1j * bearing)
        heading = np.full(len(bay), bearing + (not at_kerb) * np.pi / 2)
        cars.append(rng.normal(np.column_stack([place.real, place.imag, heading]), (0.2, 0.2, 0.04)))
    return np.concatenate(cars)


def _frame_size(rng: Generator) -> tuple[int, int]:
    weights = np.array(list(_FRAME_SIZES.values()))
    return list(_FRAME_SIZES)[rng.choice(len(weights), p=weights / weights.sum())]


def _aerial_camera(rng: Generator, network: RoadNetwork) -> Camera:
    """It has 50 to 220 m of ground across the middle of its frame."""
    arm, view = str(rng.integers(2)), rng.uniform(35, 85)
    target = network.beside(_MIDDLE, arm, rng.uniform(0, 60) * (rng.random() < 0.5), rng.normal(0, 6))
    distance = log_uniform(rng, 50, 220) / 2 / np.tan(np.radians(view) / 2)
    pitch = np.radians(log_uniform(rng, 13, 89.5))
    bearing = rng.uniform(0, 2 * np.pi)
    if rng.random() < 0.6:  # along the road or across it
        bearing = np.angle(network.direction(_MIDDLE, arm)) + np.pi / 2 * rng.integers(4) + rng.normal(0, 0.15)
    foot, aim = network.bent(np.array([target - distance * np.cos(pitch) * np.exp(1j * bearing), target]))
    position = (foot.real, foot.imag, distance * np.sin(pitch))
    return Camera(position, (aim.real, aim.imag), view, _frame_size(rng), rng.normal(0, 0.02))


def _camera(rng: Generator, network: RoadNetwork) -> Camera:
    size = _frame_size(rng)
    arm = str(rng.integers(2))
    half_width = network.road(arm, _MIDDLE).half_width
    along = rng.uniform(0, 55) if rng.random() < 0.4 else rng.normal(0, 8)
    target = network.beside(_MIDDLE, arm, along, rng.uniform(-0.8, 0.8) * half_width)
    view, roll = rng.uniform(35, 100), rng.normal(0, 0.03)
    if rng.random() < 0.1:  # from a gantry, a roof or a drone
        height, pitch = log_uniform(rng, 10, 90), np.radians(rng.uniform(55, 89.5))
    else:
        height = rng.uniform(3.5, 10) if rng.random() < 0.75 else rng.uniform(10, 25)
        pitch = np.arctan2(height, np.hypot(height, log_uniform(rng, 9, 45) * (65 / view) ** 0.7))
    bearing = rng.uniform(0, 2 * np.pi)
    if rng.random() < 0.6:  # most look along the road
        bearing = np.angle(network.direction(_MIDDLE, arm)) + np.pi * rng.integers(2) + rng.normal(0, 0.3)
    foot, aim = network.bent(np.array([target - height / np.tan(pitch) * np.exp(1j * bearing), target]))
    return Camera(
        (foot.real, foot.imag, height), (aim.real, aim.imag), view, size, roll, sometimes(rng, 0.6, 0.01, 0.25)
    )


def _obstacles(rng: Generator, network: RoadNetwork, camera: Camera) -> np.ndarray:
    """Tree crowns, signs and buildings beside the road, clear of the camera itself."""
    solids = []
    for _ in range(rng.integers(1, 6) if rng.random() < 0.45 else 0):
        half, floor, roof = [(rng.uniform(1, 3), 2.5, 7), (0.8, 2, 5), (rng.uniform(3, 8), 0, 10)][rng.integers(3)]
        point, _ = _roadside(rng, network, rng.uniform(0, 50), 1 if floor else half * 1.4 + 2)
        if abs(point - complex(*camera.position[:2])) > 3 * half + 4:
            solids.append([(point.real - half, point.imag - half, floor), (point.real + half, point.imag + half, roof)])
    return np.array(solids, np.float64).reshape(-1, 2, 3)
