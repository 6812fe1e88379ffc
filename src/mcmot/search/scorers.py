"""Scorers: one camera or one recording, prepared so that a call tracks it under some settings and counts the errors.

Those here work for any method, by calling its tracker afresh. A method brings its own to share work between points.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from mcmot.config import AcrossSettings, CameraSettings, Config
from mcmot.scoring import Comparison, Counts
from mcmot.search.segments import LabelledSegment
from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View
from mcmot.tracking.pipeline import link_across, track_within

_BOXES_A_SECOND = 20_000


class Scorer(Protocol):
    """Made once in the driver, and read by every worker from Ray's object store."""

    @property
    def seconds(self) -> float:
        """Roughly what a call costs, which sets how many points make a trial."""

    def __call__(self, settings: Any) -> Counts: ...


# From a camera with every stored box, its labels, the config, settings that span those to come, and a flag for HOTA.
Prepare = Callable[[View, Boxes, Config, Sequence[CameraSettings], bool], Scorer]
# From a segment, its cameras with ids of their own, the config, and whether to count HOTA.
PrepareAcross = Callable[[LabelledSegment, Sequence[View], Config, bool], Scorer]


@dataclass(frozen=True, eq=False)
class Retracking:
    """Tracks a camera at each call."""

    view: View
    labels: Boxes
    config: Config
    candidates: Sequence[CameraSettings]
    hota: bool

    @property
    def seconds(self) -> float:
        return len(self.view.boxes) / _BOXES_A_SECOND

    def __call__(self, settings: CameraSettings) -> Counts:
        config = self.config.model_copy(update={"defaults": settings, "cameras": {}})
        return _count(track_within(self.view, config).boxes, self.labels, self.hota)


class Relinking:
    """Links a recording's cameras at each call."""

    def __init__(self, segment: LabelledSegment, tracked: Sequence[View], config: Config, hota: bool) -> None:
        self._views, self._labels, self._cameras = tracked, segment.labels, segment.cameras
        self._config, self._hota = config, hota
        self.seconds = sum(len(view.boxes) for view in tracked) / _BOXES_A_SECOND

    def __call__(self, settings: AcrossSettings) -> Counts:
        linked = link_across(self._views, self._config.model_copy(update={"across": settings}))
        return _count(
            Boxes.concat([view.boxes for view in linked if view.camera in self._cameras]), self._labels, self._hota
        )


def _count(tracks: Boxes, labels: Boxes, hota: bool) -> Counts:
    assert tracks.id is not None
    return Comparison(tracks, labels).count(tracks.id, hota=hota)
