"""norfair and boxmot, each in its own environment. Their tracks are cached, since they are slow."""

import json
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.reference import CACHE, PROJECT
from mcmot.io.digests import digest
from mcmot.scoring import score
from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View

Setting = dict[str, Any]

_PACKAGES = {
    "norfair": ["norfair==2.3.0"],
    # Without its own torch, which takes gigabytes: this environment also sees the project's packages.
    "boxmot": ["--no-deps", "boxmot==25.0.0", "filterpy==1.4.5", "lapx"],
    "bytetrack": ["--no-deps", "trackers==2.6.1"],
}


@dataclass(frozen=True)
class Peer:
    """A tracker of another library, with the settings to choose among."""

    environment: str
    tracker: str
    grid: dict[str, Sequence[Any]]

    def tuned(self, views: Sequence[View], labels: Boxes) -> Setting:
        """The point of the grid with the best camera-mean IDF1 + MOTA."""
        points = [dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())]
        means = [score(tracks, labels).camera_mean for tracks in self.track(views, points)]
        return points[int(np.argmax([mean["idf1"] + mean["mota"] for mean in means]))]

    def track(self, views: Sequence[View], settings: Sequence[Setting]) -> list[Boxes]:
        """The tracks under each setting. No id is in two cameras."""
        arrays = {"sizes": np.array([view.frames.size[0] for view in views])}
        for n, view in enumerate(views):
            corner, size = np.hsplit(view.boxes.xywh, 2)
            arrays[f"boxes{n}"] = np.column_stack([corner, corner + size, view.boxes.confidence])
            arrays[f"starts{n}"] = view.starts
        cached = CACHE / f"{self.tracker}-{digest(json.dumps(settings), *arrays.values())}.npy"
        if not cached.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory() as folder:
                np.savez(source := Path(folder) / "boxes.npz", allow_pickle=False, **arrays)
                worker = Path(__file__).with_name("peer_worker.py")
                command = [install(self.environment), "-P", worker, self.tracker, source, json.dumps(settings), cached]
                subprocess.run([str(part) for part in command], check=True, stdout=subprocess.DEVNULL)
        boxes = Boxes.concat([replace(view.boxes, embedding=None) for view in views])
        camera = np.repeat(np.arange(len(views)), [len(view.boxes) for view in views])
        return [replace(boxes, id=ids * len(views) + camera).take(ids > 0) for ids in np.load(cached)]


def install(environment: str) -> Path:
    """The Python of a peer's environment, which is made on first use."""
    home = PROJECT / ".peers" / environment
    if not (home / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", *_PACKAGES[environment]], check=True)
        if "--no-deps" in _PACKAGES[environment]:
            (next(home.glob("lib/*/site-packages")) / "project.pth").write_text(sysconfig.get_path("purelib"))
        (home / "ready").touch()
    return home / "bin/python"


NORFAIR = Peer(
    "norfair",
    "norfair",
    {"reach": (0.15, 0.22, 0.32), "hit_counter_max": (1, 2), "agility": (100,), "min_score": (0.2,)},
)
OC_SORT = Peer(
    "boxmot",
    "OcSort",
    {
        "asso_func": ("diou",),
        "iou_threshold": (0.15, 0.25, 0.35),
        "max_age": (1, 3),
        "min_hits": (0,),
        "det_thresh": (0.2,),
    },
)
BYTETRACK = Peer("boxmot", "ByteTrack", {})
