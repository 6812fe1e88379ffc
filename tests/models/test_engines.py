import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import timm
import torch
from made_footage import full_decode
from torchvision.ops import box_iou
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel, SemanticSegmentationModel

from mcmot import McmotError
from mcmot.config import ExtractSettings
from mcmot.models.cache import SHIPPED
from mcmot.models.checkpoints import load_detector, save_detector
from mcmot.models.detection import Detector
from mcmot.models.embedder import load_embedder
from mcmot.models.openvino_engine import OpenVinoEngine
from mcmot.models.resolving import resolve_detector, resolve_embedder
from mcmot.models.torch_engine import TorchEngine

DEMO = ExtractSettings(detector="demo", embedder="demo")


@pytest.fixture(scope="module")
def images(short_town):
    return [image for _, image in full_decode(short_town / "town" / "market.mp4")[::4]]


@pytest.fixture(scope="module")
def models():
    return Detector.of(resolve_detector(DEMO), DEMO), resolve_embedder(DEMO)


def corners(xywh):
    return torch.from_numpy(np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]]))


def regions_of(found):
    rows = [np.c_[np.full(len(one.xywh), n), corners(one.xywh).round()] for n, one in enumerate(found)]
    return np.concatenate(rows).astype(np.int64)


def test_both_engines_find_the_boxes_that_ultralytics_does(tmp_path, images, models):
    model, size = load_detector(SHIPPED / "demo-detector.safetensors")
    torch.save({"model": model, "train_args": {"imgsz": size}}, tmp_path / "demo.pt")
    results = YOLO(tmp_path / "demo.pt").predict(images, imgsz=size, conf=0.5, agnostic_nms=True, verbose=False)
    for engine in (OpenVinoEngine(*models, cores=1), TorchEngine(*models, "cpu")):
        pairs = zip(results, engine.detect(engine.hold(images)), strict=True)
        best = torch.cat([box_iou(theirs.boxes.xyxy, corners(ours.xywh).float()).amax(1) for theirs, ours in pairs])
        assert len(best) > 20
        assert (best >= 0.9).float().mean() >= 0.98


def test_crops_made_on_the_device_embed_as_opencvs_do(images, models):
    fast, exact = OpenVinoEngine(*models, cores=1), TorchEngine(*models, "cpu")
    regions = np.vstack([regions_of(fast.detect(images)), [0, 0, 0, 1, 1], [1, 700, 400, 768, 432]])
    assert (fast.embed(images, regions) * exact.embed(exact.hold(images), regions)).sum(1).min() >= 0.99


def test_running_out_of_memory_halves_the_batch_and_changes_nothing(images, models):
    engine = TorchEngine(*models, "cpu")
    held = engine.hold(images)
    regions = regions_of(engine.detect(held))
    with torch.inference_mode():
        network, expected = engine.embedder_network, engine.embed(held, regions)

    def small_memory(crops):
        if len(crops) > 5:
            raise torch.OutOfMemoryError
        return network(crops)

    engine.embedder_network = small_memory
    assert np.allclose(engine.embed(held, regions), expected, atol=1e-4)


def test_the_default_embedder_gives_timms_features(images):
    crops = [image[150:260, 300:450] for image in images]
    network = timm.create_model(ExtractSettings().embedder, pretrained=True, num_classes=0).eval()
    rgb = np.stack([cv2.resize(crop, (128, 128))[..., ::-1] / 255 for crop in crops])
    batch = torch.from_numpy((rgb - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).permute(0, 3, 1, 2).float()
    expected = torch.nn.functional.normalize(network(batch)).detach().numpy()
    assert (load_embedder(ExtractSettings()).embed(crops) * expected).sum(1).min() >= 0.99


def test_an_end_to_end_head_is_read_too(tmp_path, images):
    torch.manual_seed(0)
    model = DetectionModel("yolov10n.yaml", nc=1, verbose=False)
    model.names, model.end2end = {0: "Car"}, True
    for branch in model.model[-1].one2one_cv3:
        branch[-1].bias.data[:] = 1
    torch.save({"model": model.eval().fuse(verbose=False), "train_args": {"imgsz": 256}}, tmp_path / "a.pt")
    settings = ExtractSettings(detector=str(tmp_path / "a.pt"))
    detector = Detector.of(resolve_detector(settings), settings)
    engine = TorchEngine(detector, None, "cpu")
    (found,) = engine.detect(engine.hold(images[:1]))
    assert (detector.weights.card["output"], set(found.label)) == ("corners", {"Car"})
    assert (corners(found.xywh)[:, 2:].numpy() <= (768, 432)).all()


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"model": Trap()}, tmp_path / "trap.pt")
    with pytest.raises(McmotError, match="trap is not a usable"):
        resolve_detector(ExtractSettings(detector=str(tmp_path / "trap.pt")))
    assert not (tmp_path / "sprung").exists()


