"""On a Ray node's PYTHONPATH, this makes its logical GPUs compute on the CPU.

While the folder PRETEND_GPU_FAULTS exists, the first GPU to be used is a bad one: it fails on every frame.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any


def _is_bad() -> bool:
    import ray

    device = f"{ray.get_runtime_context().get_node_id()}-{ray.get_gpu_ids()}"
    claim = Path(os.environ["PRETEND_GPU_FAULTS"]) / "bad"
    with suppress(FileExistsError, FileNotFoundError):
        claim.symlink_to(device)
    return claim.is_symlink() and claim.readlink().name == device


def _fail(*arguments: Any) -> Any:
    raise RuntimeError("CUDA error: uncorrectable ECC error encountered")


def _engine(detector: Any, embedder: Any) -> Any:
    from mcmot.models.openvino_engine import OpenVinoEngine

    engine: Any = OpenVinoEngine(detector, embedder, 1)
    if _is_bad():
        engine.hold = _fail
    return engine


if any(word.endswith("default_worker.py") for word in sys.orig_argv[:3]):
    import mcmot.models.engine

    mcmot.models.engine._warm_gpu_engine = _engine
