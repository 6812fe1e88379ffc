import numpy as np
import pandas as pd
import pytest
import torch

import mcmot
from mcmot import McmotError
from mcmot.config import ExtractSettings
from mcmot.models.checkpoints import load_detector
from mcmot.models.resolving import resolve_detector
from mcmot.training.detector.classes import with_classes
from mcmot.training.detector.samples import DetectionSample
from mcmot.training.detector.task import DetectorExamples, mean_average_precision
from mcmot.training.settings import DetectorRecipe
from mcmot.training.task import encoded


def test_map_equals_a_worked_example():
    # The first box is exact, the second is false, and the third overlaps its label by 0.72.
    true = torch.tensor([[0.0, 0, 10, 10], [20, 0, 30, 10]])
    found = torch.tensor([[0, 0, 10, 10, 0.9], [50, 0, 60, 10, 0.8], [20, 0, 27.2, 10, 0.7]])
    loose, strict = (1 + 2 / 3) / 2, 1 / 2
    expected = {"mAP50-95": (loose + strict) / 2, "mAP50": loose}
    assert mean_average_precision([found], [true]) == pytest.approx(expected, abs=0.01)
    assert mean_average_precision([found[:0]], [true])["mAP50"] == 0


@pytest.mark.parametrize("mosaic", [0, 1])
def test_augmented_boxes_stay_on_their_vehicles_and_follow_from_the_seed(mosaic):
    image = np.zeros((54, 96, 3), np.uint8)
    image[10:34, 20:50, 2] = 255
    samples = [DetectionSample(encoded(image), np.float32([[20, 10, 50, 34]]), np.array(["bus"]))] * 4
    examples = DetectorExamples(samples, {"bus": 2}, DetectorRecipe(size=96, mosaic=mosaic, saturation=0))
    batch, again = (examples.batch(np.random.default_rng(1), np.arange(4)) for _ in range(2))
    assert torch.equal(batch["img"], again["img"]) and batch["img"].shape == (4, 3, 96, 96)
    assert len(batch["cls"]) >= 3 and (batch["cls"] == 2).all()
    for n, box in zip(batch["batch_idx"].long(), batch["bboxes"] * 96, strict=True):
        (left, top), (right, bottom) = ((box[:2] + side * box[2:] / 2).round().long() for side in (-1, 1))
        red, _, blue = batch["img"][n, :, top:bottom, left:right].float()
        assert (red > blue + 60).float().mean() > 0.7


def test_new_classes_start_as_cars_and_known_ones_keep_their_scores():
    model, _ = load_detector(resolve_detector(ExtractSettings(detector="demo")).path)
    old = list(model.names.values())
    copy, number = with_classes(model, [*old, "tractor"], [0])
    assert number == {name: n for n, name in enumerate([*old, "tractor"])}
    image = torch.rand(1, 3, 64, 64)
    before, after = model(image)[0], copy.eval()(image)[0]
    assert torch.allclose(after[:, :-1], before, atol=1e-4)
    assert torch.allclose(after[:, -1], before[:, 4 + old.index("car")], atol=1e-4)


def test_fine_tuning_on_labels_without_ids_gives_a_detector_that_extract_takes(short_town, tmp_path, cli):
    labels = pd.read_csv(short_town / "labels.csv").query("camera == 'market' and frame % 3 == 0")
    labels.drop(columns=["id", "label"]).to_csv(tmp_path / "boxes.csv", index=False)
    options = ["--detector", "demo", "--size", 128, "--epochs", 2, "--batch-size", 4, "--device", "cpu"]
    footage = [short_town / "town", "--labels", tmp_path / "boxes.csv"]
    status, out, notes = cli("train", "detector", *footage, *options, "--out", tmp_path / "out")
    assert status == 0, notes
    assert "held out, before" in out and "mAP50-95" in out and "Epoch 2/2" in notes
    history = pd.read_csv(tmp_path / "out" / "history.csv")
    assert (history[["box loss", "class loss", "dfl loss"]][1:] > 0).all(axis=None)
    assert history["mAP50"].nunique() > 1
    card = resolve_detector(ExtractSettings(detector=str(tmp_path / "out" / "best.safetensors"))).card
    assert card["size"] == 128 and "vehicle" in card["names"]


def test_an_export_cannot_be_fine_tuned(shared, tmp_path):
    export = shared / "data" / "models" / "yolo11n_int8_openvino_model"
    with pytest.raises(McmotError, match="cannot be fine-tuned"):
        mcmot.train_detector(shared / "data" / "aicup" / "sample", out=tmp_path, detector=export, device="cpu")
