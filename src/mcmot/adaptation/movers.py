"""The things that move in a frame, found with no detector."""

from typing import NamedTuple

import cv2
import numpy as np

from mcmot.adaptation.background import Separated

# In parts of the frame's long side: gaps within one thing, and the least width of one.
_GAP, _LEAST_WIDTH = 1 / 130, 1 / 80
_LEAST_EDGES = 0.5  # pixels of new outline for each pixel of a mover's girth
_LEAST_EDGE_SHARE = 0.1  # of its area


class Movers(NamedTuple):
    """Connected patches of change. Vehicles that touch in the picture are one patch."""

    number: np.ndarray  # (H, W) int32: 0 where nothing moves, else 1 + the mover's row
    xywh: np.ndarray  # (M, 4)
    area: np.ndarray  # (M,) pixels


def find_movers(separated: Separated) -> Movers:
    """Left out are specks, slivers, pools of light, and the road where a vehicle that stood for long has left."""
    side = max(separated.moving.shape)
    joined = cv2.morphologyEx(separated.moving, cv2.MORPH_CLOSE, _square(side * _GAP))
    solid = cv2.morphologyEx(joined, cv2.MORPH_OPEN, _square(side * _GAP))
    count, number, stats, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    xywh, area = stats[1:, :4].astype(float), stats[1:, 4].astype(float)
    edges, lost = (
        np.bincount(number[cv2.dilate(outlines, None) > 0], minlength=count)[1:]
        for outlines in (separated.new_edges, separated.lost_edges)
    )
    width, girth = xywh[:, 2:].min(axis=1), 2 * xywh[:, 2:].sum(axis=1)
    is_compact = (width >= side * _LEAST_WIDTH) & (area >= 0.3 * xywh[:, 2:].prod(axis=1))
    keep = is_compact & (edges >= _LEAST_EDGES * girth) & (edges >= _LEAST_EDGE_SHARE * area) & (edges > 0.8 * lost)
    renumbered = np.r_[0, np.where(keep, np.cumsum(keep), 0)].astype(np.int32)
    return Movers(renumbered[number], xywh[keep], area[keep])


def _square(side: float) -> np.ndarray:
    return np.ones((max(3, int(side / 2) * 2 + 1),) * 2, np.uint8)
