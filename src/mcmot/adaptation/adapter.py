"""The two steps for one camera, each of which may run on any node: check it, and then find it a student."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcmot.adaptation.agreement import FOUND_SCORE
from mcmot.adaptation.checking import LEAST_VEHICLES, Finding, check, is_good, sample_to_check, student_wins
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

# New footage keeps its camera's detector unless that finds this much less than it did.
_DECLINE = 0.1
_STUDENTS_TRIED, _SHARED_QUALITY = 3, 0.92
_LEAST_FRAMES = 40  # to learn from
_UNSETTLED: tuple[Reason, ...] = ("no traffic", "too short", "no start", "failed")


class Camera(NamedTuple):
    """The footage of one camera that no check covers yet."""

    name: str
    fingerprints: tuple[str, ...]
    timeline: Timeline
    earlier: CameraCheck | None  # the camera's latest check, of other footage

    @property
    def can_teach(self) -> bool:
        return self.timeline.length >= _LEAST_FRAMES


class Checked(NamedTuple):
    record: CameraCheck  # as it stands with no new student
    finding: Finding | None = None  # where a student is wanted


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

    def check(self, camera: Camera, hardware: Hardware) -> Checked:
        frames, earlier = sample_to_check(camera.timeline), camera.earlier
        if not frames:
            return Checked(self.unjudged(camera, "no traffic"))
        bench, named = Bench.first(hardware.engine, frames, self.named)
        if bench.traffic.vehicles < LEAST_VEHICLES:
            return Checked(self.unjudged(camera, "no traffic"))
        if earlier is not None and earlier.reason not in _UNSETTLED:
            trial = bench.trial(self._detector(earlier.choice))
            if trial.agreement.found() >= (earlier.found_after or 0) - _DECLINE or is_good(trial):
                return Checked(self._record(camera, frames, named, trial, earlier.choice, earlier.reason))
        finding = check(bench, named, self.settings)
        choice = choice_of(finding.adjusted.detector, self.named)
        record = self._record(camera, frames, named, finding.adjusted, choice, "good")
        return Checked(record, finding if finding.needs_student or self.settings.adapt == "always" else None)

    def find_student(
        self,
        camera: Camera,
        checked: Checked,
        taught: Sequence[CameraCheck],
        start: Weights | None,
        hardware: Hardware,
        advance: Callable[[float], None],
    ) -> CameraCheck:
        """One of those that other cameras have `taught`, if it is as good as a new one would be; else a new one."""
        finding = checked.finding
        assert finding is not None
        bench = Bench(hardware.engine, sample_to_check(camera.timeline), finding.bystanders)
        nearest = sorted(taught, key=lambda other: abs(np.log(other.vehicle_side / checked.record.vehicle_side)))
        for choice in list(dict.fromkeys(other.choice for other in nearest))[:_STUDENTS_TRIED]:
            trial = bench.trial(self._detector(choice))
            if student_wins(trial, finding) and is_good(trial) and trial.agreement.quality() >= _SHARED_QUALITY:
                return self._record(camera, bench.frames, finding.named, trial, choice, "shared")
        content: bytes | Reason = "no start" if camera.can_teach else "too short"
        if camera.can_teach and start is not None:
            content = _taught(camera, finding, start, hardware, advance)
        if not isinstance(content, bytes):
            return checked.record.model_copy(update={"reason": content})
        weights = student_weights(content)
        trial = bench.trial(student_detector(weights, self.settings))
        if not student_wins(trial, finding):
            return checked.record.model_copy(update={"reason": "no gain"})
        choice = Choice(student=digest(self.request, start and start.digest, camera.fingerprints))
        self.store.file("detectors", choice.student).write_bytes(content)
        return self._record(camera, bench.frames, finding.named, trial, choice, "taught")

    def unjudged(self, camera: Camera, reason: Reason) -> CameraCheck:
        """The camera keeps the detector that it had."""
        earlier = camera.earlier
        return CameraCheck(
            request=self.request,
            camera=camera.name,
            fingerprints=camera.fingerprints,
            number=earlier.number + 1 if earlier else 0,
            reason=reason,
            choice=earlier.choice if earlier else Choice(),
        )

    def _detector(self, choice: Choice) -> Detector:
        return chosen_detector(self.store, self.named, self.settings, choice)

    def _record(
        self,
        camera: Camera,
        frames: Sequence[SampledFrame],
        before: Trial,
        after: Trial,
        choice: Choice,
        reason: Reason,
    ) -> CameraCheck:
        busiest = int(np.argmax([len(frame.movers.area) for frame in frames]))
        extent = np.tile(frames[busiest].image.shape[1::-1], 2)
        found = (trial.found[busiest] for trial in (before, after))
        boxes = [(own.xywh[own.score >= FOUND_SCORE] / extent).round(4).tolist() for own in found]
        fingerprint, source_frame = camera.timeline.locate(frames[busiest].position)
        facts = {
            "choice": choice,
            "found_before": round(before.agreement.found(), 3),
            "found_after": round(after.agreement.found(), 3),
            "vehicle_side": before.agreement.usual_side,
            "example": Example(fingerprint=fingerprint, source_frame=source_frame, before=boxes[0], after=boxes[1]),
        }
        return self.unjudged(camera, reason).model_copy(update=facts)


def _taught(
    camera: Camera, finding: Finding, start: Weights, hardware: Hardware, advance: Callable[[float], None]
) -> bytes | Reason:
    from mcmot.adaptation.student import teach
    from mcmot.adaptation.teaching import LEAST_LABELS, labelled_frames

    frames, labels = labelled_frames(hardware.engine, camera.timeline, finding)
    if sum(len(own.vehicles.score) for own in labels) < LEAST_LABELS:
        return "too weak" if finding.teacher.agreement.found() < 0.5 else "too short"
    return teach(start, frames, labels, hardware.device, hardware.cores, advance)
