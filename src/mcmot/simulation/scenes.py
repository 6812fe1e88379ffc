"""One random camera's boxes with the truth behind them: what the learned tracker is fitted on."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from mcmot.errors import McmotError
from mcmot.simulation.box_errors import Marks, detect, label, overlook, roughen, sides
from mcmot.simulation.camera_motion import random_motion
from mcmot.simulation.chance import log_uniform, sometimes
from mcmot.simulation.random_streets import random_aerial_street, random_street
from mcmot.simulation.sightings import sight
from mcmot.simulation.timing import CLOCKS, Timing, random_fps
from mcmot.tables.boxes import Boxes, to_xywh
from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames
from mcmot.tables.views import View

_CAMERA = "simulated"
_MIN_LABELS = 20
_ATTEMPTS = 20


@dataclass(frozen=True, eq=False)
class SimulatedScene:
    """One simulated camera."""

    view: View  # boxes carry their vehicle's id, or -1 when false or doubled; only a detector's have scores
    labels: (
        Boxes  # the exact box of every vehicle that a labeller would mark, missed ones too; a detector finds a few more
    )
    fps: float
    frozen: np.ndarray  # (F,) whether each frame repeats the one before


def random_scene(
    seed: int,
    fps: float | None = None,
    *,
    detector: bool | None = None,
    seconds: float | None = None,
    max_boxes: int | None = 1500,
    aerial: bool = False,
    moving: bool = False,
    clock: str = "stream",
) -> SimulatedScene:
    """A scene whose roads, traffic, camera, timing and box errors all follow from `seed`.

    `detector` chooses a detector's boxes or a labeller's. What is None is drawn at random. The scene ends early,
    on a whole frame, where it would have more than `max_boxes` labels. `aerial` looks down on dense traffic from afar.
    A `moving` camera sways, or flies if it is aerial. The `clock` is a stream's, which jitters and freezes, or even, or
    gives close pairs of frames.
    """
    for name, value in {"fps": fps, "seconds": seconds, "max_boxes": max_boxes}.items():
        if value is not None and not 0 < value < np.inf:
            raise McmotError(f"A simulated scene needs {name} above 0, not {value}.")
    if clock not in CLOCKS:
        raise McmotError(f"A simulated scene's clock is one of {', '.join(CLOCKS)}, not `{clock}`.")
    rng = np.random.default_rng(seed)
    drawn_fps, drawn_detector, drawn_frames = random_fps(rng), rng.random() < 0.45, log_uniform(rng, 20, 500)
    fps = fps or drawn_fps
    count = round(seconds * fps if seconds else min(drawn_frames * max(fps, 1) ** 0.5, 400 * fps))
    timing = CLOCKS[clock](rng, fps, max(count, 1))
    visible, truth, size = _watch(rng, timing, aerial, moving)
    if max_boxes is not None:
        timing, truth = _shorten(timing, truth, max_boxes)
    if drawn_detector if detector is None else detector:
        visible = visible.take(visible.exposure < len(timing.exposed))
        marks, score = detect(rng, roughen(rng, visible, timing.exposed, aerial), timing.exposed, size)
    else:
        marks, score = overlook(rng, roughen(rng, truth, timing.exposed, aerial), timing.exposed), None
    frames = Frames.without_pixels(f"scene-{seed}", _CAMERA, np.arange(len(timing.stamp)) + 1, timing.stamp, size)
    mirror = rng.random() < 0.5  # half the world keeps to the left
    boxes = _on_frames(rng, marks, score, timing, frames, mirror, flicker=sometimes(rng, 0.7, 0.001, 0.012))
    labels = _on_frames(rng, truth, None, timing, frames, mirror, flicker=0)
    return SimulatedScene(
        View(f"scene-{seed}", _CAMERA, boxes, frames), labels, fps, np.diff(timing.exposure, prepend=-1) == 0
    )


def _watch(rng: Generator, timing: Timing, aerial: bool, moving: bool) -> tuple[Marks, Marks, tuple[int, int]]:
    """A random street's visible boxes, labelled boxes and frame size, drawn again while next to nothing is in view."""
    for _ in range(_ATTEMPTS):
        street = (random_aerial_street if aerial else random_street)(rng, timing.exposed)
        traffic, size = street.traffic, street.camera.size
        # A stream of its own, so that a seed has the same traffic whether or not its camera moves.
        motion = random_motion(rng.spawn(1)[0], street.camera, timing.exposed, flying=aerial) if moving else None
        found = sight(traffic, street.camera, street.obstacles, min_pixels=0.01 * max(size), motion=motion)
        visible, marked = label(rng, found, traffic.instant[found.row], traffic.vehicle[found.row], size, aerial)
        # Sometimes only cars are of interest, though the rest still hide them.
        wanted = np.asarray(traffic.fleet.label == "car")[visible.vehicle] | (rng.random() > 0.25)
        visible, truth = visible.take(wanted), visible.take(wanted & marked)
        if len(truth.vehicle) >= min(_MIN_LABELS, len(timing.exposed)):
            break
    return visible, truth, size


def _shorten(timing: Timing, truth: Marks, max_boxes: int) -> tuple[Timing, Marks]:
    so_far = np.bincount(truth.exposure, minlength=len(timing.exposed))[timing.exposure].cumsum()
    frames = max(int(np.searchsorted(so_far, max_boxes, side="right")), 1)
    exposures = timing.exposure[frames - 1] + 1
    shorter = Timing(timing.stamp[:frames], timing.exposure[:frames], timing.exposed[:exposures])
    return shorter, truth.take(truth.exposure < exposures)


def _on_frames(
    rng: Generator, marks: Marks, score: np.ndarray | None, timing: Timing, frames: Frames, mirror: bool, flicker: float
) -> Boxes:
    """Copy each exposure's boxes to the frames that show it. Compression makes the copies flicker a little."""
    copies = np.bincount(timing.exposure)[marks.exposure]
    row = np.repeat(np.arange(len(copies)), copies)
    step = np.searchsorted(timing.exposure, marks.exposure)[row] + np.arange(len(row)) - (copies.cumsum() - copies)[row]
    corners = marks.corners[row] + rng.normal(0, flicker, (len(row), 4)) * sides(marks.corners)[row]
    corners = corners.clip(0, np.tile(frames.size[0], 2))
    xywh = to_xywh(corners)
    if mirror:
        xywh[:, 0] = frames.size[0, 0] - corners[:, 2]
    boxes = Boxes(
        recording=repeated_text(frames.recording[0], len(row)),
        camera=repeated_text(_CAMERA, len(row)),
        frame=frames.frame[step],
        time=frames.time[step],
        xywh=xywh,
        id=np.where(marks.vehicle < 0, -1, marks.vehicle + 1)[row],
    )
    if score is not None:
        boxes = replace(boxes, score=(score[row] * rng.lognormal(0, 2 * flicker, len(row))).clip(max=1))
    blinks = (copies[row] > 1) & (rng.random(len(row)) < 2 * flicker)
    return boxes.take((xywh[:, 2:].min(axis=1) >= 1) & ~blinks).sorted()