def test_fp16_agrees_with_fp32_and_does_not_round_boxes(images, models):
    fast, exact = (TorchEngine(*models, "cpu", half=half) for half in (True, False))
    held = exact.hold(images[:2])
    found = exact.detect(held)
    pairs = zip(found, fast.detect(held), strict=True)
    errors = torch.cat([torch.cdist(corners(a.xywh[a.score > 0.5]), corners(b.xywh)).amin(1) for a, b in pairs])
    assert errors.median() < 0.1
    places = fast.detector_network(torch.rand(1, 3, 32, 640))[:, :4]
    assert (places != places.half()).any()
    assert (fast.embed(held, regions_of(found)) * exact.embed(held, regions_of(found))).sum(1).min() >= 0.99


def test_a_detector_that_overflows_fp16_loses_no_box(tmp_path, images):
    model, size = load_detector(SHIPPED / "demo-detector.safetensors")
    first, second = model.model[:2]
    first.bn.weight.data[0], first.bn.bias.data[0], second.conv.weight.data[:, 0] = 60_000, 60_000, 0
    save_detector(model, size, tmp_path / "a.safetensors")
    settings = ExtractSettings(detector=str(tmp_path / "a.safetensors"), min_score=0.01)
    engines = (TorchEngine(Detector.of(resolve_detector(settings), settings), None, "cpu", half=h) for h in (1, 0))
    fast, exact = (engine.detect(engine.hold(images[3:4]))[0] for engine in engines)
    assert len(exact.score) > 0
    assert fast.score[0] == pytest.approx(exact.score[0], abs=0.02)


def test_lanes_load_a_network_once_and_never_run_it_together(monkeypatch, images, models):
    events = []

    class Watched(torch.nn.Module):
        def __init__(self, weights):
            super().__init__()
            events.append("load")

        def forward(self, frames):
            events.append("begin")
            time.sleep(0.1)
            events.append("end")
            return torch.zeros(1, 99, 1)

    monkeypatch.setattr("mcmot.models.torch_engine.detector_graph", Watched)
    engine = TorchEngine(models[0], None, "cpu")
    with ThreadPoolExecutor(2) as lanes:
        list(lanes.map(engine.detect, [engine.hold(images[:1])] * 2))
    assert events == ["load", "begin", "end", "begin", "end"]


def test_a_model_that_gives_no_boxes_is_refused(tmp_path):
    model = SemanticSegmentationModel("yolo26n-sem.yaml", nc=2, verbose=False)
    model.names = {0: "car", 1: "road"}
    torch.save({"model": model}, tmp_path / "a.pt")
    with pytest.raises(McmotError, match="upright boxes"):
        resolve_detector(ExtractSettings(detector=str(tmp_path / "a.pt")))


def test_cached_models_under_each_others_flags_are_refused(models):
    swapped = ExtractSettings(detector=str(models[1].path), embedder=str(models[0].weights.path))
    for resolve in (resolve_detector, resolve_embedder):
        with pytest.raises(McmotError, match="swapped"):
            resolve(swapped)


def test_a_misspelt_class_is_named(caplog, monkeypatch):
    monkeypatch.setattr("mcmot.models.resolving.log.handlers", [caplog.handler])
    resolve_detector(DEMO)
    assert not caplog.text
    resolve_detector(ExtractSettings(detector="demo", classes=[*DEMO.classes, "truk"]))
    assert "no class named 'truk'." in caplog.text


def test_lanes_that_start_together_in_a_new_process_do_not_deadlock(models):
    code = """
import sys, threading, numpy as np
from mcmot.config import ExtractSettings
from mcmot.models.embedder import load_embedder
embedder, together = load_embedder(ExtractSettings(embedder="demo")), threading.Barrier(8)
sys.setswitchinterval(1e-6)
def lane():
    together.wait()
    print(len(embedder.embed([np.zeros((9, 9, 3), np.uint8)])), end="")
for _ in range(8):
    threading.Thread(target=lane).start()
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=900) == "1" * 8
