"""Everything that the last pass's tracks say about each candidate link."""

import numpy as np

from mcmot.tracking.learned.association.assignment import marginal_logits, margins
from mcmot.tracking.learned.association.links import Links, Tracklets
from mcmot.tracking.learned.features.appearance import APPEARANCE_FEATURES, appearance_features
from mcmot.tracking.learned.features.flow import FLOW_FEATURES, flow_features
from mcmot.tracking.learned.features.motion import (
    CONTINUATION_FEATURES,
    TRAIL_FEATURES,
    best_triplets,
    continuation,
    trail_similarity,
    trails,
)
from mcmot.tracking.learned.features.names import named, prefixed
from mcmot.tracking.learned.features.pairs import PAIR_FEATURES, pair_features
from mcmot.tracking.learned.features.precision import PRECISION_FEATURES, precision_features
from mcmot.tracking.learned.features.road import ROAD_FEATURES, road_features
from mcmot.tracking.learned.features.traffic import (
    COMPANY_FEATURES,
    GAP_FEATURES,
    TEMPO_FEATURES,
    company,
    gap_features,
    tempo,
)
from mcmot.tracking.learned.kernels import sigmoid
from mcmot.tracking.learned.scene import Scene

# Between passes even doubtful links are drawn, since the trees are told how doubtful each is.
_DRAFT_PROBABILITY = 0.1
_NEARBY_STEPS = 6

TRACK_FEATURES = (
    *PAIR_FEATURES,
    *prefixed(CONTINUATION_FEATURES, "past", "future"),
    *prefixed(TRAIL_FEATURES, "trails"),
    *FLOW_FEATURES,
    *prefixed(COMPANY_FEATURES, "source_company", "target_company"),
    *prefixed(TEMPO_FEATURES, "tempo"),
    *prefixed(GAP_FEATURES, "gap"),
    *prefixed(named("births nearby_births nearby_boxes belief speed"), "camera"),
    *prefixed(APPEARANCE_FEATURES, "appearance"),
    *prefixed(ROAD_FEATURES, "road"),
    *prefixed(PRECISION_FEATURES, "precision"),
)
_OWN_FEATURES = named("""
    logit marginal drawn source_rivals target_rivals steady_before steady_after steadiest_before steadiest_after
    steadiness source_margin target_margin steadiness_source_margin steadiness_target_margin
""")
LINK_FEATURES = _OWN_FEATURES + TRACK_FEATURES


def link_features(scene: Scene, links: Links) -> np.ndarray:
    """(P, F) for one more pass over scored links."""
    source, target, count = links.source, links.target, len(scene)
    marginal = marginal_logits(source, target, links.logit, count)
    belief = sigmoid((links.logit + marginal) / 2)
    leaving, arriving = np.bincount(source, belief, count), np.bincount(target, belief, count)
    draft = links.choose(_DRAFT_PROBABILITY, count)
    expected_before, best_before = best_triplets(scene.boxes, source, target, belief)
    expected_after, best_after = best_triplets(scene.boxes, target, source, belief)
    steadiness = np.log(1e-4 + expected_before) + np.log(1e-4 + expected_after)
    drawn = draft.following[source] == target
    columns = [
        links.logit,
        marginal,
        drawn,
        leaving[source] - belief,
        arriving[target] - belief,
        expected_before,
        expected_after,
        best_before,
        best_after,
        steadiness,
    ]
    return np.hstack(
        [
            np.array(columns, np.float32).T,
            margins(source, target, links.logit, -8.0, count),
            margins(source, target, steadiness, -19.0, count),
            *track_features(scene, draft, Links(source, target, (links.logit + marginal) / 2), source, target),
        ]
    )


def track_features(
    scene: Scene, tracklets: Tracklets, known: Links, source: np.ndarray, target: np.ndarray
) -> list[np.ndarray]:
    """Blocks of (P, F) for any pairs of boxes, given the tracks so far and the scored links behind them."""
    boxes = scene.boxes
    past, future = trails(boxes, tracklets)
    # How hard this camera is: the mean belief in its links, and their mean speed.
    moving = tracklets.probability * (future["speed"] > 1)
    camera = np.array([moving @ tracklets.probability, moving @ np.minimum(future["speed"], 40)]) / (moving.sum() + 1)
    return [
        pair_features(scene, source, target),
        continuation(boxes, past, source, target),
        continuation(boxes, future, target, source),
        trail_similarity(past, future, source, target),
        flow_features(scene, known, tracklets.track, past, future, source, target),
        company(boxes, scene.in_frame, tracklets.following, tracklets.probability, source, target),
        company(boxes, scene.in_frame, tracklets.preceding, tracklets.probability_before, target, source),
        tempo(boxes, past, future, tracklets.following, source, target),
        gap_features(boxes, scene.starts, scene.step_time, source, target),
        _busyness(scene, tracklets)[boxes["step"][target]],
        np.broadcast_to(camera.astype(np.float32), (len(source), 2)),
        appearance_features(scene, tracklets, source, target),
        road_features(boxes, tracklets, source, target),
        precision_features(scene, tracklets, past, future, source, target),
    ]


def _busyness(scene: Scene, tracklets: Tracklets) -> np.ndarray:
    """(S, 3) new tracks a step, in the whole scene and around each step, and boxes a step around it.

    On a quiet road, two boxes in a row are one vehicle however far apart they stand.
    """
    steps = len(scene.starts) - 1
    born = np.append(0, np.cumsum(1 - tracklets.probability_before))[scene.starts]
    low, high = np.maximum(np.arange(steps) - _NEARBY_STEPS, 0), np.minimum(np.arange(steps) + _NEARBY_STEPS, steps)
    nearby = [(total[high] - total[low]) / (high - low) for total in (born, scene.starts)]
    return np.array([np.full(steps, born[-1] / steps), *nearby], np.float32).T
