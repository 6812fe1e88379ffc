"""The tracker's trees: those that ship, fitted on simulated traffic, and those that `tune` adds from labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from mcmot.errors import McmotError
from mcmot.io.digests import digest
from mcmot.tracking.learned.kernels import ABSENT
from mcmot.tracking.learned.model_files import Forests, checked_forests, reading_model, unpack
from mcmot.tracking.learned.scene import Scene
from mcmot.tracking.learned.stages import REFINING_STAGES, STAGES

# The folder also keeps the trees of earlier releases, since tuned models are corrections to them.
SHIPPED_FOLDER = Path(__file__).with_name("shipped")
FIRST_SHIPPED_FILE = SHIPPED_FOLDER / "trees-1.json.gz"
SHIPPED_FILE = SHIPPED_FOLDER / "trees-2.json.gz"
REFINED_FILE = "tracker.json.gz"
_GRID = 24
# Two views are of one pose where their footprints agree this well.
_SAME_POSE = 0.6


@cache
def shipped(file: Path = SHIPPED_FILE) -> Forests:
    """The forest of each stage."""
    return checked_forests(unpack(file.read_bytes(), file.name), STAGES, file.name)


def base_name(file: Path = SHIPPED_FILE) -> str:
    """What a tuned model records of the shipped trees that it was boosted on."""
    return digest(file.read_bytes())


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

    base: Forests  # the shipped trees that they correct
    forests: Forests
    camera: int | None  # the camera's number in fitting; None where it has been moved since

    @classmethod
    def of(cls, scene: Scene, models: Mapping[str, bytes]) -> Self | None:
        """None unless the models were fitted on labels of this camera."""
        if REFINED_FILE not in models:
            return None
        base, forests, footprints = read_refined(models[REFINED_FILE])
        if scene.view.camera not in footprints:
            return None
        unmoved = (footprints[scene.view.camera] @ footprint(scene)).max(initial=0) >= _SAME_POSE
        return cls(shipped(base), forests, list(footprints).index(scene.view.camera) if unmoved else None)


def with_place(features: np.ndarray, logit: np.ndarray, place: np.ndarray, camera: int | None) -> np.ndarray:
    """What refining trees see: the shipped trees' features and verdict, then the camera and (N, K) places in it."""
    where = np.column_stack([np.full(len(place), camera or 0), place])
    return np.hstack(
        [features, logit[:, None], np.full_like(where, ABSENT) if camera is None else where], dtype=np.float32
    )


class RefinedModel(NamedTuple):
    """What `tune` fitted."""

    base: Path  # the shipped trees that it was boosted on
    forests: Forests
    footprints: dict[str, np.ndarray]  # of each camera that it saw


@lru_cache(maxsize=2)
def read_refined(content: bytes) -> RefinedModel:
    """Refuses a model whose features or base this mcmot lacks."""
    document = unpack(content, REFINED_FILE)
    with reading_model(REFINED_FILE):
        if document["version"] == 1:
            document = _from_version_1(document)
        poses = {name: np.reshape(own, (-1, _GRID**2)).astype(float) for name, own in document["footprints"].items()}
        bases = [file for file in SHIPPED_FOLDER.glob("*.json.gz") if base_name(file) == document["base"]]
    if not bases:
        raise McmotError(
            f"The model {REFINED_FILE} was boosted on trees that this mcmot lacks. Run `mcmot tune` again."
        )
    return RefinedModel(bases[0], checked_forests(document, REFINING_STAGES, REFINED_FILE), poses)


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Such a model reads the features of the first shipped trees, and then those of refining."""
    base = unpack(FIRST_SHIPPED_FILE.read_bytes(), FIRST_SHIPPED_FILE.name)["forests"]
    for stage, lists in document["forests"].items():
        lists["names"] = [*base[stage]["names"], *REFINING_STAGES[stage][len(STAGES[stage]) :]]
        if len(lists["names"]) != lists["width"]:
            raise ValueError(f"its stage `{stage}` has {lists['width']} features")
    return document | {"base": base_name(FIRST_SHIPPED_FILE)}
