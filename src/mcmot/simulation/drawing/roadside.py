"""Meshes for houses, trees and traffic signals."""

import numpy as np
from numpy.random import Generator

from mcmot.simulation.drawing.meshes import (
    Mesh,
    ball,
    cuboid_rings,
    evenly,
    loft,
    merged,
    panels,
    polygons,
    round_rings,
    walls,
)
from mcmot.simulation.town_plan import NETWORK, Scenery

_WALLS = [(226, 208, 178), (188, 112, 88), (232, 226, 212), (170, 186, 196), (218, 176, 128), (176, 190, 164)]
_ROOFS = [(160, 84, 64), (98, 104, 116), (134, 92, 74)]
_AWNINGS = [(178, 58, 52), (44, 104, 92), (52, 84, 132), (214, 160, 60)]
_WINDOW, _POLE = (62, 84, 104), (62, 66, 72)
_RED, _AMBER, _GREEN = (420, 50, 40), (420, 250, 30), (40, 380, 150)  # brighter than any paint, as they shine
_AMBER_SECONDS = 3


def scenery_meshes(rng: Generator, scenery: Scenery) -> list[Mesh]:
    """A mesh for each house and each tree."""
    return [*(_house(rng, *corners) for corners in scenery.buildings), *(_tree(rng, tree) for tree in scenery.trees)]


class Signals:
    """A signal beside every stop line that has one."""

    def __init__(self) -> None:
        self._timings = []
        poles, lamps = [], []
        for ends, road in NETWORK.roads.items():
            for start, via in (ends, ends[::-1]):
                node = NETWORK.nodes[via]
                if node.cycle:
                    place = NETWORK.beside(via, start, node.radius, -road.half_width - 1.1)
                    foot = np.array([place.real, place.imag, 0])
                    poles.append(loft(round_rings([0.07, 0.06], [0, 3], 6), _POLE).moved(foot))
                    poles.append(loft(cuboid_rings((-0.15, -0.15, 2.7), (0.15, 0.15, 3.75)), (34, 36, 40)).moved(foot))
                    lamps.append(foot)
                    self._timings.append((node.cycle, *NETWORK.signal(start, via)))
        self.poles = merged(poles)
        aspects = ((_GREEN, 2.9), (_AMBER, 3.2), (_RED, 3.52))
        self._lamps = [[ball(colour, 6, 1).moved((*foot[:2], z), 0.22) for colour, z in aspects] for foot in lamps]

    def lamps(self, time: float) -> list[Mesh]:
        """The lamps that are lit."""
        return [
            lamps[np.searchsorted([green, green + _AMBER_SECONDS], (time - opens) % cycle)]
            for lamps, (cycle, opens, green) in zip(self._lamps, self._timings, strict=True)
        ]


def _house(rng: Generator, low: np.ndarray, high: np.ndarray) -> Mesh:
    rings = cuboid_rings(low, high)
    wall, roof, awning = (colours[rng.integers(len(colours))] for colours in (_WALLS, _ROOFS, _AWNINGS))
    overhang, inset = np.array([0.4, 0.4, 0]), np.array([1, 1, 0]) * (high - low)[:2].min() * 0.46
    eaves = cuboid_rings(low - overhang, high + overhang)[1]
    ridge = cuboid_rings(low + inset, high - inset)[1] + (0, 0, rng.uniform(1.6, 2.6))
    parts = [loft(rings, wall, 0.88), loft(np.array([eaves, ridge]), roof, 0.88)]
    is_shop = high[2] > 4 and rng.random() < 0.55
    for face in walls(*rings):
        bays = int(np.linalg.norm(face[1] - face[0]) / 2.4)
        outward = np.cross(face[1] - face[0], (0, 0, 1)) / np.linalg.norm(face[1] - face[0])
        for floor in range(int(high[2] / 3)):
            sill, share = (0.5, 0.8) if is_shop and floor == 0 else (3 * floor + 1.1, 0.45)
            top = 3 * floor + 2.5
            frames = ((sill - 0.12) / high[2], (top + 0.12) / high[2])
            parts.append(panels(face, evenly(bays, share + 0.09, 0.04), frames, (240, 238, 230)))
            glass = panels(face, evenly(bays, share, 0.04), (sill / high[2], top / high[2]), _WINDOW, 1.7)
            parts.append(glass.moved(0.02 * outward))
        if is_shop:
            edge = face[:2] + np.array([0, 0, 2.5])
            parts.append(polygons(np.concatenate([edge + outward, edge[::-1] + np.array([0, 0, 0.6])]), awning))
    return merged(parts)


_CLUMP = ball((1, 1, 1), 8, 0.55)
_TRUNK = loft(round_rings([0.2, 0.13], [0, 2.4], 5), (104, 80, 58))


def _tree(rng: Generator, tree: np.ndarray) -> Mesh:
    middle, radius = tree[:3], tree[3]
    green = np.array([rng.uniform(70, 128), rng.uniform(128, 156), rng.uniform(54, 76)])
    parts = [_TRUNK.moved((*middle[:2], 0))]
    for offset, scale in zip(rng.normal(0, 0.3, (5, 3)).clip(-0.45, 0.45), rng.uniform(0.55, 0.8, 5), strict=True):
        corners = _CLUMP.corners * radius * scale + middle + radius * offset
        parts.append(Mesh(corners, _CLUMP.colour * green * rng.uniform(0.9, 1.12)))
    return merged(parts)
