"""Search spaces, read from YAML."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from pydantic import Field

from mcmot.config import METHODS, AcrossSettings, CameraSettings, Config
from mcmot.config.documents import parse_yaml, read_yaml, validated
from mcmot.config.section import Section
from mcmot.errors import McmotError
from mcmot.io.locations import Location, Place
from mcmot.search.objective import Objective
from mcmot.search.stages import Axis, Stage

MAX_POINTS = 1_000_000  # of a stage
MAX_VALUES = 10_000  # of a setting
MAX_STAGES = 20


class _Span(Section):
    low: Decimal = Field(alias="from", ge=-1e12, le=1e12)
    high: Decimal = Field(alias="to", ge=-1e12, le=1e12)
    step: Decimal | None = Field(None, ge=1e-12, le=1e12)
    log: bool = False


class _StageDocument(Section):
    name: str | None = Field(None, min_length=1, max_length=60, coerce_numbers_to_str=True)
    per_camera: dict[str, Any] | None = None
    shared: dict[str, Any] | None = None
    across: dict[str, Any] | None = None
    max_points: int | None = Field(None, ge=1, le=MAX_POINTS)


class _Document(_StageDocument):
    objective: str = "idf1+mota"
    plateau_tolerance: float = Field(0.01, ge=0)
    min_labels: int = Field(100, ge=1)
    then: list[_StageDocument] | None = Field(None, max_length=MAX_STAGES)


@dataclass(frozen=True)
class Space:
    """The stages of a search, and how it chooses among their points."""

    origin: str
    stages: tuple[Stage, ...]
    objective: Objective
    plateau_tolerance: float  # how much score may be given up to stand on a plateau
    min_labels: int  # labelled boxes that a camera needs for settings of its own

    @property
    def within(self) -> list[Stage]:
        return [stage for stage in self.stages if not stage.across]

    @property
    def across(self) -> list[Stage]:
        return [stage for stage in self.stages if stage.across]

    def settings_of(self, method: str) -> list[str]:
        """The searched settings that are this method's own."""
        own, across = METHODS[method].settings.model_fields, METHODS[method].across_settings.model_fields
        within = [name for stage in self.within for name in stage.settings if name in own]
        return within + [f"across.{name}" for stage in self.across for name in stage.settings if name in across]


def default_space(method: str) -> Space:
    origin = f"The default space of `{method}`"
    return _space(parse_yaml(METHODS[method].space.encode(), origin), origin)


def read_space(place: Place) -> Space:
    file = Location.of(place)
    document = read_yaml(file)
    if set(document) & (set(Config.model_fields) - {"across"}):
        raise McmotError(
            f"{file} has keys of a config, not of a search space. Give a config with --config. A space has "
            "`per_camera`, `shared` and `across`, and its method follows from its settings or from --method."
        )
    return _space(document, str(file))


def _space(mapping: dict[str, Any], origin: str) -> Space:
    if loose := set(mapping) & {*CameraSettings.model_fields, *AcrossSettings.model_fields}:
        raise McmotError(f"{origin}: put `{min(loose)}` under `per_camera`, `shared` or `across`, and indent it.")
    document = validated(_Document, mapping, origin)
    stages: list[Stage] = []
    for stage in (stage for step in (document, *(document.then or ())) for stage in _stages(step, origin)):
        if stage.is_grid and stage.grid_size > MAX_POINTS:
            raise McmotError(
                f"{origin}: the grid of {', '.join(stage.settings)} has {stage.grid_size:,} points, and the limit is "
                f"{MAX_POINTS:,}. Take larger steps, give ranges, or move some settings under `then`."
            )
        while any(stage.name.casefold() == earlier.name.casefold() for earlier in stages):
            stage = replace(stage, name=f"{stage.name} {len(stages) + 1}")
        stages.append(stage)
    if not stages:
        raise McmotError(f"{origin} names no setting. Give some under `per_camera`, `shared` or `across`.")
    objective = Objective.parse(document.objective, origin)
    return Space(origin, tuple(stages), objective, document.plateau_tolerance, document.min_labels)


def _stages(step: _StageDocument, origin: str) -> Iterator[Stage]:
    own, shared, across = (
        tuple(_axis(section, name, given, origin) for name, given in (getattr(step, section) or {}).items())
        for section in ("per_camera", "shared", "across")
    )
    if both := {axis.setting for axis in own} & {axis.setting for axis in shared}:
        raise McmotError(f"{origin}: `{min(both)}` is under both `per_camera` and `shared`. Keep one.")
    within = Stage(step.name or "within cameras", own + shared, False, step.max_points)
    if own and shared and not within.is_grid:
        # Sampled points never have their shared values in common, so those are settled first.
        yield replace(within, name=f"{within.name}, shared", axes=tuple(replace(a, shared=True) for a in within.axes))
        within = replace(within, axes=own)
    if within.axes:
        yield within
    if across:
        yield Stage((None if within.axes else step.name) or "across cameras", across, True, step.max_points)


def _axis(section: str, setting: str, given: Any, origin: str) -> Axis:
    place, shared = f"{origin}, `{section}.{setting}`", section != "per_camera"

    def checked(value: Any) -> Any:
        model = AcrossSettings if section == "across" else CameraSettings
        return getattr(validated(model, {setting: value}, place), setting)

    if isinstance(given, dict) and (span := _span(given, place)).step is None:
        if span.low == span.high or (span.log and span.low <= 0):
            raise McmotError(f"{place}: a range needs `to` above `from`, and with `log` also `from` above 0.")
        axis = Axis(setting, shared, (checked(float(span.low)), checked(float(span.high))), True, span.log)
        if not axis.numbers:
            raise McmotError(f"{place}: only numbers have ranges. List the values, as in [false, true].")
        return axis
    values: dict[Any, None] = {}
    for item in given if isinstance(given, list) else [given]:
        values |= dict.fromkeys(map(checked, _stepped(_span(item, place), place) if isinstance(item, dict) else [item]))
        if len(values) > MAX_VALUES:
            raise McmotError(f"{place} has more than the limit of {MAX_VALUES:,} values.")
    if not values or given is None:
        raise McmotError(f"{place} has no values. Give a list, or `{{from: A, to: B}}` with or without a `step`.")
    axis = Axis(setting, shared, tuple(values))
    if axis.numbers:
        return replace(axis, values=(*sorted(axis.numbers), *([None] if None in values else [])))
    return axis


def _span(given: dict[str, Any], place: str) -> _Span:
    if not {"from", "to"} <= set(given) <= {"from", "to", "step", "log"}:
        raise McmotError(f"{place} has the keys {', '.join(given)}. Give `from` and `to`, with or without a `step`.")
    span = validated(_Span, given, place)
    if span.high < span.low:
        raise McmotError(f"{place}: `to` is below `from`. Swap them.")
    return span


def _stepped(span: _Span, place: str) -> list[float]:
    """Counted in decimals, so that 0.1 + 26 x 0.02 is 0.62 and the last value is not lost to rounding."""
    if span.step is None or span.log:
        raise McmotError(f"{place}: a grid needs a `step` and has no `log`; a range stands alone, outside any list.")
    count = int((span.high - span.low) / span.step) + 1
    if count > MAX_VALUES:
        raise McmotError(f"{place} has {count:,} values, and the limit is {MAX_VALUES:,}. Take a larger step.")
    return [float(span.low + n * span.step) for n in range(count)]
