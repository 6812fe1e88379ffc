"""Training the detector: ultralytics' network, augmentations, loss and mAP, in mcmot's own loop."""

import logging
import random
from collections.abc import Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any, ClassVar

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torchvision.ops import box_iou
from ultralytics.cfg import get_cfg
from ultralytics.data.augment import Compose, Format, Mosaic, RandomFlip, RandomHSV, RandomPerspective
from ultralytics.data.dataset import YOLODataset
from ultralytics.engine.validator import BaseValidator
from ultralytics.nn.modules.head import Detect
from ultralytics.utils.instance import Instances
from ultralytics.utils.metrics import ap_per_class
from ultralytics.utils.nms import non_max_suppression

from mcmot.config import ExtractSettings
from mcmot.errors import McmotError
from mcmot.io.digests import digest
from mcmot.models.cache import Weights
from mcmot.models.checkpoints import detector_bytes, load_detector
from mcmot.models.detection import PAD_GREY, SAME_VEHICLE_IOU
from mcmot.models.resolving import vehicle_classes
from mcmot.training.detector.classes import with_classes
from mcmot.training.detector.samples import DetectionSample, held_out_frames, read_samples
from mcmot.training.labelled import LabelledFootage
from mcmot.training.settings import DetectorRecipe
from mcmot.training.task import Batch, TrainingTask, decoded, mixed_precision, rgb_batch

log = logging.getLogger(__name__)

_MIN_SCORE = 0.001
# At ultralytics' 0.03, a short training ends before the statistics have caught up with new lighting.
_BATCH_NORM_MOMENTUM = 0.1
_MAP_IOUS = SimpleNamespace(iouv=torch.linspace(0.5, 0.95, 10))


