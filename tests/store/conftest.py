import numpy as np
import pandas as pd
import pytest
from made_footage import write_video

import mcmot


@pytest.fixture
def boxes():
    """Makes a table of one car that drives through frames 1 to 9."""

    def make(recording="monday", camera="gate", x=10):
        frame = np.arange(1, 10)
        columns = {"frame": frame, "x": x + 3.0 * frame, "y": 8.0, "w": 30.0, "h": 20.0, "id": 1}
        return pd.DataFrame({"recording": recording, "camera": camera, **columns, "embedding": [[1.0, 0.5]] * 9})

    return make


@pytest.fixture
def store(tmp_path, boxes):
    """Two imported recordings."""
    mcmot.import_boxes(pd.concat([boxes(), boxes("tuesday", x=20)]), store=tmp_path / "store", frame_size=(96, 64))
    return tmp_path / "store"


@pytest.fixture
def extract(tmp_path):
    """Extracts three small videos, of one shard each, into tmp_path/extracted."""
    for number, name in enumerate("abc"):
        write_video(tmp_path / "footage" / f"{name}.mp4", 3 + number, rate=1)
    models = {"detector": "demo", "embedder": "none"}
    return lambda **options: mcmot.extract(tmp_path / "footage", store=tmp_path / "extracted", **models | options)
