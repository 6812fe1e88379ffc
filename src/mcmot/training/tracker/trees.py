"""Fitting one stage's trees with LightGBM, on from the logits that the stage starts with."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import lightgbm
import numpy as np
from numpy.random import Generator

from mcmot.tracking.learned.features.names import Names
from mcmot.tracking.learned.forest import Forest
from mcmot.tracking.learned.kernels import sigmoid


@dataclass(frozen=True, eq=False)
class StageExamples:
    """Rows to learn from."""

    features: np.ndarray  # (N, F) float32
    prior: np.ndarray  # (N,) the logit that the trees correct
    truth: np.ndarray  # (N,) bool
    weight: np.ndarray  # (N,)

    def thinned(self, rng: Generator, share: float = 1, floor: float = 0.04) -> Self:
        """Fewer rows that teach the same: those that the prior already gets right are sampled, and weigh more."""
        chance = share * np.clip(4 * np.abs(self.truth - sigmoid(self.prior)), floor, 1)
        kept = (rng.random(len(chance)) < chance) & (self.weight > 0)
        return replace(self, weight=self.weight / chance).take(kept)

    def take(self, rows: np.ndarray | slice) -> Self:
        """The rows that a mask or a slice picks."""
        return type(self)(*(column[rows] for column in vars(self).values()))

    @classmethod
    def concat(cls, parts: Iterable[Self]) -> Self:
        """One or more sets, end to end."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def fit_forest(
    examples: StageExamples, names: Names, trees: int, held_out: StageExamples | None = None, **options: float
) -> Forest:
    """Up to `trees` trees. With rows held out, fitting stops when it no longer helps them."""
    parameters = {
        "objective": "binary",
        "max_bin": 63,
        "use_missing": False,
        "max_delta_step": 3,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
        **options,
    }

    def dataset(rows: StageExamples) -> lightgbm.Dataset:
        return lightgbm.Dataset(rows.features, rows.truth, weight=rows.weight, init_score=rows.prior)

    if held_out is None:
        booster = lightgbm.train(parameters, dataset(examples), trees)
    else:
        stop = lightgbm.early_stopping(20, verbose=False)
        booster = lightgbm.train(parameters, dataset(examples), trees, [dataset(held_out)], callbacks=[stop])
    return forest_of(booster, names)


def forest_of(booster: lightgbm.Booster, names: Names) -> Forest:
    """LightGBM's trees in the form that the tracker evaluates."""
    lists: dict[str, Any] = {name: [] for name in ("feature", "threshold", "first", "middle", "value")}

    def visit(node: dict[str, Any], first: int) -> int:
        """List a subtree whose leftmost leaf has this number. Returns the number after its last leaf."""
        if "leaf_value" in node:
            lists["value"].append(round(node["leaf_value"], 4))
            return first + 1
        split = len(lists["feature"])
        threshold = float(f"{node['threshold']:.5g}")
        for name, item in {
            "feature": node["split_feature"],
            "threshold": threshold,
            "first": first,
            "middle": 0,
        }.items():
            lists[name].append(item)
        lists["middle"][split] = visit(node["left_child"], first)
        return visit(node["right_child"], lists["middle"][split])

    splits = [visit(tree["tree_structure"], 0) - 1 for tree in booster.dump_model()["tree_info"]]
    return Forest.from_lists({"names": names, "starts": np.cumsum([0, *splits]), **lists})
