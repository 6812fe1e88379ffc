"""Arms: the roads by which vehicles enter and leave a camera's view, and their names."""

from collections.abc import Mapping
from itertools import chain, count

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, squareform

# Two ends that differ by one of these on average are on different arms.
_TURN_RADIANS = 0.7
_APART_SIZES = 16
_LEAST_SHARE = 0.01
_HEADING_SIZES = 2.5
_CORNER = 0.15  # of an edge's length
_NAMED_WITHIN, _SAME_PLACE = 0.3, 0.15  # of the frame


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
    """(E,) the arm of each of (E, 4) ends, from 0 for the busiest; -1 for a stray."""
    distance = apart(ends, ends)
    group = fcluster(linkage(squareform(distance, checks=False), "average"), 1, "distance") - 1
    size = np.bincount(group)
    member = np.eye(len(size))[group] / size
    between = member.T @ distance @ member
    # A few ends make an arm only where no busier one could explain them.
    nearest = np.where(size[None, :] > 4 * size[:, None], between, np.inf).min(axis=1)
    is_arm = (size >= max(3, _LEAST_SHARE * len(ends))) | (nearest > 1.6)
    return np.where(is_arm, np.argsort(np.argsort(-size * is_arm, kind="stable")), -1)[group]


def arm_names(
    places: np.ndarray, outward: np.ndarray, used: np.ndarray, given: Mapping[str, tuple[float, float]]
) -> list[str]:
    """A name for each arm: that of a given point near it, else the side of the frame that it leads to.

    `places` and `outward` are (A, 2) in fractions of the frame, and `used` whether each arm is an entry and an exit.
    The halves of a divided road share a name, as do arms that end together. Else the quieter one gets a number.
    """
    names = list(map(_side, places, outward))
    if given and len(names):
        distance = cdist(places, np.array(list(given.values())))
        for arm in np.flatnonzero(distance.min(axis=1) < _NAMED_WITHIN).tolist():
            names[arm] = list(given)[distance[arm].argmin()]
    for arm, name in enumerate(names):
        rivals = (used[:arm] & used[arm]).any(axis=1) & (
            np.linalg.norm(places[:arm] - places[arm], axis=1) > _SAME_PLACE
        )
        taken = {names[rival] for rival in np.flatnonzero(rivals)} - {*given}
        names[arm] = next(own for own in chain([name], (f"{name} {n}" for n in count(2))) if own not in taken)
    return names


def _side(place: np.ndarray, outward: np.ndarray) -> str:
    room = np.where(outward > 0, 1 - place, place) / np.maximum(np.abs(outward), 1e-9)
    x, y = place + room.min() * outward
    words = {"top": y < _CORNER, "bottom": y > 1 - _CORNER, "left": x < _CORNER, "right": x > 1 - _CORNER}
    return " ".join(word for word, holds in words.items() if holds)
