"""The recipes."""

from typing import Any, Literal, TypeVar

from pydantic import Field

from mcmot.config.documents import read_yaml, validated
from mcmot.config.section import Section
from mcmot.errors import McmotError
from mcmot.io.locations import Location, Place


class TrainingRecipe(Section):
    """What both trainings share."""

    epochs: int = Field(ge=1, le=10_000)
    batch_size: int = Field(ge=1, le=4096)
    """Images a step for each worker; with `batches: triplets`, triplets."""
    learning_rate: float | None = Field(1e-4, gt=0, lt=1)
    """AdamW's highest rate."""
    weight_decay: float = Field(ge=0, lt=1)
    schedule: Literal["cosine", "constant"] = "cosine"
    """`cosine` warms up for a tenth of the steps, and falls to 0."""
    size: int | None = Field(None, ge=32, le=4096, multiple_of=32)
    """The network's input in pixels; by default that of the starting weights, or 224 for a ReID backbone."""
    held_out: float = Field(gt=0, le=0.5)
    """The share of the data that is not trained on, and chooses the best epoch."""
    seed: int = Field(0, ge=0, lt=2**32)


class DetectorRecipe(TrainingRecipe):
    """The defaults are the paper's, and ultralytics' where the paper is silent."""

    epochs: int = Field(5, ge=1, le=10_000)
    batch_size: int = Field(8, ge=1, le=4096)
    weight_decay: float = Field(5e-4, ge=0, lt=1)
    held_out: float = Field(0.2, gt=0, le=0.5)
    mosaic: float = Field(1, ge=0, le=1)
    """How often four frames are tiled into one."""
    flip: float = Field(0.5, ge=0, le=1)
    """How often a frame is mirrored."""
    hue: float = Field(0.015, ge=0, le=1)
    saturation: float = Field(0.7, ge=0, le=1)
    brightness: float = Field(0.4, ge=0, le=1)


class ReidRecipe(TrainingRecipe):
    """The defaults are the `balanced` recipe."""

    epochs: int = Field(30, ge=1, le=10_000)
    batch_size: int = Field(32, ge=1, le=4096)
    learning_rate: float | None = Field(None, gt=0, lt=1)
    """By default 0.0004 for a convolutional backbone, and 0.0001 for a transformer."""
    weight_decay: float = Field(1e-6, ge=0, lt=1)
    held_out: float = Field(0.15, gt=0, le=0.5)
    backbone: str | None = None
    """A timm model; by default Swin-B on a GPU and MobileNetV3-small on a CPU."""
    dimensions: int = Field(512, ge=8, le=8192)
    """The embedding's length."""
    batches: Literal["balanced", "triplets"] = "balanced"
    """`balanced`: `views` crops of each vehicle, with hard mining. `triplets`: random ones."""
    views: int = Field(4, ge=2, le=64)
    margin: float = Field(0.6, ge=0)
    """Of the triplet loss."""
    center_weight: float = Field(0.0005, ge=0)
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    part_probability: float = Field(0.1, ge=0, le=1)
    """How often a crop of over 128 pixels a side is cut to a half or an upper quarter."""
    light_jitter: float = Field(0.3, ge=0, le=1)
    """How far exposure and contrast vary, as a logarithm."""


REID_RECIPES: dict[str, dict[str, Any]] = {
    "balanced": {},
    "paper": {
        "batches": "triplets",
        "batch_size": 10,
        "learning_rate": 1e-4,
        "schedule": "constant",
        "dimensions": 2048,
        "label_smoothing": 0,
        "light_jitter": 0,
    },
}
DETECTOR_RECIPES: dict[str, dict[str, Any]] = {"paper": {}}

Kind = TypeVar("Kind", bound=TrainingRecipe)


def load_recipe(kind: type[Kind], named: dict[str, dict[str, Any]], recipe: Place | None, **flags: Any) -> Kind:
    """A named recipe, or a YAML file of changes to the defaults, under the flags that were given."""
    if recipe is None or recipe in named:
        document = named.get(str(recipe), {})
    elif (file := Location.of(recipe)).exists():
        document = read_yaml(file)
        validated(kind, document, str(file))
    else:
        raise McmotError(f"--recipe: {file} does not exist. Give {' or '.join(named)}, or a YAML file.")
    return validated(kind, document | {name: value for name, value in flags.items() if value is not None}, "Options")
