"""Boosting on from the shipped trees with a user's labels, with the camera and the place in it as further features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcmot.config import Config, Fitted
from mcmot.search.learned_lessons import STAGES, Lesson
from mcmot.search.learned_trees import Examples, fit_forest
from mcmot.search.pieces import Piece
from mcmot.tracking.learned.forest import Forest, pack
from mcmot.tracking.learned.kernels import sigmoid
from mcmot.tracking.learned.models import REFINED_FILE, Refinement, footprint, read_refined, shipped, with_place
from mcmot.tracking.learned.scene import Scene
from mcmot.tracking.learned.tracker import Tracker
from mcmot.tracking.learned.windows import plan_windows
from mcmot.tracking.methods import admit

LINKING = ("links-5", "joins-2")
CLEANING = ("real", "fill")

_SLIP_RATE = 0.03
_FEWEST_ROWS = 200
_MOST_TREES = 300
_MOST_POSES = 32  # remembered for each camera
_TREE_OPTIONS = {
    "num_leaves": 12,
    "learning_rate": 0.06,
    "min_data_in_leaf": 30,
    "lambda_l2": 20,
    "feature_fraction": 0.3,
}


def refine(pieces: Sequence[Piece], config: Config, *, stages: Sequence[str], embedder: str | None) -> Config:
    """`config` with trees for these stages among its models, or itself where the labels are too few."""
    lessons = _lessons(pieces, config)
    cameras = sorted({lesson.scene.view.camera for lesson in lessons})
    models = config.fitted.models
    earlier = read_refined(models[REFINED_FILE])[0] if REFINED_FILE in models else {}
    forests = dict(earlier)
    trackers = [
        Tracker(lesson.scene, shipped(), Refinement(forests, cameras.index(lesson.scene.view.camera)))
        for lesson in lessons
    ]
    for stage in STAGES[: STAGES.index(stages[-1]) + 1]:
        if stage in stages and lessons and (forest := _fit(stage, lessons, trackers)) is not None:
            forests[stage] = forest
        for lesson, tracker in zip(lessons, trackers, strict=True):
            lesson.advance(stage, tracker)
    if len(forests) == len(earlier):
        return config
    poses: dict[str, list[list[float]]] = {camera: [] for camera in cameras}
    for lesson in lessons:
        poses[lesson.scene.view.camera].append(footprint(lesson.scene).round(3).tolist())
    footprints = {camera: own[:: 1 + len(own) // _MOST_POSES] for camera, own in poses.items()}
    content = pack({"forests": forests, "footprints": footprints})
    return config.model_copy(update={"fitted": Fitted(embedder=embedder, models=models | {REFINED_FILE: content})})


def _lessons(pieces: Sequence[Piece], config: Config) -> list[Lesson]:
    """The core of each window of each labelled camera."""
    lessons = []
    for piece in pieces:
        for whole in piece.views:
            view, labels = admit(whole, config.camera(whole.camera), "learned"), piece.labels_of(whole.camera)
            for window in plan_windows(view, 0):
                core = replace(window, begin=window.core_begin, end=window.core_end).cut(view)
                lessons.append(Lesson.of(Scene.of(core), labels.take(np.isin(labels.frame, core.frames.frame))))
    return lessons


def _fit(stage: str, lessons: Sequence[Lesson], trackers: Sequence[Tracker]) -> Forest | None:
    """As many trees as help on the last quarter of the rows, fitted on all of them."""
    rng, parts = np.random.default_rng(0), []
    for lesson, tracker in zip(lessons, trackers, strict=True):
        assert tracker.refinement is not None
        rows, place = lesson.examples(stage, tracker)
        logit = rows.prior + tracker.forests[stage](rows.features)
        weight = rows.weight
        if stage in LINKING:  # a label that the shipped trees find absurd is more likely a slip than a lesson
            belief = sigmoid(np.where(rows.truth, logit, -logit))
            weight = weight * belief / (belief + _SLIP_RATE)
        # Each row is shown with and without its place, so that the trees also serve a camera that has been moved.
        for camera in (tracker.refinement.camera, None):
            features = with_place(rows.features, logit, place, camera)
            parts.append(Examples(features, logit, rows.truth, weight / 2).thinned(rng, floor=0.15))
    examples = Examples.concat(parts)
    count = len(examples.truth)
    if count < _FEWEST_ROWS:
        return None
    early, late = examples.take(slice(count * 3 // 4)), examples.take(slice(count * 3 // 4, None))
    trees = len(fit_forest(early, _MOST_TREES, late, **_TREE_OPTIONS).starts) - 1
    return fit_forest(examples, trees, None, **_TREE_OPTIONS) if trees > 1 else None
