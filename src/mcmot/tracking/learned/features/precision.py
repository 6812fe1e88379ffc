"""How exact this camera's boxes and clock are, as its links show, and each pair's size and speed in those terms."""

import numpy as np

from mcmot.tracking.learned.association.assignment import margins
from mcmot.tracking.learned.association.links import Tracklets
from mcmot.tracking.learned.features.names import named
from mcmot.tracking.learned.kernels import ground_speed, kernel, norm, put
from mcmot.tracking.learned.scene import Scene

PRECISION_FEATURES = named("""
    size_noise size_change trail_change size_evidence linked_share drift pace_noise speed_spread speed_excess
    source_margin target_margin
""")


def precision_features(
    scene: Scene, tracklets: Tracklets, past: np.ndarray, future: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """(P, F) for pairs of boxes."""
    out = _compare(scene.boxes, tracklets.following, tracklets.probability, past, future, scene.drift, source, target)
    out[:, -2:] = margins(source, target, out[:, 3].astype(np.float64), -6.0, len(scene))
    return out


@kernel
def _size_change(a: np.record, b: np.record) -> float:
    """By whichever account of perspective leaves least of it."""
    plain, on_ground = norm(b.log_w - a.log_w, b.log_h - a.log_h), norm(b.wide - a.wide, b.tall - a.tall)
    return min(plain, on_ground, norm(b.own_wide - a.own_wide, b.own_tall - a.own_tall))


@kernel
def _paces(past: np.ndarray, future: np.ndarray) -> tuple[float, float, float]:
    """How much the log speed of moving vehicles changes from link to link, and its mean and spread among them."""
    change, changes, total, squares, count = 0.3, 1.0, 1.5, 2.5, 1.0
    for row in range(len(past)):
        before, after = past[row], future[row]
        if after.speed > 1:
            speed, trust = np.log1p(after.speed), after.probability**2
            total, squares, count = total + trust * speed, squares + trust * speed**2, count + trust
            if before.speed > 1:
                trust = after.probability * before.probability
                change, changes = change + trust * abs(speed - np.log1p(before.speed)), changes + trust
    return change / changes, total / count, np.sqrt(squares / count - (total / count) ** 2)


@kernel
def _compare(
    boxes: np.ndarray,
    following: np.ndarray,
    probability: np.ndarray,
    past: np.ndarray,
    future: np.ndarray,
    drift: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
) -> np.ndarray:
    total, weight, could_link, spread = 2 * np.log(0.1), 2.0, 1.0, 0.1
    for row in range(len(boxes)):
        a, b = boxes[row], boxes[following[row]]
        could_link += a.step < boxes[-1].step
        spread += (a.own_wide**2 + a.own_tall**2) * 2 / len(boxes)
        if following[row] >= 0 and min(a.edge, b.edge) > 0.006:
            moved = norm(b.x - a.x, b.y - a.y) / a.size
            trust = probability[row] ** 2 * (moved + 0.05) / (moved + 0.5)  # those that stand are never in doubt
            total, weight = total + trust * np.log(_size_change(a, b) + 0.015), weight + trust
    noise, spread, linked = np.exp(total / weight), np.sqrt(spread - 0.09), probability.sum() / could_link
    pace_noise, usual_speed, speed_spread = _paces(past, future)
    out = np.empty((len(source), len(PRECISION_FEATURES)), np.float32)
    for pair in range(len(source)):
        a, b, before, after = boxes[source[pair]], boxes[target[pair]], past[source[pair]], future[target[pair]]
        change, trail = _size_change(a, b), norm(after.own_wide - before.own_wide, after.own_tall - before.own_tall)
        # Two heavy-tailed laws: that of one vehicle's change, and that of a stranger's size.
        odds = spread / noise * (1 + (norm(b.own_wide, b.own_tall) / spread) ** 2) / (1 + (change / noise) ** 2 / 2)
        drifted = norm(drift[b.step, 0] - drift[a.step, 0], drift[b.step, 1] - drift[a.step, 1]) / a.size
        put(out, pair, 0, (noise, change / noise, trail / noise, 2 * np.log(odds), linked, drifted))
        put(out, pair, 6, (pace_noise, speed_spread, (np.log1p(ground_speed(a, b)) - usual_speed) / speed_spread))
    return out
