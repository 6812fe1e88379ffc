"""The networks on a CPU, in bf16 where the processor has it.

Each lane runs one frame on one core, which is the fastest use of the cores and gives the same numbers however many
of them there are.
"""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from functools import lru_cache, partial
from typing import Any

import cv2
import numpy as np
import openvino as ov
from openvino.preprocess import ColorFormat, PrePostProcessor

from mcmot.models.cache import Weights
from mcmot.models.conversion import converted, precision_options
from mcmot.models.detection import LOADED_DETECTORS, PAD_GREY, SAME_VEHICLE_IOU, Detector, Found
from mcmot.tables.boxes import to_xywh, unit_length

# Several actors may share a machine, so none may pin its threads to the first cores.
_SHARING = {"ENABLE_CPU_PINNING": False, "ENABLE_HYPER_THREADING": True}
_FIRST_USE = threading.Lock()


class _CompiledNetwork:
    """A graph that takes bytes in BGR order, compiled for each shape of input on its first use."""

    def __init__(self, weights: Weights, lanes: int) -> None:
        self._weights, self._lanes = weights, lanes
        self._compiled: dict[tuple[int, ...], Any] = {}
        self._of_lane = threading.local()

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """The output for (B, H, W, 3) uint8. It is valid until this thread's next call."""
        requests: dict[Any, Any] = vars(self._of_lane)
        is_first = images.shape not in requests
        # OpenVINO's bindings fill their tables on first use, and deadlock if two threads get there together.
        with _FIRST_USE if is_first else nullcontext():
            if is_first:
                if images.shape not in self._compiled:
                    self._compiled[images.shape] = self._compile(images.shape)
                requests[images.shape] = self._compiled[images.shape].create_infer_request()
            return requests[images.shape].infer(images, share_inputs=True, share_outputs=True)[0]

    def _compile(self, shape: tuple[int, ...]) -> Any:
        core = ov.Core()
        model = core.read_model(converted(self._weights))
        model.reshape([shape[0], 3, shape[1], shape[2]])
        steps = PrePostProcessor(model)
        steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC")).set_color_format(
            ColorFormat.BGR
        )
        steps.input().preprocess().convert_color(ColorFormat.RGB).convert_element_type(ov.Type.f32).scale(255.0)
        steps.input().model().set_layout(ov.Layout("NCHW"))
        options = {"NUM_STREAMS": self._lanes, "INFERENCE_NUM_THREADS": self._lanes}
        return core.compile_model(steps.build(), "CPU", {**_SHARING, **options, **precision_options(self._weights)})


class OpenVinoEngine:
    """See `Engine`."""

    batch_frames = 1

    def __init__(self, detector: Detector | None, embedder: Weights | None, cores: int) -> None:
        self.lanes = cores
        self._network_of = lru_cache(LOADED_DETECTORS)(partial(_CompiledNetwork, lanes=cores))
        if detector is not None:
            self._detector, self.detector_network = detector, self._network_of(detector.weights)
        if embedder is not None:
            self._crop_size, self._dimensions = embedder.card["size"], embedder.card["dimensions"]
            self.embedder_network = _CompiledNetwork(embedder, cores)

    def hold(self, images: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        return images

    def detect(self, held: Sequence[np.ndarray], detector: Detector | None = None) -> list[Found]:
        return [self._detect_one(image, detector or self._detector) for image in held]

    def _detect_one(self, image: np.ndarray, detector: Detector) -> Found:
        box = detector.letterbox(image.shape[1], image.shape[0])
        (left, top), (right, bottom) = box.corner, np.subtract(box.canvas, box.scaled) - box.corner
        scaled = cv2.resize(image, box.scaled)
        canvas = cv2.copyMakeBorder(scaled, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(PAD_GREY,) * 3)
        _, corners, score, label = detector.candidates(self._network_of(detector.weights)(canvas[None]), np)
        xywh = to_xywh(corners).astype(np.float64)
        keep = np.asarray(cv2.dnn.NMSBoxes(xywh, score, 0, SAME_VEHICLE_IOU), np.int64)
        return detector.found(corners[keep], score[keep], label[keep], box)

    def embed(self, held: Sequence[np.ndarray], regions: np.ndarray) -> np.ndarray:
        vectors = np.empty((len(regions), self._dimensions), np.float32)
        for n, (image, left, top, right, bottom) in enumerate(regions.tolist()):
            crop = cv2.resize(held[image][top:bottom, left:right], (self._crop_size, self._crop_size))
            vectors[n] = self.embedder_network(crop[None])[0]
        return unit_length(vectors)
