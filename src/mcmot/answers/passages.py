"""Passages: each vehicle's way through one camera's view, joined from its fragments and completed at both ends."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mcmot.answers.ends import GUIDE_SIZES, Ends, Filming
from mcmot.answers.fragments import chains, cut_at_returns
from mcmot.answers.outlook import WAY_POINTS
from mcmot.answers.summary import WAYPOINT
from mcmot.answers.trails import Ground, Trails, places, ranges

OUTLINE_POINTS = 9
_STILL_SIZES = 0.5
_PARKED_SECONDS = 30
_LEAST_SHARE = 0.25  # of the usual trail there, that a vehicle must be seen to drive to be counted
_PASSING_SIZES = 1.25
_MID_VIEW = 0.1  # the chance of being lost at which most of the guides there go on
_CREEPING = 0.5  # sizes a second


@dataclass(frozen=True, eq=False)
class Passages:
    """The P vehicles that moved in one camera of one recording, and those that stood."""

    trails: Trails  # each with WAY_POINTS unseen waypoints before and after those seen
    ground: Ground
    visit: np.ndarray  # (P,) the number of each one's longest track, among those that it was made from
    fragments: np.ndarray  # (P,) how many tracks it joins
    passes: np.ndarray  # (P,) bool: it drove far enough to count as a passing vehicle
    lost: np.ndarray  # (2, P) bool: its first or last sight was in mid view
    whole: np.ndarray  # (2, P) bool: it was seen to enter, or to leave
    parked: np.ndarray  # the numbers of the tracks that stood still
    glimpses: int  # how many tracks of one box were left out, for lying where no traffic shows their way

    @classmethod
    def of(cls, tracks: Trails, filming: Filming) -> Self:
        seconds = tracks.last["time"] - tracks.first["time"]
        still = (tracks.extent < _STILL_SIZES * tracks.size) & (seconds > 0)
        shuffles = (tracks.extent < _PASSING_SIZES * tracks.size) & (seconds > 4 * _PARKED_SECONDS)
        parked = np.flatnonzero((still & (seconds >= min(_PARKED_SECONDS, filming.ahead.sum() / 2))) | shuffles)
        moving = np.flatnonzero(~still & ~shuffles)
        guides = tracks.take(moving[(tracks.extent > GUIDE_SIZES * tracks.size)[moving]])
        if not len(guides):
            none, flat = np.zeros((2, 0), bool), Ground(tracks.shape, 0, 0.05, 0, 0)
            return cls(guides, flat, moving[:0], moving[:0], none[0], none, none, parked, int((seconds == 0).sum()))
        ground = Ground.fit(guides)
        pieces, track = cut_at_returns(tracks.take(moving), filming.period)
        trails, ends, longest, fragments = _joined(pieces, ground, filming)

        lost = (ends.outlook["lost"] > _MID_VIEW) & (ends.state["seconds"] > 0)
        # A glimpse in mid view is a false box, or a scrap of a vehicle that is counted by its other track.
        stepped = _completed(trails, ends, ends.outlook["step"], ground, filming)
        enough = stepped.extent >= _LEAST_SHARE * ends.outlook["whole"].max(axis=0)
        lone = np.diff(trails.starts) == 1
        passes = (
            enough
            & (stepped.extent >= _PASSING_SIZES * trails.size)
            & ~(lone & (ends.outlook["lost"] > 0.5).all(axis=0))
        )
        onward = passes & (ends.state["speed"] > _CREEPING)
        trails = _completed(
            trails, ends, np.where(onward, ends.outlook["length"], ends.outlook["step"]), ground, filming
        )
        kept = np.flatnonzero(ends.state["speed"].any(axis=0))
        whole = ~lost & (ends.state["seconds"] > 0)
        return cls(
            trails.take(kept),
            ground,
            moving[track[longest[kept]]],
            fragments[kept],
            passes[kept],
            lost[:, kept],
            whole[:, kept],
            parked,
            len(trails) - len(kept),
        )

    def seen(self, rows: np.ndarray) -> Trails:
        """These trails without their unseen ends, but for a vehicle that was seen only once."""
        count = np.diff(self.trails.starts)[rows]
        unseen = np.where(count > 2 * WAY_POINTS + 1, WAY_POINTS, 0)
        points = self.trails.points[ranges(self.trails.starts[rows] + unseen, count - 2 * unseen)]
        return Trails(points, np.r_[0, np.cumsum(count - 2 * unseen)], self.trails.shape)


def _joined(pieces: Trails, ground: Ground, filming: Filming) -> tuple[Trails, Ends, np.ndarray, np.ndarray]:
    """Whole trails, their ends, each one's longest piece, and its number of pieces."""
    ends = Ends.of(pieces, ground, filming)
    order, begins = chains(pieces, ends, filming.period)
    trails, first = pieces.take(order).merged(begins), np.flatnonzero(begins)
    longest = order[np.lexsort((-pieces.extent[order], begins.cumsum()))[first]]
    return (
        trails,
        ends if begins.all() else Ends.of(trails, ground, filming),
        longest,
        np.diff(np.r_[first, len(order)]),
    )


def _completed(trails: Trails, ends: Ends, lengths: np.ndarray, ground: Ground, filming: Filming) -> Trails:
    """The trails with (2, T) `lengths` of their ways added, as far as the camera was filming."""
    count = np.diff(trails.starts) + 2 * WAY_POINTS
    starts = np.r_[0, count.cumsum()]
    points = np.zeros(starts[-1], WAYPOINT)
    points[ranges(starts[:-1] + WAY_POINTS, count - 2 * WAY_POINTS)] = trails.points
    shares = np.arange(1, WAY_POINTS + 1) / WAY_POINTS
    for side, (sign, seen, row) in enumerate(
        ((-1, trails.first, starts[:-1] + WAY_POINTS), (1, trails.last, starts[1:] - WAY_POINTS - 1))
    ):
        state, full = ends.state[side], np.maximum(ends.outlook["length"][side], 1e-9)
        filmed = np.abs(filming.stretch[filming.frame_at(seen["time"]), side] - seen["time"])
        length = np.minimum(lengths[side], state["speed"] * filmed)
        way = np.concatenate([np.column_stack([state["x"], state["y"]])[:, None], ends.ways[side]], axis=1)
        at = (length / full).clip(max=1)[:, None] * shares * WAY_POINTS
        before, trail = np.minimum(at.astype(int), WAY_POINTS - 1), np.arange(len(trails))[:, None]
        place = way[trail, before] + (at - before)[..., None] * (way[trail, before + 1] - way[trail, before])
        image = places(seen)[:, None] + ground.to_image(place) - ground.to_image(way[:, :1])
        image[:, -1, 0] = ground.out_by_side(image[:, -1], np.where(length > 0, image[:, -1, 0] - seen["x"], 0))
        added = np.repeat(seen[:, None], WAY_POINTS, axis=1)
        added["x"], added["y"] = np.moveaxis(image.clip(0, (1, 2)), -1, 0)
        added["time"] += sign * (length / np.maximum(state["speed"], 1e-9))[:, None] * shares
        points[row[:, None] + sign * np.arange(1, WAY_POINTS + 1)] = added
    return Trails(points, starts, trails.shape)
