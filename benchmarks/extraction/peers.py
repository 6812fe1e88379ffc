"""What people write without mcmot: OpenCV, ultralytics' `predict` and timm."""

import shutil
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import openvino as ov
import timm
import torch
from ultralytics import YOLO

from benchmarks.extraction.cases import FOLDER, SWIN_B, Case

MEAN, STD = (
    np.array(values, np.float32)[:, None, None] * 255 for values in ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
)

Embed = Callable[[np.ndarray], np.ndarray]


def frames_of(footage: Path, *, skip_conversion: bool = False) -> Iterator[np.ndarray]:
    """One frame a second. `skip_conversion` grabs the others without turning them into BGR."""
    if footage.is_dir():
        yield from (cv2.imread(str(file)) for file in sorted(footage.glob("*.jpg")))
        return
    video, number, tick = cv2.VideoCapture(str(footage)), 0, 0
    rate = video.get(cv2.CAP_PROP_FPS)
    while video.grab():
        is_wanted = number / rate >= tick
        if is_wanted or not skip_conversion:
            image = video.retrieve()[1]
        if is_wanted:
            tick += 1
            yield image
        number += 1


def crop_size(case: Case) -> int:
    return 224 if "swin" in case.embedder else 128


def timm_network(case: Case) -> torch.nn.Module:
    if not case.given_corners:
        return timm.create_model(case.embedder, pretrained=True, num_classes=0).eval()
    layers = timm.create_model(SWIN_B, num_classes=0), torch.nn.Linear(1024, 2048), torch.nn.BatchNorm1d(2048)
    return torch.nn.Sequential(*layers).eval()


def prepared_crops(image: np.ndarray, corners: np.ndarray, size: int) -> list[np.ndarray]:
    crops = (image[top:bottom, left:right] for left, top, right, bottom in corners.round().astype(int))
    return [(cv2.resize(crop, (size, size))[..., ::-1].transpose(2, 0, 1) - MEAN) / STD for crop in crops if crop.size]


def torch_embed(case: Case, device: str, precision: torch.dtype) -> Embed:
    network = timm_network(case).to(device, precision)
    return torch.inference_mode()(lambda crops: network(torch.from_numpy(crops).to(device, precision)).cpu().numpy())


class Loop:
    """Detects `batch` frames at a time, then embeds their crops together."""

    def __init__(self, case: Case, model: YOLO, embed: Embed, batch: int, is_tuned: bool, /, **options: Any) -> None:
        self._case, self._model, self._embed, self._batch, self._is_tuned = case, model, embed, batch, is_tuned
        settings = case.settings
        classes = [number for number, name in model.names.items() if name in settings.classes]
        self._options = {"conf": settings.min_score, "classes": classes, "agnostic_nms": True, "verbose": False}
        self._options.update(options)

    def detect(self, images: list[np.ndarray]) -> list[np.ndarray]:
        """Each image's (N, 6) corners, score and class."""
        return [result.boxes.data.cpu().numpy() for result in self._model.predict(images, **self._options)]

    def __call__(self, most_frames: int | None = None) -> None:
        frames = islice(frames_of(self._case.footage, skip_conversion=self._is_tuned), most_frames)
        while images := list(islice(frames, self._batch)):
            crops = []
            for image, found in zip(images, self.detect(images), strict=True):
                corners = np.array(self._case.given_corners) if self._case.given_corners else found[:, :4]
                crops += prepared_crops(image, corners, crop_size(self._case))
            for first in range(0, len(crops), 64):
                self._embed(np.stack(crops[first : first + 64]))


def plain_loop(case: Case, device: str) -> Loop:
    return Loop(case, YOLO(case.detector), torch_embed(case, device, torch.float32), 1, False, device=device)


def stock_loops(case: Case, device: str) -> dict[str, Loop]:
    """The fast set-ups that ultralytics and OpenVINO document, with and without batches of frames."""
    if device == "cuda":
        embed = torch_embed(case, device, torch.float16)
        return {
            f"batch {n}": Loop(case, YOLO(case.detector), embed, n, True, device=device, half=True) for n in (8, 32)
        }
    height, width = next(frames_of(case.footage)).shape[:2]
    shape = [-(-height * 640 // width // 32) * 32, 640]
    compiled = ov.compile_model(_openvino_embedder(case), "CPU")
    return {
        f"batch {n}": Loop(
            case, _openvino_export(case, shape, n), lambda crops: compiled(crops)[0], n, True, imgsz=shape, batch=n
        )
        for n in (1, 8)
    }


def _openvino_export(case: Case, shape: list[int], batch: int) -> YOLO:
    weights = FOLDER / f"{case.detector.stem}-{shape[0]}-{batch}.pt"
    folder = weights.with_name(f"{weights.stem}_openvino_model")
    if not (folder / "metadata.yaml").exists():
        shutil.copyfile(case.detector, weights)
        YOLO(weights).export(format="openvino", imgsz=shape, batch=batch, dynamic=batch > 1)
    return YOLO(folder, task="detect")


def _openvino_embedder(case: Case) -> Path:
    path, size = FOLDER / f"{Path(case.embedder).stem}.xml", crop_size(case)
    if not path.exists():
        example = torch.zeros(2, 3, size, size)
        ov.save_model(ov.convert_model(timm_network(case), example_input=example, input=[[-1, 3, size, size]]), path)
    return path
