"""A fixed camera: from metres in the world to pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

NEAR_METRES = 0.5


@dataclass(frozen=True)
class Camera:
    """A pinhole with barrel distortion."""

    position: tuple[float, float, float]
    target: tuple[float, float]  # the point on the ground in the middle of the frame
    view_degrees: float  # across the frame's longer side
    size: tuple[int, int]  # width and height in pixels
    roll: float = 0  # radians
    barrel: float = 0

    @cached_property
    def axes(self) -> np.ndarray:
        """(3, 3) rows: the frame's right, its down, and the line of sight."""
        forward = np.array([*self.target, 0.0]) - self.position
        forward /= np.linalg.norm(forward)
        right = np.array([forward[1], -forward[0], 0]) / np.hypot(*forward[:2])
        down = np.cross(forward, right)
        cos, sin = np.cos(self.roll), np.sin(self.roll)
        return np.array([cos * right + sin * down, cos * down - sin * right, forward])

    @cached_property
    def focal(self) -> float:
        """In pixels."""
        return float(max(self.size) / 2 / np.tan(np.radians(self.view_degrees) / 2))

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(..., 3) points as (..., 2) pixels and (...) depths. Points behind the camera land far outside the frame."""
        local = self.axes @ points.reshape(-1, 3).T - (self.axes @ self.position)[:, None]
        depth = np.maximum(local[2], NEAR_METRES)
        scale = self.focal / np.sqrt(depth**2 + self.barrel * (local[0] ** 2 + local[1] ** 2))
        pixels = np.stack([local[0] * scale + self.size[0] / 2, local[1] * scale + self.size[1] / 2], axis=-1)
        return pixels.reshape(*points.shape[:-1], 2), local[2].reshape(points.shape[:-1])
