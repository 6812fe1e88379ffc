"""Choosing among evaluated points: the middle of a plateau, for each camera and for those with too few labels."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mcmot.search.stages import Stage

MAX_CONTENDERS = 2000
MAX_NEIGHBOURS = 256


@dataclass(frozen=True, eq=False)
class ChosenPoints:
    """Rows of the evaluated points. 0 keeps the current settings."""

    shared: int  # the best for all cameras together
    own: dict[int, int]  # by camera row, for the cameras that have enough labels for a point of their own


class Chooser:
    """Chooses among the (P, A) points of a stage, whose first is the current settings."""

    def __init__(self, stage: Stage, points: np.ndarray, tolerance: float) -> None:
        self._stage, self._tolerance = stage, tolerance
        self._places = np.column_stack([axis.steps(points[1:, n]) for n, axis in enumerate(stage.axes)])
        self._shared = np.array([axis.shared for axis in stage.axes])
        self._ordered = sum(len(axis.numbers) > 1 for axis in stage.axes)

    def choose(self, scores: np.ndarray, voters: np.ndarray) -> ChosenPoints:
        """From (P, R) scores. `voters` are the rows of the cameras that have enough labels."""
        mean = scores[:, voters].mean(axis=1)
        if len(scores) == 1 or self._shared.all():
            return ChosenPoints(self._pick(mean, mean, np.arange(len(self._places))), {})
        rows = np.arange(len(self._places))
        if self._shared.any():
            rows = self._best_shared_values(scores[1:, voters])
            if scores[1:][np.ix_(rows, voters)].max(axis=0).mean() < mean[0]:
                return ChosenPoints(0, dict.fromkeys(voters.tolist(), 0))
        # Once the shared values move, no camera can stay at its current point.
        may_stay = not self._shared.any()
        own = {row: self._pick(scores[:, row], mean, rows, may_stay) for row in voters.tolist()}
        return ChosenPoints(self._pick(mean, mean, rows, may_stay), own)

    def _best_shared_values(self, scores: np.ndarray) -> np.ndarray:
        """The points whose shared values let each camera, at its own best, do best on average."""
        places, group = np.unique(self._places[:, self._shared], axis=0, return_inverse=True)
        best = np.full((len(places), scores.shape[1]), -np.inf)
        np.maximum.at(best, group, scores)
        mean = best.mean(axis=1)
        return np.flatnonzero(group == self._middle(places, mean, mean, int(self._shared.sum())))

    def _pick(self, scores: np.ndarray, mean: np.ndarray, rows: np.ndarray, may_stay: bool = True) -> int:
        """Never a point that scores below the current settings. Linking must beat them outright."""
        if not len(rows):
            return 0
        current, tried = scores[0], scores[1:][rows]
        flat = (tried == current).all()
        if may_stay and (flat or current > tried.max() or (self._stage.across and current == tried.max())):
            return 0
        floor = (np.nextafter(current, np.inf) if self._stage.across else current) if may_stay else -np.inf
        # One camera's labels are few, so all cameras have half the say in which of its near-best points it takes.
        guide = (tried + mean[1:][rows]) / 2
        return int(rows[self._middle(self._places[rows], tried, guide, self._ordered, floor)]) + 1

    def _middle(
        self, places: np.ndarray, scores: np.ndarray, guide: np.ndarray, dimensions: int, floor: float = -np.inf
    ) -> int:
        """Of the points near enough to the peak, the one whose neighbourhood is best by `guide`."""
        contenders = np.flatnonzero(scores >= max(scores.max() - self._tolerance, floor))
        contenders = contenders[:: len(contenders) // MAX_CONTENDERS + 1]
        count = min(max(5**dimensions, len(scores) // 100), MAX_NEIGHBOURS, len(scores))
        neighbours = KDTree(places).query(places[contenders], k=np.arange(1, count + 1))[1]
        around = guide[neighbours].mean(axis=1).round(12)
        best = contenders[around == around.max()]
        best = best[scores[best] == scores[best].max()]
        return int(best[np.linalg.norm(places[best] - places[best].mean(axis=0), axis=1).argmin()])
