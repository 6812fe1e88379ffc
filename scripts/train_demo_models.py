"""Train the demo's detector and embedder on the simulated town, from random weights, on one CPU core.

    python scripts/train_demo_models.py [--only detector|embedder] [--out FOLDER]

The towns here have other seeds, camera poses and daylight than the demo's.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator

from mcmot.models.checkpoints import save_detector
from mcmot.models.reid import ReidNetwork, save_reid
from mcmot.models.resolving import SHIPPED
from mcmot.runtime.progress import progress_bar
from mcmot.simulation import Lighting, Town
from mcmot.simulation.camera import Camera
from mcmot.simulation.drawing.renderer import Renderer
from mcmot.simulation.town_plan import CAMERAS, FRAME_SIZE
from mcmot.simulation.vehicles import LABELS
from mcmot.training.detector.task import detection_loss
from mcmot.training.loop import adamw
from mcmot.training.task import mixed_precision, rgb_batch

TOWN_SEEDS = range(1000, 1030)
DETECTOR_SIZE, DETECTOR_STEPS, DETECTOR_BATCH, WINDOW = 512, 2800, 8, (256, 160)
BACKBONE, CROP_SIZE, DIMENSIONS, EMBEDDER_STEPS, VEHICLES_PER_BATCH, VIEWS = "test_resnet", 64, 64, 3000, 32, 3


@dataclass(frozen=True)
class DetectionSample:
    """One labelled frame."""

    jpeg: np.ndarray
    camera: str
    corners: np.ndarray  # (N, 4) left, top, right, bottom
    classes: np.ndarray  # (N,)
    vehicles: list[tuple[int, int]]  # the town's seed and the vehicle's id

    def pixels(self) -> np.ndarray:
        return cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR)


def random_lighting(rng: Generator) -> Lighting:
    warmth = np.array([1, 0, -1]) * rng.uniform(0, 0.35)
    sun = rng.uniform(0.1, 0.7) * (1 + warmth)
    sky = (rng.uniform(0.8, 0.95) - 0.4 * sun[1]) * (1 + np.array([-1, 0, 1]) * rng.uniform(0, 0.1))
    return Lighting(rng.uniform(0, 360), rng.uniform(25, 65), tuple(sun), tuple(sky))


def nudged(rng: Generator, camera: Camera) -> Camera:
    return replace(
        camera,
        position=tuple(camera.position + rng.uniform(-1, 1, 3) * (3, 3, 1.5)),
        target=tuple(camera.target + rng.uniform(-2, 2, 2)),
        view_degrees=camera.view_degrees + rng.uniform(-6, 6),
    )


def film(seed: int) -> list[DetectionSample]:
    """The frames of one town that have a vehicle."""
    rng = np.random.default_rng(seed)
    town = Town(seed, 150, 0.5, {name: nudged(rng, camera) for name, camera in CAMERAS.items()})
    renderer, samples = Renderer(town), []
    for _, name, labels in town.labels.by_camera():
        assert labels.id is not None and labels.label is not None
        frames = np.unique(labels.frame)
        for frame, image in zip(
            frames, renderer.film(town.cameras[name], random_lighting(rng), frames - 1), strict=True
        ):
            rows = labels.frame == frame
            corners = np.hstack([labels.xywh[rows, :2], labels.xywh[rows, :2] + labels.xywh[rows, 2:]])
            jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(80, 98))])[1]
            classes = LABELS.categories.get_indexer(labels.label[rows])
            samples.append(
                DetectionSample(jpeg, name, corners, classes, [(seed, int(vehicle)) for vehicle in labels.id[rows]])
            )
    return samples


def as_tensor(rng: Generator, images: list[np.ndarray]) -> torch.Tensor:
    """BGR images as a batch of RGB in 0..1, with a slight change of exposure and white balance."""
    gain = rng.uniform(0.92, 1.08, (len(images), 1, 1, 1)) * rng.uniform(0.97, 1.03, (len(images), 1, 1, 3)) / 255
    return (rgb_batch(images) * torch.from_numpy(gain).float().permute(0, 3, 1, 2)).clamp(max=1)


def optimise(title: str, model: torch.nn.Module, steps: int, rate: float, loss: Callable[[], torch.Tensor]) -> None:
    """AdamW over one cycle."""
    model.to(memory_format=torch.channels_last).train()
    optimiser = adamw(model, weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1, final_div_factor=4)
    with progress_bar(title, steps, "steps") as advance:
        for _ in range(steps):
            optimiser.zero_grad()
            loss().backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 10, foreach=True)
            optimiser.step()
            schedule.step()
            advance(1)
    model.eval()


def window(rng: Generator, sample: DetectionSample) -> tuple[np.ndarray, np.ndarray]:
    """A part of a frame at about the detector's scale, and its (N, 5) classes and boxes as ultralytics has them."""
    scale = DETECTOR_SIZE / FRAME_SIZE[0] * rng.uniform(0.85, 1.2)
    image, corners = cv2.resize(sample.pixels(), None, fx=scale, fy=scale), sample.corners * scale
    # Most windows hold a chosen vehicle, and rare classes are chosen more often.
    weights = np.where(sample.classes == LABELS.categories.get_loc("car"), 1, 4)
    chosen = corners[rng.choice(len(corners), p=weights / weights.sum())].reshape(2, 2).mean(axis=0)
    spare = np.subtract(image.shape[1::-1], WINDOW)
    start = chosen - rng.uniform(0.1, 0.9, 2) * WINDOW if rng.random() < 0.85 else rng.random(2) * spare
    left, top = start.clip(0, spare).astype(int)
    near, far = (corners.reshape(-1, 2, 2) - (left, top)).clip(0, WINDOW).transpose(1, 0, 2)
    kept = (far - near).prod(axis=1) >= 0.25 * (corners[:, 2:] - corners[:, :2]).prod(axis=1)
    kept &= (far - near).min(axis=1) >= 4
    rows = np.column_stack([sample.classes, (near + far) / 2 / WINDOW, (far - near) / WINDOW])[kept]
    image = image[top : top + WINDOW[1], left : left + WINDOW[0]]
    if rng.random() < 0.5:
        image, rows[:, 1] = image[:, ::-1], 1 - rows[:, 1]
    return image, rows


