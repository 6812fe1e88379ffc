"""The camera's motion as draft tracks show it: what must be taken out for vehicles to stand, or to travel smoothly.

It serves the tracker alone. A camera that drifts cannot always be told from traffic that creeps, which matters little
to links and much to count lines.
"""

import numpy as np
from scipy.linalg.lapack import dpbsv

from mcmot.tracking.common_motion import REACH, densest, tolerance
from mcmot.tracking.learned.association.links import Tracklets
from mcmot.tracking.learned.kernels import between, elapsed, kernel, norm, put
from mcmot.tracking.learned.scene import Scene

# Columns of a clue. It says that the shifts of three steps from _STEP on, times _FACTORS, add up to (_X, _Y), to within
# _ALONG in the direction (_UX, _UY) and _ACROSS across it.
_STEP, _FACTORS, _X, _Y, _UX, _UY, _ALONG, _ACROSS, _BELIEF, _STANDS, _HALF = 0, 1, 4, 5, 6, 7, 8, 9, 10, 11, 12
_BANDS = 6
# The spread of the shift and of its change from step to step, in frame diagonals.
_SWAYING, _DRIFTING = (0.008, 1.0), (1.0, 0.02)
_LEAST_SECONDS = 0.25  # between frames closer than this, all traffic seems to stand
_FEWEST_CLUES = 16
# The shifts found from half of the tracks must explain the other half this much better, in log likelihood a clue.
_LEAST_GAIN = 0.02
# What carries on for further than this, in frame diagonals, is more likely a stream of traffic.
_MOST_DRIFT = 0.55


def camera_shift(scene: Scene, tracklets: Tracklets) -> np.ndarray | None:
    """(S, 2) how far the scene is shifted in each step, in frame diagonals; None for a camera at rest."""
    steps = len(scene.starts) - 1
    clues = _clues(scene.boxes, tracklets.preceding, tracklets.following, tracklets.probability, tracklets.track)
    if len(clues) < _FEWEST_CLUES:
        return None
    halves = [clues[clues[:, _HALF] == half] for half in (0, 1)]
    still = _misfit(clues, np.zeros((steps, 2)))

    def gain(prior: tuple[float, float]) -> float:
        misfit = sum(_misfit(other, _solve(own, steps, prior)) for own, other in (halves, halves[::-1]))
        return (still - misfit) / (clues[:, _BELIEF].sum() + _FEWEST_CLUES)

    for found, prior in sorted(((gain(prior), prior) for prior in (_SWAYING, _DRIFTING)), reverse=True):
        if found > _LEAST_GAIN and np.hypot(*np.ptp(shift := _solve(clues, steps, prior), axis=0)) < _MOST_DRIFT:
            return shift
    return None


def _solve(clues: np.ndarray, steps: int, prior: tuple[float, float]) -> np.ndarray:
    """Robust least squares over all steps at once, with a tolerance that narrows."""
    shift = _first_guess(clues, steps) if prior == _DRIFTING else np.zeros((steps, 2))
    for slack in (4.0, 2.5, 1.5, 1.0):
        bands, pull = _normal_equations(clues, shift, slack, *prior)
        shift = dpbsv(bands, pull, lower=1)[1].reshape(steps, 2)
    return shift


@kernel
def _clues(
    boxes: np.ndarray, preceding: np.ndarray, following: np.ndarray, probability: np.ndarray, track: np.ndarray
) -> np.ndarray:
    """In order of step: each link, as if its vehicle stood, and each two links, as if it travelled steadily."""
    out, count = np.empty((2 * len(boxes), _HALF + 1)), 0
    for row in range(len(boxes)):
        b, c = boxes[row], boxes[following[row]]
        if following[row] < 0 or c.step != b.step + 1 or min(b.edge, c.edge) < 0.003:
            continue
        noise, half = tolerance(b.size), float(track[row] % 2)
        if elapsed(b, c) > _LEAST_SECONDS and norm(c.x - b.x, c.y - b.y) < REACH:
            put(out, count, 0, (float(b.step), -1.0, 1.0, 0.0, c.x - b.x, c.y - b.y, 1.0, 0.0, noise, noise))
            put(out, count, _BELIEF, (probability[row], 1.0, half))
            count += 1
        a = boxes[preceding[row]]
        if preceding[row] >= 0 and a.step == b.step - 1 and a.edge >= 0.003:
            share = elapsed(a, b) / (elapsed(a, b) + elapsed(b, c))
            x, y, _, _ = between(a, c, share)
            late = share * a.size / (share * a.size + (1 - share) * c.size)
            way = norm(c.x - a.x, c.y - a.y) + 1e-9
            put(out, count, 0, (float(a.step), late - 1, 1.0, -late, b.x - x, b.y - y))
            put(out, count, _UX, ((c.x - a.x) / way, (c.y - a.y) / way, noise + 0.07 * way, noise + 0.015 * way))
            put(out, count, _BELIEF, (probability[row] * probability[preceding[row]], 0.0, half))
            count += norm(b.x - x, b.y - y) < REACH
    return out[:count]


