"""The picture's shift from standing boxes, for frames whose pixels did not tell it.

Zones and count lines move with this shift, so it answers only to what traffic cannot mimic: boxes that go to and fro
together, or that all leap at once and stand again. Slow drift is left to the tracker.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from mcmot.tables.views import View
from mcmot.tracking.common_motion import common_motion, tolerance

_FEWEST_STEPS = 6  # that a standing box is followed for
_MOST_HEADWAY = 0.45  # the share of its path that it may end up from its start
_MOST_STRAY = 0.04  # and the distance, in frame diagonals
_USUAL_POSE_SECONDS = 60
_LEAST_SWAY = 0.0012  # from frame to frame, in frame diagonals
_SWAY_OVER_NOISE = 2.5
_LEAST_KNOCK = 0.004
_KNOCK_WITNESSES = 3


def with_shift(view: View) -> View:
    """The view with a shift for each frame that lacks one, if its boxes show that the camera moved."""
    unknown = np.isnan(view.frames.shift).any(axis=1) & ~view.frames.dead
    if not unknown.any() or len(view.frames) <= _FEWEST_STEPS:
        return view
    found = _estimate(view) * np.hypot(*view.frames.size.T)
    shift = np.column_stack([found.real, found.imag])
    if not shift.any():
        return view
    if (known := ~np.isnan(view.frames.shift).any(axis=1)).any():  # the usual pose is theirs
        shift += np.median((view.frames.shift - shift)[known], axis=0)
    return replace(view, frames=replace(view.frames, shift=np.where(unknown[:, None], shift, view.frames.shift)))


def box_shift(view: View) -> np.ndarray:
    """(N, 2) the pixels by which each box's frame is shifted; 0 where that is unknown."""
    return np.nan_to_num(view.frames.shift)[view.step]


class _Steps(NamedTuple):
    """K steps of standing boxes from one frame to the next, in order of frame and in frame diagonals."""

    row: np.ndarray  # (K,) of the box
    frame: np.ndarray  # (K,)
    chain: np.ndarray  # (K,) the same for all steps of one box
    place: np.ndarray  # (K,) complex
    size: np.ndarray  # (K,)
    move: np.ndarray  # (K,) complex


def _estimate(view: View) -> np.ndarray:
    """(F,) complex shifts in frame diagonals."""
    xywh, frames = view.boxes.xywh, len(view.frames)
    places = np.hstack([xywh[:, :2] + xywh[:, 2:] / 2, xywh[:, 2:]]) / np.hypot(*view.frame_size.T)[:, None]
    steps = _standing_steps(view, places)
    witnesses = np.bincount(steps.frame, minlength=frames)
    move = _sums(steps.frame, steps.move, frames) / np.maximum(witnesses, 1)
    seen, length = witnesses > 1, np.abs(move)
    if not (seen & (length > _LEAST_SWAY)).any():
        return np.zeros(frames, complex)
    scatter = np.bincount(steps.frame, np.abs(steps.move - move[steps.frame]) ** 2, frames)
    noise = np.sqrt(scatter / np.maximum(witnesses - 1, 1))
    span = 2 * round(np.clip(_USUAL_POSE_SECONDS / view.period, 30, 600) / 2) + 1

    def nearby(values: np.ndarray) -> np.ndarray:
        return uniform_filter1d(values * seen.astype(float), span, mode="constant") * span

    knocked, count = np.zeros(frames, bool), nearby(np.ones(frames))
    leaps = (witnesses >= _KNOCK_WITNESSES) & (length > max(4 * np.median(length[seen]), _LEAST_KNOCK))
    knocked[leaps] = [_is_knock(steps, frame, move[frame]) for frame in np.flatnonzero(leaps).tolist()]
    least = np.maximum(_SWAY_OVER_NOISE * nearby(noise), _LEAST_SWAY * count)
    sways = (nearby(np.minimum(length, 4 * np.median(length[seen]))) > least) & (count > _FEWEST_STEPS)
    sway, knocks = (np.append(0, np.cumsum(move * kept)[:-1]) for kept in (sways & ~knocked, knocked))
    poses, held = np.unique(knocks, return_counts=True)
    knocks -= poses[held.argmax()]
    if not sways.any():
        return knocks
    # Errors add up from step to step, and a swaying pole comes back, so the slow part of the sum is error.
    sway = _anchored(places, view.starts, steps, knocks, _without_trend(sway, span), span)
    return _without_trend(sway, 3 * span) * sways + knocks


