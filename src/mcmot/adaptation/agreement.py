"""How well a detector's boxes explain what moves: recall and false boxes, with no labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcmot.adaptation.sample import SampledFrame
from mcmot.adaptation.sizes import SizeMap
from mcmot.models.detection import Found
from mcmot.tables.boxes import edge_distance

# A detector is judged by its boxes of this score or more; the others it doubts.
FOUND_SCORE = 0.2
# The tracks hold about as much as the boxes of this share of the lowest stored score, since gaps are filled.
TRACKED_SHARE = 0.8
# A box is on something that moves when this share of it does.
MOVING_SHARE = 0.25
# A mover is wholly found once boxes hold this share of its new outlines; the rest is its shadow's.
_WHOLE = 0.8
_MOST_VEHICLES_A_MOVER, _LEAST_IN_A_STRETCH = 4, 4
# Times the side of the usual mover. A box that is larger, and on nothing that moves, is no parked vehicle.
LARGEST_VEHICLE = 3
_CUT_WEIGHT = 0.25  # of a mover that the frame cuts, which may be a mere corner of a vehicle
# In parts of the frame's long side. Below the first side a mover is a speck, and from the second it counts in full.
_SPECK_SIDES = (1 / 80, 1 / 40)


@dataclass(frozen=True)
class Agreement:
    """Each box, best first, with the vehicles that it adds to those before it."""

    score: np.ndarray
    gain: np.ndarray
    is_false: np.ndarray  # it explains nothing new: a double, a part, or a box around several
    stretch: np.ndarray
    by_stretch: np.ndarray  # how many vehicles move in each
    usual_side: float  # of a mover, in parts of the frame's long side

    @property
    def vehicles(self) -> float:
        return float(self.by_stretch.sum())

    def least_found(self) -> float:
        """The share in the worst stretch that has some traffic, which a quiet night may be."""
        kept = self.score >= FOUND_SCORE
        found, counts = np.bincount(self.stretch[kept], self.gain[kept], len(self.by_stretch)), self.by_stretch
        return float((found / np.maximum(counts, 1))[counts >= _LEAST_IN_A_STRETCH].min(initial=1))

    def found(self, least_score: float = FOUND_SCORE) -> float:
        """The share of the moving traffic that is found."""
        return min(1.0, float(self.gain[self.score >= least_score].sum()) / max(self.vehicles, 1))

    def quality(self, least_score: float = FOUND_SCORE) -> float:
        """That share less the false boxes, as in MOTA."""
        return self.found(least_score) - float(self.is_false[self.score >= least_score].sum()) / max(self.vehicles, 1)


class MovingTraffic:
    """The movers of some frames, each weighed by how many vehicles it seems to be."""

    def __init__(self, frames: Sequence[SampledFrame], bystanders: Sequence[np.ndarray] | None = None) -> None:
        """`bystanders` has each frame's boxes of people, bicycles and the like, which are not traffic."""
        self.frames = frames
        self._outlines = [frame.movers.number * frame.new_edges for frame in frames]
        self._lengths = [_lengths(outline, frame) for outline, frame in zip(self._outlines, frames, strict=True)]
        self._weights = [np.interp(_as_squares(frame)[:, 2], _SPECK_SIDES, (0, 1)) for frame in frames]
        places = Counter(tuple(box) for frame in frames for box in frame.movers.xywh // 2)
        for weights, frame in zip(self._weights, frames, strict=True):
            # What changes in the very same place again and again is a burnt-in clock or a signal.
            weights *= [places[tuple(box)] < 3 for box in frame.movers.xywh // 2]
            weights[edge_distance(frame.movers.xywh, np.array(frame.moving.shape[::-1])) <= 0] *= _CUT_WEIGHT
        for n, boxes in enumerate(bystanders or ()):
            rest = self._outlines[n].copy()
            for region in frames[n].regions(boxes):
                rest[region] = 0
            self._weights[n] *= _lengths(rest, frames[n]) > self._lengths[n] / 2
        squares = [_as_squares(frame) for frame in frames]
        self._sizes = SizeMap(np.array([0, 0, 1.0]), 0)
        if len(kept := np.concatenate([np.zeros((0, 4)), *map(lambda s, w: s[w > 0], squares, self._weights)])):
            self._sizes = SizeMap.fit(kept)
            for weights, own in zip(self._weights, squares, strict=True):
                ratio = np.exp(2 * self._sizes.excess(own))
                weights *= np.where(ratio < 0.3, 0, np.where(ratio < 1.5, ratio.clip(max=1), ratio / 1.5))
                weights.clip(max=_MOST_VEHICLES_A_MOVER, out=weights)
        self._by_stretch = np.bincount([frame.stretch for frame in frames], [own.sum() for own in self._weights])
        self.vehicles = float(self._by_stretch.sum())
        sides = np.concatenate([own[:, 2] for own in squares])
        weights = np.concatenate(self._weights)
        self.usual_side = (
            float(np.quantile(sides, 0.5, weights=weights, method="inverted_cdf")) if self.vehicles else 1.0
        )

    def size_ratio(self, frame: SampledFrame, xywh: np.ndarray) -> np.ndarray:
        """Each box's side over that of the usual mover at its place."""
        return np.exp(self._sizes.excess(xywh / max(frame.image.shape)))

    def agreement(self, found: Sequence[Found]) -> Agreement:
        rows = np.array([row for n, own in enumerate(found) for row in self._credits(n, own)]).reshape(-1, 4)
        return Agreement(
            rows[:, 0], rows[:, 1], rows[:, 2] > 0, rows[:, 3].astype(int), self._by_stretch, self.usual_side
        )

    def _credits(self, n: int, found: Found) -> list[tuple[float, float, bool, int]]:
        frame, lengths = self.frames[n], np.maximum(self._lengths[n], 1)
        outline, unexplained = self._outlines[n].copy(), frame.moving.copy()
        held, credits = np.zeros(len(lengths)), []
        is_tight, is_huge = frame.is_tight(found.xywh), self.size_ratio(frame, found.xywh) > LARGEST_VEHICLE
        for row, (region, score) in enumerate(zip(frame.regions(found.xywh), found.score, strict=True)):
            moving = frame.moving[region].mean()
            if not is_tight[row] and moving < 2 * MOVING_SHARE:
                credits.append((score, 0.0, is_huge[row], frame.stretch))
                continue
            more = np.minimum(held + _lengths(outline[region], frame) / lengths / _WHOLE, 1)
            is_false = moving >= MOVING_SHARE and unexplained[region].mean() < moving / 4
            credits.append((score, (more - held) @ self._weights[n], is_false, frame.stretch))
            held, outline[region], unexplained[region] = more, 0, 0
        return credits


def _lengths(outline: np.ndarray, frame: SampledFrame) -> np.ndarray:
    """How many pixels of outline each of a frame's movers has here."""
    return np.bincount(outline.ravel(), minlength=len(frame.movers.area) + 1)[1:]


def _as_squares(frame: SampledFrame) -> np.ndarray:
    """A box with each mover's middle and area, in parts of the frame's long side."""
    xywh, side = frame.movers.xywh, np.sqrt(frame.movers.area)[:, None]
    return np.hstack([xywh[:, :2] + (xywh[:, 2:] - side) / 2, side, side]) / max(frame.moving.shape)