@kernel
def _first_guess(clues: np.ndarray, steps: int) -> np.ndarray:
    """The sum of the displacements that most links of each step share."""
    shift, votes = np.zeros((steps, 2)), np.empty((4, len(clues)))
    at = 0
    for step in range(steps - 1):
        count = 0
        while at < len(clues) and (clues[at, _STEP] <= step or not clues[at, _STANDS]):
            if clues[at, _STANDS]:
                votes[0, count], votes[1, count] = clues[at, _X], clues[at, _Y]
                votes[2, count], votes[3, count] = 2 * clues[at, _ALONG], clues[at, _BELIEF]
                count += 1
            at += 1
        x, y, support = densest(votes[:, :count].copy())
        trust = 1.0 if support > 1 else 0.0
        shift[step + 1, 0], shift[step + 1, 1] = shift[step, 0] + trust * x, shift[step, 1] + trust * y
    return shift


@kernel
def _surprise(clues: np.ndarray, n: int, shift: np.ndarray) -> float:
    """What the shifts leave of a clue, squared, in its tolerances."""
    x, y, step = clues[n, _X], clues[n, _Y], int(clues[n, _STEP])
    for k in range(min(3, len(shift) - step)):
        x, y = x - clues[n, _FACTORS + k] * shift[step + k, 0], y - clues[n, _FACTORS + k] * shift[step + k, 1]
    along, across = x * clues[n, _UX] + y * clues[n, _UY], y * clues[n, _UX] - x * clues[n, _UY]
    return (along / clues[n, _ALONG]) ** 2 + (across / clues[n, _ACROSS]) ** 2


@kernel
def _misfit(clues: np.ndarray, shift: np.ndarray) -> float:
    """A bounded loss, since most vehicles do not stand and some links are wrong."""
    total = 0.0
    for n in range(len(clues)):
        surprise = _surprise(clues, n, shift)
        total += clues[n, _BELIEF] * 2 * surprise / (4 + surprise)
    return total


@kernel
def _normal_equations(
    clues: np.ndarray, shift: np.ndarray, slack: float, spread: float, step_spread: float
) -> tuple[np.ndarray, np.ndarray]:
    """The lower bands of the matrix and the right-hand side, with x and y of each step side by side."""
    bands, pull = np.zeros((_BANDS, shift.size)), np.zeros(shift.size)
    for at in range(shift.size):
        bands[0, at] += 1 / spread**2
        if at + 2 < shift.size:
            bands[0, at] += 1 / step_spread**2
            bands[0, at + 2] += 1 / step_spread**2
            bands[2, at] -= 1 / step_spread**2
    for n in range(len(clues)):
        weight = clues[n, _BELIEF] / (1 + _surprise(clues, n, shift) / (4 * slack**2)) ** 2
        first = 2 * int(clues[n, _STEP])
        size = min(_BANDS, shift.size - first)
        for side in range(2):
            axis = (-clues[n, _UY], clues[n, _UX]) if side else (clues[n, _UX], clues[n, _UY])
            precision, seen = weight / clues[n, _ALONG + side] ** 2, axis[0] * clues[n, _X] + axis[1] * clues[n, _Y]
            for i in range(size):
                factor = precision * clues[n, _FACTORS + i // 2] * axis[i % 2]
                pull[first + i] += factor * seen
                for j in range(i, size):
                    bands[j - i, first + i] += factor * clues[n, _FACTORS + j // 2] * axis[j % 2]
    return bands, pull