def _without_trend(shift: np.ndarray, span: int) -> np.ndarray:
    span = min(span, len(shift))
    return shift - median_filter(shift.real, span, mode="mirror") - 1j * median_filter(shift.imag, span, mode="mirror")


def _anchored(
    places: np.ndarray, starts: np.ndarray, steps: _Steps, knocks: np.ndarray, sway: np.ndarray, span: int
) -> np.ndarray:
    """The sway found again, from the standing boxes of one frame in each `span`. That mends lost steps."""
    parts = []
    for begin in range(0, len(sway), span):
        low, high = np.searchsorted(steps.frame, [begin, begin + span])
        anchor = np.bincount(steps.frame[low:high] - begin, minlength=1).argmax() + begin
        landmarks = places[steps.row[low:high][steps.frame[low:high] == anchor]]
        for frame in range(begin, min(begin + span, len(sway))):
            usual = knocks[frame] - knocks[anchor] - sway[anchor]
            parts += [landmarks + np.array([usual.real, usual.imag, 0, 0]), places[starts[frame] : starts[frame + 1]]]
    found = common_motion(np.concatenate(parts), np.cumsum([0, *map(len, parts)]))
    anchored = found.displacement[::2] @ [1, 1j]
    trusted = (found.support[::2] > 0.5) & (np.abs(anchored - sway) < 4 * np.std(sway))
    return np.where(trusted, anchored, sway)


def _standing_steps(view: View, places: np.ndarray) -> _Steps:
    """The steps of each box that is followed for long and, but for one leap, gets nowhere."""
    count, twin = len(places), common_motion(places, view.starts).twin
    rows, last = np.flatnonzero(twin >= 0), np.where(twin >= 0, twin, np.arange(count))
    while (last[last] != last).any():
        last = last[last]
    centre, size, chain = places[:, 0] + 1j * places[:, 1], np.sqrt(places[rows, 2] * places[rows, 3]), last[rows]
    move, longest = centre[twin[rows]] - centre[rows], np.zeros(count)
    np.maximum.at(longest, chain, np.abs(move))
    lesser = move * (np.abs(move) < longest[chain])
    headway, path = np.abs(_sums(chain, lesser, count))[chain], np.bincount(chain, np.abs(lesser), count)[chain]
    stands = headway < np.clip(_MOST_HEADWAY * path, tolerance(size), _MOST_STRAY)
    stands &= np.bincount(chain)[chain] >= _FEWEST_STEPS
    return _Steps(*(column[stands] for column in (rows, view.step[rows], chain, centre[rows], size, move)))


def _sums(group: np.ndarray, values: np.ndarray, groups: int) -> np.ndarray:
    return np.bincount(group, values.real, groups) + 1j * np.bincount(group, values.imag, groups)


def _is_knock(steps: _Steps, frame: int, move: complex) -> bool:
    """Whether the boxes that stood before all stand again after, and are no queue that moved up along its lane."""
    begin, before, at, after, end = np.searchsorted(steps.frame, frame + np.array([-3, -1, 0, 1, 4]))
    chains, seen = np.unique(steps.chain[begin:end], return_counts=True)
    stayed = at + np.flatnonzero(np.isin(steps.chain[at:after], chains[seen == 7]))
    if len(stayed) < max(_KNOCK_WITNESSES, 0.7 * (at - before)):
        return False
    return bool(np.ptp((steps.place[stayed] / move).imag) * abs(move) > 2 * np.median(steps.size[stayed]))
