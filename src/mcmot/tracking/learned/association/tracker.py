"""The stages that turn a scene into tracks. Each puts a question to trees, and acts on the answer."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mcmot.config.learned import LearnedSettings
from mcmot.tracking.learned.association.drift import camera_shift
from mcmot.tracking.learned.association.links import Links
from mcmot.tracking.learned.features.context import link_features
from mcmot.tracking.learned.features.false_boxes import box_features, doubles, lasting
from mcmot.tracking.learned.features.gaps import Guesses, guesses
from mcmot.tracking.learned.features.pairs import candidate_pairs, pair_features
from mcmot.tracking.learned.features.rejoin import Draft, join_candidates, join_features
from mcmot.tracking.learned.kernels import sigmoid
from mcmot.tracking.learned.model_files import Forests
from mcmot.tracking.learned.models import Refinement, with_place
from mcmot.tracking.learned.scene import Scene
from mcmot.tracking.learned.stages import JOIN_PASSES, LINK_PASSES

# Pairs below these are not looked at again.
LEAST_LOGIT = -7.5
LEAST_JOIN_LOGIT = -5.0
_STEADIED_AFTER = ("links-1", "links-3")
_STEADYING_PROBABILITY = 0.1


@dataclass(frozen=True, eq=False)
class Verdict:
    """What became of a scene's boxes, and the boxes added to it."""

    track: np.ndarray  # (N,) numbered from 0
    kept: np.ndarray  # (N,) bool
    added_beside: np.ndarray  # (A,) a box of the same track
    added_step: np.ndarray  # (A,)
    added_xywh: np.ndarray  # (A, 4) in pixels


@dataclass(frozen=True, eq=False)
class Tracker:
    """A scene with the trees that judge it. A stage that has no trees changes nothing."""

    scene: Scene
    forests: Forests
    refinement: Refinement | None = None

    def linked(self, max_gap_seconds: float) -> tuple[Self, Links]:
        """The tracker of the steadied scene, and the links and joins after every pass: nearly all of the work."""
        tracker, links = self, self.first_links()
        for stage in LINK_PASSES:
            links = tracker.relink(stage, links)
            tracker = tracker.steadied(stage, links)
        draft = Draft.of(links, len(self.scene))
        joins = join_candidates(tracker.scene, draft, max_gap_seconds)
        for stage in JOIN_PASSES:
            joins = tracker.rejoin(stage, draft, joins)
        return tracker, draft.settled + joins

    def track(self, settings: LearnedSettings) -> Verdict:
        """Every stage in turn."""
        tracker, links = self.linked(settings.max_gap_seconds)
        return tracker.verdict(links, settings)

    def steadied(self, stage: str, links: Links) -> Self:
        """After some passes, the tracker of the scene without the camera motion that their links show."""
        if stage not in _STEADIED_AFTER:
            return self
        drift = camera_shift(self.scene, links.choose(_STEADYING_PROBABILITY, len(self.scene)))
        return self if drift is None else replace(self, scene=self.scene.steadied(drift))

    def first_links(self) -> Links:
        """The candidate links, scored by their two boxes alone."""
        source, target = candidate_pairs(self.scene)
        logit = self.forests["pairs"](pair_features(self.scene, source, target))
        return Links(source, target, logit).contending(LEAST_LOGIT, len(self.scene))

    def relink(self, stage: str, links: Links) -> Links:
        """The links scored once more, in the light of the tracks that they give."""
        if stage not in self.forests:
            return links
        logit = self.judge(stage, link_features(self.scene, links), links.logit, self.ends(links))
        return replace(links, logit=logit).contending(LEAST_LOGIT, len(self.scene))

    def rejoin(self, stage: str, draft: Draft, joins: Links) -> Links:
        """The joins between tracks, scored once more."""
        if stage not in self.forests:
            return joins
        logit = self.judge(stage, join_features(self.scene, draft, joins), joins.logit, self.ends(joins))
        return replace(joins, logit=logit).above(LEAST_JOIN_LOGIT)

    def verdict(self, links: Links, settings: LearnedSettings) -> Verdict:
        """The best tracks that the links give, with false boxes dropped and gaps filled."""
        scene, none = self.scene, np.zeros(0, np.int64)
        tracklets = links.choose(settings.link_probability, len(scene))
        confidence = scene.view.boxes.confidence[scene.rows]
        if (confidence >= 1).all():  # labels, not detections: each is a vehicle, and a gap is one out of sight
            return Verdict(tracklets.track, np.ones(len(scene), bool), none, none, np.zeros((0, 4)))
        real = sigmoid(self.judge("real", box_features(scene, tracklets), 0.0, self.scene.places))
        sure = confidence >= settings.sure_score
        if not self._is_refined("real"):  # only labels can tell a parked car from a sign that looks like one
            sure |= lasting(scene, tracklets)
        kept = (real >= settings.keep_probability) | (sure & ~doubles(scene))
        guessed = guesses(scene, tracklets, settings.max_fill_seconds)
        drawn = sigmoid(self.judge("fill", guessed.features, 0.0, guessed.place)) > settings.fill_probability
        drawn &= kept[guessed.source] & kept[tracklets.following[guessed.source]] & self._may_draw(guessed)
        beside = guessed.source[drawn]
        return Verdict(tracklets.track, kept, beside, guessed.step[drawn], guessed.pixels(scene)[drawn])

    def judge(self, stage: str, features: np.ndarray, prior: np.ndarray | float, place: np.ndarray) -> np.ndarray:
        """A stage's logits: the prior, corrected by the shipped trees and then by any fitted on labels."""
        logit = prior + self.forests[stage](features)
        if self.refinement and self._is_refined(stage):
            logit += self.refinement.forests[stage](with_place(features, logit, place, self.refinement.camera))
        return logit

    def ends(self, links: Links) -> np.ndarray:
        """(P, 6) where each pair starts and ends, and its displacement."""
        centre = self.scene.places[:, :2]
        return np.hstack([centre[links.source], centre[links.target], centre[links.target] - centre[links.source]])

    def _may_draw(self, guessed: Guesses) -> np.ndarray:
        """Only labels can show that a detector finds vehicles later than they appear, and then only by a frame."""
        brief = np.diff(self.scene.frame_rows)[guessed.step] <= 2
        return ~guessed.beyond | (brief & self._is_refined("fill"))

    def _is_refined(self, stage: str) -> bool:
        return self.refinement is not None and stage in self.refinement.forests
