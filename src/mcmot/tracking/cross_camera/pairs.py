"""Pairs of tracks from two cameras that are near enough in time, and alike enough, to be one vehicle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcmot.tables.views import View
from mcmot.tracking.cross_camera.appearance import Appearance, AppearanceSpace, Means
from mcmot.tracking.cross_camera.ends import track_ends
from mcmot.tracking.cross_camera.gates import Gate, find_gates
from mcmot.tracking.cross_camera.visits import Visits

Key = tuple[str, str]  # the names of two cameras, in natural order

_BLOCK = 64
_PROBE_BLOCKS = 6
_CANDIDATES_PER_TRACK = 6


@dataclass(frozen=True, eq=False)
class CameraTracks:
    """All that linking knows of one camera's tracks."""

    visits: Visits
    appearance: Appearance
    entries: list[Gate]
    exits: list[Gate]

    def blocks(self, *, probes: bool) -> list[slice]:
        """Runs of consecutive tracks: all of them, or the few, spread over the recording, that learning looks at."""
        count = len(self.visits)
        starts = np.arange(0, count, _BLOCK)
        if probes and len(starts) > _PROBE_BLOCKS:
            starts = starts[((np.arange(_PROBE_BLOCKS) + 0.5) * len(starts) / _PROBE_BLOCKS).astype(int)]
        return [slice(start, min(start + _BLOCK, count)) for start in starts]


def describe_cameras(views: Sequence[View], visits: Sequence[Visits]) -> list[CameraTracks]:
    """From one recording's views, each with tracks."""
    if have_embeddings(views):
        means = [Means.of(view, own, len(views)) for view, own in zip(views, visits, strict=True)]
        space = AppearanceSpace.fit(means)
        appearances = [space.appearance(mean.vectors, mean.support) for mean in means]
    else:
        appearances = [Appearance.unknown(len(own)) for own in visits]
    return [
        CameraTracks(own, appearance, *map(find_gates, track_ends(view, own)))
        for view, own, appearance in zip(views, visits, appearances, strict=True)
    ]


def have_embeddings(views: Sequence[View]) -> bool:
    return all(view.boxes.embedding is not None for view in views)


@dataclass(frozen=True, eq=False)
class PairBlock:
    """A run of one camera's tracks against the other camera's tracks of about that time."""

    rows: slice
    columns: slice
    score: np.ndarray  # (R, C); minus infinity outside the window


def compare(a: CameraTracks, b: CameraTracks, window: tuple[float, float], *, probes: bool) -> Iterator[PairBlock]:
    """Score the pairs whose lag, from the middle of the track in `a` to that in `b`, lies in the window."""
    early, late = window
    for rows in a.blocks(probes=probes):
        low = np.searchsorted(b.visits.middle, a.visits.middle[rows] + early)
        high = np.searchsorted(b.visits.middle, a.visits.middle[rows] + late, "right")
        if (high > low).any():
            columns, column = slice(low[0], high[-1]), np.arange(low[0], high[-1])
            score = a.appearance.scores(rows, b.appearance, columns)
            score[(column < low[:, None]) | (column >= high[:, None])] = -np.inf
            yield PairBlock(rows, columns, score)


@dataclass(frozen=True, eq=False)
class Pairs:
    """P candidate pairs between two cameras: track `i` of `a` and track `j` of `b`."""

    a: CameraTracks
    b: CameraTracks
    i: np.ndarray
    j: np.ndarray
    score: np.ndarray
    asked: np.ndarray  # the tracks of `a` whose partners were sought
    compared: int  # how many pairs these are the best of

    @staticmethod
    def best(a: CameraTracks, b: CameraTracks, window: tuple[float, float], *, probes: bool) -> "Pairs":
        """The most alike pairs in a window of lags, a few for each track."""
        found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))]
        compared = 0
        for block in compare(a, b, window, probes=probes):
            flat = block.score.ravel()
            inside = int(np.isfinite(flat).sum())
            keep = min(inside, _CANDIDATES_PER_TRACK * _BLOCK)
            row, column = np.nonzero(block.score >= np.partition(flat, -keep)[-keep])
            found.append((row + block.rows.start, column + block.columns.start, block.score[row, column]))
            compared += inside
        i, j, score = map(np.concatenate, zip(*found, strict=True))
        return Pairs(a, b, i, j, score, np.r_[tuple(a.blocks(probes=probes))], compared)

    def __len__(self) -> int:
        return len(self.i)

    @cached_property
    def gaps(self) -> np.ndarray:
        """(P, 2) seconds on `b`'s clock less `a`'s: from leaving `a` to entering `b`, and from entering to leaving.

        The first is the travel time from `a` to `b`; the second, negated, is that from `b` to `a`.
        """
        a, b = self.a.visits, self.b.visits
        return np.column_stack([b.enter[self.j] - a.leave[self.i], b.leave[self.j] - a.enter[self.i]]).astype(
            np.float32
        )

    @property
    def doubt(self) -> np.ndarray:
        return self.a.appearance.doubt[self.i] + self.b.appearance.doubt[self.j]
