import cv2
import numpy as np
import pytest
import torch

from mcmot.models.reid import load_reid
from mcmot.models.resolving import SHIPPED
from mcmot.simulation import Town
from mcmot.simulation.drawing.lighting import LIGHTINGS
from mcmot.simulation.drawing.renderer import Renderer
from mcmot.tables.boxes import unit_length


@pytest.mark.parametrize(("name", "megabytes"), [("detector", 5), ("embedder", 2)])
def test_the_shipped_weights_are_small_and_name_no_path(name, megabytes):
    data = (SHIPPED / f"demo-{name}.safetensors").read_bytes()
    assert len(data) < megabytes * 1e6
    assert b"/" not in data[8 : 8 + int.from_bytes(data[:8], "little")]


def test_the_embedder_finds_vehicles_again_in_another_camera():
    town, network = Town(seed=5), load_reid(SHIPPED / "demo-embedder.safetensors")
    labels = town.labels.to_pandas().query("x > 0 and y > 0 and x + w < 767 and y + h < 431")
    largest = labels.sort_values("h").groupby(["camera", "id"]).last()
    shared = largest.loc["market"].index.intersection(largest.loc["park"].index)
    renderer, vectors = Renderer(town), []
    for name in ("market", "park"):
        boxes = largest.loc[name].loc[shared]
        images = renderer.film(town.cameras[name], LIGHTINGS[name], boxes.frame - 1)
        places = boxes[["x", "y", "w", "h"]].to_numpy().astype(int)
        crops = [
            cv2.resize(image[y : y + h, x : x + w, ::-1], (network.size, network.size))
            for image, (x, y, w, h) in zip(images, places, strict=True)
        ]
        with torch.inference_mode():
            vectors.append(unit_length(network(torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2) / 255).numpy()))
    assert len(shared) > 50
    assert ((vectors[0] @ vectors[1].T).argmax(axis=1) == np.arange(len(shared))).mean() > 0.7
