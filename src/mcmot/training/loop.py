"""The training loop, for one process or for each of several."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from mcmot.errors import McmotError
from mcmot.runtime.progress import progress_bar
from mcmot.training.folder import Epoch, TrainingFolder, best_epoch
from mcmot.training.settings import TrainingRecipe
from mcmot.training.task import Batch, Examples, TrainingTask

_WARM_UP = 0.1
_MAX_GRADIENT_NORM = 10


@dataclass(frozen=True)
class WorkerContext:
    """One process's place in a training. The first also scores and writes."""

    device: torch.device
    loaders: int  # processes that prepare its batches
    say: Callable[[str], None]
    rank: int = 0
    workers: int = 1


def adamw(network: torch.nn.Module, weight_decay: float) -> torch.optim.AdamW:
    """Biases and the scales of norms do not decay."""
    groups = [
        {"params": [weight for weight in network.parameters() if weight.ndim > 1], "weight_decay": weight_decay},
        {"params": [weight for weight in network.parameters() if weight.ndim <= 1], "weight_decay": 0},
    ]
    return torch.optim.AdamW(groups, fused=True)


def learning_rate(recipe: TrainingRecipe, done: float) -> float:
    """The rate when this share of the training is done."""
    assert recipe.learning_rate is not None
    factor = 1 if recipe.schedule == "constant" else min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)
    return recipe.learning_rate * factor


@dataclass(frozen=True)
class _EpochBatches:
    """One worker's share of an epoch. Every worker gets equally many steps."""

    examples: Examples
    steps: np.ndarray
    seed: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, step: int) -> Batch:
        return self.examples.batch(np.random.default_rng((*self.seed, step + 1)), self.steps[step])


class _Trainer:
    def __init__(self, task: TrainingTask, context: WorkerContext) -> None:
        self.task, self.context = task, context
        self.learner = task.learner.to(context.device).to(memory_format=torch.channels_last)
        self.optimiser = adamw(self.learner, task.recipe.weight_decay)
        # It skips a step whose gradients are not finite. Only fp16 needs the scale itself.
        self._scaler = torch.amp.GradScaler(context.device.type, 2.0**16 if context.device.type == "cuda" else 1.0)
        self._losses = torch.nn.parallel.DistributedDataParallel(self.learner) if context.workers > 1 else self.learner

    def epoch(self, number: int) -> dict[str, float]:
        """Train, and give the mean of each loss. A step whose loss is not finite is skipped, unless most are so."""
        recipe, context = self.task.recipe, self.context
        steps = self.task.examples.steps(np.random.default_rng((recipe.seed, number)))
        own = steps[np.arange(context.rank, len(steps) + -len(steps) % context.workers, context.workers) % len(steps)]
        batches = _EpochBatches(self.task.examples, own, (recipe.seed, number, context.rank))
        torch.manual_seed(hash(batches.seed))
        self.learner.train()
        sums: dict[str, torch.Tensor] = defaultdict(lambda: torch.zeros((), device=context.device))
        taken = 0
        with progress_bar(f"Epoch {number}/{recipe.epochs}", len(own), "steps", transient=True) as advance:
            for step, batch in enumerate(self._loaded(batches)):
                rate = learning_rate(recipe, (number - 1 + (step + 0.5) / len(own)) / recipe.epochs)
                losses = self._step(batch, rate)
                taken += bool(losses)
                for name, loss in losses.items():
                    sums[name] += loss.detach()
                advance(1)
        if taken <= len(own) / 2:
            raise McmotError(f"The loss diverged in epoch {number}. Give a lower --learning-rate, and --overwrite.")
        return {name: total.item() / taken for name, total in sums.items()}

    def _loaded(self, batches: _EpochBatches) -> Iterator[Batch]:
        device = self.context.device
        loader: Iterable[Batch] = torch.utils.data.DataLoader(
            batches, batch_size=None, num_workers=self.context.loaders, pin_memory=device.type == "cuda"
        )
        return ({name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()} for batch in loader)

    def _step(self, batch: Batch, rate: float) -> dict[str, torch.Tensor]:
        """The losses; none where the step was skipped."""
        statistics = [buffer.clone() for buffer in self.learner.buffers()]
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        self.optimiser.zero_grad()
        losses = self._losses(batch)
        self._scaler.scale(sum(losses.values())).backward()
        self._scaler.unscale_(self.optimiser)
        torch.nn.utils.clip_grad_norm_(self.learner.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        self._scaler.step(self.optimiser)
        self._scaler.update()
        if math.isfinite(sum(loss.detach() for loss in losses.values())):
            return losses
        for buffer, before in zip(self.learner.buffers(), statistics, strict=True):  # such as a norm's running mean
            buffer.copy_(before)
        return {}

    @torch.no_grad()
    def score(self) -> dict[str, float]:
        return self.learner.eval().score()


def run_task(task: TrainingTask, folder: TrainingFolder, context: WorkerContext) -> None:
    """Train from the last epoch that the folder holds. Epoch 0 only scores the starting weights."""
    trainer, epochs = _Trainer(task, context), task.recipe.epochs
    history = folder.restore(trainer.learner, trainer.optimiser)
    if history and context.rank == 0:
        context.say(f"Resuming after epoch {history[-1].number} of {epochs}.")
    for number in range(len(history), epochs + 1):
        began = time.perf_counter()
        try:
            losses = trainer.epoch(number) if number else {}
        except torch.OutOfMemoryError:
            raise McmotError("The GPU's memory is full. Give a smaller --batch-size, and --overwrite.") from None
        if context.rank == 0:
            history.append(Epoch(number, losses, trainer.score(), time.perf_counter() - began))
            if best_epoch(history).number == number:
                folder.best.write_bytes(trainer.learner.weights())
            folder.save(history, trainer.learner, trainer.optimiser)
            context.say(history[-1].in_words(epochs))
