"""What runs in a worker of the search."""

from typing import Any

import numpy as np
from ray import tune

from mcmot.search.evaluation import OBJECTIVE, Evaluator


class BlockTrial(tune.Trainable):
    """Scores a block of points: one of a grid's `blocks` by its number, or the points that the config holds."""

    def setup(self, config: dict[str, Any], evaluator: Evaluator, blocks: list[np.ndarray] | None) -> None:
        self._evaluator, self._blocks = evaluator, blocks

    def step(self) -> dict[str, Any]:
        points = np.array(self.config["points"]) if self._blocks is None else self._blocks[self.config["block"]]
        figures = self._evaluator(points)
        return {"score": figures[:, :, OBJECTIVE].mean(axis=1).max(), "figures": figures, "done": True}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True
