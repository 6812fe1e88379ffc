"""The one interface to the networks, whatever runs them."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from mcmot.errors import McmotError
from mcmot.models.cache import Weights
from mcmot.models.detection import Detector, Found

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


def gpu_count() -> int:
    """Asks torch, which is slow to import, only on a machine that has NVIDIA's driver."""
    if not (shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()):
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def check_device(device: str, *, here: bool) -> None:
    """Refuse an unknown device, or a GPU that is missing where the work runs `here`."""
    if device not in DEVICES:
        raise McmotError(f"--device {device} is unknown. Give auto, cpu or cuda.")
    if device == "cuda" and here and not gpu_count():
        raise McmotError("--device cuda: torch finds no GPU on this machine. Use --device cpu.")


def start_engine(detector: Detector | None, embedder: Weights | None, device: str, cores: int) -> Engine:
    """OpenVINO on a CPU, or torch in fp16 on a GPU. `auto` takes a GPU if there is one."""
    is_export = detector is not None and detector.weights.path.suffix == ".xml"
    if device == "cuda" and is_export:
        raise McmotError("An OpenVINO export runs on the CPU only. Give --detector its .pt file, or use --device cpu.")
    if device != "cpu" and not is_export and gpu_count():
        from mcmot.models.torch_engine import TorchEngine

        return TorchEngine(detector, embedder, "cuda")
    check_device(device, here=True)
    from mcmot.models.openvino_engine import OpenVinoEngine

    return OpenVinoEngine(detector, embedder, cores)
