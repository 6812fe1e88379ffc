"""How a camera moves: a pole sways and is knocked, and a drone drifts, turns and climbs."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mcmot.simulation.camera import Camera
from mcmot.simulation.chance import log_uniform, sometimes


@dataclass(frozen=True, eq=False)
class CameraMotion:
    """A camera's departure from its pose at each of E instants. Points in a plane are complex numbers."""

    shift: np.ndarray  # (E,) of the picture, in pixels
    turn: np.ndarray  # (E,) the factor that rolls and zooms the picture about its middle
    travel: np.ndarray  # (E,) over the ground, in metres

    def moved(self, pixels: np.ndarray, instant: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Where the (N, P, 2) pixels of the camera at rest lie at (N,) instants."""
        middle = complex(*size) / 2
        points = (pixels @ [1, 1j] - middle) * self.turn[instant, None] + middle + self.shift[instant, None]
        return np.stack([points.real, points.imag], axis=-1)


def random_motion(rng: Generator, camera: Camera, times: np.ndarray, *, flying: bool) -> CameraMotion:
    """Sway of up to 1% of the frame's diagonal with a rare knock, or a drone's flight."""
    diagonal, times = np.hypot(*camera.size), times - times[0]
    sway = sometimes(rng, 0.25 if flying else 0.9, 0.001, 0.01) * diagonal
    along = _wander(rng, times, 2, 9)
    shift = sway * (along.real + 1j * along.imag * rng.uniform(0.3, 1)) * np.exp(2j * np.pi * rng.random())
    for at in rng.uniform(0, times[-1], rng.poisson(0.4)):
        shift += (times > at) * log_uniform(rng, 0.004, 0.04) * diagonal * np.exp(2j * np.pi * rng.random())
    if not flying:
        return CameraMotion(shift, np.ones(len(times), complex), np.zeros(len(times), complex))
    unrest = log_uniform(rng, 0.15, 2.5)
    shift += _drift(rng, times, 0.006 * unrest * diagonal, 0.3 * diagonal)
    turn = np.exp(_drift(rng, times, unrest * log_uniform(rng, 0.001, 0.008), 0.25))
    return CameraMotion(shift, turn, _drift(rng, times, sometimes(rng, 0.5, 0.1, 4), 50))


def _wander(rng: Generator, times: np.ndarray, slowest: float, fastest: float) -> np.ndarray:
    """A smooth path of unit variance on each axis, with frequencies in this range of radians a second."""
    pace, phase = rng.uniform(slowest, fastest, (2, 6, 1)), rng.uniform(0, 2 * np.pi, (2, 6, 1))
    return np.array([1, 1j]) @ np.sin(pace * times + phase).sum(axis=1) / np.sqrt(3)


def _drift(rng: Generator, times: np.ndarray, speed: float, reach: float) -> np.ndarray:
    """A path from 0 at about this speed, part steady and part wandering, that stays within `reach` on each axis."""
    pace = log_uniform(rng, 0.08, 0.8)
    path = speed * (complex(*rng.normal(0, 0.6, 2)) * times + 0.7 * _wander(rng, times, 0.3 * pace, 1.7 * pace) / pace)
    path = (path - path[0]) / reach
    return reach * (np.sin(path.real) + 1j * np.sin(path.imag))
