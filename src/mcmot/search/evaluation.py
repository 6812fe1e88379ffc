"""Scoring a block of points on every camera, for every split at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from mcmot.config import CameraSettings
from mcmot.config.section import Section
from mcmot.scoring import Counts
from mcmot.search.objective import Objective
from mcmot.search.scorers import Prepare, PrepareAcross, Scorer
from mcmot.search.segments import LabelledSegment, Split
from mcmot.search.stages import Stage
from mcmot.tables.columns import natural_key
from mcmot.tracking.pipeline import track_within

# The figures of a point on a camera: these two for the first split, then the objective for each split.
IDF1, MOTA, OBJECTIVE = range(3)


@dataclass(frozen=True, eq=False)
class Task:
    """A scorer, the settings that a point changes, and the splits that tune on its counts."""

    scorer: Scorer
    base: Section
    row: int
    splits: list[int]


@dataclass(frozen=True, eq=False)
class Evaluator:
    """All that a worker needs for a stage."""

    stage: Stage
    objective: Objective
    cameras: Sequence[str | None]  # one a row; a stage across cameras has the one row None
    labelled: np.ndarray  # (R, S) how many labels each split tunes on, for each row
    tasks: Sequence[Task]

    @property
    def seconds(self) -> float:
        """Roughly what a point costs."""
        return sum(task.scorer.seconds for task in self.tasks)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """The (P, R, 2 + S) figures of (P, A) points."""
        changes = [self.stage.changes(point) for point in points]
        figures = np.zeros((len(points), len(self.cameras), OBJECTIVE + self.labelled.shape[1]))
        for row in range(len(self.cameras)):
            totals = Counts(reduce(np.add, self._counts([task for task in self.tasks if task.row == row], changes)))
            figures[:, row, IDF1], figures[:, row, MOTA] = totals.idf1[:, 0], totals.mota[:, 0]
            figures[:, row, OBJECTIVE:] = self.objective.of_counts(totals)
        return figures

    def _counts(self, tasks: Sequence[Task], changes: Sequence[dict[str, object]]) -> Iterator[np.ndarray]:
        """Each task's (P, S, K) counts. A task runs through all points, which keeps its arrays in the CPU's cache."""
        base, settings = None, []
        for task in tasks:
            if task.base is not base:
                base, settings = task.base, [task.base.model_copy(update=change) for change in changes]
            counts = np.array([task.scorer(own).values for own in settings])
            yield counts[:, None] * np.isin(np.arange(self.labelled.shape[1]), task.splits)[:, None]


def within_cameras(stage: Stage, splits: Sequence[Split], objective: Objective, prepare: Prepare) -> Evaluator:
    """Splits that give a camera the same settings and models share its evaluation."""
    cameras = sorted(
        {name for segment in splits[0].tune_on for name in segment.labels.camera.unique()}, key=natural_key
    )
    labelled, tasks = np.zeros((len(cameras), len(splits)), np.int64), []
    for row, camera in enumerate(cameras):
        bases: dict[CameraSettings, CameraSettings] = {}
        users: dict[tuple[LabelledSegment, int], dict[CameraSettings, list[int]]] = {}
        for n, split in enumerate(splits):
            base = bases.setdefault(settings := split.config.camera(camera), settings)
            models = next(m for m, other in enumerate(splits) if other.config.fitted == split.config.fitted)
            for segment in split.tune_on:
                users.setdefault((segment, models), {}).setdefault(base, []).append(n)
        candidates = _candidates(stage, list(bases))
        for (segment, models), by_base in users.items():
            for view in (view for view in segment.views if view.camera == camera):
                labels = segment.labels_of(camera)
                scorer = prepare(view, labels, splits[models].config, candidates, objective.needs_hota)
                for base, own in by_base.items():
                    tasks.append(Task(scorer, base, row, own))
                    labelled[row, own] += len(labels)
    tasks.sort(key=lambda task: id(task.base))
    return Evaluator(stage, objective, cameras, labelled, tasks)


def across_cameras(stage: Stage, splits: Sequence[Split], objective: Objective, prepare: PrepareAcross) -> Evaluator:
    """Each split links the tracks that its own settings give."""
    tasks = []
    for n, split in enumerate(splits):
        for segment in split.tune_on:
            tracked = [track_within(view, split.config) for view in segment.searched_views]
            tasks.append(
                Task(prepare(segment, tracked, split.config, objective.needs_hota), split.config.across, 0, [n])
            )
    labelled = np.array([[sum(len(segment.labels) for segment in split.tune_on) for split in splits]])
    return Evaluator(stage, objective, [None], labelled, tasks)


def _candidates(stage: Stage, bases: Sequence[CameraSettings]) -> list[CameraSettings]:
    """The bases, and settings in which each axis takes each of its values, or its ends."""
    changes = [{axis.setting: value} for axis in stage.axes for value in axis.values]
    return [*bases, *(bases[0].model_copy(update=change) for change in changes)]
