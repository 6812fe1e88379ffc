"""The tracker's trees: those that ship, fitted on simulated traffic, and those that `tune` adds from labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Self

import numpy as np

from mcmot.errors import McmotError
from mcmot.tracking.learned.forest import Forest, unpack
from mcmot.tracking.learned.kernels import ABSENT
from mcmot.tracking.learned.scene import Scene

SHIPPED_FILE = "shipped.json.gz"
REFINED_FILE = "tracker.json.gz"

Forests = Mapping[str, Forest]

_GRID = 24
# Two views are of one pose where their footprints agree this well.
_SAME_POSE = 0.6


@cache
def shipped() -> Forests:
    """The forest of each stage."""
    return unpack(files(__package__).joinpath(SHIPPED_FILE).read_bytes(), SHIPPED_FILE)


def footprint(scene: Scene) -> np.ndarray:
    """A unit vector of where a camera's traffic passes. Moving the camera changes it."""
    boxes = scene.boxes[scene.passing]
    grid = np.linspace(-0.5, 0.5, _GRID)
    across, down = (np.exp(-(((boxes[name][:, None] - grid) * _GRID) ** 2)) for name in "xy")
    density = np.einsum("nu,nv->uv", across, down).ravel()
    return np.sqrt(density / max(density.sum(), 1e-12))


@dataclass(frozen=True, eq=False)
class Refinement:
    """Trees fitted on labels, as they apply to one scene."""

    forests: Forests
    camera: int | None  # the camera's number in fitting; None where it has been moved since

    @classmethod
    def of(cls, scene: Scene, models: Mapping[str, bytes]) -> Self | None:
        """None unless the models were fitted on labels of this camera."""
        if REFINED_FILE not in models:
            return None
        forests, footprints = read_refined(models[REFINED_FILE])
        if scene.view.camera not in footprints:
            return None
        unmoved = (footprints[scene.view.camera] @ footprint(scene)).max(initial=0) >= _SAME_POSE
        return cls(forests, list(footprints).index(scene.view.camera) if unmoved else None)


def with_place(features: np.ndarray, logit: np.ndarray, place: np.ndarray, camera: int | None) -> np.ndarray:
    """What refining trees see: the shipped trees' features and verdict, then the camera and (N, K) places in it."""
    where = np.column_stack([np.full(len(place), camera or 0), place])
    return np.hstack(
        [features, logit[:, None], np.full_like(where, ABSENT) if camera is None else where], dtype=np.float32
    )


@lru_cache(maxsize=2)
def read_refined(content: bytes) -> tuple[Forests, dict[str, np.ndarray]]:
    """The forests that `tune` fitted, and the footprints of each camera that it saw."""
    document = unpack(content, REFINED_FILE)
    try:
        forests = {stage: forest for stage, forest in document["forests"].items() if isinstance(forest, Forest)}
        poses = {name: np.reshape(own, (-1, _GRID**2)).astype(float) for name, own in document["footprints"].items()}
    except (KeyError, AttributeError, TypeError, ValueError) as error:
        raise McmotError(f"The model {REFINED_FILE} is not a tracker's. Run `mcmot tune` again.") from error
    return forests, poses
