"""A detector's weights as a torch module, whichever library they come from."""

import importlib.util
from typing import Any

from mcmot.errors import McmotError
from mcmot.models.cache import Weights

HUB_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")


def check_hub_extra() -> None:
    if importlib.util.find_spec("transformers") is None:
        raise McmotError("--detector: a Hugging Face detector needs `transformers`. Run: pip install 'mcmot[hub]'")


def detector_graph(weights: Weights) -> Any:
    """From (B, 3, H, W) RGB in 0..1 to the output that the card names. The other library is not imported."""
    if weights.files == HUB_FILES:
        check_hub_extra()
        from mcmot.models.hub import HubDetectorGraph

        return HubDetectorGraph(weights.folder)
    from mcmot.models.checkpoints import DetectorGraph

    return DetectorGraph(weights.path)
