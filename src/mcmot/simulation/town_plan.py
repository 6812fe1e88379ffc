"""The demo's town on paper: its streets, who drives where, what stands beside them, and its cameras."""

from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np
import shapely
from numpy.random import Generator

from mcmot.simulation.camera import Camera
from mcmot.simulation.roads import Node, Road, RoadNetwork, Route

FRAME_SIZE = (768, 432)
PAVEMENT_METRES = 2.8

_AVENUE, _STREET, _LANE = Road(2, 11), Road(2, 10, main=False), Road(1, 8, main=False)
NETWORK = RoadNetwork(
    nodes={
        "market": Node(0j, 13, cycle=54, main_share=0.65, held=("park", 11)),
        "station": Node(-210 + 0j, 11, cycle=45, main_share=0.68, offset=17),
        "park": Node(250 + 0j, 24),
        "school": Node(230j, 11),
        "west": Node(-330 + 0j),
        "sidings": Node(-210 + 100j),
        "depot": Node(-210 - 100j),
        "east": Node(360 + 75j),
        "north": Node(350j),
        "close": Node(-100 + 230j),
        "south": Node(-110j),
    },
    roads={
        ("west", "station"): _AVENUE,
        ("station", "market"): _AVENUE,
        ("market", "park"): _AVENUE,
        ("park", "east"): _AVENUE,
        ("south", "market"): _STREET,
        ("market", "school"): _STREET,
        ("school", "north"): _STREET,
        ("sidings", "station"): _LANE,
        ("depot", "station"): _LANE,
        ("close", "school"): _LANE,
    },
    grip=3,
    clearance=4,
)
# The way to the market from each edge of town, and that edge's weight in the traffic.
_SPOKES = {
    ("west", "station", "market"): 0.36,
    ("sidings", "station", "market"): 0.06,
    ("depot", "station", "market"): 0.06,
    ("east", "park", "market"): 0.42,
    ("north", "school", "market"): 0.28,
    ("close", "school", "market"): 0.04,
    ("south", "market"): 0.12,
}
_RATE = 0.55
CAMERAS = {
    "market": Camera((-20, -23, 15), (-3.5, -4.5), 66, FRAME_SIZE),
    "park": Camera((220, -11, 10), (240, 0), 58, FRAME_SIZE),
    "school": Camera((7, 203, 10), (-1, 223), 60, FRAME_SIZE),
    "station": Camera((-179, 11, 11), (-200, 1), 60, FRAME_SIZE),
}
PARKED = np.array([[8.7, 230, np.pi / 2], [240, -8.6, 0.1]])  # x, y, heading


@dataclass(frozen=True, eq=False)
class Scenery:
    """What stands beside the streets."""

    buildings: np.ndarray  # (B, 2, 3) low and high corners
    trees: np.ndarray  # (T, 4) x, y, z and radius of the crown

    @property
    def obstacles(self) -> np.ndarray:
        """(K, 2, 3) the cuboids that block sight lines."""
        middle, half = self.trees[:, None, :3], 0.75 * self.trees[:, None, 3:]
        return np.concatenate([self.buildings, middle + half * np.array([[-1], [1]])])


@cache
def demand() -> list[tuple[Route, float]]:
    """A route between every two edges of town, with its vehicles a second."""
    routes = []
    for (inward, weight), (outward, other) in permutations(_SPOKES.items(), 2):
        meet = next(name for name in inward if name in outward)
        names = [*inward[: inward.index(meet)], *outward[outward.index(meet) :: -1]]
        routes.append((NETWORK.route(names), _RATE * weight * other))
    return routes


def band(start: str, end: str, along: tuple[float, float], right: tuple[float, float]) -> shapely.Polygon:
    """A rectangle on a road, between two distances from `start` and two offsets to the right of its middle."""
    corners = [NETWORK.beside(start, end, along[a], right[r]) for a, r in ((0, 0), (1, 0), (1, 1), (0, 1))]
    return shapely.Polygon([(corner.real, corner.imag) for corner in corners])


@cache
def carriageway() -> shapely.Geometry:
    """All the asphalt, with rounded kerbs."""
    strips = [shapely.LineString(route.path[::2, :2]).simplify(0.02).buffer(1.9) for route, _ in demand()]
    for (start, end), road in NETWORK.roads.items():
        first, last = NETWORK.nodes[start], NETWORK.nodes[end]
        along = (first.radius, abs(last.place - first.place) - last.radius)
        strips.append(band(start, end, along, (-road.half_width - 0.2, road.half_width + 0.2)))
    return shapely.union_all(strips).buffer(5).buffer(-5).simplify(0.03)


def random_scenery(rng: Generator) -> Scenery:
    """Rows of houses and of trees along every street, but only trees round the park. None crowds a camera."""
    buildings: list[list[tuple[float, float, float]]] = []
    trees = []
    taken = [carriageway().buffer(PAVEMENT_METRES + 0.5)]
    masts = shapely.MultiPoint([camera.position[:2] for camera in CAMERAS.values()])
    streets = [leg for ends in NETWORK.roads for leg in (ends, ends[::-1])]
    for start, end in streets:
        length, distance = abs(NETWORK.nodes[end].place - NETWORK.nodes[start].place), 12.0
        while distance < length:
            width, front = rng.uniform(8, 14), NETWORK.road(start, end).half_width + rng.uniform(6, 8)
            plot = band(start, end, (distance, distance + width), (front, front + rng.uniform(8, 11)))
            west, south, east, north = plot.bounds
            if east < 190 and plot.distance(masts) > 13 and not shapely.intersects(plot, taken).any():
                buildings.append([(west, south, 0), (east, north, 3 * rng.choice([1, 2, 2, 3]) + 0.4)])
                taken.append(plot)
            distance += width + rng.uniform(0.5, 5)
    for start, end in streets:
        length = abs(NETWORK.nodes[end].place - NETWORK.nodes[start].place)
        for distance in rng.uniform(0, length, int(length / 4)):
            radius, right = rng.uniform(1.2, 2.2), NETWORK.road(start, end).half_width + 4.5 + rng.exponential(8)
            place = NETWORK.beside(start, end, distance, right)
            trunk = shapely.Point(place.real, place.imag)
            if trunk.distance(masts) > 21 and shapely.distance(trunk, taken).min() > 0.8 * radius:
                trees.append((place.real, place.imag, 1.5 + radius, radius))
                taken.append(trunk)
    return Scenery(np.array(buildings), np.array(trees))
