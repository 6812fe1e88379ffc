"""Getting the most from a detector with no training: its input size, the scale of its scores, and mistaken classes."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from mcmot.adaptation.agreement import FOUND_SCORE
from mcmot.adaptation.trials import BYSTANDERS, WEAK_SCORE, Bench, Trial, classes_named
from mcmot.config.extraction import VEHICLE_CLASSES
from mcmot.models.detection import CAR, shifted

# Detectors do best on vehicles with a side of about this many pixels or somewhat more.
_BEST_SIDE = 45
_LEAST_SIZE, _MOST_SIZE = 128, 1920
# Scores are never raised so far that a box of less than this is kept, since nothing confirms those that stand still.
_LEAST_KEPT_SCORE = 0.07
# Vehicles that hide each other can pass for doubles, so scores are lowered only where those are many.
_LEAST_LOWERING_GAIN, _LEAST_LOWERED_QUALITY = 0.25, 0.4
_LEAST_DOUBLES = 15
_TRAVELLERS = (*VEHICLE_CLASSES, *BYSTANDERS, "train", "boat")
_MISTAKEN_SCORE, _MISTAKEN_SHARE = 0.25, 0.1


def rescaled(bench: Bench, trial: Trial, *, may_raise: bool) -> Trial:
    """With scores shifted so that the best threshold is the tracker's own, where that makes a clear difference."""
    lowest, highest = (_LEAST_KEPT_SCORE, FOUND_SCORE) if may_raise else (FOUND_SCORE, 0.98)
    cuts = np.arange(logit(lowest), logit(highest), 0.1)
    quality = np.array([trial.agreement.quality(expit(cut)) for cut in cuts])
    least_gain = 0 if may_raise else max(_LEAST_LOWERING_GAIN, _LEAST_DOUBLES / trial.agreement.vehicles)
    if quality.max() < trial.agreement.quality() + max(2 * trial.margin, least_gain):
        return trial
    if not may_raise and quality.max() < _LEAST_LOWERED_QUALITY:  # It is blind here, not overconfident.
        return trial
    shift = round(float(logit(FOUND_SCORE) - np.median(cuts[quality >= quality.max() - 0.03])), 2)
    found = [own._replace(score=shifted(own.score, shift)) for own in trial.found]
    return Trial.of(replace(trial.detector, score_shift=trial.detector.score_shift + shift), found, bench.traffic)


def best_teacher(bench: Bench, trial: Trial, *, may_resize: bool) -> Trial:
    """The size and classes with which the detector sees most, however faintly."""
    best = trial
    for size in _sizes(bench, trial) if may_resize else ():
        other = bench.trial(replace(trial.detector, size=size))
        if _worth(other) > _worth(best) + min(trial.margin, 0.1):
            best = other
    if best.agreement.found(FOUND_SCORE) < 0.8 and (mistaken := _mistaken_classes(bench, trial)):
        classes = tuple(sorted({*trial.detector.classes, *mistaken}))
        for size in {trial.detector.size, best.detector.size}:
            other = bench.trial(replace(trial.detector, size=size, classes=classes, car_classes=mistaken))
            best = max(best, other, key=_worth)
    return best


def _worth(trial: Trial) -> float:
    return float(np.mean([trial.agreement.found(WEAK_SCORE), *map(trial.agreement.quality, (0.07, FOUND_SCORE))]))


def _sizes(bench: Bench, trial: Trial) -> list[int]:
    """Two more to try, towards that at which the movers have the best side."""
    size, frames = trial.detector.size, bench.frames
    if trial.detector.weights.card["fixed_shape"]:
        return []
    wanted = _BEST_SIDE / bench.traffic.usual_side / size
    factors = (1.5, 2) if wanted > 1.2 else (0.75, 1.5) if wanted > 0.5 else (0.5, wanted)
    most = max(size, min(_MOST_SIZE, 2 * max(frames[0].image.shape)))
    sizes = (int(np.clip(round(size * factor / 32) * 32, _LEAST_SIZE, most)) for factor in factors)
    return [other for other in dict.fromkeys(sizes) if other != size]


def _mistaken_classes(bench: Bench, trial: Trial) -> tuple[int, ...]:
    """What cannot drive but is seen to: from straight above, a car is a `cell phone` to a detector trained on COCO."""
    detector, names = trial.detector, trial.detector.weights.card["names"]
    others = set(range(len(names))) - {*detector.classes} - classes_named(detector, _TRAVELLERS)
    tracks_cars = bool(classes_named(detector, [CAR]) & {*detector.classes})
    # With no sign that any mover is a vehicle, they may well be something else.
    if not tracks_cars or not others or trial.agreement.found(WEAK_SCORE) < _MISTAKEN_SHARE:
        return ()
    found = bench.trial(replace(detector, classes=tuple(sorted({*others, *detector.classes})))).found
    seen = Counter(name for own in found for name in own.take(own.score >= _MISTAKEN_SCORE).label)
    mistaken = []
    for number in (number for number in sorted(others) if seen[names[number]] > 1):
        alone = [own.take(np.array([name == names[number] for name in own.label], bool)) for own in found]
        agreement = bench.traffic.agreement(alone)
        on_movers = ((agreement.score >= _MISTAKEN_SCORE) & (agreement.gain > 0)).sum() / seen[names[number]]
        if agreement.quality(_MISTAKEN_SCORE) >= _MISTAKEN_SHARE and on_movers >= 0.6:
            mistaken.append(number)
    return tuple(mistaken)
