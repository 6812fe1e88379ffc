"""Object detectors of the `transformers` library, such as DETR, from the Hugging Face hub or a folder.

Only safetensors and the library's own architectures are loaded: no pickle, and no code from the hub.
"""

import json
from pathlib import Path

import torch
from transformers import AutoImageProcessor, AutoModelForObjectDetection
from transformers.utils import logging

from mcmot.models.cache import Card

_STRIDE = 32

logging.set_verbosity_error()
logging.disable_progress_bar()


class HubDetectorGraph(torch.nn.Module):
    """From (B, 3, H, W) RGB in 0..1 to (B, K, 6): a box, its score and its class for each of the model's queries."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model, report = AutoModelForObjectDetection.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, attn_implementation="eager", output_loading_info=True
        )
        if report["missing_keys"]:
            raise ValueError(f"its weights lack {sorted(report['missing_keys'])[0]}")
        processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        self.input_size = {name: side for name, side in json.loads(processor.to_json_string())["size"].items() if side}
        mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else ([0.0] * 3, [1.0] * 3)
        self.register_buffer("mean", torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, 3, 1, 1))
        self.eval().requires_grad_(False)

    @property
    def is_stretched(self) -> bool:
        """Whether the model takes frames stretched to one square, as RT-DETR does, and not in their own shape."""
        return "height" in self.input_size

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        output = self.model(pixel_values=(images - self.mean) / self.std)
        logits, box = output.logits.float(), output.pred_boxes.float()
        classes = self.model.config.num_labels
        # DETR's classes compete, with one more for "no object". Its successors score each class alone.
        score, label = (logits.softmax(2)[..., :classes] if logits.shape[2] > classes else logits.sigmoid()).max(2)
        x, y, w, h = box.unbind(2)
        if self.is_stretched:
            return torch.stack([x, y, w, h, score, label.float()], 2)
        height, width = images.shape[2:]
        corners = [(x - w / 2) * width, (y - h / 2) * height, (x + w / 2) * width, (y + h / 2) * height]
        return torch.stack([*corners, score, label.float()], 2)


def describe_hub_detector(folder: Path) -> Card:
    """The card, as `describe_detector` gives it."""
    graph = HubDetectorGraph(folder)
    size, config = max(graph.input_size.values()) // _STRIDE * _STRIDE, graph.model.config
    return {
        "names": [str(config.id2label[n]) for n in range(config.num_labels)],
        "size": size,
        "stride": _STRIDE,
        "output": "fractions" if graph.is_stretched else "corners",
        "fixed_shape": [size, size] if graph.is_stretched else None,
    }
