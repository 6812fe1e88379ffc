"""A sample of a camera's frames, each with its background and the things that move in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from mcmot.adaptation.background import Background
from mcmot.adaptation.movers import Movers, find_movers
from mcmot.tables.boxes import edge_distance, intersections

# A background is made of so many frames from a stretch of so many, which is about a minute.
_BACKGROUND_FRAMES, _STRETCH_FRAMES = 13, 60
_LEAST_BEHIND, RUN_FRAMES = 9, 4
MOTION_SIDE, _MAX_SIDE = 640, 1920
# More of a frame than this changes only when the camera is turned, covered or dazzled.
_MOST_MOVING = 0.6
_TIGHT_SHARE = 0.4


class Timeline(Protocol):
    """A camera's frames, a second or more apart, by position from 0."""

    @property
    def length(self) -> int: ...

    def read(self, positions: Sequence[int]) -> Mapping[int, np.ndarray]:
        """The BGR pixels of those that can be read."""

    def locate(self, position: int) -> tuple[str, int]:
        """The fingerprint of a frame's source, and its number there."""


@dataclass(frozen=True, eq=False)
class SampledFrame:
    """All but `image` are at the smaller size at which motion is sought. Boxes are in the pixels of `image`."""

    position: int
    stretch: int
    image: np.ndarray
    background: np.ndarray
    moving: np.ndarray
    new_edges: np.ndarray
    movers: Movers

    @property
    def scale(self) -> float:
        """From the pixels of `image` to those of the masks."""
        return self.moving.shape[1] / self.image.shape[1]

    def regions(self, xywh: np.ndarray) -> list[tuple[slice, slice]]:
        """Each box's part of the masks."""
        return regions(xywh * self.scale)

    def is_tight(self, xywh: np.ndarray) -> np.ndarray:
        """Whether one mover fills a fair part of each box. A blind detector's huge boxes cover movers by chance."""
        filled = intersections(xywh * self.scale, self.movers.xywh).max(axis=1, initial=0)
        return filled >= _TIGHT_SHARE * (xywh[:, 2:] * self.scale).prod(axis=1)

    def moving_share(self, xywh: np.ndarray) -> np.ndarray:
        return np.array([self.moving[region].sum() / max(self.moving[region].size, 1) for region in self.regions(xywh)])


def regions(xywh: np.ndarray) -> list[tuple[slice, slice]]:
    """The rows and columns that each box touches."""
    near, far = np.floor(xywh[:, :2]).clip(0).astype(int), np.ceil(xywh[:, :2] + xywh[:, 2:]).clip(0).astype(int)
    return [(slice(top, bottom), slice(left, right)) for (left, top), (right, bottom) in zip(near, far, strict=True)]


def shrunk(image: np.ndarray, side: int) -> np.ndarray:
    """With a long side of at most `side`."""
    scale = side / max(image.shape[:2])
    size = [max(1, round(length * scale)) for length in image.shape[1::-1]]
    return image if scale >= 1 else cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def busiest_frames(timeline: Timeline, stretches: int, count: int) -> list[SampledFrame]:
    """About `count` frames in all: those with something moving in each of some stretches, spread over the footage."""
    spans, chosen = _spans(timeline.length, stretches), list[SampledFrame]()
    for number, span in enumerate(spans):
        frames = _separated(timeline, number, span, [], MOTION_SIDE)
        busy = [frame.position for frame in frames if len(frame.movers.area)]
        if busy and sum(map(_whole_movers, frames)) < count:  # On a quiet road, see more of the few that come.
            around = [position + step for position in busy for step in (-1, 1) if position + step in span]
            frames = _separated(timeline, number, span, around, MOTION_SIDE)
        # The last term spreads equals over the stretch.
        ranked = sorted(
            (frame for frame in frames if len(frame.movers.area)),
            key=lambda frame: (-min(_whole_movers(frame), 3), -min(frame.moving.mean(), 0.01), frame.position * 7 % 11),
        )
        chosen += ranked[: -(-count // len(spans))]
    return chosen


def _whole_movers(frame: SampledFrame) -> int:
    return int((edge_distance(frame.movers.xywh, np.array(frame.moving.shape[::-1])) > 0).sum())


def teaching_frames(
    timeline: Timeline, stretches: int, count: int, side: int, avoided: Sequence[int]
) -> list[SampledFrame]:
    """About `count` frames, in short runs that can be tracked. None is in `avoided`."""
    spans, chosen = _spans(timeline.length, stretches), list[SampledFrame]()
    for number, span in enumerate(spans):
        each = -(-count // len(spans))
        free = [position for position in span if position not in avoided]
        starts = _spread(range(len(free) + 1 - RUN_FRAMES), -(-each // RUN_FRAMES))
        wanted = {position for start in starts for position in free[start : start + RUN_FRAMES]}
        frames = [
            one for one in _separated(timeline, number, span, sorted(wanted), side) if one.position not in avoided
        ]
        chosen += sorted(frames, key=lambda frame: (not len(frame.movers.area), frame.position not in wanted))[:each]
    return sorted(chosen, key=lambda frame: frame.position)


def _spans(length: int, most: int) -> list[range]:
    """Short footage is cut into stretches; long footage has them in the middles of equal shares."""
    count = int(np.clip(round(length / _STRETCH_FRAMES), 1, most))
    half = min(length / count, 1.5 * _STRETCH_FRAMES if count < most else _STRETCH_FRAMES) / 2
    middles = (np.arange(count) + 0.5) * length / count
    return [range(round(middle - half), round(middle + half)) for middle in middles]


def _spread(positions: Sequence[int], count: int) -> list[int]:
    rows = np.linspace(0, len(positions) - 1, min(count, len(positions))).round().astype(int)
    return [positions[row] for row in rows]


def _separated(timeline: Timeline, stretch: int, span: range, extra: Sequence[int], side: int) -> list[SampledFrame]:
    plain = _spread(span, _BACKGROUND_FRAMES)
    images = {n: shrunk(image, _MAX_SIDE) for n, image in timeline.read(sorted({*plain, *extra})).items()}
    shapes = [image.shape for image in images.values()]
    usual = max(shapes, key=shapes.count, default=None)
    small = {position: shrunk(image, side) for position, image in images.items() if image.shape == usual}
    if len(behind := [small[position] for position in plain if position in small]) < _LEAST_BEHIND:
        return []
    background = Background(behind)
    frames = {position: background.separate(image) for position, image in small.items()}
    # A frame that could not be aligned has lost many of the background's outlines where nothing covers them.
    misfit = {n: (one.lost_edges > cv2.dilate(one.moving, None)).mean() for n, one in frames.items()}
    most = 1.5 * np.median(list(misfit.values())) + 0.006
    return [
        SampledFrame(n, stretch, images[n], one.background, one.moving, one.new_edges, find_movers(one))
        for n, one in frames.items()
        if one.moving.mean() < _MOST_MOVING and misfit[n] <= most
    ]
