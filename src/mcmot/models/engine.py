"""The one interface to the networks, whatever runs them."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np

from mcmot.errors import McmotError
from mcmot.models.cache import Weights
from mcmot.models.detection import Detector, Found
from mcmot.models.gpu import DeviceError, check_gpu, has_nvidia_driver

log = logging.getLogger(__name__)

DEVICES = ("auto", "cpu", "cuda")


class Engine(Protocol):
    """Up to `lanes` threads may each work on `batch_frames` equally large frames at once."""

    lanes: int
    batch_frames: int

    def hold(self, images: Sequence[np.ndarray]) -> Any:
        """Put (H, W, 3) BGR frames where the networks can reach them."""

    def detect(self, held: Any, detector: Detector | None = None) -> list[Found]:
        """Each frame's vehicles, by the engine's own detector or by another."""

    def embed(self, held: Any, regions: np.ndarray) -> np.ndarray:
        """(N, D) unit vectors for (N, 5) whole-number regions: frame, left, top, right, bottom."""


@cache
def gpu_count() -> int:
    """The GPUs that torch can compute on. Says so where the machine has one that it cannot use."""
    if not has_nvidia_driver():
        return 0
    try:
        check_gpu()
    except DeviceError as error:
        log.warning(f"{error} The GPU stays unused.")
        return 0
    import torch

    return torch.cuda.device_count()


def check_device(device: str, *, here: bool) -> None:
    """Refuse an unknown device, or a GPU that is missing where the work runs `here`."""
    if device not in DEVICES:
        raise McmotError(f"--device {device} is unknown. Give auto, cpu or cuda.")
    if device == "cuda" and here and not gpu_count():
        raise McmotError("--device cuda: torch finds no GPU that it can use on this machine. Use --device cpu.")


def can_use_gpu(detector: Detector | None, device: str) -> bool:
    """Whether this choice of device and detector would take a GPU where there is one."""
    is_export = detector is not None and detector.weights.path.suffix == ".xml"
    if device == "cuda" and is_export:
        raise McmotError("An OpenVINO export runs on the CPU only. Give --detector its .pt file, or use --device cpu.")
    return device != "cpu" and not is_export


def runs_on_gpu(detector: Detector | None, device: str) -> bool:
    return can_use_gpu(detector, device) and (device == "cuda" or gpu_count() > 0)


def start_engine(detector: Detector | None, embedder: Weights | None, device: str, cores: int) -> Engine:
    """OpenVINO on a CPU, or torch in fp16 on a GPU. `auto` takes a GPU if there is one; `cuda` proves it or raises."""
    check_device(device, here=False)
    if runs_on_gpu(detector, device):
        return _warm_gpu_engine(detector, embedder)
    from mcmot.models.openvino_engine import OpenVinoEngine

    return OpenVinoEngine(detector, embedder, cores)


def _warm_gpu_engine(detector: Detector | None, embedder: Weights | None) -> Engine:
    """Each network has run once, so a card that cannot run it fails before it is given a shard."""
    check_gpu()
    from mcmot.models.torch_engine import TorchEngine

    engine = TorchEngine(detector, embedder, "cuda")
    try:
        held = engine.hold([np.zeros((360, 640, 3), np.uint8)])
        if detector is not None:
            engine.detect(held)
        if embedder is not None:
            engine.embed(held, np.array([[0, 0, 0, 64, 64]]))
    except RuntimeError as error:
        raise DeviceError(f"The GPU cannot run the models: {str(error).splitlines()[0]}") from error
    return engine
