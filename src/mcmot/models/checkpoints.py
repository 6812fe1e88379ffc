"""Ultralytics detectors as torch modules, loaded without running foreign code."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from ultralytics.nn.modules.head import OBB, Detect, RTDETRDecoder
from ultralytics.nn.tasks import DetectionModel, torch_safe_load

_HEADER = "mcmot.detector"


def detector_bytes(model: DetectionModel, size: int) -> bytes:
    """fp16 safetensors that hold the architecture, the class names and the trained size, and no paths."""
    architecture = {key: value for key, value in model.yaml.items() if key != "yaml_file"}
    names = [model.names[n] for n in range(len(model.names))]
    header = json.dumps({"architecture": architecture, "names": names, "size": size})
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).contiguous()
        for name, tensor in model.state_dict().items()
    }
    return safetensors.torch.save(tensors, {_HEADER: header})


def save_detector(model: DetectionModel, size: int, path: Path) -> None:
    """Write a checkpoint that `--detector` takes."""
    path.write_bytes(detector_bytes(model, size))


def load_detector(path: Path) -> tuple[Any, int]:
    """The fp32 model of a `.pt` or `.safetensors` file, and the size that it was trained at."""
    if path.suffix == ".safetensors":
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads(file.metadata()[_HEADER])
        model = DetectionModel(header["architecture"], verbose=False)
        model.load_state_dict(safetensors.torch.load_file(path))
        model.names = dict(enumerate(header["names"]))
        return model.eval(), header["size"]
    checkpoint, _ = torch_safe_load(str(path), safe_only=True)
    size = (checkpoint.get("train_args") or {}).get("imgsz", 640)
    return (checkpoint.get("ema") or checkpoint["model"]).float().eval(), size if isinstance(size, int) else max(size)


def describe_detector(path: Path) -> dict[str, Any]:
    """A detector's card. `output` names one of the shapes that `mcmot.models.detection` reads."""
    model, size = load_detector(path)
    head = model.model[-1]
    if isinstance(head, OBB) or not isinstance(head, Detect | RTDETRDecoder):
        raise ValueError("it does not give upright boxes")
    is_detr = isinstance(head, RTDETRDecoder)
    return {
        "names": [str(model.names[n]) for n in range(len(model.names))],
        "size": size,
        "stride": max(32, int(max(getattr(model, "stride", [32])))),
        "output": "fractions" if is_detr else "corners" if head.end2end else "dense",
        "fixed_shape": [size, size] if is_detr else None,
    }


class DetectorGraph(torch.nn.Module):
    """From (B, 3, H, W) RGB in 0..1 to the head's one output, at any H and W that the model takes."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.model = load_detector(path)[0].fuse(verbose=False).requires_grad_(False)
        head = self.model.model[-1]
        head.export, head.format, head.shape = True, "openvino", None
        head.dynamic = isinstance(head, Detect)
        if isinstance(head, Detect):
            # Boxes are decoded in fp32, since fp16 rounds a place past 512 to half a pixel, which small boxes feel.
            head.dfl.register_forward_hook(lambda module, inputs, distances: distances.float())
        self.eval()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        output = self.model(images)
        return output if isinstance(output, torch.Tensor) else output[0]
