"""A finished stage: its points, what was chosen, and the config that follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcmot.config import CameraSettings, Config
from mcmot.config.section import Section
from mcmot.search.choice import ChosenPoints
from mcmot.search.journal import Block
from mcmot.search.stages import Stage


@dataclass(frozen=True, eq=False)
class StageResult:
    """One split's view of a stage."""

    stage: Stage
    cameras: Sequence[str | None]  # one a row
    block: Block
    choice: ChosenPoints
    before: Config

    def chosen(self, row: int) -> int:
        """The index of a camera's point."""
        return self.choice.own.get(row, self.choice.shared)

    def current(self, row: int) -> dict[str, Any]:
        """The values of point 0 for a camera."""
        camera = self.cameras[row]
        settings: Section = self.before.across if camera is None else self.before.camera(camera)
        return {name: getattr(settings, name) for name in self.stage.settings}

    def values(self, row: int, index: int) -> dict[str, Any]:
        return self.current(row) | self.stage.changes(self.block.points[index])

    def after(self) -> Config:
        """The shared best becomes the default, and each camera with enough labels gets its own values."""
        config, shared = self.before, self.stage.changes(self.block.points[self.choice.shared])
        if self.stage.across:
            return config.model_copy(update={"across": config.across.model_copy(update=shared)})
        cameras = {
            name: own.model_dump(exclude_unset=True, exclude=set(shared)) for name, own in config.cameras.items()
        }
        own_settings = [axis.setting for axis in self.stage.axes if not axis.shared]
        for row, index in self.choice.own.items():
            values = self.values(row, index)
            cameras.setdefault(str(self.cameras[row]), {}).update({name: values[name] for name in own_settings})
        entries = {name: CameraSettings(**own) for name, own in cameras.items()}
        return config.model_copy(update={"defaults": config.defaults.model_copy(update=shared), "cameras": entries})

    def edge_notes(self) -> list[str]:
        """A line for each setting whose chosen value lies at an end of what was searched."""
        at_edge: dict[tuple[str, str], list[str | None]] = {}
        for row in self.choice.own or [0]:
            index = self.chosen(row)
            for axis in self.stage.axes if np.ptp(self.block.figures[:, row], axis=0).any() else ():
                if end := axis.edge(self.values(row, index)[axis.setting]):
                    at_edge.setdefault((axis.setting, end), []).append(None if axis.shared else self.cameras[row])
        return [
            f"The best `{'across.' * self.stage.across}{setting}`"
            + ("" if None in cameras else f" of camera {', '.join(map(str, cameras))}")
            + f" is on the edge of its range, at the {end} end."
            for (setting, end), cameras in at_edge.items()
        ]
