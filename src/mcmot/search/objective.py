"""What a search maximises."""

from dataclasses import dataclass
from typing import Any, Self

from mcmot.errors import McmotError
from mcmot.scoring import Counts, Scores

_TITLES = {"idf1": "IDF1", "mota": "MOTA", "hota": "HOTA", "deta": "DetA", "assa": "AssA"}


@dataclass(frozen=True)
class Objective:
    """A sum of scores."""

    terms: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, origin: str) -> Self:
        terms = tuple(term.strip().lower() for term in text.split("+"))
        if not set(terms) <= set(_TITLES):
            raise McmotError(
                f"{origin}: the objective is {text!r}. Give one of {', '.join(_TITLES)}, or a sum such as idf1+mota."
            )
        return cls(terms)

    def __str__(self) -> str:
        return " + ".join(_TITLES[term] for term in self.terms)

    @property
    def needs_hota(self) -> bool:
        return not set(self.terms) <= {"idf1", "mota"}

    def of_counts(self, counts: Counts) -> Any:
        return sum(getattr(counts, term) for term in self.terms)

    def of_scores(self, scores: Scores, *, overall: bool) -> float:
        figures = scores.overall.scores() if overall else scores.camera_mean
        return sum(figures[term] for term in self.terms)
