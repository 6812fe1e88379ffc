"""What checking and adapting cost, and how fast a student extracts. Run it with nothing else running."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import mcmot
from benchmarks.adaptation.accuracy import CLIPS, FOLDER, Row, data, run
from mcmot.adaptation.adapter import Adapter
from mcmot.config import Config, ExtractSettings
from mcmot.models.detection import Detector
from mcmot.models.openvino_engine import OpenVinoEngine
from mcmot.models.resolving import resolve_detector


def _extract(clip: str, **options: Any) -> float:
    with tempfile.TemporaryDirectory() as store:
        began = time.perf_counter()
        mcmot.extract(data(f"sites/{clip}.mp4"), store=store, **options)
        return time.perf_counter() - began


def _steps(clip: str) -> tuple[float, float, int]:
    """The seconds of the check and of adapting, and the size at which the teacher taught."""
    seconds, results = {}, {}

    def timed(name: str, step: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began = time.perf_counter()
            results[name] = step(*arguments)
            seconds[name] = time.perf_counter() - began
            return results[name]

        return call

    with patch.multiple(
        Adapter, check=timed("check", Adapter.check), find_student=timed("find_student", Adapter.find_student)
    ):
        _extract(clip, detector=data("models/yolo11n-coco.pt"), embedder="none")
    return seconds["check"], seconds["find_student"], results["check"].assessment.teacher.detector.size


@contextmanager
def _as_slow_as_yolov9c() -> Iterator[None]:
    """Its published weights may be out of reach, so an untrained one runs on each frame that the teacher sees."""
    from ultralytics.nn.tasks import DetectionModel

    from mcmot.models.checkpoints import save_detector

    file = FOLDER / "yolov9c-untrained.safetensors"
    if not file.exists():
        model = DetectionModel("yolov9c.yaml", verbose=False)
        model.names = {**model.names, 2: "car"}
        save_detector(model, 640, file)
    large = Detector.of(resolve_detector(ExtractSettings(detector=str(file))), ExtractSettings())
    OpenVinoEngine(large, None, 1).detect([np.zeros((64, 64, 3), np.uint8)])
    detect = OpenVinoEngine.detect

    def both(engine: OpenVinoEngine, held: Any, detector: Detector) -> Any:
        if detector.weights.name == "yolo11n-coco":
            detect(engine, held, replace(large, size=detector.size, min_score=0.99))
        return detect(engine, held, detector)

    with patch.object(OpenVinoEngine, "detect", both):
        yield


def cost() -> list[Row]:
    rows, teacher = [], data("models/yolo11n-coco.pt")
    for clip in CLIPS:
        check, adapt, size = _steps(clip)
        done = run(clip, data(f"sites/{clip}.mp4"), "auto")
        student = (
            Path(done.extraction.store) / "detectors" / f"{done.extraction.checks[clip].choice.student}.safetensors"
        )
        plain, larger = partial(_extract, clip, adapt="never"), Config(extract=ExtractSettings(detector_size=size))
        own = min(plain(detector=student) for _ in range(2))
        today, taught = min(plain(detector=teacher) for _ in range(2)), plain(detector=teacher, config=larger)
        rows.append(
            [f"`{clip}`", f"{check:.1f}", f"{adapt:.0f}", f"{taught / own:.2f}x at {size} px", f"{today / own:.2f}x"]
        )
    with _as_slow_as_yolov9c():
        check, adapt, _ = _steps(CLIPS[-1])
    return [*rows, [f"`{CLIPS[-1]}`, at YOLOv9-c's cost", f"{check:.1f}", f"{adapt:.0f}", "", ""]]
