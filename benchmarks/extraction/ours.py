"""mcmot at steady state and as a whole command, and the limit that its networks set."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from benchmarks.extraction.cases import Case
from mcmot.extraction.plan import make_plan
from mcmot.extraction.tasks import Job
from mcmot.extraction.worker import ShardWorker
from mcmot.footage.layouts import find_clips
from mcmot.io.locations import Location
from mcmot.models.detection import Detector, Found
from mcmot.models.engine import Engine, start_engine
from mcmot.models.resolving import resolve_detector, resolve_embedder
from mcmot.store.folder import Store
from mcmot.store.shards import Detections, read_detections
from mcmot.tables.boxes import to_xywh

CORES = cv2.getNumberOfCPUs()


class Steady:
    """All of an extraction into an empty store, from finding the footage to writing shards, with warm networks."""

    def __init__(self, case: Case, device: str, engine: Callable[[Job], Engine] | None = None) -> None:
        settings = case.settings
        detector, embedder = Detector.of(resolve_detector(settings), settings), resolve_embedder(settings)
        self.job = Job(Store(Location.of("unused")), settings, detector, embedder, device)
        self.engine: Any = engine(self.job) if engine else start_engine(detector, embedder, device, CORES)
        self._case = case
        if case.given_corners:
            corners, detect = np.array(case.given_corners, float), self.engine.detect
            xywh = to_xywh(corners)
            self.engine.detect = lambda held, detector=None: [  # type: ignore[method-assign]
                Found(xywh, np.ones(len(xywh)), ["car"] * len(xywh)) for _ in detect(held, detector)
            ]
        self.shards: list[Detections] = []

    def __call__(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            job = replace(self.job, store=Store.at(folder))
            plan = make_plan(job, find_clips(Location.of(self._case.footage)), [], None, map, lambda *_: {}, False)
            worker = ShardWorker(job, CORES, self.engine)
            for task in plan.tasks:
                assert not worker(task).failure
            self.shards = [read_detections(job.store, task.key) for task in plan.tasks]

    @property
    def frames(self) -> int:
        return sum(len(shard.source_frame) for shard in self.shards)

    @property
    def boxes(self) -> int:
        return sum(len(shard.step) for shard in self.shards)


def limit(steady: Steady) -> Callable[[], None]:
    """The same number of passes through both networks, on ready tensors, with every core busy."""
    assert steady.job.detector is not None and steady.job.embedder is not None
    engine, side = steady.engine, steady.job.embedder.card["size"]
    width, height = steady.job.detector.letterbox(*steady.shards[0].size[0].tolist()).canvas
    if steady.job.device == "cuda":
        return _cuda_limit(steady, (height, width), side)
    frame, crop = (
        np.random.default_rng(0).integers(0, 256, (1, *shape, 3), np.uint8) for shape in ((height, width), (side, side))
    )
    lanes = ThreadPoolExecutor(CORES)

    def lane(number: int) -> None:
        for _ in range(number, steady.frames, CORES):
            engine.detector_network(frame)
        for _ in range(CORES - 1 - number, steady.boxes, CORES):
            engine.embedder_network(crop)

    def run() -> None:
        list(lanes.map(lane, range(CORES)))

    return run


def _cuda_limit(steady: Steady, canvas: tuple[int, int], side: int) -> Callable[[], None]:
    import torch

    frames = torch.rand(steady.frames, 3, *canvas, device="cuda").half()
    crops = torch.rand(steady.boxes, 3, side, side, device="cuda").half()

    def run() -> None:
        with torch.inference_mode():
            for batch in frames.split(32):
                steady.engine.detector_network(batch)
            for batch in crops.split(256):
                steady.engine.embedder_network(batch)
        torch.cuda.synchronize()

    return run


def whole_command(case: Case, device: str) -> None:
    with tempfile.TemporaryDirectory() as store:
        models = ["--detector", case.detector, "--embedder", case.embedder, "--adapt", "never", "--device", device]
        arguments = [sys.executable, "-m", "mcmot", "extract", case.footage, "--store", store, *models]
        subprocess.run(list(map(str, arguments)), check=True, capture_output=True)
