"""The check of one camera: how much of its moving traffic a detector finds, and whether a student does better."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from mcmot.adaptation.adjusting import best_teacher, rescaled
from mcmot.adaptation.agreement import FOUND_SCORE
from mcmot.adaptation.sample import SampledFrame, Timeline, busiest_frames
from mcmot.adaptation.trials import Bench, Trial
from mcmot.config import ExtractSettings
from mcmot.tables.boxes import intersections

_STRETCHES = 4
# The sample grows from the first number of frames to the second, until it has this many movers.
_LEAST_FRAMES, _MOST_FRAMES, _ENOUGH_MOVERS = 6, 12, 100
LEAST_VEHICLES = 3
_GOOD_SHARE, _MOST_MISCALLED = 0.9, 0.15
_SURE_SCORE = 0.5


@dataclass(frozen=True)
class Assessment:
    """What the user's detector makes of a camera. It holds no pixels."""

    positions: list[int]  # of the sample's frames, which no student learns from
    bystanders: Sequence[np.ndarray]
    named: Trial  # the detector as the user gave it
    teacher: Trial  # as it sees most
    adjusted: Trial  # as it is best used with no student

    @property
    def needs_student(self) -> bool:
        """Also where a larger input would do, since a student is several times faster than that."""
        is_costly = self.adjusted.detector.size > self.named.detector.size
        return is_costly or not is_good(self.adjusted)


def is_good(trial: Trial) -> bool:
    """A small sample gets the benefit of the doubt."""
    share, vehicles = trial.agreement.found(), max(trial.agreement.vehicles, 1)
    finds_most = share + np.sqrt(share * (1 - share) / vehicles) >= _GOOD_SHARE
    return finds_most and trial.agreement.least_found() >= 0.5 and trial.miscalled <= _MOST_MISCALLED


def sample_to_check(timeline: Timeline) -> list[SampledFrame]:
    frames = busiest_frames(timeline, _STRETCHES, _MOST_FRAMES)
    stretches = [[frame for frame in frames if frame.stretch == number] for number in range(_STRETCHES)]
    in_turn = [frame for turn in zip_longest(*stretches) for frame in turn if frame is not None]
    movers = np.cumsum([len(frame.movers.area) for frame in in_turn])
    return in_turn[: max(_LEAST_FRAMES, int(np.searchsorted(movers, _ENOUGH_MOVERS)) + 1)]


def check(bench: Bench, named: Trial, settings: ExtractSettings) -> Assessment:
    """Only a detector that falls short is tried in other ways. A size or a threshold that the user chose stays."""
    may_rescale = settings.min_score == ExtractSettings().min_score
    teacher = adjusted = rescaled(bench, named, may_raise=False) if may_rescale else named
    if not is_good(adjusted):
        teacher = best_teacher(bench, adjusted, may_resize=settings.detector_size is None)
        raised = rescaled(bench, teacher, may_raise=True) if may_rescale else teacher
        new, old = raised.agreement, adjusted.agreement
        if min(new.quality() - old.quality(), new.found() - old.found()) >= named.margin:
            adjusted = raised
    return Assessment([frame.position for frame in bench.frames], bench.bystanders, named, teacher, adjusted)


def student_wins(student: Trial, assessment: Assessment) -> bool:
    """It must clearly beat the user's detector, in boxes or in classes, and be as good as that detector at its best."""
    quality, named = _quality(student, assessment), assessment.named
    mends_classes = named.miscalled > _MOST_MISCALLED >= student.miscalled
    gain = quality - named.agreement.quality()
    if is_good(named):  # Fewer doubles alone are no gain, since the tracker drops those.
        gain = min(gain, student.agreement.found() - named.agreement.found())
    is_larger = assessment.adjusted.detector.size > named.detector.size
    is_level = quality >= assessment.adjusted.agreement.quality() - (named.margin if is_larger or mends_classes else 0)
    return is_level and (gain >= named.margin or mends_classes)


def _quality(student: Trial, assessment: Assessment) -> float:
    """Less what the teacher is sure of and the student has lost, such as parked or distant vehicles."""
    lost = 0
    for theirs, own in zip(assessment.teacher.found, student.found, strict=True):
        sure, kept = theirs.xywh[theirs.score >= _SURE_SCORE], own.xywh[own.score >= FOUND_SCORE]
        lost += int((intersections(sure, kept).max(axis=1, initial=0) < sure[:, 2:].prod(axis=1) / 2).sum())
    return student.agreement.quality() - lost / max(student.agreement.vehicles, 1)
