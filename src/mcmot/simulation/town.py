"""One run of the town's traffic, and the truth about it: labels, and the links between its cameras."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from mcmot.errors import McmotError
from mcmot.simulation.camera import Camera
from mcmot.simulation.motion import Habits, Traffic, simulate
from mcmot.simulation.sightings import sight
from mcmot.simulation.town_plan import CAMERAS, PARKED, Scenery, demand, random_scenery
from mcmot.tables.boxes import Boxes, to_xywh
from mcmot.tables.columns import repeated_text

RECORDING = "town"
DEMO_SECONDS = 240
_HABITS = Habits(shares=(30, 26, 22, 9, 4, 2.5, 6.5), power=2.4, headway=0.9, lane_changes=0.004)
_WARM_UP_SECONDS = 90
# A vehicle is labelled when at least this much of it shows.
_MIN_PIXELS, _MIN_IN_FRAME, _MIN_VISIBLE = 8, 0.25, 0.25


@dataclass(frozen=True, eq=False)
class Town:
    """The town for `seconds`, filmed at `fps`. The seed picks its traffic, paint and houses."""

    seed: int = 0
    seconds: float = DEMO_SECONDS
    fps: float = 1
    cameras: Mapping[str, Camera] = field(default_factory=lambda: CAMERAS)

    def __post_init__(self) -> None:
        if not (0 < self.seconds < np.inf and 0 < self.fps < np.inf and self.seed >= 0):
            given = f"seconds={self.seconds}, fps={self.fps}, seed={self.seed}"
            raise McmotError(f"The simulated town needs seconds and fps above 0 and a seed of 0 or more, not {given}.")

    @cached_property
    def times(self) -> np.ndarray:
        """(F,) the time of each frame, the same in every camera."""
        return np.arange(np.ceil(self.seconds * self.fps)) / self.fps

    @cached_property
    def traffic(self) -> Traffic:
        """Every vehicle's pose at each frame."""
        rng = np.random.default_rng([self.seed, 0])
        return simulate(rng, demand(), _HABITS, self.times, parked=PARKED, warm_up=_WARM_UP_SECONDS)

    @cached_property
    def scenery(self) -> Scenery:
        """Houses and trees."""
        return random_scenery(np.random.default_rng([self.seed, 1]))

    @cached_property
    def labels(self) -> Boxes:
        """The box, class and id of each vehicle in view. Its id is its place in the fleet, from 1."""
        return Boxes.concat([self._label(name) for name in self.cameras]).sorted()

    @cached_property
    def links(self) -> pd.DataFrame:
        """A row for each ordered pair of cameras that some vehicle passes one after the other.

        Columns: from_camera, to_camera, vehicles, and travel_seconds: the median time from a vehicle's last label
        in the one to its first in the other.
        """
        visits = self.labels.to_pandas().groupby(["id", "camera"])["time"].agg(["min", "max"]).reset_index()
        visits = visits.sort_values(["id", "min"])
        after = visits.groupby("id").shift(-1)
        trips = pd.DataFrame(
            {"from_camera": visits["camera"], "to_camera": after["camera"], "seconds": after["min"] - visits["max"]}
        )
        pairs = trips.dropna().groupby(["from_camera", "to_camera"])["seconds"]
        return pairs.agg(vehicles="size", travel_seconds="median").reset_index()

    def _label(self, name: str) -> Boxes:
        found = sight(self.traffic, self.cameras[name], self.scenery.obstacles)
        xywh = to_xywh(found.whole).round(1)
        shows = (xywh[:, 2:].min(axis=1) >= _MIN_PIXELS) & (found.in_frame >= _MIN_IN_FRAME)
        instant, vehicle = self.traffic.instant[found.row], self.traffic.vehicle[found.row]
        boxes = Boxes(
            recording=repeated_text(RECORDING, len(xywh)),
            camera=repeated_text(name, len(xywh)),
            frame=instant + 1,
            time=self.times[instant],
            xywh=xywh,
            label=self.traffic.fleet.label[vehicle],
            id=vehicle + 1,
        )
        return boxes.take(shows & (found.visible >= _MIN_VISIBLE))
