"""Road networks and the routes through them. Units are metres and seconds, and traffic keeps to the right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

# Points on the plane are complex numbers here, so that turning is multiplying.
_ALONG = np.linspace(0, 1, 16)[1:-1, None]
_BEZIER = np.array([1, 3, 3, 1]) * _ALONG ** np.arange(4) * (1 - _ALONG) ** np.arange(3, -1, -1)
_TURN_RADIANS = 0.7
_BRAKING = 1.5


@dataclass(frozen=True)
class Node:
    """A junction, a bend or the end of a road."""

    place: complex
    radius: float = 0  # lanes stop this far from its middle
    cycle: float = 0  # of its signals; 0 where it has none
    main_share: float = 0.5  # of the cycle, for the main road
    offset: float = 0
    held: tuple[str, float] = ("", 0)  # traffic from this node gets its green so many seconds late, for left turns


@dataclass(frozen=True)
class Road:
    """A straight two-way road between two nodes."""

    lanes: int  # each way
    speed: float
    main: bool = True  # has priority over side roads
    lane_width: float = 3.4
    median: float = 0.4

    @property
    def half_width(self) -> float:
        return self.median / 2 + self.lanes * self.lane_width

    def lane_offset(self, lane: int) -> float:
        """How far to the right of the road's middle a lane runs. Lane 0 is the innermost."""
        return self.median / 2 + (lane + 0.5) * self.lane_width


class JunctionEntry(NamedTuple):
    """Where a route enters a junction."""

    line: float  # distance along the route of the stop line
    cycle: float  # 0 without signals
    opens: float  # a time at which the signal turns green
    green: float  # for how long
    wait: float  # distance along the route at which to give way; negative with priority
    x: float  # the middle of the junction
    y: float


@dataclass(frozen=True, eq=False)
class Route:
    """One way through the network."""

    path: np.ndarray  # (M, 4) x, y, heading and speed limit at every metre
    gates: list[JunctionEntry]
    spare_lanes: int  # how many lanes to the left of the path its vehicles may also use
    lane_width: float


@dataclass(frozen=True, eq=False)
class RoadNetwork:
    """Nodes by name, and the roads between pairs of them."""

    nodes: Mapping[str, Node]
    roads: Mapping[tuple[str, str], Road]
    curve: float = 0  # bends the whole plane: y grows by this times x squared
    grip: float = 2.5  # sideways acceleration that drivers accept
    clearance: float = 5  # seconds between one green and the next

    def road(self, start: str, end: str) -> Road:
        """The road between two nodes, in either order."""
        return self.roads.get((start, end)) or self.roads[end, start]

    def direction(self, start: str, end: str) -> complex:
        """The unit vector from one node to another."""
        span = self.nodes[end].place - self.nodes[start].place
        return span / abs(span)

    def beside(self, start: str, end: str, distance: float, right: float) -> complex:
        """The point this far from `start` towards `end`, and this far to the right of the road's middle."""
        return self.nodes[start].place + self.direction(start, end) * complex(distance, -right)

    def bent(self, points: np.ndarray) -> np.ndarray:
        """Points of the straight plan, where they lie on the ground."""
        return points + 1j * self.curve * points.real**2

    def is_junction(self, name: str) -> bool:
        """Whether three roads or more meet at a node."""
        return sum(name in ends for ends in self.roads) > 2

    def signal(self, start: str, via: str) -> tuple[float, float]:
        """A time at which the signal at `via` turns green for traffic from `start`, and for how long."""
        node = self.nodes[via]
        main_seconds = node.cycle * node.main_share
        if self.road(start, via).main:
            late = node.held[1] if start == node.held[0] else 0
            return node.offset + late, main_seconds - late - self.clearance
        return node.offset + main_seconds, node.cycle - main_seconds - self.clearance

    def route(self, names: Sequence[str]) -> Route:
        """The route past these nodes. It keeps to the outer lane but to turn left."""
        legs = list(pairwise(names))
        turns = [self._turn(*before, after[1]) for before, after in pairwise(legs)]
        inner = [turn > 0 for turn in turns] or [False]
        lines = [self._lane(*leg, inner[max(n - 1, 0)], inner[min(n, len(inner) - 1)]) for n, leg in enumerate(legs)]
        pieces = [lines[0]]
        for (before, after), line in zip(pairwise(legs), lines[1:], strict=True):
            pieces += [join(pieces[-1][-1], self.direction(*before), line[0], self.direction(*after)), line]
        points = self.bent(np.concatenate(pieces))
        distance = np.concatenate([[0], np.abs(np.diff(points)).cumsum()])
        ends = distance[np.cumsum([len(piece) for piece in pieces]) - 1]
        gates = [self._gate(*legs[n], turn, ends[2 * n], ends[2 * n + 1]) for n, turn in enumerate(turns)]
        metres = np.arange(distance[-1])
        roads = [self.road(*leg) for leg in legs]
        limit = np.array([road.speed for road in roads])[np.searchsorted(ends[::2], metres).clip(max=len(legs) - 1)]
        spare = 0 if any(turns) else min(road.lanes for road in roads) - 1
        return Route(self._path(np.interp(metres, distance, points), limit), gates, spare, roads[0].lane_width)

    def _turn(self, start: str, via: str, end: str) -> int:
        """1 for a turn to the left or right round, -1 for one to the right, 0 for following the road."""
        if start == end:
            return 1
        angle = np.angle(self.direction(via, end) / self.direction(start, via))
        return int(np.sign(angle)) if self.is_junction(via) and abs(angle) > _TURN_RADIANS else 0

    def _lane(self, start: str, end: str, starts_inner: bool, ends_inner: bool) -> np.ndarray:
        road, first, last = self.road(start, end), self.nodes[start], self.nodes[end]
        distance = np.linspace(first.radius, abs(last.place - first.place) - last.radius, 41)
        offsets = [road.lane_offset(0 if inner else road.lanes - 1) for inner in (starts_inner, ends_inner)]
        right = np.interp(np.arange(41), (16, 23), offsets)
        return first.place + self.direction(start, end) * (distance - 1j * right)

    def _gate(self, start: str, via: str, turn: int, enters: float, leaves: float) -> JunctionEntry:
        node, main = self.nodes[via], self.road(start, via).main
        wait = -1.0
        if not main and not node.cycle:
            wait = enters
        elif turn > 0:
            wait = enters + 0.3 * (leaves - enters)
        middle = complex(self.bent(np.array(node.place)))
        return JunctionEntry(enters, node.cycle, *self.signal(start, via), wait, middle.real, middle.imag)

    def _path(self, points: np.ndarray, limit: np.ndarray) -> np.ndarray:
        """Add headings, and lower the speed limit in and before curves."""
        metres = np.arange(len(points))
        ahead, behind = np.minimum(metres + 2, metres[-1]), np.maximum(metres - 2, 0)
        heading = np.unwrap(np.angle(points[ahead] - points[behind]))
        curvature = np.abs(heading[ahead] - heading[behind]) / 4
        reach = np.minimum(limit**2, self.grip / (curvature + 1e-9)) + 2 * _BRAKING * metres
        speed = np.sqrt(np.minimum.accumulate(reach[::-1])[::-1] - 2 * _BRAKING * metres)
        return np.column_stack([points.real, points.imag, heading, speed])


def join(start: complex, start_direction: complex, end: complex, end_direction: complex) -> np.ndarray:
    """The inner points of a smooth curve from one lane's end to another's start."""
    handle = abs(end - start) * (0.4 + 0.5 * max(0, -(end_direction / start_direction).real))
    return _BEZIER @ np.array([start, start + handle * start_direction, end - handle * end_direction, end])
