"""The gates of a view: the lines across the road at which traffic of one heading enters it, or leaves it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter, uniform_filter1d

from mcmot.tracking.cross_camera.ends import Ends
from mcmot.tracking.cross_camera.estimation import normal_scores, residuals, standardised

_LEAST_TRACKS = 8
_SECTORS = 72
_SMOOTHING_SECTORS = 4
_PACE_LIMITS = (0.2, 6)
_FLOW_NEIGHBOURS = 25  # each way, over which the flow and the usual pace count as steady
_PLATOON_SECONDS = 8
_ASTRAY = 4  # times the usual distance between a track's end and the gate


@dataclass(frozen=True, eq=False)
class Gate:
    """G tracks, in the order in which they pass. The last four columns are about 0 ± 1, and nearly independent."""

    tracks: np.ndarray  # (G,) their rows in the camera's `Visits`
    time: np.ndarray  # (G,) when each passed, between frames
    unseen: np.ndarray  # (G,) over how many seconds the track was carried to the gate
    astray: np.ndarray  # (G,) bool: it ends far from the gate, so it is probably broken
    flow: np.ndarray  # (G,) tracks a second at about that time
    platoon_flow: np.ndarray  # (G,) the same within its platoon
    pace: np.ndarray  # (G,) seconds for a given distance, over the gate's median
    label: np.ndarray  # (G,)
    lane_rank: np.ndarray  # (G,) as a normal score
    size_rank: np.ndarray
    lane: np.ndarray  # (G,) its place across the road
    size: np.ndarray  # (G,)
    shape: np.ndarray  # (G,) width over height
    haste: np.ndarray  # (G,) its speed against the traffic of the moment

    def __len__(self) -> int:
        return len(self.tracks)

    def take(self, rows: slice | np.ndarray) -> "Gate":
        return Gate(*(column[rows] for column in vars(self).values()))

    def reached(self, times: np.ndarray, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """From which row and up to which the tracks pass within so many seconds of each time."""
        return np.searchsorted(self.time, times - seconds), np.searchsorted(self.time, times + seconds)

    def rows_of(self, tracks: np.ndarray) -> np.ndarray:
        """Where some of the camera's tracks are in this gate, or -1."""
        order = np.argsort(self.tracks)
        rows = order[np.searchsorted(self.tracks, tracks, sorter=order).clip(max=len(order) - 1)]
        return np.where(self.tracks[rows] == tracks, rows, -1)


def find_gates(ends: Ends) -> list[Gate]:
    """A gate for each peak among the headings."""
    moving = np.flatnonzero(ends.heading.any(axis=1))
    sector = (np.arctan2(*ends.heading[moving].T) % (2 * np.pi) * _SECTORS / (2 * np.pi)).astype(int) % _SECTORS
    height = gaussian_filter1d(np.bincount(sector, minlength=_SECTORS) * 1.0, _SMOOTHING_SECTORS, mode="wrap")
    valley = (height <= np.roll(height, 1)) & (height < np.roll(height, -1))
    peak = (valley.cumsum() % max(valley.sum(), 1))[sector]
    timed = np.bincount(peak, ~np.isnan(ends.velocity[moving, 0]))
    return [_gate(ends, moving[peak == n]) for n in np.flatnonzero(timed >= _LEAST_TRACKS)]


def pairs_within(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row `i` with every `j` from `low[i]` up to `high[i]`."""
    i = np.repeat(np.arange(len(low)), high - low)
    return i, np.arange(len(i)) + (high - np.cumsum(high - low))[i]


def _gate(ends: Ends, tracks: np.ndarray) -> Gate:
    forward = ends.heading[tracks].mean(axis=0)
    along, across = (ends.place[tracks] @ np.array([forward, [-forward[1], forward[0]]]).T).T
    speed, time = np.maximum(ends.velocity[tracks] @ forward, 1e-3), ends.time[tracks]
    timed = np.flatnonzero(~(glimpse := np.isnan(speed)))
    timed = timed[np.argsort(time[timed], kind="stable")]
    speed[glimpse] = np.interp(time[glimpse], time[timed], median_filter(speed[timed], 5))
    usual_speed = np.median(speed)
    pace = (usual_speed / speed).clip(*_PACE_LIMITS)
    # The frame's edge, and so the gate, may cross the road at a slant.
    past = residuals(along, [across])
    unseen = past * pace / usual_speed
    order = np.argsort(time - unseen, kind="stable")
    tracks, across, past, pace, unseen = (column[order] for column in (tracks, across, past, pace, unseen))
    time, rank = ends.time[tracks] - unseen, np.arange(len(tracks))
    low, high = np.maximum(rank - _FLOW_NEIGHBOURS, 0), np.minimum(rank + _FLOW_NEIGHBOURS, len(rank) - 1)

    # A vehicle shows another side, and so another size, at each place in the frame.
    lane, (width, height) = standardised(across), ends.size[tracks].T
    size = standardised(residuals(width + height, [lane, lane**2, past]))
    shape = standardised(residuals(width - height, [lane, lane**2, past, size]))
    haste = uniform_filter1d(np.log(pace), _FLOW_NEIGHBOURS) - np.log(pace)
    return Gate(
        tracks=tracks,
        time=time,
        unseen=np.abs(unseen),
        astray=np.abs(past) > _ASTRAY * np.median(np.abs(past)) + 1,
        flow=(high - low + 1) / (time[high] - time[low] + 5),
        platoon_flow=_platoon_flow(time),
        pace=pace,
        label=ends.label[tracks],
        lane_rank=normal_scores(lane),
        size_rank=normal_scores(size),
        lane=lane,
        size=size,
        shape=shape,
        haste=standardised(residuals(haste, [lane])),
    )


def _platoon_flow(time: np.ndarray) -> np.ndarray:
    second = np.minimum(np.diff(np.floor(time), prepend=np.floor(time[0])), 5 * _PLATOON_SECONDS).cumsum().astype(int)
    return gaussian_filter1d(np.bincount(second) * 1.0, _PLATOON_SECONDS, mode="constant")[second]
