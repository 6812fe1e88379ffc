"""The footage and models that extraction is timed on."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.reference import CACHE, shared_folder
from mcmot.config import ExtractSettings

MOBILENET = ExtractSettings().embedder
SWIN_T = "swin_tiny_patch4_window7_224.ms_in1k"
SWIN_B = "swin_base_patch4_window7_224"
FOLDER = CACHE / "extraction"


@dataclass(frozen=True)
class Case:
    name: str
    footage: Path
    detector: Path
    embedder: str
    # Random weights find nothing, so each contender runs its detector and then embeds these boxes on every frame.
    given_corners: tuple[tuple[int, int, int, int], ...] = ()

    @property
    def settings(self) -> ExtractSettings:
        return ExtractSettings(detector=str(self.detector), embedder=self.embedder, adapt="never")


def all_cases() -> dict[str, Case]:
    data = shared_folder() / "data"
    road, yolo = data / "road" / "road.mp4", data / "models" / "yolo11n-coco.pt"
    boxes = tuple((100 + 130 * n, 200 + 20 * n, 220 + 130 * n, 290 + 20 * n) for n in range(6))
    paper = _made("yolov9c-random.pt", _random_yolov9c), str(_made("swinreid-random.safetensors", _random_swinreid))
    return {
        "road": Case("`road`, 25 FPS, 960x540", road, yolo, MOBILENET),
        "1080p": Case("`road` scaled to 1080p, 30 s", _made("1080p.mp4", _full_hd), yolo, MOBILENET),
        "sparse": Case("`overhead`, 12.5 FPS, sparse", data / "overhead" / "car-detection.mp4", yolo, MOBILENET),
        "jpeg": Case("AI CUP sample six times over, JPEG, 720p", _made("night", _night), yolo, MOBILENET),
        "dense": Case("four `road` frames in one, JPEG, 1080p, dense", _made("dense", _dense), yolo, MOBILENET),
        "swin": Case("`road` with Swin-T", road, yolo, SWIN_T),
        "paper": Case("YOLOv9-c and SwinReID, 6 boxes a frame, JPEG", _made("few", _few), *paper, boxes),
    }


def _made(name: str, make: Callable[[Path], None]) -> Path:
    path, draft = FOLDER / name, FOLDER / "drafts" / name
    if not path.exists():
        draft.parent.mkdir(parents=True, exist_ok=True)
        make(draft)
        draft.rename(path)
    return path


def _road_frames(every: int) -> Iterator[np.ndarray]:
    with av.open(shared_folder() / "data" / "road" / "road.mp4") as video:
        for number, frame in enumerate(video.decode(video=0)):
            if number % every == 0:
                yield frame.to_ndarray(format="bgr24")


def _write_images(folder: Path, images: list[np.ndarray]) -> None:
    folder.mkdir(exist_ok=True)
    for number, image in enumerate(images, 1):
        cv2.imwrite(str(folder / f"{number:04}.jpg"), image)


def _full_hd(path: Path) -> None:
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", 25, {"preset": "veryfast", "g": "50"}, width=1920, height=1080)
        for _, image in zip(range(750), _road_frames(1), strict=False):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.resize(image, (1920, 1080)), format="bgr24")))
        video.mux(stream.encode())


def _night(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for number, image in enumerate(sorted((shared_folder() / "data" / "aicup" / "sample").rglob("*.jpg")) * 6, 1):
        shutil.copyfile(image, folder / f"{number:04}.jpg")


def _dense(folder: Path) -> None:
    frames = list(_road_frames(25))
    fours = [[frames[(n + 14 * k) % len(frames)] for k in range(4)] for n in range(30)]
    _write_images(folder, [np.vstack([np.hstack(four[:2]), np.hstack(four[2:])]) for four in fours])


def _few(folder: Path) -> None:
    _write_images(folder, list(_road_frames(25))[:6])


def _random_yolov9c(path: Path) -> None:
    import torch
    from ultralytics.nn.tasks import DetectionModel

    torch.manual_seed(0)
    model = DetectionModel("yolov9c.yaml", verbose=False)
    model.names[2] = "car"
    torch.save({"model": model.half(), "train_args": {"imgsz": 640, "task": "detect"}}, path)


def _random_swinreid(path: Path) -> None:
    import torch

    from mcmot.models.reid import ReidNetwork, save_reid

    torch.manual_seed(0)
    save_reid(ReidNetwork(SWIN_B), path)
