"""The survey of one camera in one recording."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mcmot.answers import lines
from mcmot.answers.arms import arm_names
from mcmot.answers.ends import Filming
from mcmot.answers.passages import Passages
from mcmot.answers.trails import places, spread
from mcmot.config.survey import Line, RoadSection, SurveySettings

_PATH_POINTS = 17
_PATH_SAMPLE = 200


@dataclass(frozen=True, eq=False)
class Movement:
    """A way through a camera's view."""

    name: str
    found_name: str  # before the config's `movements` renamed it
    origin: str
    destination: str
    path: np.ndarray  # (n, 2) in fractions of the frame
    count: int  # in this recording


@dataclass(frozen=True, eq=False)
class Observed:
    """What one camera's tracks show, whatever the config."""

    filming: Filming
    passages: Passages
    vehicles: pd.DataFrame  # the `id` and `label` of each passage
    parked: pd.DataFrame  # `id`, `label`, `enter_time`, `leave_time`, and `x` and `y` in fractions of the frame
    arms: np.ndarray  # (P, 2) each passage's origin and destination; -1 where it does not pass
    arm_places: tuple[np.ndarray, np.ndarray, np.ndarray]  # see `arm_names`

    @cached_property
    def halfway(self) -> np.ndarray:
        """(P,) when each vehicle was halfway through the view, which is when it is counted."""
        return self.passages.trails.outlines(3)["time"][:, 1]

    @cached_property
    def paths(self) -> dict[tuple[int, int], tuple[np.ndarray, int]]:
        """The usual path and the count, by origin and destination."""
        passing, paths = np.flatnonzero(self.passages.passes), {}
        for pair, rows in pd.Series(passing).groupby(list(self.arms[passing].T)).indices.items():
            whole = passing[rows][self.passages.whole[:, passing[rows]].all(axis=0)]
            shown = whole if len(whole) else passing[rows]
            outlines = self.passages.trails.take(shown[spread(len(shown), _PATH_SAMPLE)]).outlines(_PATH_POINTS)
            paths[pair] = places(outlines).mean(axis=0).clip(0, 1), len(rows)
        return paths


@dataclass(frozen=True, eq=False)
class CameraSurvey:
    """One camera's movements, crossings and speeds under its settings."""

    observed: Observed
    settings: SurveySettings

    @cached_property
    def movements(self) -> list[Movement]:
        """Those that a vehicle made in this recording, the busiest first."""
        return sorted(self._movements.values(), key=lambda movement: (-movement.count, movement.name))

    @cached_property
    def _movements(self) -> dict[tuple[int, int], Movement]:
        names, movements = arm_names(*self.observed.arm_places, self.settings.arms), {}
        for (origin, destination), (path, count) in self.observed.paths.items():
            found = f"{names[origin]} to {names[destination]}"
            name = self.settings.movements.get(found, found)
            movements[origin, destination] = Movement(name, found, names[origin], names[destination], path, count)
        return movements

    def turning_matrix(self) -> pd.DataFrame:
        """The vehicles from each origin, by row, to each destination."""
        table = pd.DataFrame([(own.origin, own.destination, own.count) for own in self.movements])
        return table.pivot_table(2, 0, 1, "sum", fill_value=0).rename_axis(index="origin", columns="destination")

    def passing(self) -> pd.DataFrame:
        """A row for each vehicle that passed: `id`, `label`, `movement`, `origin`, `destination` and `time`."""
        passes = self.observed.passages.passes
        named = [(*pair, own.name, own.origin, own.destination) for pair, own in self._movements.items()]
        names = pd.DataFrame(named, columns=["from", "to", "movement", "origin", "destination"])
        arms = pd.DataFrame(self.observed.arms[passes], columns=["from", "to"]).merge(names, how="left")
        table = self.observed.vehicles[passes].reset_index(drop=True).join(arms.drop(columns=["from", "to"]))
        return table.assign(time=self.observed.halfway[passes])

    @cached_property
    def _crossed(self) -> dict[Line, pd.DataFrame]:
        return {}

    def _crossings(self, drawn: Mapping[str, Line]) -> dict[str, pd.DataFrame]:
        """By name, the crossings of each line. Those of the latest lines are kept, for when one of them is moved."""
        known, wanted = dict(self._crossed), {name: ((x, y), (u, v)) for name, ((x, y), (u, v)) in drawn.items()}
        self._crossed.clear()
        for line in wanted.values():
            self._crossed[line] = known[line] if line in known else lines.crossings(self.observed.passages, line)
        return {name: self._crossed[line] for name, line in wanted.items()}

    def crossings(self) -> list[pd.DataFrame]:
        """For each line: `line`, `direction`, `id`, `label`, `time` and `inferred`."""
        return [
            _directed(found).join(self.observed.vehicles, on="passage").assign(line=name)
            for name, found in self._crossings(self.settings.lines).items()
        ]

    def speeds(self) -> list[pd.DataFrame]:
        """For each section: `section`, `direction`, `time` and `kmh`."""
        found = self._speeds(self._crossings(self.settings.lines), self.settings.sections)
        return [table.assign(section=name) for name, table in found.items()]

    def _speeds(self, crossed: dict[str, pd.DataFrame], sections: Mapping[str, RoadSection]) -> dict[str, pd.DataFrame]:
        return {
            name: _directed(lines.speeds(self.observed.passages, crossed, section))
            for name, section in sections.items()
            if {section["from"], section["to"]} <= crossed.keys()
        }

    def measure(self, drawn: Mapping[str, Line], sections: Mapping[str, RoadSection]) -> tuple[dict, dict]:
        """For any lines and sections, by name and direction over all the time: the count, and the speeds' figures."""
        crossed = self._crossings(drawn)
        counts = {
            name: dict(zip(lines.DIRECTIONS, np.bincount(found["backward"], minlength=2).tolist(), strict=True))
            for name, found in crossed.items()
        }
        untimed = {direction: {"vehicles": 0, "median_kmh": None, "p85_kmh": None} for direction in lines.DIRECTIONS}
        speeds = {
            name: untimed | lines.speed_figures(found, ["direction"]).to_dict("index")
            for name, found in self._speeds(crossed, sections).items()
        }
        return counts, speeds


def _directed(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(direction=pd.Series(lines.DIRECTIONS).array.take(table["backward"].to_numpy(int)))
