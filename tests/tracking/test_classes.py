from dataclasses import replace

import pandas as pd

import mcmot
from mcmot.store import open_features
from mcmot.tracking.classes import with_one_class


def test_a_vehicle_takes_the_class_of_its_large_and_whole_views(tmp_path):
    sides = [20, 22, 24, 26, 60, 70]
    coming = pd.DataFrame({"frame": range(1, 7), "x": 300, "y": [100, 104, 109, 115, 122, 130], "w": sides, "h": sides})
    coming["label"] = ["car"] * 4 + ["truck"] * 2
    parked = coming.assign(x=0, y=300, w=80, h=40, label="car")
    mcmot.import_boxes(
        pd.concat([coming, parked]).assign(recording="r", camera="c"), store=tmp_path / "store", frame_size=(640, 480)
    )

    (view,) = open_features(tmp_path / "store").read("r")
    tracked = view.with_boxes(replace(view.boxes, id=(view.boxes.xywh[:, 0] > 0).astype(int)))
    voted = with_one_class([tracked])[0].boxes.to_pandas()
    assert voted.groupby("id")["label"].agg(set).to_dict() == {0: {"car"}, 1: {"truck"}}
    tracks = mcmot.track(tmp_path / "store", out=tmp_path / "tracks").to_pandas()
    assert (tracks.groupby("id")["label"].nunique() == 1).all()
