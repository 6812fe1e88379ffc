import shutil

import mcmot
from mcmot.models.cache import SHIPPED


def test_a_tuned_config_extracts_with_the_models_that_it_was_tuned_on(tmp_path, monkeypatch, short_town):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SHIPPED / "demo-detector.safetensors", "mine.safetensors")
    mcmot.extract(short_town / "town", store="store", detector="mine.safetensors", embedder="demo", fps=0.5)
    (tmp_path / "space.yaml").write_text("shared: {threshold: [0.6, 0.7]}")
    mcmot.tune("store", labels=short_town / "labels.csv", out="tuned", space="space.yaml", workers=1)
    monkeypatch.chdir(tmp_path / "tuned")
    again = mcmot.extract(short_town / "town", store="../store", config="config.yaml")
    assert (again.frames, again.reused) == (60, 60)
    assert "image_fps" not in mcmot.load_config("config.yaml").extract.model_fields_set
