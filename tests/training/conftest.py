import cv2
import numpy as np
import pytest

from mcmot.models.reid import ReidNetwork, save_reid


@pytest.fixture(scope="session")
def tiny_network(tmp_path_factory):
    """An untrained backbone that needs no download."""
    import torch

    torch.manual_seed(0)
    file = tmp_path_factory.mktemp("tiny") / "tiny.safetensors"
    save_reid(ReidNetwork("test_resnet", 32, None), file)
    return file


@pytest.fixture(scope="session")
def write_crops():
    """Writes a VeRi-776 style folder, in which a vehicle is two colours and camera 2 is darker than camera 1."""

    def write(folder, train=range(1, 41), test=range(101, 111)):
        places = [("image_train", train, (1, 1, 2, 2)), ("image_query", test, (1,)), ("image_test", test, (2,))]
        for name, vehicles, cameras in places:
            for vehicle in vehicles:
                (folder / name).mkdir(parents=True, exist_ok=True)
                paint = np.random.default_rng(vehicle).uniform(30, 255, (2, 1, 3)).repeat(20, 0).repeat(48, 1)
                for n, camera in enumerate(cameras):
                    image = paint * (1.3 - 0.3 * camera) + np.random.default_rng([vehicle, n]).normal(0, 6, paint.shape)
                    file = folder / name / f"{vehicle:04d}_c{camera:03d}_{n:08d}_0.jpg"
                    cv2.imwrite(str(file), image.clip(0, 255).astype(np.uint8))
        return folder

    return write
