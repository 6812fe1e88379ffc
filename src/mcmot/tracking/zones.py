"""Restricted zones."""

from collections.abc import Sequence

import numpy as np
import shapely


def footholds(xywh: np.ndarray, frame_size: np.ndarray) -> np.ndarray:
    """(N, 2) where each box stands, in fractions of the frame."""
    return np.clip((xywh[:, :2] + xywh[:, 2:] * [0.5, 1]) / frame_size, 0, 1)


def in_zones(xywh: np.ndarray, frame_size: np.ndarray, zones: Sequence[Sequence[Sequence[float]]]) -> np.ndarray:
    """Which boxes have the middle of their lower edge in, or on the border of, a polygon in fractions of the frame.

    A box that hangs over the frame's edge stands on that edge. `frame_size` is (2,) or (N, 2).
    """
    x, y = footholds(xywh, frame_size).T
    inside = np.zeros(len(xywh), bool)
    for zone in zones:
        inside |= shapely.intersects_xy(shapely.Polygon(zone), x, y)
    return inside
