"""How a labeller and a detector turn what is in view into boxes. Boxes here are (N, 4) left, top, right, bottom."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from mcmot.simulation.chance import drift, log_uniform, sometimes
from mcmot.simulation.sightings import Sightings


@dataclass(frozen=True, eq=False)
class Marks:
    """N boxes on exposures."""

    exposure: np.ndarray  # (N,)
    corners: np.ndarray  # (N, 4)
    vehicle: np.ndarray  # (N,) index into the fleet; -1 for a false or doubled box
    clarity: np.ndarray  # (N,) how plain the vehicle is, as a logit: about 3 when large and whole

    def take(self, rows: np.ndarray) -> "Marks":
        """The rows that an index or a mask picks."""
        return Marks(self.exposure[rows], self.corners[rows], self.vehicle[rows], self.clarity[rows])


def sides(corners: np.ndarray) -> np.ndarray:
    """(N, 4) width, height, width, height: the scale of each coordinate."""
    return np.tile(corners[:, 2:] - corners[:, :2], 2)


def label(
    rng: Generator,
    found: Sightings,
    exposure: np.ndarray,
    vehicle: np.ndarray,
    frame_size: tuple[int, int],
    aerial: bool = False,
) -> tuple[Marks, np.ndarray]:
    """The exact boxes of the vehicles that can be made out, and which of them a labeller would mark.

    Those are not too small, too cut off or too hidden. A detector also finds some of the rest.
    """
    corners = found.whole + rng.choice([0, rng.random(), 1]) * (found.seen - found.whole)
    extent = sides(corners)[:, :2]
    size = np.sqrt(extent.prod(axis=1))
    smallest = max(log_uniform(rng, *((0.008, 0.02) if aerial else (0.011, 0.04))) * np.sqrt(np.prod(frame_size)), 7)
    doubt = np.exp(rng.uniform(0, 0.35) * rng.normal(size=vehicle.max(initial=0) + 1)[vehicle])
    doubt *= rng.lognormal(0, rng.uniform(0, 0.06), len(size))
    whole_enough, clear_enough = found.in_frame / rng.uniform(0.05, 0.5), found.visible / rng.uniform(0.12, 0.7)
    plainness = np.minimum.reduce([size / smallest, whole_enough, clear_enough]) / doubt
    inside = extent.min(axis=1) > 4
    if rng.random() < 0.25 and (marked := inside & (plainness > 1)).any():  # only the near part is of interest
        inside &= corners[:, 3] >= np.quantile(corners[marked, 3], rng.uniform(0.05, 0.5))
    clarity = 3.3 - 2.2 * (smallest / np.maximum(size, 1)) ** 1.5 - 3 * (1 - found.visible) - 2 * (1 - found.in_frame)
    # Boxes are drawn a little loose, which makes far vehicles shrink less than perspective says.
    corners = corners + sometimes(rng, 0.5, 0.02, 0.15) * smallest * np.array([-1, -1, 1, 1])
    kept = inside & (plainness > min(rng.uniform(0.55, 1.2), 1))
    return Marks(exposure, corners, vehicle, clarity).take(kept), plainness[kept] > 1


def roughen(rng: Generator, marks: Marks, times: np.ndarray, aerial: bool = False) -> Marks:
    """Add heavy-tailed noise of 1-6% of each box's size, part of it slow, and more where a vehicle is hard to see.

    From the air it is up to 10%, since a pixel is that much of a box.
    """
    slow_share = rng.uniform(0, 0.8)
    slow = drift(rng, marks.vehicle, times[marks.exposure], 4)
    quick = rng.standard_t(rng.uniform(3, 8), slow.shape).clip(-7, 7) * 0.8
    scale = (
        log_uniform(rng, *((0.012, 0.1) if aerial else (0.007, 0.06))) * (0.7 + 1.2 * expit(1 - marks.clarity))[:, None]
    )
    error = (scale * (np.sqrt(slow_share) * slow + np.sqrt(1 - slow_share) * quick)).clip(-0.3, 0.3)
    # Now and then one side is far off, as when a post or a rider hides part of a vehicle.
    slipped = np.flatnonzero(rng.random(len(error)) < sometimes(rng, 0.6, 0.003, 0.06))
    side = rng.integers(4, size=len(slipped))
    error[slipped, side] = rng.uniform(-0.3, 0.55, len(slipped)) * np.where(side < 2, 1, -1)
    return Marks(marks.exposure, marks.corners + error * sides(marks.corners), marks.vehicle, marks.clarity)


def overlook(rng: Generator, marks: Marks, times: np.ndarray) -> Marks:
    """A labeller's rare misses, some of which last, and boxes that are copied on while a vehicle hardly moves."""
    order = np.lexsort((marks.exposure, marks.vehicle))
    marks = marks.take(order)
    corners, scale = marks.corners.copy(), sides(marks.corners)
    tolerance = sometimes(rng, 0.5, 0.04, 0.25) * rng.lognormal(0, 0.4, len(order))
    tolerance[rng.random(len(order)) < sometimes(rng, 0.3, 0.002, 0.02)] = 0.8
    for row in np.flatnonzero((np.diff(marks.vehicle, prepend=-1) == 0) & (tolerance > 0)):
        if (np.abs(corners[row] - corners[row - 1]) < tolerance[row] * scale[row]).all():
            corners[row] = corners[row - 1]
    kept = rng.random(len(order)) >= sometimes(rng, 0.7, 0.001, 0.025)
    time = times[marks.exposure]
    for row in np.flatnonzero(rng.random(len(order)) < sometimes(rng, 0.5, 0.001, 0.01)):
        kept &= (marks.vehicle != marks.vehicle[row]) | (np.abs(time - time[row]) > rng.lognormal(0.8, 1))
    return Marks(marks.exposure, corners, marks.vehicle, marks.clarity).take(kept)


