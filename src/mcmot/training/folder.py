"""A training's output folder, which also lets it resume."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import pandas as pd
import pyarrow as pa
import safetensors.torch
import torch

from mcmot.errors import McmotError
from mcmot.formats.delimited import write_csv
from mcmot.io.locations import Location, Place
from mcmot.io.outputs import check_folder, claim_folder, seal_files
from mcmot.training.curves import curves_png
from mcmot.training.task import TrainingTask

BEST, STATE, SUMMARY, HISTORY, CURVES = (
    "best.safetensors",
    "state.safetensors",
    "training.json",
    "history.csv",
    "curves.png",
)
_FILES = (BEST, STATE, SUMMARY, HISTORY, CURVES)
RAY_FOLDER = "ray"
# The curves are redrawn after an epoch of this length, beside which drawing is cheap.
_DRAW_EVERY_SECONDS = 20


@dataclass(frozen=True)
class Epoch:
    """One line of a training's history. Epoch 0 is the starting weights."""

    number: int
    losses: dict[str, float]
    scores: dict[str, float]  # held out
    seconds: float

    def in_words(self, epochs: int) -> str:
        losses = ", ".join(f"{name} {value:.3f}" for name, value in self.losses.items())
        scores = ", ".join(f"{name} {value:.3f}" for name, value in self.scores.items())
        start = f"Epoch {self.number}/{epochs} ({self.seconds:.0f} s): {losses};" if self.number else "Before training:"
        return f"{start} held-out {scores}"


def best_epoch(history: Sequence[Epoch]) -> Epoch:
    """By the first score; of equals, the latest."""
    return max(reversed(history), key=lambda epoch: next(iter(epoch.scores.values())))


def history_table(history: Sequence[Epoch]) -> pd.DataFrame:
    rows = [
        {"epoch": one.number, **one.scores, "seconds": one.seconds, **{f"{k} loss": v for k, v in one.losses.items()}}
        for one in history
    ]
    return pd.DataFrame(rows).round(5)


@dataclass(frozen=True)
class Training:
    """What a training gave."""

    weights: Location  # for --detector or --embedder
    history: tuple[Epoch, ...]
    held_out: str  # in words
    test: dict[str, float] | None  # the best epoch on a folder's query and gallery

    @property
    def best(self) -> Epoch:
        return best_epoch(self.history)

    def to_pandas(self) -> pd.DataFrame:
        """A row for each epoch."""
        return history_table(self.history)

    def _repr_html_(self) -> str:
        return self.to_pandas().to_html(index=False)


def check_training_folder(out: Place) -> Location:
    return check_folder(out, [*_FILES, RAY_FOLDER])


@dataclass(frozen=True)
class TrainingFolder:
    """Every file appears whole or not at all. The summary is written first, and again with the result."""

    folder: Location

    @classmethod
    def claim(cls, out: Place, task: TrainingTask, *, overwrite: bool) -> Self:
        """Refuse a folder that holds another training's weights, unless they may be replaced."""
        own = cls(claim_folder(out, [*_FILES, RAY_FOLDER]))
        recipe = task.recipe.model_dump()
        if not overwrite and own.best.exists():
            earlier = own._summary()
            if earlier["key"] == task.key:
                return own
            changed = [f"`{name}`" for name, value in recipe.items() if earlier["recipe"].get(name) != value]
            raise McmotError(
                f"{own.folder} holds a training with other {', '.join(changed) or 'data or starting weights'}. "
                "Give --out another folder, or add --overwrite."
            )
        # The old weights stay until the first epoch replaces them: they may be the only copy of the starting weights.
        for file in (own.folder / name for name in (STATE, HISTORY, CURVES)):
            if file.exists():
                file.delete()
        own._write_summary({"key": task.key, "recipe": recipe, "held_out": task.held_out})
        return own

    @property
    def best(self) -> Location:
        return self.folder / BEST

    def save(self, history: Sequence[Epoch], learner: torch.nn.Module, optimiser: torch.optim.Optimizer) -> None:
        """Record an epoch, and all that the next one starts from."""
        tensors = {f"learner/{name}": tensor for name, tensor in learner.state_dict().items()}
        for number, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{name}": tensor for name, tensor in moments.items()}
        tensors["history"] = torch.tensor(list(json.dumps(list(map(asdict, history))).encode()), dtype=torch.uint8)
        (self.folder / STATE).write_bytes(safetensors.torch.save({k: v.contiguous() for k, v in tensors.items()}))
        write_csv(pa.Table.from_pandas(history_table(history)), self.folder / HISTORY)
        if history[-1].number and history[-1].seconds > _DRAW_EVERY_SECONDS:
            self._draw(history)

    def restore(self, learner: torch.nn.Module, optimiser: torch.optim.Optimizer) -> list[Epoch]:
        """Load the last saved epoch, if there is one, and give the history up to it."""
        tensors = self._state()
        if not tensors:
            return []
        learner.load_state_dict({name: tensors[f"learner/{name}"] for name in learner.state_dict()})
        weights = [weight for group in optimiser.param_groups for weight in group["params"]]
        for name, tensor in tensors.items():
            if name.startswith("optimiser/"):
                _, number, moment = name.split("/")
                weight = weights[int(number)]
                # The fused optimiser needs each moment laid out in memory as its weight is.
                own = torch.empty_like(weight).copy_(tensor) if tensor.ndim else tensor.to(weight.device)
                optimiser.state[weight][moment] = own
        return _history(tensors)

    def finish(self, test: dict[str, float] | None) -> Training:
        """Write the result, and drop what only resuming needs."""
        history = _history(self._state())
        self._draw(history)
        result = {"best_epoch": best_epoch(history).number, "test": test, "history": list(map(asdict, history))}
        self._write_summary(self._summary() | result)
        (self.folder / STATE).delete()
        seal_files(self.folder, [BEST, HISTORY, CURVES])
        return self._training(self._summary())

    def finished(self) -> Training | None:
        summary = self._summary()
        return self._training(summary) if "history" in summary else None

    def _training(self, summary: dict[str, Any]) -> Training:
        history = tuple(Epoch(**epoch) for epoch in summary["history"])
        return Training(self.best, history, summary["held_out"], summary["test"])

    def _draw(self, history: Sequence[Epoch]) -> None:
        (self.folder / CURVES).write_bytes(curves_png(history_table(history), best_epoch(history).number))

    def _state(self) -> dict[str, torch.Tensor]:
        file = self.folder / STATE
        try:
            return safetensors.torch.load(file.read_bytes()) if file.exists() else {}
        except safetensors.SafetensorError as error:
            raise McmotError(f"{file} is damaged. Add --overwrite to train from the start.") from error

    def _summary(self) -> dict[str, Any]:
        try:
            summary = json.loads((self.folder / SUMMARY).read_bytes())
            return {name: summary[name] for name in ("key", "recipe", "held_out")} | summary
        except (ValueError, KeyError, TypeError, McmotError) as error:
            raise McmotError(
                f"{self.folder / SUMMARY} is missing or damaged. Add --overwrite to train anew."
            ) from error

    def _write_summary(self, summary: dict[str, Any]) -> None:
        (self.folder / SUMMARY).write_bytes(json.dumps(summary, indent=1).encode())


def _history(tensors: dict[str, torch.Tensor]) -> list[Epoch]:
    return [Epoch(**epoch) for epoch in json.loads(tensors["history"].numpy().tobytes())]
