"""Boosting on from the shipped trees with a user's labels, with the camera and the place in it as further features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcmot.config import Config, Fitted
from mcmot.search.segments import LabelledSegment
from mcmot.tracking.learned.association.breaks import without_dead_frames
from mcmot.tracking.learned.association.doubles import without_doubles
from mcmot.tracking.learned.association.tracker import Tracker
from mcmot.tracking.learned.association.windows import plan_windows
from mcmot.tracking.learned.forest import Forest
from mcmot.tracking.learned.kernels import sigmoid
from mcmot.tracking.learned.model_files import pack
from mcmot.tracking.learned.models import (
    REFINED_FILE,
    SHIPPED_FILE,
    Refinement,
    base_name,
    footprint,
    read_refined,
    shipped,
    with_place,
)
from mcmot.tracking.learned.scene import Scene
from mcmot.tracking.learned.stages import REFINING_STAGES, STAGES
from mcmot.tracking.pipeline import admit
from mcmot.training.tracker.scenes import LabelledScene
from mcmot.training.tracker.trees import StageExamples, fit_forest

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


def refine(
    segments: Sequence[LabelledSegment], config: Config, *, stages: Sequence[str], embedder: str | None
) -> Config:
    """`config` with trees for these stages among its models, or itself where the labels are too few."""
    scenes = _labelled_scenes(segments, config)
    cameras = sorted({labelled.scene.view.camera for labelled in scenes})
    models = config.fitted.models
    base, earlier = read_refined(models[REFINED_FILE])[:2] if REFINED_FILE in models else (SHIPPED_FILE, {})
    forests = dict(earlier)
    trackers = [
        Tracker(
            labelled.scene, shipped(base), Refinement(shipped(base), forests, cameras.index(labelled.scene.view.camera))
        )
        for labelled in scenes
    ]
    for stage in list(STAGES)[: list(STAGES).index(stages[-1]) + 1]:
        if stage in stages and scenes and (forest := _fit(stage, scenes, trackers)) is not None:
            forests[stage] = forest
        for labelled, tracker in zip(scenes, trackers, strict=True):
            labelled.advance(stage, tracker)
        trackers = [replace(tracker, scene=labelled.scene) for labelled, tracker in zip(scenes, trackers, strict=True)]
    if len(forests) == len(earlier):
        return config
    poses: dict[str, list[list[float]]] = {camera: [] for camera in cameras}
    for labelled in scenes:
        poses[labelled.scene.view.camera].append(footprint(labelled.scene).round(3).tolist())
    footprints = {camera: own[:: 1 + len(own) // _MOST_POSES] for camera, own in poses.items()}
    content = pack(forests, base=base_name(base), footprints=footprints)
    return config.model_copy(update={"fitted": Fitted(embedder=embedder, models=models | {REFINED_FILE: content})})


def _labelled_scenes(segments: Sequence[LabelledSegment], config: Config) -> list[LabelledScene]:
    """The core of each window of each labelled camera."""
    scenes = []
    for segment in segments:
        for whole in segment.views:
            view, labels = admit(whole, config.camera(whole.camera), "learned"), segment.labels_of(whole.camera)
            view = without_dead_frames(without_doubles(view))
            for window in plan_windows(view, 0):
                core = replace(window, begin=window.core_begin, end=window.core_end).cut(view)
                scenes.append(LabelledScene.of(Scene.of(core), labels.take(np.isin(labels.frame, core.frames.frame))))
    return scenes


def _fit(stage: str, scenes: Sequence[LabelledScene], trackers: Sequence[Tracker]) -> Forest | None:
    """As many trees as help on the last quarter of the rows, fitted on all of them."""
    rng, parts = np.random.default_rng(0), []
    for labelled, tracker in zip(scenes, trackers, strict=True):
        assert tracker.refinement is not None
        rows, place = labelled.examples(stage, tracker)
        logit = rows.prior + tracker.forests[stage](rows.features)
        weight = rows.weight
        if stage in LINKING:  # a label that the shipped trees find absurd is more likely a slip than the truth
            belief = sigmoid(np.where(rows.truth, logit, -logit))
            weight = weight * belief / (belief + _SLIP_RATE)
        # Each row is shown with and without its place, so that the trees also serve a camera that has been moved.
        for camera in (tracker.refinement.camera, None):
            features = with_place(rows.features, logit, place, camera)
            parts.append(StageExamples(features, logit, rows.truth, weight / 2).thinned(rng, floor=0.15))
    examples = StageExamples.concat(parts)
    count = len(examples.truth)
    if count < _FEWEST_ROWS:
        return None
    early, late = examples.take(slice(count * 3 // 4)), examples.take(slice(count * 3 // 4, None))
    trees = len(fit_forest(early, REFINING_STAGES[stage], _MOST_TREES, late, **_TREE_OPTIONS).starts) - 1
    return fit_forest(examples, REFINING_STAGES[stage], trees, None, **_TREE_OPTIONS) if trees > 1 else None
