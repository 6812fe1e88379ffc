"""Movements: the arm by which each vehicle entered a camera's view and that by which it left."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mcmot.answers.arms import apart, find_arms, outer_ends
from mcmot.answers.guides import mismatch
from mcmot.answers.passages import OUTLINE_POINTS, Passages
from mcmot.answers.trails import Ground, places, spread

_SAMPLE = 500
_EXAMPLES = 12  # of each movement
_ARM_ENDS = 24
_SURE = 0.6  # an end that is this near an arm, in the terms of `apart`, is on it
_SAME_POSE = 2.0  # the median `mismatch` under which two recordings show the same roads
_POSES = 8
_BATCH = 20_000


@dataclass(frozen=True, eq=False)
class Layout:
    """A camera's arms, and examples of the ways between them. It is learned from a bounded sample."""

    ground: Ground
    ends: list[np.ndarray]  # for each arm, (E, 4) some `outer_ends` on it
    examples: np.ndarray  # (X, n, 2) outlines on the ground
    example_arms: np.ndarray  # (X, 2) origin and destination
    example_weight: np.ndarray  # (X,) how many of the sample each stands for

    @classmethod
    def learn(cls, views: Sequence[Passages]) -> Self:
        """From one camera's recordings, the busiest first. Each has a passing vehicle."""
        ground, total = views[0].ground, sum(view.passes.sum() for view in views)
        sampled = [(view, _sample(view, -(-_SAMPLE * view.passes.sum() // total))) for view in views]
        outlines = np.concatenate([_outlines(view, rows, ground) for view, rows in sampled])
        whole = np.concatenate([view.whole[:, rows].all(axis=0) for view, rows in sampled])
        chosen = spread(len(outlines), _SAMPLE)
        outlines = outlines[chosen][_telling(outlines[chosen], whole[chosen])]
        ends = outer_ends(outlines)
        arms = find_arms(ends.reshape(-1, 4)).reshape(2, -1)
        own_ends = [ends[arms == arm] for arm in range(arms.max() + 1)]
        examples, weight = [], []
        for pair in np.unique(arms[:, (arms >= 0).all(axis=0)].T, axis=0):
            rows = np.flatnonzero((pair == arms.T).all(axis=1))
            examples += list(rows[spread(len(rows), _EXAMPLES)])
            weight += [max(len(rows) / _EXAMPLES, 1)] * min(len(rows), _EXAMPLES)
        own_ends = [own[spread(len(own), _ARM_ENDS)] for own in own_ends]
        return cls(ground, own_ends, outlines[examples], arms.T[examples], np.array(weight))

    def arms_of(self, view: Passages) -> np.ndarray:
        """(P, 2) the origin and the destination of each passing vehicle; -1 for the other passages."""
        arms, rows = np.full((len(view.passes), 2), -1), np.flatnonzero(view.passes)
        for batch in np.array_split(rows, len(rows) // _BATCH + 1):
            arms[batch] = self._classified(_outlines(view, batch, self.ground), view.whole[:, batch])
        return arms

    def _classified(self, outlines: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """By its two ends where both are plain, else by the examples that it follows best."""
        ends = outer_ends(outlines).reshape(-1, 4)
        distance = apart(ends, np.array([_middle(own) for own in self.ends])).reshape(2, len(outlines), -1)
        arms, sure = distance.argmin(axis=2), whole & (distance.min(axis=2) < _SURE)
        rows = np.flatnonzero(~sure.all(axis=0))
        pairs, movement = np.unique(self.example_arms, axis=0, return_inverse=True)
        if len(pairs):
            likeness = np.exp(-3 * mismatch(outlines[rows], self.examples)) * self.example_weight
            support = np.log(likeness @ np.eye(len(pairs))[movement])
            for side in range(2):
                support -= 4 * whole[side, rows, None] * distance[side, rows][:, pairs[:, side]].clip(max=1.5) ** 2
            arms[:, rows] = pairs[support.argmax(axis=1)].T
        return arms.T

    def arm_places(self) -> tuple[np.ndarray, np.ndarray]:
        """(A, 2) each arm's usual end in fractions of the frame, and (A, 2) its outward direction there."""
        ends = np.array([_middle(own) for own in self.ends])
        place = self.ground.to_image(ends[:, :2])
        return place.clip(0, 1), self.ground.to_image(ends[:, :2] + 0.01 * ends[:, 2:]) - place


def poses(views: Sequence[Passages]) -> list[list[int]]:
    """One camera's recordings with traffic, by number, in groups that show the same roads. It may have been moved."""
    groups: list[tuple[list[int], np.ndarray]] = []
    for number in sorted(range(len(views)), key=lambda n: -views[n].passes.sum()):
        if not (view := views[number]).passes.any():
            break
        for members, guides in groups[:_POSES]:
            leader = views[members[0]]
            strays = mismatch(_outlines(view, _sample(view, 30), leader.ground), guides).min(axis=1)
            if np.allclose(view.trails.shape, leader.trails.shape, atol=0.01) and np.median(strays) < _SAME_POSE:
                members.append(number)
                break
        else:
            groups.append(([number], _outlines(view, _sample(view, 150), view.ground)))
    return [members for members, _ in groups]


def _sample(view: Passages, most: int) -> np.ndarray:
    rows = np.flatnonzero(view.passes)
    return rows[spread(len(rows), most)]


def _outlines(view: Passages, rows: np.ndarray, ground: Ground) -> np.ndarray:
    return ground.from_image(places(view.seen(rows).outlines(OUTLINE_POINTS)))


def _telling(outlines: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """The outlines that show arms: the whole ones, and those partial ones that lie on no other's path."""
    telling, length = whole.copy(), np.linalg.norm(outlines[:, -1] - outlines[:, 0], axis=1)
    partial = np.flatnonzero(~whole)[np.argsort(-length[~whole])]
    costs = mismatch(outlines[partial], outlines)
    for row, cost in zip(partial, costs, strict=True):
        telling[row] = cost[telling].min(initial=np.inf) > 4
    return telling


def _middle(ends: np.ndarray) -> np.ndarray:
    heading = ends[:, 2:].mean(axis=0)
    return np.r_[np.median(ends[:, :2], axis=0), heading / max(np.hypot(*heading), 1e-9)]
