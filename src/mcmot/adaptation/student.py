"""Teaching a small detector one camera's vehicles."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from ultralytics.cfg import get_cfg

from mcmot.adaptation.examples import StudentExamples, clean_frames
from mcmot.adaptation.pseudo_labels import PseudoLabels
from mcmot.adaptation.sample import SampledFrame
from mcmot.models.cache import Weights
from mcmot.models.checkpoints import detector_bytes
from mcmot.training.detector.classes import with_classes
from mcmot.training.detector.task import detection_loss, trainable_model
from mcmot.training.loop import adamw

STEPS = 200
_STEP_PIXELS = 8 * 192**2
_LEARNING_RATE = 1e-3
_FROZEN_LAYERS = 3
# On the logits. A score of 0.3 becomes 0.1, the least that is stored, and one of 0.8 stays.
_SCORE_SLOPE, _SCORE_OFFSET = 1.6, -0.85
# The student runs at the least size at which nine vehicles in ten have this side, in pixels.
_SMALL_VEHICLE = 20
_LEAST_SIZE, _MOST_SIZE = 256, 1280


def teach(
    start: Weights,
    frames: Sequence[SampledFrame],
    labels: Sequence[PseudoLabels],
    device: str,
    cores: int,
    advance: Callable[[float], None],
) -> bytes:
    """The student's safetensors. The same inputs give the same student on the same kind of machine."""
    sides = np.concatenate(
        [
            np.sqrt(own.vehicles.xywh[:, 2:].prod(axis=1)) / max(frame.image.shape)
            for frame, own in zip(frames, labels, strict=True)
        ]
    )
    size = _whole_strides(_SMALL_VEHICLE / np.percentile(sides, 10), _LEAST_SIZE, _MOST_SIZE)
    crop = _whole_strides(3 * size * np.percentile(sides, 97), 160, 320)
    names = sorted({str(name) for own in labels for name in own.vehicles.label})
    torch.set_num_threads(cores)
    model, number = with_classes(trainable_model(start), names, [])
    examples = StudentExamples(clean_frames(frames, labels, number, size), crop)
    model.args = get_cfg()
    model.to(device, memory_format=torch.channels_last).train()
    model.model[:_FROZEN_LAYERS].eval().requires_grad_(False)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 0.05
    optimiser, rng = adamw(model, 5e-4), np.random.default_rng(0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, STEPS, pct_start=0.1, cycle_momentum=False
    )
    scaler = torch.amp.GradScaler(enabled=device == "cuda")
    for step in range(STEPS):
        batch = {
            name: tensor.to(device) for name, tensor in examples.batch(rng, max(4, _STEP_PIXELS // crop**2)).items()
        }
        optimiser.zero_grad()
        scaler.scale(detection_loss(model, batch).sum() / len(batch["img"])).backward()
        scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 10, foreach=True)
        scaler.step(optimiser)
        scaler.update()
        schedule.step()
        advance((step + 1) / STEPS)
    _sharpen_scores(model)
    return detector_bytes(model.cpu(), size)


@torch.no_grad()
def _sharpen_scores(model: Any) -> None:
    """A student is sure of its camera's vehicles. What it doubts is mostly a sign or a roof that it was not shown."""
    head = model.model[-1]
    for layers in (*head.cv3, *getattr(head, "one2one_cv3", ())):
        layers[-1].weight *= _SCORE_SLOPE
        layers[-1].bias.mul_(_SCORE_SLOPE).add_(_SCORE_OFFSET)


def _whole_strides(pixels: float, least: int, most: int) -> int:
    return int(np.clip(round(pixels / 32) * 32, least, most))
