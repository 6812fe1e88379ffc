"""The tracker's own tree evaluator against LightGBM's: `python -m benchmarks.learned.trees`."""

import time
from collections.abc import Callable

import lightgbm

from benchmarks.reference import write_results
from mcmot.tracking.learned.association.tracker import Tracker
from mcmot.tracking.learned.models import shipped
from mcmot.tracking.learned.stages import STAGES
from mcmot.training.tracker.simulated import SIZES, simulated_scene
from mcmot.training.tracker.trees import StageExamples, forest_of


def least_seconds(work: Callable[[], object]) -> float:
    """The least processor time of three runs."""
    seconds = []
    for _ in range(3):
        began = time.process_time()
        work()
        seconds.append(time.process_time() - began)
    return min(seconds)


def main() -> None:
    parts = []
    for labelled in filter(None, map(simulated_scene, range(20))):
        tracker = Tracker(labelled.scene, shipped())
        labelled.advance("pairs", tracker)
        parts.append(labelled.examples("links-1", tracker)[0])
    rows = StageExamples.concat(parts).take(slice(40_000))
    trees, leaves, rate = SIZES["links"]
    options = {"objective": "binary", "num_leaves": leaves, "learning_rate": rate, "max_bin": 63, "verbosity": -1}
    options |= {"use_missing": False, "feature_fraction": 0.4, "num_threads": 1}
    booster = lightgbm.train(options, lightgbm.Dataset(rows.features, rows.truth), trees)
    forest = forest_of(booster, STAGES["links-1"])
    ours = least_seconds(lambda: forest(rows.features))
    theirs = least_seconds(lambda: booster.predict(rows.features, raw_score=True, num_threads=1))
    count, width = rows.features.shape
    write_results(
        "learned-trees",
        f"""
# Why `learned` evaluates its own trees

One link pass on simulated scenes: {trees} trees of {leaves} leaves, on {count:,} candidate links with {width} features.

| evaluator | rows a second of processor time |
|---|---|
| `tracking/learned/forest.py` | {count / ours:,.0f} |
| LightGBM's `predict` | {count / theirs:,.0f} |

The tracker's own is {theirs / ours:.1f} times as fast.
""",
    )


if __name__ == "__main__":
    main()
