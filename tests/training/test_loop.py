from types import SimpleNamespace

import numpy as np
import pytest
import torch

from mcmot.errors import McmotError
from mcmot.training.loop import WorkerContext, _Trainer


class Learner(torch.nn.Sequential):
    def forward(self, batch):
        return {"squares": (super().forward(batch["x"]) - 1).square().mean()}


def trained(overflowing):
    """The losses and the state after an epoch of six steps, of which these overflow."""

    def batch(chance, step):
        return {"x": torch.from_numpy(chance.normal(size=(8, 3))).float() * (np.inf if step in overflowing else 1)}

    examples = SimpleNamespace(steps=lambda chance: np.arange(6), batch=batch)
    recipe = SimpleNamespace(seed=0, epochs=1, weight_decay=0, learning_rate=0.01, schedule="constant")
    learner = Learner(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    task = SimpleNamespace(learner=learner, examples=examples, recipe=recipe)
    return _Trainer(task, WorkerContext(torch.device("cpu"), 0, print)).epoch(1), learner.state_dict()


def test_a_step_that_overflows_is_skipped_and_leaves_no_trace():
    losses, state = trained({2})
    assert np.isfinite(losses["squares"]) and all(tensor.isfinite().all() for tensor in state.values())
    assert state["1.num_batches_tracked"] == 5 and (state["1.bias"] > 0.04).all()


def test_a_training_that_mostly_overflows_has_diverged():
    with pytest.raises(McmotError, match="diverged"):
        trained({1, 2, 3, 4, 5})
