"""A labelled scene, taken through the tracker one stage at a time to give each stage its examples."""

from dataclasses import dataclass, replace

import numpy as np

from mcmot.config.learned import LearnedSettings
from mcmot.scoring import match_boxes
from mcmot.tables.boxes import Boxes
from mcmot.tracking.learned.association.links import Links, Tracklets
from mcmot.tracking.learned.association.tracker import Tracker
from mcmot.tracking.learned.features.context import link_features
from mcmot.tracking.learned.features.false_boxes import box_features
from mcmot.tracking.learned.features.gaps import Guesses, guesses
from mcmot.tracking.learned.features.pairs import candidate_pairs, pair_features
from mcmot.tracking.learned.features.rejoin import Draft, join_candidates, join_features
from mcmot.tracking.learned.scene import Scene
from mcmot.tracking.learned.stages import JOIN_PASSES, LINK_PASSES
from mcmot.training.tracker.trees import StageExamples

_SETTINGS = LearnedSettings()


@dataclass(eq=False)
class LabelledScene:
    """Call `examples` and then `advance` for each stage in order."""

    scene: Scene
    vehicle: np.ndarray  # (N,) each box's true id; -1 for a false box
    labelled: np.ndarray  # (N,) whether a label matches the box
    complete: bool  # whether the ids are the whole truth, as a simulator's are
    missed: Boxes  # the labels that no box matches
    links: Links
    draft: Draft
    joins: Links

    @staticmethod
    def of(scene: Scene, labels: Boxes, vehicle: np.ndarray | None = None) -> "LabelledScene":
        """`vehicle` is the true id of each of the view's boxes; by default that of the label it overlaps."""
        matching = match_boxes(replace(scene.view.boxes, id=None), labels)
        complete = vehicle is not None
        if vehicle is None:
            vehicle = np.append(np.unique(np.asarray(labels.id), return_inverse=True)[1], -1)[matching.label_of_box]
        none = Links(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
        missed = labels.take(matching.box_of_label < 0)
        labelled = matching.label_of_box[scene.rows] >= 0
        return LabelledScene(
            scene, vehicle[scene.rows], labelled, complete, missed, none, Draft.of(none, len(scene)), none
        )

    def examples(self, stage: str, tracker: Tracker) -> tuple[StageExamples, np.ndarray]:
        """A stage's rows, and where in the image each one is."""
        scene = self.scene
        if stage == "real":
            return _rows(box_features(scene, self._tracklets()), 0.0, self.labelled, self._has_scores()), scene.places
        if stage == "fill":
            guessed = guesses(scene, self._tracklets(), _SETTINGS.max_fill_seconds)
            return _rows(guessed.features, 0.0, self._hits(guessed), self._has_scores()), guessed.place
        if stage == "pairs":
            source, target = candidate_pairs(scene)
            pairs, features = Links(source, target, np.zeros(len(source))), pair_features(scene, source, target)
        elif stage in LINK_PASSES:
            pairs, features = self.links, link_features(scene, self.links)
        else:
            pairs, features = self.joins, join_features(scene, self.draft, self.joins)
        eligible = np.ones(len(scene), bool) if stage not in JOIN_PASSES else self.draft.loose()[1]
        truth = _next_of_vehicle(self.vehicle, eligible)[pairs.source] == pairs.target
        first, second = self.vehicle[pairs.source] >= 0, self.vehicle[pairs.target] >= 0
        # Whether two false boxes are linked matters to nobody, and a box with no label may yet be a vehicle.
        counts = first | second if self.complete else first & second
        return _rows(features, pairs.logit, truth, counts), tracker.ends(pairs)

    def advance(self, stage: str, tracker: Tracker) -> None:
        """Run a stage whose trees the tracker now has."""
        if stage == "pairs":
            self.links = tracker.first_links()
        elif stage in LINK_PASSES:
            self.links = tracker.relink(stage, self.links)
            self.scene = tracker.steadied(stage, self.links).scene
        elif stage in JOIN_PASSES:
            self.joins = tracker.rejoin(stage, self.draft, self.joins)
        if stage == LINK_PASSES[-1]:
            self.draft = Draft.of(self.links, len(self.scene))
            self.joins = join_candidates(self.scene, self.draft, _SETTINGS.max_gap_seconds)

    def _tracklets(self) -> Tracklets:
        return (self.draft.settled + self.joins).choose(_SETTINGS.link_probability, len(self.scene))

    def _has_scores(self) -> bool:
        return bool((self.scene.view.boxes.confidence < 1).any())

    def _hits(self, guessed: Guesses) -> np.ndarray:
        """Which guessed boxes would find a vehicle that was missed."""
        view = self.scene.view
        beside = view.boxes.take(self.scene.rows[guessed.source])
        frame = view.frames.frame[self.scene.frame_rows[guessed.step]]
        drawn = Boxes(beside.recording, beside.camera, frame, guessed.pixels(self.scene))
        return match_boxes(drawn, self.missed).label_of_box >= 0


def _rows(
    features: np.ndarray, prior: np.ndarray | float, truth: np.ndarray, counts: np.ndarray | bool
) -> StageExamples:
    return StageExamples(features, prior + np.zeros(len(truth)), truth, counts * np.ones(len(truth)))


def _next_of_vehicle(vehicle: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """For each box, the first later box of its vehicle among the eligible ones, or -1."""
    order = np.argsort(vehicle, kind="stable")
    slots = np.flatnonzero(eligible[order])
    later = np.append(order[slots], -1)[np.searchsorted(slots, np.arange(len(order)), side="right")]
    following = np.empty(len(vehicle), np.int64)
    following[order] = np.where((vehicle[later] == vehicle[order]) & (vehicle[order] >= 0), later, -1)
    return following
