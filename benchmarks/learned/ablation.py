"""The shipped tracker with one part at a time taken out. Nothing is refitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcmot.config import CameraSettings
from mcmot.scoring import score
from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View
from mcmot.tracking.learned.association.tracker import Tracker
from mcmot.tracking.learned.association.windows import Window, WindowResult, stitch
from mcmot.tracking.learned.models import shipped
from mcmot.tracking.learned.scene import Scene
from mcmot.tracking.learned.stages import JOIN_PASSES, LINK_PASSES


@dataclass(frozen=True)
class Variant:
    """A change to the tracker."""

    without: Sequence[str] = ()  # stages
    settings: CameraSettings = CameraSettings()  # noqa: RUF009 (it is frozen)
    describe: Callable[[View], Scene] = Scene.of

    def idf1(self, views: Sequence[View], labels: Boxes) -> float:
        """Camera-mean IDF1, with each camera as one window."""
        return score(Boxes.concat([self._track(view) for view in views]), labels).camera_mean["idf1"]

    def _track(self, view: View) -> Boxes:
        scene, frames = self.describe(view), len(view.frames)
        tracker = Tracker(scene, {stage: forest for stage, forest in shipped().items() if stage not in self.without})
        verdict = tracker.track(self.settings)
        return stitch(view, [Window(0, 0, frames, frames)], [WindowResult.of(scene, verdict)]).boxes


def _blind_to(field: str) -> Callable[[View], Scene]:
    def describe(view: View) -> Scene:
        scene = Scene.of(view)
        blank: dict[str, Any] = {field: None if field == "appearance" else np.full_like(getattr(scene, field), -1)}
        return replace(scene, **blank)

    return describe


VARIANTS = {
    "the whole tracker": Variant(),
    "pairs of boxes alone": Variant((*LINK_PASSES, *JOIN_PASSES)),
    "one pass in context, not five": Variant(LINK_PASSES[1:]),
    "no rejoining": Variant(JOIN_PASSES),
    "no flow from other vehicles at the place": Variant(describe=_blind_to("at_place")),
    "no neighbours in the frame": Variant(describe=_blind_to("in_frame")),
    "no appearance": Variant(describe=_blind_to("appearance")),
    "no dropping of false boxes": Variant(settings=CameraSettings.model_validate({"keep_probability": 0})),
    "no filling of gaps": Variant(settings=CameraSettings.model_validate({"fill_probability": 1})),
}
