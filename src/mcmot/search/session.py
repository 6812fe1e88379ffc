"""A running search: what a method's `tune(search, space)` is given.

Each step is taken once for the config that will be written, which sees all labels, and once for each split that
holds some out. The held-out figures therefore judge the whole procedure on footage that had no say in it, other
than a yes or a no to the steps that must win there.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

from mcmot.config import Config
from mcmot.config.keys import settings_key
from mcmot.errors import McmotError
from mcmot.io.digests import digest
from mcmot.io.locations import Location
from mcmot.io.revisions import code_revision
from mcmot.runtime.cluster import ray_session
from mcmot.scoring import Scores, score
from mcmot.search.choice import Chooser, ChosenPoints
from mcmot.search.evaluation import OBJECTIVE, Evaluator, across_cameras, within_cameras
from mcmot.search.journal import Block, Journal
from mcmot.search.outcome import StageResult
from mcmot.search.scorers import Prepare, PrepareAcross, Relinking, Retracking
from mcmot.search.segments import LabelledSegment, Split, held_out_splits
from mcmot.search.space import Space
from mcmot.search.stages import Stage
from mcmot.tables.frames import Frames
from mcmot.tracking.pipeline import track_recording

log = logging.getLogger(__name__)

MAX_FIGURES = 10_000_000  # points times cameras, in one stage


@dataclass(frozen=True)
class Resources:
    """Where and for how long a search runs."""

    out: Location
    inputs: str  # a digest of the features and labels, so that only the same search resumes
    budget_seconds: float  # for all stages with ranges together
    workers: int | None
    seed: int
    address: str | None


class Search(ExitStack):
    """Ray is started by the first stage, and stopped when the `with` block ends."""

    def __init__(
        self,
        recordings: Sequence[LabelledSegment],
        config: Config,
        space: Space,
        folds: int,
        embedder: str | None,
        resources: Resources,
    ) -> None:
        super().__init__()
        self.recordings, self.space, self.embedder, self._resources = recordings, space, embedder, resources
        self._ranges = sum(not stage.is_grid for stage in space.stages)
        # Each fold would need its own samples of a range.
        self.held_out_splits, self.held_out_by = held_out_splits(recordings, 1 if self._ranges else folds, config)
        self.splits = [Split(recordings, (), config), *self.held_out_splits]
        self.outcomes: list[StageResult] = []
        self.notes: list[str] = []
        self.kept_by_held_out = 0  # steps that the held-out segments approved
        self._scored: dict[tuple[str, LabelledSegment], Scores] = {}

    @property
    def config(self) -> Config:
        """The config as tuned so far on all labels."""
        return self.splits[0].config

    def note(self, text: str) -> None:
        """Tell the user, now and in the summary."""
        if text not in self.notes:
            self.notes.append(text)
            log.info("%s", text)

    def score(self, config: Config, segments: Sequence[LabelledSegment]) -> Scores:
        """What `track` and `evaluate` give."""
        return sum((self._score_segment(config, segment) for segment in segments), Scores())

    def held_out(self, configs: Sequence[Config] | None = None) -> Scores | None:
        """Each split's config, or each of these, on the segments that the split holds out."""
        splits = self.held_out_splits
        pairs = zip(configs or [split.config for split in splits], splits, strict=False)
        return sum((self.score(config, split.held_out) for config, split in pairs), Scores()) if splits else None

    def fit(
        self, name: str, fit: Callable[[Sequence[LabelledSegment], Config], Config], *, overall: bool = False
    ) -> bool:
        """Fit models without the held-out segments; if they win there, fit them on all labels and keep them."""
        fitted = [fit(split.tune_on, split.config) for split in self.held_out_splits]
        unchanged = [config is split.config for config, split in zip(fitted, self.held_out_splits, strict=True)]
        if (fitted and all(unchanged)) or not self._wins(name, fitted, overall):
            return False
        self._adopt([fit(self.recordings, self.config), *fitted])
        return True

    def run(
        self,
        stages: Sequence[Stage],
        *,
        prepare: Prepare = Retracking,
        prepare_across: PrepareAcross = Relinking,
        must_win: bool = False,
    ) -> None:
        """Search each stage from where the last left off. With `must_win`, keep it only if it wins when held out."""
        for stage in stages:
            if stage.across and all(len(segment.views) < 2 for segment in self.recordings):
                self.note(f"Skipped `{stage.name}`: no recording has two labelled cameras.")
            elif stage.across:
                self._run(across_cameras(stage, self.splits, self.space.objective, prepare_across), must_win)
            else:
                self._run(within_cameras(stage, self.splits, self.space.objective, prepare), must_win)

    def _run(self, evaluator: Evaluator, must_win: bool) -> None:
        stage, enough = evaluator.stage, evaluator.labelled >= self.space.min_labels
        # Where no camera has enough labels, all that have any choose together.
        voters = [
            np.flatnonzero(own if own.any() else count)
            for own, count in zip(enough.T, evaluator.labelled.T, strict=True)
        ]
        block = self._evaluate(evaluator, voters[-1])
        chooser, outcomes = Chooser(stage, block.points, self.space.plateau_tolerance), []
        for n, split in enumerate(self.splits):
            choice = chooser.choose(block.figures[:, :, OBJECTIVE + n], voters[n])
            own = {row: index for row, index in choice.own.items() if enough[row, n]}
            outcomes.append(
                StageResult(stage, evaluator.cameras, block, ChosenPoints(choice.shared, own), split.config)
            )
        configs = [outcome.after() for outcome in outcomes]
        if must_win and not self._wins(f"settings of `{stage.name}`", configs[1:], stage.across):
            self.outcomes.append(replace(outcomes[0], choice=ChosenPoints(0, {})))
            return
        self._adopt(configs)
        self.outcomes.append(outcomes[0])
        for text in outcomes[0].edge_notes():
            self.note(text)
        few = [str(camera) for camera, own in zip(evaluator.cameras, enough[:, 0], strict=True) if not own]
        if few and not all(axis.shared for axis in stage.axes):
            limit = self.space.min_labels
            self.note(f"Keeps the shared best, having too few labels (under {limit} boxes): camera {', '.join(few)}.")

    def _evaluate(self, evaluator: Evaluator, voters: np.ndarray) -> Block:
        stage, given = evaluator.stage, self._resources
        if stage.is_grid and stage.grid_size * len(evaluator.cameras) > MAX_FIGURES:
            raise McmotError(
                f"`{stage.name}` has {stage.grid_size:,} points for each of {len(evaluator.cameras)} cameras, and the "
                f"limit is {MAX_FIGURES:,} in all. Take larger steps, or give ranges."
            )
        self.enter_context(ray_session(given.address, given.workers))
        from mcmot.search.trials import evaluate_stage

        configs = [settings_key(split.config) for split in self.splits]
        asked = repr((stage, evaluator.objective, configs, given.seed, voters.tolist()))
        key = digest(code_revision(), given.inputs, asked)
        budget = given.budget_seconds / max(1, self._ranges)
        return evaluate_stage(
            evaluator, Journal(given.out, key), voters, workers=given.workers, seed=given.seed, budget_seconds=budget
        )

    def _wins(self, name: str, configs: Sequence[Config], overall: bool) -> bool:
        before, after = self.held_out(), self.held_out(configs)
        if before is None or after is None:
            self.note(f"Not kept: the {name}. The labels are too short to hold any out for a check.")
            return False
        objective = self.space.objective
        old, new = (objective.of_scores(scores, overall=overall) for scores in (before, after))
        kind = "overall" if overall else "camera-mean"
        verdict = "Kept" if new > old else "Not kept"
        self.note(f"{verdict}: the {name}. Held-out {kind} {objective} is {new:.4f} with, and {old:.4f} without.")
        self.kept_by_held_out += new > old
        return new > old

    def _adopt(self, configs: Sequence[Config]) -> None:
        for split, config in zip(self.splits, configs, strict=True):
            split.config = config

    def _score_segment(self, config: Config, segment: LabelledSegment) -> Scores:
        if (key := (settings_key(config), segment)) not in self._scored:
            tracks = segment.scored(track_recording(segment.all_views, config))
            self._scored[key] = score(
                tracks, segment.labels, Frames.concat([view.frames for view in segment.all_views])
            )
        return self._scored[key]
