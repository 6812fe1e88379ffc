"""Counts that add up over recordings, and the scores that follow from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_LABELS, _BOXES, _MATCHES, _SWITCHES, _ID_MATCHES, _HOTA = range(6)


@dataclass(frozen=True, eq=False)
class Counts:
    """One tally, or an array of them: each score has the shape of `values` without its last axis."""

    # (..., K) float64: labels, boxes, matches, id switches and id matches; then, where HOTA was counted,
    # its matches at each IoU and its agreement at each IoU.
    values: np.ndarray

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.values + other.values)

    @property
    def labels(self) -> Any:
        return self.values[..., _LABELS]

    @property
    def boxes(self) -> Any:
        return self.values[..., _BOXES]

    @property
    def matches(self) -> Any:
        return self.values[..., _MATCHES]

    @property
    def misses(self) -> Any:
        return self.labels - self.matches

    @property
    def false_positives(self) -> Any:
        return self.boxes - self.matches

    @property
    def switches(self) -> Any:
        return self.values[..., _SWITCHES]

    @property
    def id_matches(self) -> Any:
        return self.values[..., _ID_MATCHES]

    @property
    def idf1(self) -> Any:
        return 2 * self.id_matches / np.maximum(1, self.labels + self.boxes)

    @property
    def mota(self) -> Any:
        return 1 - (self.misses + self.switches + self.false_positives) / np.maximum(1, self.labels)

    @property
    def hota(self) -> Any:
        return np.sqrt(np.multiply(*self._accuracies())).mean(axis=-1)

    @property
    def deta(self) -> Any:
        return self._accuracies()[0].mean(axis=-1)

    @property
    def assa(self) -> Any:
        return self._accuracies()[1].mean(axis=-1)

    @property
    def score_names(self) -> tuple[str, ...]:
        """The scores that these counts give."""
        return ("idf1", "mota", "hota", "deta", "assa") if self.values.shape[-1] > _HOTA else ("idf1", "mota")

    def scores(self) -> dict[str, float]:
        """The scores of one tally."""
        return {name: float(getattr(self, name)) for name in self.score_names}

    def to_dict(self) -> dict[str, float]:
        """The scores and counts of one tally."""
        names = ("labels", "boxes", "matches", "misses", "false_positives", "switches", "id_matches")
        return self.scores() | {name: int(getattr(self, name)) for name in names}

    def _accuracies(self) -> tuple[np.ndarray, np.ndarray]:
        """Detection and association accuracy at each IoU."""
        matches, agreement = np.split(self.values[..., _HOTA:], 2, axis=-1)
        either = np.expand_dims(self.labels + self.boxes, -1) - matches
        return matches / np.maximum(1, either), agreement / np.maximum(1, matches)
