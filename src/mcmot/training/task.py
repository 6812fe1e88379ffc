"""What the training loop needs to know of a network and its data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np
import torch
from numpy.random import Generator

from mcmot.training.settings import TrainingRecipe

Batch = dict[str, torch.Tensor]


class Examples(Protocol):
    """The training data."""

    def steps(self, rng: Generator) -> np.ndarray:
        """One epoch, as (steps, batch) row numbers."""

    def batch(self, rng: Generator, rows: np.ndarray) -> Batch:
        """The rows, augmented. All chance comes from `rng`, so a resumed training sees the same batches."""


@dataclass(frozen=True)
class TrainingTask:
    """One training.

    `learner` is a torch module. Called on a batch, it gives the named losses to add up. Its `score()` gives the
    held-out scores, of which the first chooses the best epoch, and its `weights()` the file that `extract` takes.
    """

    learner: Any
    examples: Examples
    recipe: TrainingRecipe  # with no setting left open
    held_out: str  # in words
    key: str  # a digest of the data, the starting weights and the recipe


def encoded(image: np.ndarray) -> bytes:
    """Training data stays in memory as JPEG."""
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()


def decoded(jpeg: bytes) -> np.ndarray:
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def rgb_batch(images: Sequence[np.ndarray]) -> torch.Tensor:
    """Equally large (H, W, 3) BGR images as (B, 3, H, W) RGB, still in 0..255."""
    return torch.from_numpy(np.stack([cv2.cvtColor(image, cv2.COLOR_BGR2RGB) for image in images])).permute(0, 3, 1, 2)


def mixed_precision(device: torch.device, *, pays_on_cpu: bool) -> torch.autocast:
    """fp16 on a GPU; bf16 on a processor that has it, for the networks that it speeds up."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.float16)
    return torch.autocast("cpu", torch.bfloat16, enabled=pays_on_cpu and torch.cpu._is_avx512_bf16_supported())
