"""Both ends of one camera's trails: how each vehicle was moving there, and where it went unseen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from mcmot.answers.guides import flow_at, steps_of
from mcmot.answers.outlook import END, NO_LIMIT, look_ahead
from mcmot.answers.trails import Ground, Trails, places, spread
from mcmot.runtime.kernels import compiled
from mcmot.tables.frames import Frames

GUIDE_SIZES = 1.0  # a trail that spans this many of its vehicle's sizes shows a path
_GUIDES = 160
_SAMPLE_ENDS, _ALIKE_SIZES = 3000, 1.0
_GUIDE_POINTS = 9
_HEADING_SIZES = 1.5
_SPEED_SECONDS = 0.7
_TREND, _CHANGE = 0.7, (0.5, 1.3)  # how much of a speed's last change goes on, and the limits on that


@dataclass(frozen=True, eq=False)
class Filming:
    """When one camera's live frames were taken."""

    time: np.ndarray  # (F,)
    ahead: np.ndarray  # (F,) seconds to the next frame; 0 where filming stops
    stretch: np.ndarray  # (F, 2) when the unbroken filming round each frame began and ended

    @classmethod
    def of(cls, frames: Frames) -> Self:
        live = ~frames.dead | frames.dead.all()
        time, seconds = frames.time[live], frames.seconds_filmed()[live]
        goes_on = np.r_[np.diff(time) <= seconds[:-1] + 1e-6, False]
        begins = np.roll(~goes_on, 1)
        stretch = np.column_stack([time[begins], time[~goes_on]])[begins.cumsum() - 1]
        return cls(time, np.where(goes_on, seconds, 0), stretch)

    @property
    def period(self) -> float:
        """The usual seconds from one frame to the next; the longer where short and long steps alternate."""
        return float(np.quantile(self.ahead[self.ahead > 0], 0.75)) if self.ahead.any() else 1.0

    def frame_at(self, time: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.time, time - 1e-6).clip(max=len(self.time) - 1)


@dataclass(frozen=True, eq=False)
class Ends:
    """The first and the last end of T trails. Headings point away from the trail."""

    state: np.ndarray  # (2, T) of END
    outlook: np.ndarray  # (2, T) of OUTLOOK
    ways: np.ndarray  # (2, T, WAY_POINTS, 2) on the ground

    @classmethod
    def of(cls, trails: Trails, ground: Ground, filming: Filming) -> Self:
        state = _states(trails, ground, filming)
        chosen = np.flatnonzero(trails.extent > GUIDE_SIZES * trails.size)
        chosen = chosen[spread(len(chosen), _GUIDES)]
        outlines = trails.take(chosen).outlines(_GUIDE_POINTS)
        guides, own = ground.from_image(places(outlines)), np.full(len(trails), -1)
        own[chosen] = np.arange(len(chosen))
        reach = np.where(state["seconds"] > 0, state["speed"] * state["seconds"], NO_LIMIT)[:, chosen].T.copy()
        extent = trails.extent[chosen]
        speeds = np.linalg.norm(np.diff(guides, axis=1), axis=2) / np.maximum(np.diff(outlines["time"]), 1e-3)
        _go_with_the_flow(state, np.flatnonzero(np.diff(trails.starts) == 1), guides, speeds, reach)
        before = _look_ahead(state[0], own, guides[:, ::-1], reach[:, ::-1], extent, ground.borders)
        after = _look_ahead(state[1], own, guides, reach, extent, ground.borders)
        return cls(state, np.stack([before[0], after[0]]), np.stack([before[1], after[1]]))


def _look_ahead(ends: np.ndarray, own: np.ndarray, *guides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`look_ahead`. Of very many ends, those that are nearly the same as one of a sample take its outlook."""
    place = np.column_stack([ends["x"], ends["y"]])
    source = np.arange(len(ends))
    if len(ends) > 2 * _SAMPLE_ENDS:
        step = np.log(np.maximum(ends["speed"] * ends["seconds"], 0.3))
        state, sample = (
            np.column_stack([place, 3 * ends["dx"], 3 * ends["dy"], 2 * step]),
            spread(len(ends), _SAMPLE_ENDS),
        )
        distance, nearest = KDTree(state[sample]).query(state, eps=1, distance_upper_bound=_ALIKE_SIZES)
        source[np.isfinite(distance)] = sample[nearest[np.isfinite(distance)]]
    rows, which = np.unique(source, return_inverse=True)
    outlooks, ways = look_ahead(ends[rows], own[rows], *guides)
    return outlooks[which], ways[which] + (place - place[source])[:, None]


def _states(trails: Trails, ground: Ground, filming: Filming) -> np.ndarray:
    state, image = np.zeros((2, len(trails)), END), places(trails.points)
    place, time = ground.from_image(image), trails.points["time"].copy()
    first, last = trails.starts[:-1], trails.starts[1:] - 1
    size = trails.points["size"].copy()
    for end, (outer, inner) in zip(state, ((first, last), (last, first)), strict=True):
        # A vehicle that was speeding up or slowing down is taken to have gone on doing so, in part.
        before, earlier = end.copy(), outer.copy()
        _motion(end, earlier, inner, place, image * trails.shape, size, time)
        _motion(before, earlier, inner, place, image * trails.shape, size, time)
        change = np.divide(end["speed"], before["speed"], out=np.ones(len(end)), where=before["speed"] > 0)
        end["speed"] *= (change**_TREND).clip(*_CHANGE)
    state["seconds"] = filming.ahead[[filming.frame_at(time[first]) - 1, filming.frame_at(time[last])]]
    return state


@compiled()
def _motion(
    ends: np.ndarray,
    outer: np.ndarray,
    inner: np.ndarray,
    place: np.ndarray,
    image: np.ndarray,
    size: np.ndarray,
    time: np.ndarray,
) -> None:
    """Set each end's place, heading and speed, from as few of the waypoints from `outer` to `inner` as show them.

    `outer` is moved on to the waypoint from which the speed was taken.
    """
    for n in range(len(ends)):
        end, at = ends[n], outer[n]
        end.x, end.y = place[at, 0], place[at, 1]
        step, has_speed = 1 if inner[n] > at else -1, False
        for other in range(at + step, inner[n] + step, step):
            dx, dy = end.x - place[other, 0], end.y - place[other, 1]
            distance, seconds = np.hypot(dx, dy) + 1e-9, abs(time[at] - time[other])
            apart = np.hypot(image[at, 0] - image[other, 0], image[at, 1] - image[other, 1]) / size[at]
            end.dx, end.dy = dx / distance, dy / distance
            if not has_speed:
                # A step that goes nowhere may be a frozen frame, so the one before it counts too.
                end.speed, has_speed = distance / max(seconds, 1e-3), seconds >= _SPEED_SECONDS and apart > 0.1
                outer[n] = other
            if has_speed and apart > _HEADING_SIZES:
                break


def _go_with_the_flow(
    state: np.ndarray, lone: np.ndarray, guides: np.ndarray, speeds: np.ndarray, reach: np.ndarray
) -> None:
    """Give vehicles that were seen once the velocity of the traffic there."""
    flow = np.zeros((len(lone), 2))
    flow_at(np.column_stack([state["x"][0, lone], state["y"][0, lone]]), steps_of(guides), speeds, reach, flow)
    speed = np.hypot(*flow.T)
    state["speed"][:, lone] = speed
    for name, values in zip(("dx", "dy"), flow.T / np.maximum(speed, 1e-9), strict=True):
        state[name][:, lone] = -values, values
