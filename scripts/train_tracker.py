"""Rebuild the trees that `learned` ships with, from simulated scenes alone.

python scripts/train_tracker.py [--scenes N] [--seed S] [--out FILE]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from mcmot.simulation import random_scene
from mcmot.simulation.embeddings import with_embeddings
from mcmot.tracking import learned
from mcmot.tracking.learned.association.tracker import LINK_PASSES, Tracker
from mcmot.tracking.learned.forest import Forest, pack
from mcmot.tracking.learned.models import SHIPPED_FILE
from mcmot.tracking.learned.scene import Scene
from mcmot.training.tracker.scenes import STAGES, LabelledScene
from mcmot.training.tracker.trees import StageExamples, fit_forest

# Seeds below this are left to tests and benchmarks, as scenes that the trees never saw.
FIRST_SEED = 1_000_000
# For each kind of stage: trees, leaves and learning rate.
SIZES = {
    "pairs": (80, 32, 0.25),
    "links": (150, 48, 0.13),
    "joins": (130, 40, 0.12),
    "real": (100, 32, 0.12),
    "fill": (100, 32, 0.12),
}


def simulated_scene(seed: int) -> LabelledScene | None:
    """One random scene. A third have embeddings, and some are long, so that their flow is known well."""
    rng = np.random.default_rng([seed, 1])
    simulated = (
        random_scene(seed, seconds=1200, max_boxes=3000) if rng.random() < 0.02 else random_scene(seed, max_boxes=1100)
    )
    view = simulated.view
    if not len(view.boxes):
        return None
    if rng.random() < 0.35:
        view = with_embeddings(rng, view)
    return LabelledScene.of(Scene.of(view), simulated.labels, view.boxes.id)


def train(scenes: list[LabelledScene], seed: int) -> dict[str, Forest]:
    """Fit each stage on what the stages before it make of the scenes."""
    rng = np.random.default_rng(seed)
    forests: dict[str, Forest] = {}
    for number, stage in enumerate(STAGES):
        began = time.process_time()
        # Link passes take turns on the two halves, so that none trusts scores that were fitted on its own scenes.
        taught = scenes[number % 2 :: 2] if stage in ("pairs", *LINK_PASSES) else scenes
        examples = StageExamples.concat(examples_of(labelled, stage, forests, rng) for labelled in taught)
        trees, leaves, rate = SIZES[stage.partition("-")[0]]
        forests[stage] = fit_forest(
            replace(examples, weight=examples.weight / np.median(examples.weight)),
            trees,
            num_leaves=leaves,
            learning_rate=rate,
            min_data_in_leaf=60,
            lambda_l2=30,
            feature_fraction=0.4 if stage != "pairs" else 0.8,
            seed=seed,
        )
        for labelled in scenes:
            labelled.advance(stage, Tracker(labelled.scene, forests))
        print(f"{stage}: {examples.features.shape} in {time.process_time() - began:.0f} s", flush=True)
    return forests


def examples_of(
    labelled: LabelledScene, stage: str, forests: dict[str, Forest], rng: np.random.Generator
) -> StageExamples:
    """A lesson's rows for one stage, without most of the easy ones."""
    examples, _ = labelled.examples(stage, Tracker(labelled.scene, forests))
    # A quiet camera matters as much as a busy one, though it has far fewer boxes.
    emphasis = min((150 / len(labelled.scene)) ** 0.35, 1)
    share = {"pairs": 0.06, "links-1": 0.5, "real": 0.4}.get(stage, 1)
    return replace(examples, weight=examples.weight * emphasis).thinned(rng, share * (emphasis if share < 1 else 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=11000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path(learned.__file__).with_name(SHIPPED_FILE))
    options = parser.parse_args()
    first = FIRST_SEED * (1 + options.seed)
    scenes = [labelled for seed in range(first, first + options.scenes) if (labelled := simulated_scene(seed))]
    print(f"{len(scenes)} scenes with {sum(len(labelled.scene) for labelled in scenes)} boxes", flush=True)
    options.out.write_bytes(pack(train(scenes, options.seed)))


if __name__ == "__main__":
    main()
