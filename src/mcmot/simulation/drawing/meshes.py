"""Triangle meshes, and the few shapes that everything is built from. Units are metres."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

Colour = Sequence[float] | np.ndarray
# Details lie this far off the face that they are on, so that they win the depth test.
_RELIEF = 0.02


class Mesh(NamedTuple):
    """T triangles. Their corners run anticlockwise as seen from outside."""

    corners: np.ndarray  # (T, 3, 3)
    colour: np.ndarray  # (T, 3, 3) red, green and blue at each corner, 0 to 255

    def moved(self, offset: Sequence[float] | np.ndarray, scale: float | np.ndarray = 1) -> "Mesh":
        """Scaled about the origin, then shifted."""
        return Mesh(self.corners * scale + offset, self.colour)


def merged(meshes: Iterable[Mesh]) -> Mesh:
    """Several meshes as one."""
    return Mesh(*map(np.concatenate, zip(*meshes, strict=True)))


def polygons(corners: np.ndarray, colour: Colour, tone: Sequence[float] | np.ndarray | float = 1) -> Mesh:
    """(..., K, 3) convex polygons. `tone` scales the colour at each corner."""
    count = corners.shape[-2]
    fan = np.array([(0, n, n + 1) for n in range(1, count - 1)])
    colours = np.broadcast_to(np.multiply.outer(tone, colour), corners.shape)
    return Mesh(corners[..., fan, :].reshape(-1, 3, 3), colours[..., fan, :].reshape(-1, 3, 3))


def walls(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(..., K, 4, 3) the quadrilaterals between two (..., K, 3) rings, each from its lower left corner."""
    following = np.arange(1, low.shape[-2] + 1) % low.shape[-2]
    return np.stack([low, low[..., following, :], high[..., following, :], high], axis=-2)


def loft(rings: np.ndarray, colour: Colour, foot_tone: float = 0.8) -> Mesh:
    """A solid through (R, K, 3) anticlockwise rings, closed at the last and darker towards the first."""
    tones = np.linspace(foot_tone, 1, len(rings))
    tone = np.stack([tones[:-1], tones[:-1], tones[1:], tones[1:]], axis=-1)[:, None]
    return merged([polygons(walls(rings[:-1], rings[1:]), colour, tone), polygons(rings[-1], colour)])


def panels(
    face: np.ndarray,
    spans: Sequence[tuple[float, float]],
    heights: tuple[float, float],
    colour: Colour,
    top_tone: float = 1,
) -> Mesh:
    """Rectangles on a (4, 3) face, such as windows, given in fractions of its width and its height."""
    across = np.array(spans)[:, [0, 1, 1, 0], None]
    up = np.array(heights)[[0, 0, 1, 1], None]
    points = (face[0] + across * (face[1] - face[0])) * (1 - up) + (face[3] + across * (face[2] - face[3])) * up
    (ax, ay, az), (bx, by, bz) = face[2] - face[0], face[3] - face[1]
    normal = np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
    return polygons(points + _RELIEF * normal / np.linalg.norm(normal), colour, (1, 1, top_tone, top_tone))


def evenly(count: int, share: float, margin: float = 0) -> list[tuple[float, float]]:
    """`count` equal spans that together take this share of 0 to 1, less a margin at each end."""
    pitch = (1 - 2 * margin) / count
    middles = margin + pitch * (np.arange(count) + 0.5)
    return [(middle - pitch * share / 2, middle + pitch * share / 2) for middle in middles]


def cuboid_rings(low: Sequence[float] | np.ndarray, high: Sequence[float] | np.ndarray) -> np.ndarray:
    """(2, 4, 3) the floor and roof of an upright cuboid."""
    plan = [(low[0], low[1]), (high[0], low[1]), (high[0], high[1]), (low[0], high[1])]
    return np.array([[(x, y, z) for x, y in plan] for z in (low[2], high[2])], np.float64)


def round_rings(radii: Sequence[float] | np.ndarray, levels: Sequence[float] | np.ndarray, sides: int) -> np.ndarray:
    """(R, sides, 3) circles round the upright axis."""
    circle = np.outer(radii, np.exp(2j * np.pi * np.arange(sides) / sides))
    return np.stack([circle.real, circle.imag, np.outer(levels, np.ones(sides))], axis=-1)


def ball(colour: Colour, sides: int = 8, foot_tone: float = 0.6) -> Mesh:
    """A sphere of radius 1."""
    latitude = np.linspace(-1.2, 1.3, sides // 2 + 1)
    return loft(round_rings(np.cos(latitude), np.sin(latitude), sides), colour, foot_tone)