class DetectorExamples:
    """See `Examples`. It is also the data set that ultralytics' mosaic draws from."""

    cache: ClassVar[str] = "ram"  # The mosaic then draws from all frames, and not from the latest few.

    def __init__(self, samples: Sequence[DetectionSample], number: dict[str, int], recipe: DetectorRecipe) -> None:
        self._samples, self._number, self._recipe = samples, number, recipe

    def __len__(self) -> int:
        return len(self._samples)

    def get_image_and_label(self, row: int) -> dict[str, Any]:
        sample = self._samples[row]
        image = decoded(sample.jpeg)
        return {
            "im_file": str(row),
            "img": image,
            "ori_shape": image.shape[:2],
            "resized_shape": image.shape[:2],
            "cls": np.array([[self._number[name]] for name in sample.classes], np.float32),
            "instances": Instances(sample.corners.copy(), np.zeros((0, 1000, 2), np.float32), None, "xyxy", False),
        }

    @cached_property
    def _augment(self) -> Compose:
        recipe = self._recipe
        changes = [
            Mosaic(self, imgsz=recipe.size, p=recipe.mosaic),
            RandomPerspective(translate=0.1, scale=0.5, size=(recipe.size, recipe.size)),
            RandomHSV(recipe.hue, recipe.saturation, recipe.brightness),
            RandomFlip(recipe.flip),
        ]
        return Compose([*changes, Format()])

    def steps(self, rng: Generator) -> np.ndarray:
        size = min(self._recipe.batch_size, len(self))
        return np.resize(rng.permutation(len(self)), (-(-len(self) // size), size))

    def batch(self, rng: Generator, rows: np.ndarray) -> Batch:
        seed = int(rng.integers(2**32))
        random.seed(seed)  # ultralytics draws from the two global generators.
        np.random.seed(seed)
        examples = (self._augment(self.get_image_and_label(row)) for row in rows)
        return YOLODataset.collate_fn([{k: one[k] for k in ("img", "cls", "bboxes", "batch_idx")} for one in examples])


def detection_loss(model: Any, batch: Batch) -> torch.Tensor:
    """(3,) the box, class and distribution focal losses, summed over a batch whose `img` is RGB in 0..1."""
    with mixed_precision(batch["img"].device, pays_on_cpu=True):
        output = model(batch["img"])
    return model.loss(batch, torch.utils._pytree.tree_map(torch.Tensor.float, output))[0]


def mean_average_precision(found: Sequence[torch.Tensor], true: Sequence[torch.Tensor]) -> dict[str, float]:
    """From each frame's (N, 5) corners and scores, best first, and its (T, 4) corners. All vehicles are one class."""
    hits = [
        BaseValidator.match_predictions(_MAP_IOUS, torch.zeros(len(own)), torch.zeros(len(t)), box_iou(t, own[:, :4]))
        for own, t in zip(found, true, strict=True)
    ]
    scores = torch.cat(list(found))[:, 4].numpy()
    precision = ap_per_class(torch.cat(hits).numpy(), scores, np.zeros(len(scores)), np.zeros(sum(map(len, true))))[5]
    return {"mAP50-95": float(precision.mean()), "mAP50": float(precision[0, 0])}


class DetectorLearner(torch.nn.Module):
    """See `TrainingTask`."""

    def __init__(
        self, model: Any, classes: list[int], held_out: Sequence[DetectionSample], recipe: DetectorRecipe
    ) -> None:
        super().__init__()
        self.model, self._classes, self._held_out, self._recipe = model, classes, held_out, recipe
        model.args = get_cfg()
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = _BATCH_NORM_MOMENTUM

    def forward(self, batch: Batch) -> dict[str, torch.Tensor]:
        images = batch["img"].contiguous(memory_format=torch.channels_last) / 255
        losses = detection_loss(self.model, batch | {"img": images}) / len(images)
        return dict(zip(("box", "class", "dfl"), losses, strict=True))

    def score(self) -> dict[str, float]:
        found = [self._detect(decoded(sample.jpeg)) for sample in self._held_out]
        return mean_average_precision(found, [torch.from_numpy(sample.corners.copy()) for sample in self._held_out])

    def _detect(self, image: np.ndarray) -> torch.Tensor:
        below, beside = (-side % int(self.model.stride.max()) for side in image.shape[:2])
        canvas = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(PAD_GREY,) * 3)
        output = self.model(rgb_batch([canvas]).to(next(self.parameters()).device) / 255)[0]
        (boxes,) = non_max_suppression(output, _MIN_SCORE, SAME_VEHICLE_IOU, self._classes, agnostic=True)
        return torch.column_stack([boxes[:, :4].clamp(min=0), boxes[:, 4]]).cpu()

    def weights(self) -> bytes:
        assert self._recipe.size is not None
        return detector_bytes(self.model, self._recipe.size)


def trainable_model(start: Weights) -> Any:
    model = load_detector(start.path)[0] if start.path.suffix in (".pt", ".safetensors") else None
    if model is None or type(model.model[-1]).forward is not Detect.forward or model.is_fused():
        raise McmotError(
            f"--detector: {start.name} cannot be fine-tuned. Give the .pt or .safetensors file of a YOLO detector "
            "that is not fused or exported."
        )
    return model


def detector_task(
    start: Weights, labelled: LabelledFootage, recipe: DetectorRecipe, settings: ExtractSettings
) -> TrainingTask:
    model, size = trainable_model(start), recipe.size or start.card["size"]
    recipe = recipe.model_copy(update={"size": size, "learning_rate": recipe.learning_rate or 1e-4})
    held, held_in_words = held_out_frames(labelled.frames, recipe.held_out)
    samples = read_samples(labelled, size)
    train, held_out = ([sample for row, sample in samples.items() if held[row] == side] for side in (False, True))
    if not (train and held_out):
        raise McmotError(f"Too few labelled frames can be decoded: {len(samples)} of {len(held)}. Check the footage.")
    names = sorted({str(name) for sample in samples.values() for name in sample.classes})
    if others := [name for name in names if name.lower() not in {own.lower() for own in settings.classes}]:
        log.warning(
            f"The labels have the classes {', '.join(others)}. To track them, name them in extract's --classes."
        )
    vehicles = vehicle_classes(start, settings)
    model, number = with_classes(model, names, vehicles)
    return TrainingTask(
        learner=DetectorLearner(model, sorted({*vehicles, *number.values()}), held_out, recipe),
        examples=DetectorExamples(train, number, recipe),
        recipe=recipe,
        held_out=f"{held_in_words}, in {len(held_out):,} frames; {len(train):,} others are trained on",
        key=digest(start.digest, recipe.model_dump(), held, *(part for sample in samples.values() for part in sample)),
    )
