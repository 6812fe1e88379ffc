"""The paper's SwinReID network, on any timm backbone."""

import json
from pathlib import Path

import safetensors.torch
import timm
import torch

_HEADER = "mcmot.reid"
_DEFAULT_SIZE = 128


class ReidNetwork(torch.nn.Module):
    """A backbone, a linear layer to `dimensions`, and a batch norm; with no `dimensions`, the backbone alone.

    It takes (B, 3, size, size) RGB in 0..1. With no `size`, that is 128, or what the backbone requires.
    """

    def __init__(
        self, backbone: str, size: int | None = None, dimensions: int | None = 2048, *, pretrained: bool = False
    ) -> None:
        super().__init__()
        published = timm.get_pretrained_cfg(backbone)
        is_fixed = published is not None and published.fixed_input_size
        self.size = size or (published.input_size[-1] if is_fixed else _DEFAULT_SIZE)
        options = {"img_size": self.size} if is_fixed else {}
        self.backbone = timm.create_model(backbone, pretrained=pretrained, num_classes=0, **options)
        self.architecture = {"backbone": backbone, "size": self.size, "dimensions": None}
        self.dimensions = self.backbone.head_hidden_size
        self.neck = self.norm = torch.nn.Identity()
        if dimensions:
            self.add_neck(dimensions)
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(self.backbone.pretrained_cfg[name]).view(1, 3, 1, 1))

    def add_neck(self, dimensions: int) -> None:
        """Put an untrained linear layer and batch norm after the backbone."""
        self.neck = torch.nn.Linear(self.backbone.head_hidden_size, dimensions)
        self.norm = torch.nn.BatchNorm1d(dimensions)
        self.dimensions = self.architecture["dimensions"] = dimensions

    def features(self, images: torch.Tensor) -> torch.Tensor:
        """The vector before the batch norm, on which the triplet and center losses act."""
        return self.neck(self.backbone((images - self.mean) / self.std))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """The embedding, which is also what a classifier reads in training."""
        return self.norm(self.features(images))


def reid_bytes(network: ReidNetwork) -> bytes:
    """Safetensors with the architecture inside, in the network's present precision."""
    tensors = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    return safetensors.torch.save(tensors, {_HEADER: json.dumps(network.architecture)})


def save_reid(network: ReidNetwork, path: Path) -> None:
    """Write a checkpoint that `--embedder` takes."""
    path.write_bytes(reid_bytes(network))


def load_reid(path: Path) -> ReidNetwork:
    """The fp32 network of a checkpoint, ready for inference."""
    with safetensors.safe_open(path, "pt") as file:
        architecture = json.loads(file.metadata()[_HEADER])
    if not timm.is_model(architecture["backbone"]) or ":" in architecture["backbone"]:
        raise ValueError(f"timm has no model {architecture['backbone']}")
    network = ReidNetwork(**architecture)
    network.load_state_dict(safetensors.torch.load_file(path))
    return network.eval()