def detect(rng: Generator, marks: Marks, times: np.ndarray, frame_size: tuple[int, int]) -> tuple[Marks, np.ndarray]:
    """A detector's boxes and scores: it misses unclear vehicles, often for seconds, and adds boxes of its own."""
    count = len(marks.vehicle)
    luck = rng.normal(size=marks.vehicle.max(initial=0) + 1)[marks.vehicle] * rng.uniform(0.2, 0.8)
    luck += drift(rng, marks.vehicle, times[marks.exposure], 1)[:, 0] * rng.uniform(0.3, 0.9)
    luck += rng.normal(0, rng.uniform(0.2, 0.8), count)
    true = Marks(marks.exposure, marks.corners, marks.vehicle, marks.clarity + luck + rng.uniform(-1.7, 0.6))
    parts = [true.take(rng.random(count) >= log_uniform(rng, 0.004, 0.15))]
    if count:
        false_clarity = rng.uniform(-2.2, 0.2)
        for exposure, corners in (_doubles(rng, marks), _ghosts(rng, marks, times), _fixtures(rng, marks, times)):
            clarity = rng.normal(false_clarity, rng.uniform(0.6, 1.2), len(exposure))
            parts.append(Marks(exposure, corners, np.full(len(exposure), -1), clarity))
    boxes = Marks(*(np.concatenate(column) for column in zip(*(vars(part).values() for part in parts), strict=True)))
    on_frame = sides(boxes.corners.clip(0, np.tile(frame_size, 2))).min(axis=1) > 3
    boxes = boxes.take(on_frame & (boxes.clarity > rng.uniform(-2.5, 0.5)))
    peak = rng.uniform(0.88, 1) if rng.random() < 0.7 else rng.uniform(0.45, 0.88)
    return boxes, peak * expit(log_uniform(rng, 0.6, 1.8) * boxes.clarity + rng.uniform(-0.3, 0.9))


def _doubles(rng: Generator, marks: Marks) -> tuple[np.ndarray, np.ndarray]:
    """A second box on a vehicle, on a part of it, or on it and a neighbour. Some vehicles draw them far more."""
    prone = rng.gamma(0.4, 2.5, marks.vehicle.max() + 1)[marks.vehicle]
    twice = marks.take(rng.random(len(prone)) < prone * sometimes(rng, 0.8, 0.003, 0.2))
    count = len(twice.vehicle)
    shift = rng.normal(0, rng.uniform(0.03, 0.15), (count, 4)).clip(-0.2, 0.2)
    side = rng.integers(4, size=count)
    shift[np.arange(count), side] += (
        (rng.random(count) < 0.5) * rng.uniform(-0.8, 0.5, count) * np.where(side < 2, -1, 1)
    )
    return twice.exposure, twice.corners + shift * sides(twice.corners)


def _lookalikes(rng: Generator, marks: Marks, count: int, scatter: float) -> np.ndarray:
    """Boxes of about the size that vehicles have thereabouts, `scatter` box sizes from where one has been."""
    corners = marks.corners[rng.integers(len(marks.corners), size=count)]
    extent = sides(corners)[:, :2]
    middle = corners[:, :2] + extent * (0.5 + rng.normal(0, (scatter, scatter / 2), (count, 2)))
    half = extent / 2 * rng.lognormal(-0.15, 0.3, (count, 1)) * rng.lognormal(0, 0.2, (count, 2))
    return np.hstack([middle - half, middle + half])


def _ghosts(rng: Generator, marks: Marks, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """False boxes that last a frame or a few, such as glare and pedestrians."""
    count = rng.poisson(len(marks.vehicle) * sometimes(rng, 0.9, 0.003, 0.1))
    corners = _lookalikes(rng, marks, count, 1.5)
    lasts = rng.geometric(rng.uniform(0.5, 1), count)
    ghost = np.repeat(np.arange(count), lasts)
    exposure = rng.integers(len(times), size=count)[ghost] + np.arange(len(ghost)) - (lasts.cumsum() - lasts)[ghost]
    shaken = corners[ghost] + rng.normal(0, 0.08, (len(ghost), 4)) * sides(corners)[ghost]
    return exposure[exposure < len(times)], shaken[exposure < len(times)]


def _fixtures(rng: Generator, marks: Marks, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bins, signs and shadows that are taken for a vehicle again and again."""
    count = rng.geometric(0.6) if rng.random() < 0.35 else 0
    corners = _lookalikes(rng, marks, count, 3)
    exposure, fixture = np.nonzero(rng.random((len(times), count)) < rng.beta(0.7, 3, count))
    return exposure, corners[fixture] + rng.normal(0, 0.03, (len(fixture), 4)) * sides(corners)[fixture]
