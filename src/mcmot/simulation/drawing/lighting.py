"""Daylight."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Lighting:
    """The sun's place, and the strength of sun and sky in red, green and blue. About 1 in all is a normal exposure."""

    bearing_degrees: float
    elevation_degrees: float
    sun: tuple[float, float, float]
    sky: tuple[float, float, float]

    @property
    def towards_sun(self) -> np.ndarray:
        """(3,) a unit vector."""
        bearing, elevation = np.radians([self.bearing_degrees, self.elevation_degrees])
        return np.array([np.cos(bearing) * np.cos(elevation), np.sin(bearing) * np.cos(elevation), np.sin(elevation)])

    @property
    def on_ground(self) -> np.ndarray:
        """(3,) the light on level ground in the sun."""
        return np.add(self.sky, np.multiply(self.sun, self.towards_sun[2]))

    def shadow_of(self, points: np.ndarray) -> np.ndarray:
        """Where on the ground the shadows of (..., 3) points fall."""
        return points - points[..., 2:] * self.towards_sun / self.towards_sun[2]


LIGHTINGS = {
    "market": Lighting(-35, 50, (0.52, 0.49, 0.42), (0.64, 0.67, 0.73)),
    "park": Lighting(130, 32, (0.72, 0.58, 0.38), (0.63, 0.62, 0.67)),
    "school": Lighting(-150, 58, (0.2, 0.2, 0.19), (0.74, 0.78, 0.83)),
    "station": Lighting(-60, 40, (0.6, 0.56, 0.48), (0.6, 0.64, 0.72)),
}
