"""Arms: the roads by which vehicles enter and leave a camera's view, and their names."""

from collections.abc import Mapping

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, squareform

# Two ends that differ by one of these on average are on different arms.
_TURN_RADIANS = 0.7
_APART_SIZES = 16
_LEAST_SHARE = 0.01
_HEADING_SIZES = 2.5
_CORNER = 0.15  # of an edge's length
_NAMED_WITHIN = 0.35  # of the frame


def outer_ends(outlines: np.ndarray) -> np.ndarray:
    """(2, T, 4) the place and the outward unit heading at both ends of (T, n, 2) outlines on the ground."""
    ends = []
    for line in (outlines, outlines[:, ::-1]):
        outward = line[:, :1] - line[:, 1:]
        length = np.linalg.norm(outward, axis=2)
        back = np.where((length > _HEADING_SIZES).any(axis=1), (length > _HEADING_SIZES).argmax(axis=1), -1)
        rows = np.arange(len(line))
        ends.append(np.hstack([line[:, 0], outward[rows, back] / np.maximum(length[rows, back], 1e-9)[:, None]]))
    return np.stack(ends)


def apart(ends: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(A, B) above 1 where two ends are on different roads. How far along a road they lie does not matter."""
    place, heading, other_place, other_heading = (
        part[:, 0] + 1j * part[:, 1] for own in (ends, others) for part in np.hsplit(own, 2)
    )
    offset = (place[:, None] - other_place) * np.exp(-1j * np.angle(heading[:, None] + other_heading))
    aside = np.maximum(np.abs(offset.imag) - 0.3 * np.abs(offset.real), 0)
    return np.hypot(np.angle(heading[:, None] * other_heading.conj()) / _TURN_RADIANS, aside / _APART_SIZES)


def find_arms(ends: np.ndarray) -> np.ndarray:
    """(E,) the arm of each of (E, 4) ends, from 0; -1 for a stray."""
    distance = apart(ends, ends)
    group = fcluster(linkage(squareform(distance, checks=False), "average"), 1, "distance") - 1
    count = np.bincount(group)
    member = np.eye(len(count))[group] / count
    between = member.T @ distance @ member
    # A few ends make an arm only where no busier one could explain them.
    nearest = np.where(count[None, :] > 4 * count[:, None], between, np.inf).min(axis=1)
    is_arm = (count >= max(3, _LEAST_SHARE * len(ends))) | (nearest > 1.6)
    return np.where(is_arm, is_arm.cumsum() - 1, -1)[group]


def arm_names(places: np.ndarray, outward: np.ndarray, given: Mapping[str, tuple[float, float]]) -> list[str]:
    """A name for each arm: that of a given point near it, else the side of the frame that it leads to.

    Both arrays are (A, 2) in fractions of the frame. Arms that lead to one side are numbered from left to right.
    """
    sides = list(map(_side, places, outward))
    named: dict[int, str] = {}
    if given:
        distance = cdist(places, np.array(list(given.values()))).clip(max=_NAMED_WITHIN)
        pairs = zip(*linear_sum_assignment(distance), strict=True)
        named = {arm: list(given)[point] for arm, point in pairs if distance[arm, point] < _NAMED_WITHIN}
    for side in set(sides):
        arms = [arm for arm in np.argsort(places.sum(axis=1)) if sides[arm] == side and arm not in named]
        named |= {arm: f"{side} {n}" if len(arms) > 1 else side for n, arm in enumerate(arms, 1)}
    return [named[arm] for arm in range(len(places))]


def _side(place: np.ndarray, outward: np.ndarray) -> str:
    room = np.where(outward > 0, 1 - place, place) / np.maximum(np.abs(outward), 1e-9)
    x, y = place + room.min() * outward
    words = {"top": y < _CORNER, "bottom": y > 1 - _CORNER, "left": x < _CORNER, "right": x > 1 - _CORNER}
    return " ".join(word for word, holds in words.items() if holds)
