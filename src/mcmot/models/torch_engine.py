"""The networks in torch, with the letterbox, the suppression and the crops on the same device.

On a GPU it runs in fp16. On CPU tensors it runs in fp32, which is the reference that the fast paths are held to.
"""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
import torch
import torch.nn.functional as functional
from torchvision.ops import batched_nms

from mcmot.models.cache import Weights
from mcmot.models.detection import LOADED_DETECTORS, PAD_GREY, SAME_VEHICLE_IOU, Detector, Found
from mcmot.models.graphs import detector_graph
from mcmot.models.precision import embeddings_agree, probe_crops

# Loading a checkpoint patches global state, and a detector's head keeps its anchors on itself during a call.
_ONE_CALL_AT_A_TIME = threading.Lock()


class _DeviceNetwork:
    """A module that is put on the device at its first use. It runs in fp32 if its `probes` drift in `precision`."""

    def __init__(
        self,
        load: Callable[[], torch.nn.Module],
        device: torch.device,
        precision: torch.dtype,
        probes: np.ndarray | None = None,
    ) -> None:
        self._load, self._device, self._precision = load, device, precision
        self._probes = None if precision == torch.float32 else probes
        self._modules: dict[torch.dtype, torch.nn.Module] = {}

    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        """The fp32 output. A batch that overflows fp16, which would lose its boxes in silence, is run again in fp32."""
        with _ONE_CALL_AT_A_TIME:
            if self._probes is not None:
                self._choose_precision(torch.from_numpy(self._probes).to(self._device))
            output = self._run(images, self._precision)
        if self._precision == torch.float32 or output.isfinite().all():
            return output
        with _ONE_CALL_AT_A_TIME:
            return self._run(images, torch.float32)

    def _choose_precision(self, probes: torch.Tensor) -> None:
        fast, exact = (self._run(probes, kind).cpu().numpy() for kind in (self._precision, torch.float32))
        if not embeddings_agree(fast, exact):
            self._precision = torch.float32
        self._modules, self._probes = {self._precision: self._modules[self._precision]}, None

    def _run(self, images: torch.Tensor, precision: torch.dtype) -> torch.Tensor:
        if precision not in self._modules:
            self._modules[precision] = self._load().to(self._device, precision).to(memory_format=torch.channels_last)
        return self._modules[precision](images.to(precision).contiguous(memory_format=torch.channels_last)).float()


class TorchEngine:
    """See `Engine`. `half` asks for fp16, which is the default on a GPU."""

    # While one lane waits for the device, the other converts and uploads its frames.
    lanes = 2
    batch_frames = 16

    def __init__(
        self, detector: Detector | None, embedder: Weights | None, device: str, *, half: bool | None = None
    ) -> None:
        self._device = torch.device(device)
        self._precision = torch.float16 if (self._device.type == "cuda" if half is None else half) else torch.float32
        self._most = {"frames": self.batch_frames, "crops": 256}
        self._network_of = lru_cache(LOADED_DETECTORS)(
            lambda weights: _DeviceNetwork(partial(detector_graph, weights), self._device, self._precision)
        )
        if detector is not None:
            self._detector, self.detector_network = detector, self._network_of(detector.weights)
        if embedder is not None:
            from mcmot.models.reid import load_reid

            self._embedder, probes = embedder, probe_crops(embedder.card["size"])
            self.embedder_network = _DeviceNetwork(
                partial(load_reid, embedder.path), self._device, self._precision, probes
            )

    def hold(self, images: Sequence[np.ndarray]) -> torch.Tensor:
        """(B, H, W, 3) uint8 on the device, by way of pinned memory."""
        staged = torch.empty((len(images), *images[0].shape), dtype=torch.uint8, pin_memory=self._device.type == "cuda")
        np.stack(images, out=staged.numpy())
        return staged.to(self._device, non_blocking=True)

    @torch.inference_mode()
    def detect(self, held: torch.Tensor, detector: Detector | None = None) -> list[Found]:
        detector = detector or self._detector
        network, box = self._network_of(detector.weights), detector.letterbox(held.shape[2], held.shape[1])
        (left, top), (right, bottom) = box.corner, (np.subtract(box.canvas, box.scaled) - box.corner).tolist()

        def run(frames: torch.Tensor) -> torch.Tensor:
            pixels = frames.permute(0, 3, 1, 2).to(self._precision)
            scaled = functional.interpolate(pixels, box.scaled[::-1], mode="bilinear")
            return network(_as_rgb(functional.pad(scaled, (left, right, top, bottom), value=PAD_GREY)))

        image, corners, score, label = detector.candidates(self._in_batches("frames", run, held), torch)
        keep = batched_nms(corners, score, image, SAME_VEHICLE_IOU)
        rows = torch.column_stack([corners, score, label, image])[keep].cpu().numpy()
        frames = (rows[rows[:, 6] == n] for n in range(len(held)))
        return [detector.found(own[:, :4], own[:, 4], own[:, 5], box) for own in frames]

    @torch.inference_mode()
    def embed(self, held: torch.Tensor, regions: np.ndarray) -> np.ndarray:
        if not len(regions):
            return np.zeros((0, self._embedder.card["dimensions"]), np.float32)

        def run(batch: torch.Tensor) -> torch.Tensor:
            return self.embedder_network(_as_rgb(_crops(held, batch, self._embedder.card["size"])))

        vectors = self._in_batches("crops", run, torch.from_numpy(regions).to(self._device))
        return functional.normalize(vectors).cpu().numpy()

    def _in_batches(self, kind: str, run: Callable[[torch.Tensor], torch.Tensor], items: torch.Tensor) -> torch.Tensor:
        """Run over all the items, halving the batch for good each time that memory runs out."""
        while True:
            size = min(self._most[kind], len(items))
            try:
                return torch.cat([run(batch) for batch in items.split(size)])
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
            self._most[kind] = size // 2
            torch.cuda.empty_cache()


def _as_rgb(bgr: torch.Tensor) -> torch.Tensor:
    return bgr.flip(1) / 255


def _crops(frames: torch.Tensor, regions: torch.Tensor, size: int) -> torch.Tensor:
    """(N, 3, size, size): each region of (B, H, W, 3) frames, scaled bilinearly from its own pixels alone."""
    near, extent = regions[:, 1:3, None], (regions[:, 3:] - regions[:, 1:3])[:, :, None]
    centres = (torch.arange(size, device=frames.device) + 0.5) / size
    at = torch.minimum((centres * extent - 0.5).clamp(min=0), extent - 1)  # (N, 2, size): x, then y
    before, weight = near + at.long(), at.frac()
    after = torch.minimum(before + 1, near + extent - 1)

    def row(y: torch.Tensor) -> torch.Tensor:
        ends = (frames[regions[:, :1, None], y[:, 1, :, None], x[:, 0, None, :]].float() for x in (before, after))
        return torch.lerp(*ends, weight[:, 0, None, :, None])

    return torch.lerp(row(before), row(after), weight[:, 1, :, None, None]).permute(0, 3, 1, 2)
