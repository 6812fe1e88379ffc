"""Proposing points of ranges with Optuna's TPE, a block at a time."""

import time
from itertools import cycle, islice
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from ray.tune.search import Searcher

from mcmot.search.evaluation import Evaluator
from mcmot.search.journal import Block
from mcmot.search.stages import Axis

BLOCK_SECONDS = 0.5
MAX_BLOCK_POINTS = 32


class RangeSearcher(Searcher):
    """A study for the camera mean and one for each camera take turns, and every point is scored on every camera.

    The studies learn only from the last split's score, so the footage that it holds out guides no proposal.
    """

    def __init__(self, evaluator: Evaluator, done: Block, voters: np.ndarray, seed: int, budget_seconds: float) -> None:
        super().__init__(metric="score", mode="max")
        stage = evaluator.stage
        self._space = {axis.setting: _distribution(axis) for axis in stage.axes}
        each_alone = len(voters) > 1 and not all(axis.shared for axis in stage.axes)
        self._guides = [voters, *(voters[:, None] if each_alone else ())]
        self._next = int(done.numbers.max()) + 1
        seeds = np.random.SeedSequence([seed, self._next]).generate_state(len(self._guides)).tolist()
        samplers = [optuna.samplers.TPESampler(seed=own, multivariate=True, constant_liar=True) for own in seeds]
        self._studies = [optuna.create_study(direction="maximize", sampler=sampler) for sampler in samplers]
        self._turns = cycle(range(len(self._guides)))
        for turn, point, figures in zip(self._turns, done.points[1:], done.figures[1:], strict=False):
            params, value = dict(zip(self._space, point.tolist(), strict=True)), self._value(turn, figures)
            self._studies[turn].add_trial(optuna.create_trial(params=params, distributions=self._space, value=value))
        self._size = int(np.clip(BLOCK_SECONDS / max(evaluator.seconds, 1e-6), 1, MAX_BLOCK_POINTS))
        self._left = (stage.max_points or np.inf) - (len(done.numbers) - 1)
        self._budget, self._spent = budget_seconds, float(done.seconds.max())
        self._began: float | None = None
        self._pending: dict[str, tuple[int, np.ndarray, list[tuple[int, optuna.Trial]]]] = {}

    @property
    def is_spent(self) -> bool:
        return self._left <= 0 or self._seconds() >= self._budget

    def suggest(self, trial_id: str) -> Any:
        if self.is_spent:
            return Searcher.FINISHED
        turns = islice(self._turns, int(min(self._size, self._left)))
        asked = [(turn, self._studies[turn].ask(self._space)) for turn in turns]
        points = np.array([[trial.params[name] for name in self._space] for _, trial in asked], float)
        self._pending[trial_id] = (self._next, points, asked)
        self._next, self._left = self._next + len(asked), self._left - len(asked)
        return {"points": points.tolist()}

    def tell(self, trial_id: str, figures: np.ndarray) -> Block:
        """Teach the studies a finished trial. The clock starts with the first, when the workers are up."""
        self._began = self._began or time.monotonic()
        first, points, asked = self._pending.pop(trial_id)
        for (turn, trial), own in zip(asked, figures, strict=True):
            self._studies[turn].tell(trial, self._value(turn, own))
        return Block(first + np.arange(len(points)), points, figures, np.full(len(points), self._seconds()))

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        """A failed trial ends this round of sampling."""
        if error:
            self._left = 0

    def save(self, checkpoint_path: str) -> None:
        """Nothing: the studies are rebuilt from the journal."""

    def _value(self, turn: int, figures: np.ndarray) -> float:
        return float(figures[self._guides[turn], -1].mean())

    def _seconds(self) -> float:
        return self._spent + (time.monotonic() - self._began if self._began else 0)


def _distribution(axis: Axis) -> BaseDistribution:
    if not axis.is_range:
        count = len(axis.values)
        return IntDistribution(0, count - 1) if axis.numbers else CategoricalDistribution(range(count))
    low, high = axis.values
    return IntDistribution(low, high, axis.log) if isinstance(low, int) else FloatDistribution(low, high, axis.log)
