"""Torch networks converted to OpenVINO, once for each machine."""

import logging
import tempfile
import warnings
from pathlib import Path

import openvino as ov
from filelock import FileLock

from mcmot.errors import McmotError
from mcmot.io.digests import digest
from mcmot.models.cache import Weights
from mcmot.models.graphs import detector_graph
from mcmot.models.precision import embeddings_agree, probe_crops

log = logging.getLogger(__name__)

_FP32 = {"INFERENCE_PRECISION_HINT": "f32"}
_NEEDS_FP32 = "needs-fp32"


def converted(weights: Weights) -> Path:
    """The OpenVINO graph of a detector or an embedder: (B, 3, H, W) RGB in 0..1 to one output."""
    if weights.path.suffix == ".xml":
        return weights.path
    processor = digest(ov.__version__, ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"))
    folder = weights.folder / f"openvino-{processor[:12]}"
    if not folder.exists():
        try:
            with FileLock(weights.folder / "converting.lock"):
                if not folder.exists():
                    _convert_into(folder, weights)
        except OSError as error:
            raise McmotError(
                f"Cannot convert {weights.name} for this processor in {weights.folder}: {error.strerror}. "
                "Set MCMOT_CACHE to a folder that can be written."
            ) from error
    return folder / "model.xml"


def _convert_into(folder: Path, weights: Weights) -> None:
    log.warning(f"Converting {weights.name} for this processor (once).")
    with tempfile.TemporaryDirectory(dir=weights.folder) as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        draft = Path(scratch) / "draft"
        model = _convert(weights)
        ov.save_model(model, draft / "model.xml", compress_to_fp16=False)
        if weights.is_embedder and not _survives_low_precision(model, weights.card["size"]):
            (draft / _NEEDS_FP32).touch()
        draft.rename(folder)


def precision_options(weights: Weights) -> dict[str, str]:
    """The processor's fastest precision, unless this network was found to need fp32."""
    return _FP32 if converted(weights).with_name(_NEEDS_FP32).exists() else {}


def _survives_low_precision(model: ov.Model, size: int) -> bool:
    crops = probe_crops(size)
    return embeddings_agree(*(ov.compile_model(model, "CPU", options)(crops)[0] for options in ({}, _FP32)))


def _convert(weights: Weights) -> ov.Model:
    import torch

    size = weights.card["size"]
    if weights.is_embedder:
        from mcmot.models.reid import load_reid

        network, shape = load_reid(weights.path), [-1, 3, size, size]
    else:
        network, shape = detector_graph(weights), [1, 3, *(weights.card["fixed_shape"] or (-1, -1))]
    example = torch.zeros(2 if shape[0] < 0 else 1, 3, *(side if side > 0 else 256 for side in shape[2:]))
    with torch.no_grad():
        traced = torch.jit.trace(network, example, check_trace=False)
    return ov.convert_model(traced, example_input=example, input=[shape])
