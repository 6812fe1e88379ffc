"""The networks in torch, with the letterbox, the suppression and the crops on the same device.

On a GPU it runs in fp16. On CPU tensors it runs in fp32, which is the reference that the fast paths are held to.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as functional
from torchvision.ops import batched_nms

from mcmot.models.cache import Weights
from mcmot.models.detection import PAD_GREY, SAME_VEHICLE_IOU, Detector, Found
from mcmot.models.graphs import detector_graph
from mcmot.models.precision import embeddings_agree, probe_crops


class TorchEngine:
    """See `Engine`."""

    # While one lane waits for the device, the other converts and uploads its frames.
    lanes = 2
    batch_frames = 16

    def __init__(self, detector: Detector | None, embedder: Weights | None, device: str) -> None:
        self._device = torch.device(device)
        self._precision = torch.float16 if self._device.type == "cuda" else torch.float32
        self._most = {"frames": self.batch_frames, "crops": 256}
        if detector is not None:
            self._detector = detector
        if embedder is not None:
            self._embedder = embedder

    @cached_property
    def detector_network(self) -> Callable[[torch.Tensor], torch.Tensor]:
        return self._placed(detector_graph(self._detector.weights), self._precision)

    @cached_property
    def embedder_network(self) -> Callable[[torch.Tensor], torch.Tensor]:
        from mcmot.models.reid import load_reid

        exact, fast = (self._placed(load_reid(self._embedder.path), kind) for kind in (torch.float32, self._precision))
        crops = torch.from_numpy(probe_crops(self._embedder.card["size"])).to(self._device)
        return fast if embeddings_agree(fast(crops).cpu().numpy(), exact(crops).cpu().numpy()) else exact

    def _placed(self, network: torch.nn.Module, precision: torch.dtype) -> Callable[[torch.Tensor], torch.Tensor]:
        network = network.to(self._device, precision).to(memory_format=torch.channels_last)
        return lambda images: network(images.to(precision).contiguous(memory_format=torch.channels_last))

    def hold(self, images: Sequence[np.ndarray]) -> torch.Tensor:
        """(B, H, W, 3) uint8 on the device, by way of pinned memory."""
        staged = torch.empty((len(images), *images[0].shape), dtype=torch.uint8, pin_memory=self._device.type == "cuda")
        np.stack(images, out=staged.numpy())
        return staged.to(self._device, non_blocking=True)

    @torch.inference_mode()
    def detect(self, held: torch.Tensor) -> list[Found]:
        box = self._detector.letterbox(held.shape[2], held.shape[1])
        (left, top), (right, bottom) = box.corner, (np.subtract(box.canvas, box.scaled) - box.corner).tolist()

        def run(frames: torch.Tensor) -> torch.Tensor:
            pixels = frames.permute(0, 3, 1, 2).to(self._precision)
            scaled = functional.interpolate(pixels, box.scaled[::-1], mode="bilinear")
            return self.detector_network(_as_rgb(functional.pad(scaled, (left, right, top, bottom), value=PAD_GREY)))

        image, corners, score, label = self._detector.candidates(self._in_batches("frames", run, held), torch)
        keep = batched_nms(corners, score, image, SAME_VEHICLE_IOU)
        rows = torch.column_stack([corners, score, label, image])[keep].cpu().numpy()
        frames = (rows[rows[:, 6] == n] for n in range(len(held)))
        return [self._detector.found(own[:, :4], own[:, 4], own[:, 5], box) for own in frames]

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
                return torch.cat([run(batch).float() for batch in items.split(size)])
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
