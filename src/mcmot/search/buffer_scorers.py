"""Scorers for `buffer`: similarities and overlaps are found once, and a call runs only the kernels of `track`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcmot.config import AcrossSettings, CameraSettings, Config
from mcmot.scoring import Comparison, Counts
from mcmot.search.segments import LabelledSegment
from mcmot.tables.boxes import Boxes
from mcmot.tables.views import View
from mcmot.tracking.buffer.across import group_tracks, link_groups
from mcmot.tracking.buffer.within import Matcher, Rule
from mcmot.tracking.pipeline import admit, admitted
from mcmot.tracking.sway import with_shift


class Rematching:
    """Algorithm 1 on one camera."""

    def __init__(
        self, view: View, labels: Boxes, config: Config, candidates: Sequence[CameraSettings], hota: bool
    ) -> None:
        view = with_shift(view)
        if len({(own.min_score, own.zones) for own in candidates}) == 1:
            view = admit(view, candidates[0], "buffer")
        lowest = min(own.threshold for own in candidates)
        part_thresholds = [lowest if own.part_threshold is None else own.part_threshold for own in candidates]
        reach, margin = max(own.buffer_frames for own in candidates), max(own.edge_margin for own in candidates)
        self._matcher = Matcher.of(view, Rule(lowest, reach, min(part_thresholds), margin))
        self._view = view.with_boxes(replace(view.boxes, embedding=None, parts=None))
        self._labels, self._hota = labels, hota
        self._admit(candidates[0])
        self.seconds = 3e-5 + (3e-7 if hota else 1e-7) * len(view.boxes)

    def __call__(self, settings: CameraSettings) -> Counts:
        if (settings.min_score, settings.zones) != self._admission:
            self._admit(settings)
        if self._kept is None:
            return self._comparison.count(self._matcher.ids(Rule.of(settings)), hota=self._hota)
        ids = self._matcher.ids(Rule.of(settings), self._kept.astype(np.int64) - 1)
        return self._comparison.count(ids[self._kept], hota=self._hota)

    def _admit(self, settings: CameraSettings) -> None:
        kept = admitted(self._view, settings, "buffer")
        self._admission, self._kept = (settings.min_score, settings.zones), None if kept.all() else kept
        self._comparison = Comparison(self._view.boxes.take(kept), self._labels)


class Regrouping:
    """Algorithm 2 on one recording."""

    def __init__(self, segment: LabelledSegment, tracked: Sequence[View], config: Config, hota: bool) -> None:
        groups, self._sums = zip(*map(group_tracks, tracked), strict=True)
        scored = [n for n, view in enumerate(tracked) if view.camera in segment.cameras]
        self._groups, self._hota = {n: groups[n] for n in scored}, hota
        self._comparison = Comparison(Boxes.concat([tracked[n].boxes for n in scored]), segment.labels)
        self.seconds = 1e-4 + 1e-8 * sum(map(len, self._sums)) ** 2

    def __call__(self, settings: AcrossSettings) -> Counts:
        vehicles = link_groups(self._sums, settings.threshold)
        ids = np.concatenate([vehicles[n][group] for n, group in self._groups.items()])
        return self._comparison.count(ids, hota=self._hota)
