"""The two steps for one camera, each of which may run on any node: check it, and then find it a student."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcmot.adaptation.agreement import FOUND_SCORE, TRACKED_SHARE
from mcmot.adaptation.checking import LEAST_VEHICLES, Assessment, check, is_good, sample_to_check, student_wins
from mcmot.adaptation.choices import choice_of, chosen_detector, student_detector, student_weights
from mcmot.adaptation.sample import SampledFrame, Timeline
from mcmot.adaptation.trials import Bench, Trial
from mcmot.config import ExtractSettings
from mcmot.io.digests import digest
from mcmot.models.cache import Weights
from mcmot.models.detection import Detector
from mcmot.models.engine import Engine
from mcmot.store.checks import CameraCheck, Choice, Example, Reason
from mcmot.store.folder import Store

# New footage keeps a detector of its camera unless the share that it finds has changed by this much.
_CHANGE = 0.1
_STUDENTS_TRIED, _SHARED_QUALITY = 3, 0.92
_LEAST_FRAMES = 40  # to learn from
_UNSETTLED: tuple[Reason, ...] = ("no traffic", "too short", "no start", "failed")


class CameraFootage(NamedTuple):
    """The footage of one camera that no check covers yet."""

    name: str
    fingerprints: tuple[str, ...]
    timeline: Timeline
    earlier: Sequence[CameraCheck] = ()  # of its other footage, oldest first

    @property
    def can_teach(self) -> bool:
        return self.timeline.length >= _LEAST_FRAMES

    @property
    def is_readable(self) -> bool:
        return bool(self.timeline.read(sorted({0, self.timeline.length // 2, self.timeline.length - 1})))

    def settled_choices(self) -> dict[Choice, list[float]]:
        """Its latest few detectors, such as the day's and the night's, with what each found when it was chosen."""
        found: dict[Choice, list[float]] = {one.choice: [] for one in reversed(self.earlier)}
        for one in self.earlier:
            if not one.is_repeat and one.reason not in _UNSETTLED and one.found_after is not None:
                found[one.choice].append(one.found_after)
        return dict([item for item in found.items() if item[1]][:_STUDENTS_TRIED])


class Checked(NamedTuple):
    record: CameraCheck  # as it stands with no new student
    assessment: Assessment | None = None  # where a student is wanted
    least_quality: float = 0  # that it must have, to be no worse than the record's detector


class Hardware(NamedTuple):
    engine: Engine
    device: str
    cores: int


@dataclass(frozen=True)
class Adapter:
    """What all the cameras of a job share."""

    store: Store
    named: Detector
    settings: ExtractSettings
    request: str
    number: int = 0  # of this job's checks

    def check(self, camera: CameraFootage, hardware: Hardware) -> Checked:
        if not (frames := sample_to_check(camera.timeline)):
            return Checked(self.unjudged(camera, "no traffic" if camera.is_readable else "failed"))
        bench, named = Bench.first(hardware.engine, frames, self.named)
        if bench.traffic.vehicles < LEAST_VEHICLES:
            return Checked(self.unjudged(camera, "no traffic"))
        own: dict[Choice, Trial] = {}
        for choice, shares in camera.settled_choices().items():
            trial = own[choice] = named if choice == Choice() else bench.trial(self._detector(choice))
            changes = self._found(trial) - np.array(shares)
            # Where the user's detector sees more than it did, as after a night, it may now be able to teach.
            if is_good(trial) or ((-changes if choice.student else abs(changes)) <= _CHANGE).any():
                reason = next(
                    one.reason for one in camera.earlier if one.choice == choice and one.reason not in _UNSETTLED
                )
                record = self._record(camera, frames, named, trial, choice, reason)
                return Checked(record.model_copy(update={"is_repeat": True}))
        assessment = check(bench, named, self.settings)
        best, choice = assessment.adjusted, choice_of(assessment.adjusted.detector, self.named)
        if not assessment.needs_student and self.settings.adapt != "always":
            return Checked(self._record(camera, frames, named, best, choice, "good"))
        least = self._quality(best) - named.margin
        for other, trial in own.items():
            if other.student and self._quality(trial) > self._quality(best):
                best, choice, least = trial, other, self._quality(trial)
        return Checked(self._record(camera, frames, named, best, choice, "good"), assessment, least)

    def find_student(
        self,
        camera: CameraFootage,
        checked: Checked,
        taught: Sequence[CameraCheck],
        start: Weights | None,
        hardware: Hardware,
        advance: Callable[[float], None],
    ) -> CameraCheck:
        """One of those that other cameras have `taught`, if it is as good as a new one would be; else a new one."""
        assessment = checked.assessment
        assert assessment is not None
        bench = Bench(hardware.engine, sample_to_check(camera.timeline), assessment.bystanders)
        nearest = sorted(taught, key=lambda other: abs(np.log(other.vehicle_side / checked.record.vehicle_side)))
        for choice in list(dict.fromkeys(other.choice for other in nearest))[:_STUDENTS_TRIED]:
            trial = bench.trial(self._detector(choice))
            if self._wins(trial, checked) and is_good(trial) and trial.agreement.quality() >= _SHARED_QUALITY:
                return self._record(camera, bench.frames, assessment.named, trial, choice, "shared")
        content: bytes | Reason = "no start" if camera.can_teach else "too short"
        if camera.can_teach and start is not None:
            content = _taught(camera, assessment, start, hardware, advance)
        if not isinstance(content, bytes):
            return checked.record.model_copy(update={"reason": content})
        weights = student_weights(content)
        trial = bench.trial(student_detector(weights, self.settings))
        if not self._wins(trial, checked):
            return checked.record.model_copy(update={"reason": "no gain"})
        choice = Choice(student=digest(self.request, start and start.digest, camera.fingerprints))
        self.store.create()
        self.store.file("detectors", choice.student).write_bytes(content)
        record = self._record(camera, bench.frames, assessment.named, trial, choice, "taught")
        return record.model_copy(update={"student_digest": digest(content)})

    def unjudged(self, camera: CameraFootage, reason: Reason) -> CameraCheck:
        """The camera keeps the detector that it had."""
        return CameraCheck(
            request=self.request,
            camera=camera.name,
            fingerprints=camera.fingerprints,
            number=self.number,
            reason=reason,
            choice=camera.earlier[-1].choice if camera.earlier else Choice(),
        )

    @property
    def _least_score(self) -> float:
        """A box that is too weak to be stored is not found."""
        return max(FOUND_SCORE, self.settings.min_score)

    def _found(self, trial: Trial) -> float:
        """What the tracks will hold. Filled gaps make up for boxes just too weak to be stored, but for no more."""
        stored = self.settings.min_score
        return round(trial.agreement.found(stored - (1 - TRACKED_SHARE) * min(stored, FOUND_SCORE)), 3)

    def _quality(self, trial: Trial) -> float:
        return trial.agreement.quality(self._least_score)

    def _wins(self, student: Trial, checked: Checked) -> bool:
        assert checked.assessment is not None
        return student_wins(student, checked.assessment) and self._quality(student) >= checked.least_quality

    def _detector(self, choice: Choice) -> Detector:
        return chosen_detector(self.store, self.named, self.settings, choice)

    def _record(
        self,
        camera: CameraFootage,
        frames: Sequence[SampledFrame],
        before: Trial,
        after: Trial,
        choice: Choice,
        reason: Reason,
    ) -> CameraCheck:
        busiest = int(np.argmax([len(frame.movers.area) for frame in frames]))
        extent = np.tile(frames[busiest].image.shape[1::-1], 2)
        found = (trial.found[busiest] for trial in (before, after))
        boxes = [(own.xywh[own.score >= self._least_score] / extent).round(4).tolist() for own in found]
        fingerprint, source_frame = camera.timeline.locate(frames[busiest].position)
        facts = {
            "choice": choice,
            "found_before": self._found(before),
            "found_after": self._found(after),
            "vehicle_side": before.agreement.usual_side,
            "example": Example(fingerprint=fingerprint, source_frame=source_frame, before=boxes[0], after=boxes[1]),
        }
        return self.unjudged(camera, reason).model_copy(update=facts)


def _taught(
    camera: CameraFootage, assessment: Assessment, start: Weights, hardware: Hardware, advance: Callable[[float], None]
) -> bytes | Reason:
    from mcmot.adaptation.student import teach
    from mcmot.adaptation.teaching import LEAST_LABELS, labelled_frames

    frames, labels = labelled_frames(hardware.engine, camera.timeline, assessment)
    if sum(len(own.vehicles.score) for own in labels) < LEAST_LABELS:
        return "too weak" if assessment.teacher.agreement.found() < 0.5 else "too short"
    return teach(start, frames, labels, hardware.device, hardware.cores, advance)
