"""Labelled footage, in the segments that are tuned on or held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from mcmot.config import Config
from mcmot.formats.truth import Scopes, Truth
from mcmot.scoring.scores import scored_rows
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tables.views import View
from mcmot.tracking.pipeline import track_within

STRETCHES = 3  # of a lone recording
HELD_OUT_SHARE = 4  # One recording in this many is held out at a time.


@dataclass(frozen=True, eq=False)
class LabelledSegment:
    """A recording, or a stretch of its time."""

    name: str
    all_views: Sequence[View]  # Cameras without labels too: they take part in linking, as they will in `track`.
    labels: Boxes  # on frames that were looked at
    cameras: frozenset[str]  # those that have labels in this recording
    scopes: Scopes = field(default_factory=dict)  # what the labels leave out

    @property
    def truth(self) -> Truth:
        return Truth(self.labels, self.scopes)

    def scored(self, boxes: Boxes) -> Boxes:
        """The boxes that `evaluate` would count."""
        return self.truth.scored(boxes)

    @cached_property
    def searched_views(self) -> list[View]:
        """The labelled frames with the boxes that count. The labels pick those, so no reported score uses these."""
        views = []
        for view in self.all_views:
            labelled = self.truth.labelled((view.recording, view.camera), view.frames.frame)
            if labelled.any():
                views.append(replace(view, boxes=self.scored(view.boxes), frames=view.frames.take(labelled)))
        return views

    @cached_property
    def views(self) -> list[View]:
        """The labelled cameras, with every stored box that counts."""
        return [view for view in self.searched_views if view.camera in self.cameras]

    def labels_of(self, camera: str) -> Boxes:
        return self.labels.take(self.labels.camera == camera)

    def tracked(self, config: Config) -> list[View]:
        """The labelled cameras with ids of their own, before linking."""
        return [track_within(view, config) for view in self.views]


@dataclass(eq=False)
class Split:
    """A config that is tuned on some segments and never sees the others."""

    tune_on: Sequence[LabelledSegment]
    held_out: Sequence[LabelledSegment]
    config: Config


def whole_segment(views: Sequence[View], labels: Boxes, scopes: Scopes | None = None) -> LabelledSegment:
    """One recording, with the labels that `evaluate` would count."""
    name, frames = views[0].recording, Frames.concat([view.frames for view in views])
    cameras = scored_rows(labels.take(slice(0)), labels, frames)[0].get(name, {})
    rows = np.concatenate([np.zeros(0, np.int64), *(true for _, true in cameras.values())])
    return LabelledSegment(name, views, labels.take(rows), frozenset(cameras), scopes or {})


def held_out_splits(recordings: Sequence[LabelledSegment], folds: int, config: Config) -> tuple[list[Split], str]:
    """Up to `folds` splits that hold out different segments, and how they do so in words."""
    segments = (
        recordings if len(recordings) > 1 else [segment for segment in _stretches(recordings[0]) if len(segment.labels)]
    )
    if len(segments) < 2:
        return [], "nothing, since the labels are too short to split"
    groups = min(HELD_OUT_SHARE, len(segments))
    # Neighbours in name, such as the recordings of one day, are held out together.
    group_of = np.arange(len(segments)) * groups // len(segments)
    held_out = [list(compress(segments, group_of == group)) for group in range(groups)][-folds:]
    splits = [Split([segment for segment in segments if segment not in held], held, config) for held in held_out]
    if len(splits) == groups:
        kind = "recordings" if len(recordings) > 1 else "stretches of time"
        return splits, f"each of the {len(segments)} {kind}, in {groups} folds"
    return splits, ", ".join(segment.name for held in held_out for segment in held)


def _stretches(segment: LabelledSegment) -> Iterator[LabelledSegment]:
    """Cut the recording's time so that the stretches have about as many labels each."""
    time = np.zeros(len(segment.labels))
    for view in segment.views:
        own = segment.labels.camera == view.camera
        time[own] = view.frames.time[np.searchsorted(view.frames.frame, segment.labels.frame[own])]
    cuts = np.quantile(time, np.arange(1, STRETCHES) / STRETCHES, method="lower")
    for n in range(STRETCHES):
        views = []
        for view in segment.all_views:
            inside = np.searchsorted(cuts, view.frames.time) == n
            if inside.any():
                views.append(replace(view, boxes=view.boxes.take(inside[view.step]), frames=view.frames.take(inside)))
        if views:
            start, end = min(view.frames.time[0] for view in views), max(view.frames.time[-1] for view in views)
            labels = segment.labels.take(np.searchsorted(cuts, time) == n)
            yield replace(segment, name=f"{start:.0f} to {end:.0f} s of {segment.name}", all_views=views, labels=labels)
