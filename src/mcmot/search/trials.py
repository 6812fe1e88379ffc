"""Evaluating a stage with Ray Tune and Optuna. A trial is a block of points, since Tune costs more than a point."""

import contextlib
import io
import logging
import math
import os
import tempfile
import warnings
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
import optuna
import ray
from ray import tune
from ray.tune.search.optuna import OptunaSearch

from mcmot.errors import McmotError
from mcmot.runtime.progress import progress_bar
from mcmot.search.evaluation import Evaluator
from mcmot.search.journal import Block, Journal
from mcmot.search.sampling import RangeSearcher
from mcmot.search.trial import BlockTrial

log = logging.getLogger(__name__)

BLOCK_SECONDS = 3
ATTEMPTS = 3

Keep = Callable[[Block], None]

_TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Ctrl-C then stops the search; the journal is what resumes it.
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
    "TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S": "0",
}


def evaluate_stage(
    evaluator: Evaluator, journal: Journal, voters: np.ndarray, *, workers: int | None, seed: int, budget_seconds: float
) -> Block:
    """Every point of a grid, or as many of a range as the budget allows. Ray must be up."""
    stage, workers = evaluator.stage, workers or max(1, int(ray.cluster_resources().get("CPU", 1)))
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # The driver takes the first point itself, which compiles the kernels once and not in every worker.
    blocks = [Block(np.zeros(1, np.int64), stage.current_point(), evaluator(stage.current_point()), np.zeros(1))]
    blocks += journal.read()
    if len(blocks) > 1:
        log.info(f"Resuming `{stage.name}`: {len(Block.joined(blocks).numbers) - 1:,} points were done before.")
    total, unit = (stage.grid_size, "points") if stage.is_grid else (math.ceil(budget_seconds), "s")
    with progress_bar(stage.name.replace("[", r"\[").replace("{", "{{").replace("}", "}}"), total, unit) as advance:
        shown = 0

        def keep(block: Block | None) -> None:
            nonlocal shown
            if block is not None:
                journal.add(block)
                blocks.append(block)
            count = sum(len(block.numbers) for block in blocks) - 1
            reached = min(total, count if stage.is_grid else round(max(block.seconds.max() for block in blocks)))
            advance(reached - shown)
            shown = reached

        keep(None)
        # Tune does not retry a trial whose worker was lost before it began, so what is missing gets a new `fit()`.
        for _ in range(ATTEMPTS):
            if stage.is_grid:
                errors = _cover_grid(evaluator, Block.joined(blocks), workers, seed, keep)
            else:
                searcher = RangeSearcher(evaluator, Block.joined(blocks), voters, seed, budget_seconds)
                errors = _sample_ranges(evaluator, searcher, workers, keep)
            if not errors:
                advance(total - shown)
                return Block.joined(blocks)
    raise McmotError(f"The search's workers keep failing: {errors[0]}\nThe same command resumes the search.")


def _sample_ranges(evaluator: Evaluator, searcher: RangeSearcher, workers: int, keep: Keep) -> list[Exception]:
    if searcher.is_spent:
        return []
    return _fit(evaluator, searcher, -1, workers, lambda trial, figures: keep(searcher.tell(trial.trial_id, figures)))


def _cover_grid(evaluator: Evaluator, done: Block, workers: int, seed: int, keep: Keep) -> list[Exception]:
    missing = np.setdiff1d(np.arange(1, evaluator.stage.grid_size + 1), done.numbers)
    if not len(missing):
        return []
    seconds = len(missing) * evaluator.seconds
    workers = min(workers, math.ceil(seconds / BLOCK_SECONDS) or 1)  # A worker takes about a block's time to start.
    count = min(len(missing), workers * math.ceil(seconds / workers / BLOCK_SECONDS) or 1)
    # Interleaved, so that the blocks cost alike.
    numbers = [missing[n::count] for n in range(count)]
    points = [evaluator.stage.grid_points(own) for own in numbers]
    grid = {"block": list(range(count))}
    space = {"block": optuna.distributions.IntDistribution(0, count - 1)}
    searcher = OptunaSearch(space, "score", "max", sampler=optuna.samplers.GridSampler(grid, seed=seed))

    def finished(trial: Any, figures: np.ndarray) -> None:
        n = trial.config["block"]
        keep(Block(numbers[n], points[n], figures, np.zeros(len(figures))))

    return _fit(evaluator, searcher, count, workers, finished, points)


class _Collector(tune.Callback):
    """Hands each trial's figures to the driver."""

    def __init__(self, finished: Callable[[Any, np.ndarray], None]) -> None:
        self._finished = finished
        self.failure: McmotError | None = None

    def on_trial_result(self, iteration: int, trials: list[Any], trial: Any, result: dict[str, Any], **_: Any) -> None:
        try:
            self._finished(trial, result.pop("figures"))
        except McmotError as error:  # such as a full disk, which Tune would bury in a traceback
            self.failure = error

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks for a restore that is never asked for: the journal resumes a search."""
        return {}


class _UntilFailure(tune.Stopper):
    def __init__(self, collector: _Collector) -> None:
        self._collector = collector

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return self._collector.failure is not None


def _fit(
    evaluator: Evaluator,
    searcher: Any,
    trials: int,
    workers: int,
    finished: Callable[[Any, np.ndarray], None],
    blocks: list[np.ndarray] | None = None,
) -> list[Exception]:
    """One `fit()` for all cameras, and its failed trials' errors. The evaluator goes into the object store once."""
    collector = _Collector(finished)
    with (
        tempfile.TemporaryDirectory(prefix="mcmot-tune-") as scratch,
        patch.dict(os.environ, {**_TUNE_ENVIRONMENT, "TUNE_MAX_PENDING_TRIALS_PG": str(workers)}),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        results = tune.Tuner(
            tune.with_parameters(BlockTrial, evaluator=evaluator, blocks=blocks),
            tune_config=tune.TuneConfig(
                search_alg=searcher, num_samples=trials, max_concurrent_trials=workers, reuse_actors=True
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[collector],
                stop=_UntilFailure(collector),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
    if collector.failure:
        raise collector.failure
    return results.errors
