"""Settings that shape a feature set."""

from typing import Literal

from pydantic import Field, field_validator

from mcmot.config.section import Section

# What a feature set records as its detector after `extract --boxes`.
GIVEN_BOXES = "given boxes"
VEHICLE_CLASSES = ("car", "truck", "bus", "van", "lorry", "motorcycle", "motorbike", "vehicle")


class ExtractSettings(Section):
    """How pixels become boxes and embeddings."""

    detector: str = "yolov9c.pt"
    """Ultralytics weights (a file, a published name, or `demo`), or a Hugging Face detector (a name or a folder)."""
    adapt: Literal["auto", "always", "never"] = "auto"
    """Whether the detector is adapted to each camera: where a check finds the need, everywhere, or with no check."""
    classes: tuple[str, ...] = VEHICLE_CLASSES
    """The detector's class names that count as vehicles, in any case."""
    detector_size: int | None = Field(None, ge=32, le=4096, multiple_of=32)
    """The long side of the detector's input in pixels; by default its own, unless the check finds a better."""
    min_score: float = Field(0.1, gt=0, lt=1)
    """The lowest confidence that is stored."""
    embedder: str = "mobilenetv3_small_100.lamb_in1k"
    """A timm model's name, `swinreid`, a `.safetensors` ReID checkpoint, `demo`, or `none`."""
    embedder_size: int | None = Field(None, ge=32, le=1024)
    """The side of a crop in pixels; by default 128, or the size that the network requires."""
    fps: float = Field(1.0, gt=0, le=1000)
    """Frames sampled each second."""
    image_fps: float = Field(1.0, gt=0, le=1000)
    """The rate at which folders of images were filmed. Unset, a MOTChallenge sequence's `seqinfo.ini` gives it."""
    parts: bool = False
    """Also embed the halves of boxes near the frame's edge, for the second buffer."""

    @field_validator("classes", mode="before")
    @classmethod
    def _split_classes(cls, value: object) -> object:
        """`car, bus` as well as `[car, bus]`."""
        return [name.strip() for name in value.split(",")] if isinstance(value, str) else value
