"""The config: defaults, then each camera's overrides."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, field_validator

from mcmot.config.extraction import ExtractSettings
from mcmot.config.methods import METHODS
from mcmot.config.section import Section
from mcmot.config.survey import Name, Point, SurveySettings

FORMAT_VERSION = 1

Zone = Annotated[tuple[Point, ...], Field(min_length=3)]


def _joined(sections: Iterable[type[Section]]) -> Any:
    """One section with the settings of all. Methods may share one."""
    return type("MethodSettings", tuple(own for own in dict.fromkeys(sections) if own is not Section), {})


if TYPE_CHECKING:  # A type checker cannot follow the registry.
    from mcmot.config.across import LearnedAcrossSettings
    from mcmot.config.learned import LearnedSettings
    from mcmot.config.methods.buffer import BufferAcrossSettings, BufferSettings

    class _WithinSettings(LearnedSettings, BufferSettings): ...

    class _AcrossSettings(LearnedAcrossSettings, BufferAcrossSettings): ...

else:
    _WithinSettings = _joined(method.settings for method in METHODS.values())
    _AcrossSettings = _joined(method.across_settings for method in METHODS.values())


class AcrossSettings(_AcrossSettings):
    """How one camera's tracks are joined to another's."""


class CameraSettings(SurveySettings, _WithinSettings):
    """How one camera is tracked and counted."""

    min_score: float | None = Field(None, ge=0, le=1)
    """Boxes of lower confidence are ignored; by default 0.25 for `buffer`, and none are for `learned`."""
    zones: tuple[Zone, ...] = ()
    """Restricted zones: polygons of [x, y] in fractions of the frame. Boxes that stand in one are ignored."""


class Fitted(Section):
    """What `tune` fitted."""

    embedder: str | None = None
    """The embedder that the settings hold for. A store made with another is refused."""
    models: dict[str, bytes] = Field(default_factory=dict, repr=False)
    """Fitted models by file name. The YAML lists the names, and the files lie beside it."""


class Config(Section):
    """Every setting of every command."""

    version: int = FORMAT_VERSION
    """The config's format version."""
    method: str = "learned"
    """How boxes are joined into tracks."""
    extract: ExtractSettings = ExtractSettings()
    defaults: CameraSettings = CameraSettings()
    cameras: dict[str, CameraSettings] = Field(default_factory=dict)
    across: AcrossSettings = AcrossSettings()
    classes: dict[Name, Name] = Field(default_factory=dict)
    """The survey's class for each of the detector's, as in `truck: Heavy`. Those not listed keep their names."""
    fitted: Fitted = Fitted()

    @field_validator("method")
    @classmethod
    def _is_registered(cls, name: str) -> str:
        if name not in METHODS:
            raise ValueError(f"the methods are {' and '.join(map(repr, METHODS))}")
        return name

    def camera(self, name: str) -> CameraSettings:
        """The defaults, under whatever this camera's entry sets."""
        own = self.cameras.get(name, CameraSettings())
        overrides: dict[str, Any] = {key: getattr(own, key) for key in own.model_fields_set}
        return self.defaults.model_copy(update=overrides)
