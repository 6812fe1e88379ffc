"""Fitting the trees that `learned` ships with, on simulated scenes alone."""

import logging
import time
from dataclasses import replace

import numpy as np

from mcmot.simulation import SimulatedScene, random_scene
from mcmot.simulation.chance import log_uniform
from mcmot.simulation.embeddings import with_embeddings
from mcmot.tracking.learned.association.tracker import Tracker
from mcmot.tracking.learned.forest import Forest
from mcmot.tracking.learned.model_files import Forests
from mcmot.tracking.learned.scene import Scene
from mcmot.tracking.learned.stages import LINK_PASSES, STAGES
from mcmot.tracking.sway import with_shift
from mcmot.training.tracker.scenes import LabelledScene
from mcmot.training.tracker.trees import StageExamples, fit_forest

log = logging.getLogger(__name__)

# Seeds below this are left to tests and benchmarks, as scenes that the trees never saw.
FIRST_SEED = 1_000_000
# For each kind of stage: trees, leaves and learning rate.
SIZES = {
    "pairs": (60, 32, 0.2),
    "links": (120, 40, 0.11),
    "joins": (90, 32, 0.09),
    "real": (50, 24, 0.08),
    "fill": (50, 24, 0.08),
}


def train_tracker(scene_count: int, base: Forests, seed: int = 0) -> dict[str, Forest]:
    """Each stage's trees: those of `base`, which may be empty, boosted on with this many random scenes."""
    first = FIRST_SEED * (1 + seed)
    scenes = [labelled for own in range(first, first + scene_count) if (labelled := simulated_scene(own))]
    log.info(f"{len(scenes):,} scenes with {sum(len(labelled.scene) for labelled in scenes):,} boxes")
    return fit_stages(scenes, base, seed)


def training_scene(seed: int) -> SimulatedScene:
    """One of the mix that the trees are fitted on: street and aerial views, still and moving, long and very short."""
    rng = np.random.default_rng([seed, 2])
    kind, clock = rng.random(), rng.choice(["stream", "even", "paired"], p=[0.72, 0.22, 0.06])
    if kind < 0.01:  # so long that its flow is known well
        return random_scene(seed, seconds=1200, max_boxes=3000)
    if kind < 0.52:
        fps = 0.2 if rng.random() < 0.04 else None
        return random_scene(seed, fps, max_boxes=1100, moving=rng.random() < 0.1, clock=clock)
    fps = 1 / rng.choice([0.2, 0.5, 1, 2, 3, 4, 5], p=[0.02, 0.04, 0.27, 0.27, 0.3, 0.05, 0.05])
    if kind < 0.66:
        return random_scene(seed, fps, seconds=log_uniform(rng, 4, 25) / fps, moving=rng.random() < 0.1, clock=clock)
    seconds, moving = log_uniform(rng, 4, 36) / fps, rng.random() < 0.6
    clock, detector = "even" if rng.random() < 0.7 else clock, rng.random() < 0.35
    return random_scene(
        seed, fps, detector=detector, seconds=seconds, max_boxes=900, aerial=True, moving=moving, clock=clock
    )


def simulated_scene(seed: int) -> LabelledScene | None:
    """A training scene as the tracker meets it. A third have embeddings."""
    rng, simulated = np.random.default_rng([seed, 1]), training_scene(seed)
    view = simulated.view
    if not len(view.boxes):
        return None
    if rng.random() < 0.35:
        view = with_embeddings(rng, view)
    return LabelledScene.of(Scene.of(with_shift(view)), simulated.labels, view.boxes.id)


def fit_stages(scenes: list[LabelledScene], base: Forests, seed: int) -> dict[str, Forest]:
    """Fit each stage on what the stages before it make of the scenes."""
    rng = np.random.default_rng(seed)
    forests: dict[str, Forest] = {}
    for number, stage in enumerate(STAGES):
        began = time.process_time()
        # Link passes take turns on the two halves, so that none trusts scores that were fitted on its own scenes.
        taught = scenes[number % 2 :: 2] if stage in ("pairs", *LINK_PASSES) else scenes
        examples = StageExamples.concat(examples_of(labelled, stage, base.get(stage), rng) for labelled in taught)
        trees, leaves, rate = SIZES[stage.partition("-")[0]]
        fitted = fit_forest(
            replace(examples, weight=examples.weight / np.median(examples.weight)),
            STAGES[stage],
            trees,
            num_leaves=leaves,
            learning_rate=rate,
            min_data_in_leaf=60,
            lambda_l2=30,
            feature_fraction=0.4 if stage != "pairs" else 0.8,
            seed=seed,
        )
        forests[stage] = base[stage] + fitted if stage in base else fitted
        for labelled in scenes:
            labelled.advance(stage, Tracker(labelled.scene, forests))
        log.info(f"{stage}: {len(examples.truth):,} rows in {time.process_time() - began:.0f} s")
    return forests


def examples_of(labelled: LabelledScene, stage: str, base: Forest | None, rng: np.random.Generator) -> StageExamples:
    """A scene's rows for one stage, without most of the easy ones."""
    examples, _ = labelled.examples(stage, Tracker(labelled.scene, {}))
    if base is not None:
        examples = replace(examples, prior=examples.prior + base(examples.features))
    # A quiet camera matters as much as a busy one, though it has far fewer boxes.
    emphasis = min((150 / len(labelled.scene)) ** 0.35, 1)
    share = {"pairs": 0.06 if base is None else 0.6, "links-1": 0.7}.get(stage, 1)
    return replace(examples, weight=examples.weight * emphasis).thinned(rng, share * (emphasis if share < 1 else 1))