def train_detector(rng: Generator, samples: list[DetectionSample], path: Path) -> None:
    # Imported after mcmot.models, which turns off its analytics.
    from ultralytics.cfg import get_cfg
    from ultralytics.nn.tasks import DetectionModel

    model = DetectionModel("yolov9t.yaml", nc=len(LABELS.categories), verbose=False)
    model.names, model.args = dict(enumerate(LABELS.categories)), get_cfg()
    weights = np.sqrt([len(sample.classes) for sample in samples])

    def loss() -> torch.Tensor:
        chosen = rng.choice(len(samples), DETECTOR_BATCH, p=weights / weights.sum())
        images, boxes = zip(*(window(rng, samples[n]) for n in chosen), strict=True)
        rows = torch.from_numpy(np.concatenate(boxes)).float()
        owner = torch.from_numpy(np.repeat(np.arange(len(boxes)), [len(own) for own in boxes])).float()
        batch = {"img": as_tensor(rng, list(images)), "batch_idx": owner, "cls": rows[:, :1], "bboxes": rows[:, 1:]}
        return detection_loss(model, batch).sum()

    optimise("Detector", model, DETECTOR_STEPS, 0.003, loss)
    save_detector(model, DETECTOR_SIZE, path)


def collect_crops(rng: Generator, samples: list[DetectionSample]) -> list[list[list[np.ndarray]]]:
    """For each vehicle and each camera that saw it, up to five crops with a detector's slight errors."""
    places: dict[tuple[int, int], dict[str, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
    for n, sample in enumerate(samples):
        for row, vehicle in enumerate(sample.vehicles):
            places[vehicle][sample.camera].append((n, row))
    wanted = defaultdict(list)
    crops: list[list[list[np.ndarray]]] = [[[] for _ in cameras] for cameras in places.values()]
    for own, cameras in zip(crops, places.values(), strict=True):
        for in_camera, seen in zip(own, cameras.values(), strict=True):
            # A vehicle in a queue gives the same crop many times, so take one for each place.
            distinct = {tuple(samples[n].corners[row, :2] // 4): (n, row) for n, row in seen}
            for n, row in rng.permutation(list(distinct.values()))[:5]:
                wanted[n].append((row, in_camera))
    for n, rows in wanted.items():
        image = samples[n].pixels()
        for row, in_camera in rows:
            box = samples[n].corners[row]
            box = box + rng.normal(0, 0.03, 4).clip(-0.1, 0.1) * np.tile(box[2:] - box[:2], 2)
            left, top, right, bottom = box.round().clip(0).astype(int)
            in_camera.append(cv2.resize(image[top:bottom, left:right], (CROP_SIZE, CROP_SIZE)))
    return [own for own in crops if sum(map(len, own)) >= VIEWS]


def train_embedder(rng: Generator, samples: list[DetectionSample], path: Path) -> None:
    """A contrastive loss that draws together one vehicle's views, from different cameras where it has them."""
    vehicles = collect_crops(rng, samples)
    network = ReidNetwork(BACKBONE, CROP_SIZE, DIMENSIONS)
    owner = torch.arange(VEHICLES_PER_BATCH).repeat_interleave(VIEWS)
    itself = torch.eye(len(owner), dtype=torch.bool)
    same = (owner[:, None] == owner) & ~itself

    def loss() -> torch.Tensor:
        images = []
        for n in rng.choice(len(vehicles), VEHICLES_PER_BATCH, replace=False):
            for camera in np.resize(rng.permutation(len(vehicles[n])), VIEWS):
                crops = vehicles[n][camera]
                images.append(crops[rng.integers(len(crops))][:, :: rng.choice([1, -1])])
        with mixed_precision(owner.device, pays_on_cpu=True):
            vectors = network(as_tensor(rng, images))
        vectors = torch.nn.functional.normalize(vectors.float())
        return -(vectors @ vectors.T / 0.08).masked_fill(itself, -1e4).log_softmax(1)[same].mean()

    optimise("Embedder", network, EMBEDDER_STEPS, 0.004, loss)
    save_reid(network.half(), path)


def main() -> None:
    trainers = {"detector": train_detector, "embedder": train_embedder}
    parser = argparse.ArgumentParser(description="Train the demo's models on the simulated town.")
    parser.add_argument("--only", choices=trainers, help="train just this one")
    parser.add_argument("--out", type=Path, default=SHIPPED, help="the folder for the weights")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    samples = []
    with progress_bar("Filming", len(TOWN_SEEDS), "towns") as advance:
        for seed in TOWN_SEEDS:
            samples += film(seed)
            advance(1)
    for name in [options.only] if options.only else trainers:
        torch.manual_seed(0)
        trainers[name](np.random.default_rng(0), samples, options.out / f"demo-{name}.safetensors")


if __name__ == "__main__":
    main()
