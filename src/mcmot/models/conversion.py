"""Torch networks converted to OpenVINO, once for each machine."""

import logging
import tempfile
import warnings
from pathlib import Path

import openvino as ov
from filelock import FileLock

from mcmot.models.cache import Weights

log = logging.getLogger(__name__)


def converted(weights: Weights) -> Path:
    """The OpenVINO graph of a detector or an embedder: (B, 3, H, W) RGB in 0..1 to one output."""
    if weights.path.suffix == ".xml":
        return weights.path
    folder = weights.folder / f"openvino-{ov.__version__.partition('-')[0]}"
    with FileLock(weights.folder / "converting.lock"):
        if not folder.exists():
            log.warning(f"Converting {weights.name} for this processor (once).")
            with tempfile.TemporaryDirectory(dir=weights.folder) as scratch, warnings.catch_warnings():
                warnings.simplefilter("ignore")
                draft = Path(scratch) / "draft"
                ov.save_model(_convert(weights), draft / "model.xml", compress_to_fp16=False)
                draft.rename(folder)
    return folder / "model.xml"


def _convert(weights: Weights) -> ov.Model:
    import torch

    size = weights.card["size"]
    if "dimensions" in weights.card:
        from mcmot.models.reid import load_reid

        network, shape = load_reid(weights.path), [-1, 3, size, size]
    else:
        from mcmot.models.checkpoints import DetectorGraph

        network, shape = DetectorGraph(weights.path), [1, 3, *(weights.card["fixed_shape"] or (-1, -1))]
    example = torch.zeros(2 if shape[0] < 0 else 1, 3, *(side if side > 0 else 256 for side in shape[2:]))
    with torch.no_grad():
        traced = torch.jit.trace(network, example, check_trace=False)
    return ov.convert_model(traced, example_input=example, input=[shape])
