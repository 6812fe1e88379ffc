import numpy as np
import pytest
import torch

from mcmot import McmotError
from mcmot.config import ExtractSettings
from mcmot.models.detection import Detector
from mcmot.models.resolving import resolve_detector
from mcmot.models.torch_engine import TorchEngine

transformers = pytest.importorskip("transformers", reason="needs the extra `hub`")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A folder with an untrained YOLOS of one query, which always says "car"."""
    folder = tmp_path_factory.mktemp("yolos")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    names = {"id2label": {0: "person", 1: "car"}, "num_detection_tokens": 1, "initializer_range": 0.3}
    model = transformers.YolosForObjectDetection(transformers.YolosConfig(image_size=[64, 96], **sizes, **names))
    model.class_labels_classifier.layers[-1].bias.data[1] = 3
    processor = transformers.YolosImageProcessor(size={"shortest_edge": 64, "longest_edge": 96})
    for part in (model, processor):
        part.save_pretrained(folder)
    return folder, model.eval(), processor


def test_a_transformers_detector_gives_the_boxes_of_its_own_pipeline(tiny):
    folder, model, processor = tiny
    settings = ExtractSettings(detector=str(folder))
    engine = TorchEngine(Detector.of(resolve_detector(settings), settings), None, "cpu")
    frame = np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8)
    (found,) = engine.detect(engine.hold([frame]))
    with torch.no_grad():
        output = model(**processor(frame[..., ::-1].copy(), return_tensors="pt"))
    (expected,) = processor.post_process_object_detection(output, 0.1, [(64, 96)])
    assert found.label == ["car"] and found.score == pytest.approx(expected["scores"].numpy(), abs=1e-3)
    corners = np.hstack([found.xywh[:, :2], found.xywh[:, :2] + found.xywh[:, 2:]])
    assert corners == pytest.approx(expected["boxes"].numpy().clip(0, (96, 64, 96, 64)), abs=0.05)


def test_a_folder_whose_weights_are_a_pickle_is_refused(tiny, tmp_path):
    for name in ("config.json", "preprocessor_config.json"):
        (tmp_path / name).write_bytes((tiny[0] / name).read_bytes())
    torch.save(tiny[1].state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(McmotError, match=r"has no model\.safetensors"):
        resolve_detector(ExtractSettings(detector=str(tmp_path)))


def test_a_mistyped_path_is_not_taken_for_a_name_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    for name in ("models/detr", "runs/best.pt"):
        with pytest.raises(McmotError, match="does not exist"):
            resolve_detector(ExtractSettings(detector=name))
