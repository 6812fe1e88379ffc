"""A stage of a search: the settings that are varied together, and the points that they span."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

RANGE_STEPS = 20  # Points of a range count as neighbours on this scale.


@dataclass(frozen=True)
class Axis:
    """One setting: a grid of values, or a range. A point holds the index of a grid's value, or a range's own value."""

    setting: str
    shared: bool
    values: tuple[Any, ...]  # a grid's values, numbers in rising order before None; or a range's two ends
    is_range: bool = False
    log: bool = False

    @property
    def numbers(self) -> list[float]:
        """The values that have an order."""
        return [value for value in self.values if type(value) in (int, float)]

    def value(self, coordinate: float) -> Any:
        return type(self.values[0])(coordinate) if self.is_range else self.values[int(coordinate)]

    def steps(self, coordinates: np.ndarray) -> np.ndarray:
        """Coordinates on a scale where neighbours are 1 apart, and values with no order are far apart."""
        if not self.is_range:
            return coordinates if self.numbers else coordinates * 1e6
        scale: Any = np.log if self.log else np.asarray
        low, high = scale(self.values)
        return (scale(coordinates) - low) / (high - low) * RANGE_STEPS

    def edge(self, value: Any) -> str | None:
        """Which end a value lies at, if any: a better one may lie beyond it."""
        if self.is_range:
            step = None if value is None else self.steps(np.array(value))
            ends = (step is not None and step < 0.5, step is not None and step > RANGE_STEPS - 0.5)
        else:
            ends = (value == self.values[0], value == self.values[-1])
            ends = ends if len(self.numbers) > 2 and value is not None else (False, False)
        return "lowest" if ends[0] else "highest" if ends[1] else None


@dataclass(frozen=True)
class Stage:
    """Point 0 is the current settings, with NaN for coordinates. The points of a grid follow in row-major order."""

    name: str
    axes: tuple[Axis, ...]
    across: bool = False  # settings of the linking across cameras, scored overall
    max_points: int | None = None  # ends the sampling of ranges before the time does

    @property
    def settings(self) -> list[str]:
        return [axis.setting for axis in self.axes]

    @property
    def is_grid(self) -> bool:
        return not any(axis.is_range for axis in self.axes)

    @property
    def grid_size(self) -> int:
        return math.prod(len(axis.values) for axis in self.axes)

    def current_point(self) -> np.ndarray:
        """(1, A) point 0."""
        return np.full((1, len(self.axes)), np.nan)

    def grid_points(self, numbers: np.ndarray) -> np.ndarray:
        """(P, A) the grid's points of these numbers, from 1."""
        return np.column_stack(np.unravel_index(numbers - 1, [len(axis.values) for axis in self.axes])).astype(float)

    def changes(self, point: np.ndarray) -> dict[str, Any]:
        """What a point sets."""
        pairs = zip(self.axes, point.tolist(), strict=True)
        return {axis.setting: axis.value(coordinate) for axis, coordinate in pairs if not math.isnan(coordinate)}
