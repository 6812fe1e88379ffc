"""What vehicles look like: paint, and a detailed mesh over the blocks that their labels come from."""

import colorsys
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mcmot.simulation.drawing.meshes import (
    Colour,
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
from mcmot.simulation.vehicles import KINDS, VERTICES

_GLASS, _RUBBER, _STEEL = (38, 52, 66), (26, 26, 29), (176, 180, 186)
_HEADLAMP, _TAIL_LAMP, _WHITE = (255, 250, 225), (215, 30, 28), (236, 236, 232)
_FRONT, _LEFT, _REAR, _RIGHT = 0, 2, 4, 6
_LAMPS = [(0, 0.22), (0.78, 1)]
_GLINT = 2.1


@dataclass(frozen=True)
class Paint:
    """One vehicle's colours."""

    body: Colour
    top: Colour  # of the roof, a truck's load or a rider's jacket
    accent: Colour  # of stripes or a helmet
    striped: bool = False
    sunroof: bool = False
    taxi: bool = False


_TAXI = Paint((244, 192, 32), (244, 192, 32), _RUBBER, taxi=True)
_BUSES = (Paint((200, 44, 40), _WHITE, _WHITE), Paint((28, 120, 168), _WHITE, (244, 192, 32)))


def random_vehicle(rng: Generator, kind: int) -> Mesh:
    """A vehicle in fractions of its size, facing along x. Taxis share one livery, and buses two."""
    name = list(KINDS)[kind]
    size = np.array(KINDS[name].size)
    body, cabin = VERTICES[kind] * size
    build = {"truck": _truck, "bus": _bus, "motorcycle": _motorcycle}.get(name, _car)
    return merged(build(body, cabin, _random_paint(rng, name))).moved((0, 0, 0), 1 / size)


def _random_colour(rng: Generator, grey_share: float) -> np.ndarray:
    if rng.random() < grey_share:
        return rng.uniform(28, 238) * rng.uniform(0.95, 1.05, 3)
    hue = (rng.choice([0, 0.6, rng.random()], p=[0.15, 0.2, 0.65]) + rng.normal(0, 0.03)) % 1
    return 255 * np.array(colorsys.hsv_to_rgb(hue, rng.uniform(0.3, 0.88), rng.uniform(0.32, 0.9)))


def _random_paint(rng: Generator, name: str) -> Paint:
    if name == "bus":
        return _BUSES[rng.integers(len(_BUSES))]
    if name == "saloon" and rng.random() < 0.15:
        return _TAXI
    body = _random_colour(rng, 0.28)
    top = _random_colour(rng, 0.5)
    if KINDS[name].label == "car":
        top = np.array([body, (34, 34, 38), _WHITE][rng.choice(3, p=[0.66, 0.18, 0.16])])
    return Paint(body, top, _random_colour(rng, 0.4), striped=rng.random() < 0.25, sunroof=rng.random() < 0.35)


def _wheels(places: list[float], half_track: float, radius: float, width: float = 0.24) -> list[Mesh]:
    tyre = loft(round_rings([radius, radius], [-width, 0.03], 12), _RUBBER, 1)
    wheel = merged([tyre, polygons(round_rings([0.58 * radius], [0.05], 10), _STEEL)])
    # Turn the axle from upright to the left, and to the right.
    turns = {side: np.array([[1, 0, 0], [0, 0, -side], [0, side, 0]]) for side in (1, -1)}
    return [
        Mesh(wheel.corners @ turn + (x, side * half_track, radius), wheel.colour)
        for x in places
        for side, turn in turns.items()
    ]


def _ends(faces: np.ndarray, heights: tuple[float, float]) -> list[Mesh]:
    """Lamps, grille, bumpers and number plates."""
    return [
        panels(faces[_FRONT], _LAMPS, heights, _HEADLAMP),
        panels(faces[_FRONT], [(0.28, 0.72)], heights, _RUBBER),
        panels(faces[_REAR], _LAMPS, heights, _TAIL_LAMP),
        *(panels(faces[end], [(0, 1)], (0, 0.16), _RUBBER) for end in (_FRONT, _REAR)),
        *(panels(faces[end], [(0.35, 0.65)], (0.2, 0.38), _WHITE) for end in (_FRONT, _REAR)),
    ]


def _rounded(block: np.ndarray, colour: Colour, top: Colour, shoulder: float) -> list[Mesh]:
    """A block whose upper edges are bevelled by `shoulder` metres."""
    floor, roof = block
    middle = roof.mean(axis=0)
    crown = middle + (roof - middle) * (1 - 2 * shoulder / np.maximum(np.ptp(roof, axis=0), 1e-6))
    eaves = roof + (floor - roof) * 0.6 * shoulder / (roof[0, 2] - floor[0, 2])
    return [
        polygons(walls(floor, eaves), colour, (0.78, 0.78, 1, 1)),
        loft(np.array([eaves, crown + np.array([0, 0, 0.005])]), top, 1),
    ]


def _lid(block: np.ndarray) -> np.ndarray:
    """The top of a block as a face: across from rear to front, up from right to left."""
    return block[1, [6, 7, 2, 3]]


def _car(body: np.ndarray, cabin: np.ndarray, paint: Paint) -> list[Mesh]:
    low, high = walls(*body), walls(*cabin)
    length, roof = np.ptp(body[..., 0]), cabin[1, 0, 2]
    parts = [
        *_rounded(body, paint.body, paint.body, 0.12),
        *_rounded(cabin, paint.body, paint.top, 0.07),
        *_wheels([-0.3 * length, 0.31 * length], body[0, 2, 1], 0.34),
        *_ends(low, (0.55, 0.85)),
        *(panels(high[end], [(-0.04, 1.04)], (0.08, 0.88), _GLASS, _GLINT) for end in (_FRONT, _REAR)),
    ]
    is_van = roof > 2
    for side, spans in ((_LEFT, [(0.02, 0.3)]), (_RIGHT, [(0.7, 0.98)])):
        parts.append(panels(high[side], spans if is_van else evenly(2, 0.92), (0.1, 0.82), _GLASS, _GLINT))
        if paint.striped or paint.taxi:
            parts.append(panels(low[side], evenly(9, 0.6 if paint.taxi else 1), (0.68, 0.86), paint.accent))
    if paint.striped:
        parts += [panels(_lid(block), [(0.02, 0.98)], (0.38, 0.62), paint.accent) for block in (body, cabin)]
    elif paint.sunroof:
        parts.append(panels(_lid(cabin), [(0.5, 0.85)], (0.2, 0.8), _GLASS, 1.4))
    if paint.taxi:
        parts.append(loft(cuboid_rings((-0.4, -0.28, roof), (-0.2, 0.28, roof + 0.13)), _WHITE))
    return parts


def _truck(cab: np.ndarray, load: np.ndarray, paint: Paint) -> list[Mesh]:
    front, back = walls(*cab), walls(*load)
    rear = load[..., 0].min()
    return [
        *_rounded(cab, paint.body, paint.body, 0.12),
        *_rounded(load, paint.top, paint.top, 0.05),
        loft(cuboid_rings((rear + 0.1, -0.9, 0.4), (2, 0.9, 0.8)), _RUBBER),
        *_wheels([rear + 1.3, rear + 2.4, 2.8], 1.12, 0.48, 0.35),
        *_ends(front, (0.2, 0.32)),
        panels(front[_FRONT], [(0, 1)], (0.52, 0.9), _GLASS, _GLINT),
        panels(back[_REAR], _LAMPS, (0.02, 0.1), _TAIL_LAMP),
        panels(back[_REAR], [(0.49, 0.51)], (0.02, 0.96), _RUBBER),
        *(panels(front[side], [(0.15, 0.85)], (0.55, 0.88), _GLASS, _GLINT) for side in (_LEFT, _RIGHT)),
        *(panels(back[side], [(0.08, 0.92)], (0.4, 0.65), paint.accent) for side in (_LEFT, _RIGHT)),
    ]


def _bus(body: np.ndarray, cabin: np.ndarray, paint: Paint) -> list[Mesh]:
    low, high = walls(*body), walls(*cabin)
    return [
        loft(body, paint.body),
        *_rounded(cabin, paint.body, paint.top, 0.18),
        *_wheels([-3.1, 3.4], 1.25, 0.5, 0.35),
        *_ends(low, (0.45, 0.7)),
        panels(_lid(cabin), [(0.15, 0.25), (0.5, 0.75)], (0.25, 0.75), _STEEL),
        panels(high[_FRONT], [(0, 1)], (0, 0.85), _GLASS, _GLINT),
        panels(high[_REAR], [(0.05, 0.95)], (0.3, 0.8), _GLASS, _GLINT),
        *(panels(high[side], evenly(7, 0.9), (0.1, 0.76), _GLASS, _GLINT) for side in (_LEFT, _RIGHT)),
        *(panels(low[side], [(0, 1)], (0.78, 0.94), paint.accent) for side in (_LEFT, _RIGHT)),
    ]


def _motorcycle(frame: np.ndarray, rider: np.ndarray, paint: Paint) -> list[Mesh]:
    return [
        *_rounded(frame, paint.body, paint.body, 0.08),
        *_rounded(rider, paint.top, paint.top, 0.1),
        *_wheels([-0.68, 0.68], 0.05, 0.31, 0.1),
        ball(paint.accent).moved((0.03, 0, 1.55), 0.17),
        loft(cuboid_rings((0.45, -0.37, 0.98), (0.53, 0.37, 1.04)), _RUBBER),
        panels(walls(*frame)[_FRONT], [(0.15, 0.85)], (0.6, 0.9), _HEADLAMP),
        panels(walls(*frame)[_REAR], [(0.15, 0.85)], (0.65, 0.85), _TAIL_LAMP),
    ]
