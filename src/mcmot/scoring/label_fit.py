"""Whether labels belong to the boxes that they are to score, and the likely cause where they do not."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from mcmot.errors import McmotError
from mcmot.scoring.comparison import Comparison
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames

log = logging.getLogger(__name__)

SAMPLED_CAMERAS = 4
SAMPLED_BOXES = 20_000  # of each camera
MIN_EVIDENCE = 20  # boxes; fewer may overlap, or fail to, by chance
MIN_UNLABELLED = 100  # boxes; fewer may be a quiet camera's false ones
_USUAL_SCALES = (1 / 3, 1 / 2, 2 / 3, 3 / 4, 4 / 3, 3 / 2, 2, 3)

Sample = list[tuple[Boxes, Boxes, np.ndarray]]  # a camera's boxes, its labels, and the frames that count


def check_labels(boxes: Boxes, labels: Boxes, frames: Frames | None, origin: str) -> None:
    """Refuse labels that name no camera of the boxes, or whose frames or scale clearly do not fit them."""
    if not len(labels):
        raise McmotError(f"{origin} holds no labelled box.")
    box_rows, label_rows = boxes.camera_rows(), labels.camera_rows()
    seen = box_rows if frames is None else frames.camera_rows()
    if not seen:
        return
    shared = [key for key in label_rows if key in seen]
    if not shared:
        raise McmotError(f"{origin} names no camera of this footage. {_naming_cause(label_rows, seen)}")
    fate = "count as missed" if frames is None else "are not scored"
    theirs, ours = ([f"{camera} of {recording}" for recording, camera in keys] for keys in (label_rows, seen))
    check_lacking(theirs, ours, f"{origin} labels camera", fate)
    sample: Sample = []
    for key in sorted(set(shared) & set(box_rows), key=lambda key: (-len(label_rows[key]), key))[:SAMPLED_CAMERAS]:
        own = _earliest(boxes, box_rows[key])
        looked_at = own.frame if frames is None else frames.frame[seen[key]]
        sample.append((own, _earliest(labels, label_rows[key]), looked_at[looked_at <= own.frame.max()]))
    cause = _misfit(sample, origin)
    if cause is None and frames is not None:
        cause = _outside(labels, frames, [(label_rows[key], seen[key]) for key in shared])
    if cause is not None:
        raise McmotError(f"{origin} does not fit this footage: {cause}")
    both = (key for key in shared if key in box_rows)
    if partly := [key for key in both if _is_partial(boxes.frame[box_rows[key]], labels.frame[label_rows[key]])]:
        log.warning(
            f"{origin} covers only part of the time of camera {camera_list(partly)}. Most boxes there lie before its "
            "first label or after its last, and count as false. Use only the labelled stretch of the footage."
        )
    if frames is None and sample and (step := _skipping_step(*sample[0][:2])):
        log.warning(
            f"The tracks have boxes on one frame in {step}, and {origin} labels those between, which count as missed. "
            f"To score only the frames that were looked at, `mcmot import` the boxes with --every {step}."
        )


def check_lacking(labelled: Sequence[str], tracked: Sequence[str], opening: str, fate: str) -> None:
    """Name what has labels but no tracks. Refuse it where a name of the tracks differs in case or spaces alone."""

    def plain(name: str) -> str:
        return "".join(name.casefold().split())

    known = set(tracked)
    lacking, spellings = [name for name in labelled if name not in known], {plain(name): name for name in tracked}
    if twins := [name for name in lacking if plain(name) in spellings]:
        raise McmotError(f"{opening} {twins[0]}, but the tracks have {spellings[plain(twins[0])]}. Spell them alike.")
    if lacking:
        log.warning(f"{opening} {some(lacking)}, which the tracks lack. Those labels {fate}.")


def camera_list(cameras: Iterable[tuple[str, str]]) -> str:
    """(recording, camera) pairs in words."""
    return some(f"{camera} of {recording}" for recording, camera in cameras)


def some(names: Iterable[str], limit: int = 12) -> str:
    """The first few distinct names, in words."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:limit]) + (f" and {len(distinct) - limit} more" if len(distinct) > limit else "")


def _naming_cause(labelled: Iterable[tuple[str, str]], seen: Iterable[tuple[str, str]]) -> str:
    for position, column in enumerate(("recording", "camera")):
        theirs, ours = [key[position] for key in labelled], [key[position] for key in seen]
        if not set(theirs) & set(ours):
            return (
                f"Its `{column}` column has {some(map(repr, theirs))}, but the footage has {some(map(repr, ours))}. "
                f"Give this footage's labels, or make the names equal (`extract` takes --{column})."
            )
    return f"It has camera {camera_list(labelled)}, but the footage has camera {camera_list(seen)}."


def _earliest(boxes: Boxes, rows: np.ndarray) -> Boxes:
    return boxes.take(rows[np.argsort(boxes.frame[rows], kind="stable")[:SAMPLED_BOXES]])


def _is_partial(box_frame: np.ndarray, label_frame: np.ndarray) -> bool:
    beyond = int(((box_frame < label_frame.min()) | (box_frame > label_frame.max())).sum())
    return beyond >= MIN_UNLABELLED and 2 * beyond > len(box_frame)


def _skipping_step(boxes: Boxes, labels: Boxes) -> int:
    """The step at which a camera's boxes lie, if labels lie in between; else 0."""
    seen = np.unique(boxes.frame)
    step = int(np.gcd.reduce(np.diff(seen))) if len(seen) >= MIN_EVIDENCE else 1
    return step if ((labels.frame - seen[0]) % step).any() else 0


def _outside(labels: Boxes, frames: Frames, cameras: list[tuple[np.ndarray, np.ndarray]]) -> str | None:
    """The cause, where the labels lie off the frames that were looked at, in time or in space."""
    if not any(np.isin(labels.frame[true], frames.frame[seen]).any() for true, seen in cameras):
        true, seen = cameras[0]
        theirs, ours = (some(map(str, np.unique(frame)), 3) for frame in (labels.frame[true], frames.frame[seen]))
        return (
            f"no label is on a frame that was looked at. Its frames are {theirs}; those looked at are {ours}. "
            "Number the source's frames from 1."
        )
    beyond = np.concatenate([(labels.xywh[true, :2] >= frames.size[seen].max(axis=0)).any(1) for true, seen in cameras])
    if beyond.mean() > 0.25:
        width, height = frames.size[cameras[0][1][0]]
        return (
            f"{beyond.mean():.0%} of its boxes lie outside the {width}x{height} frame. Were they drawn at another size?"
        )
    return None


def _misfit(sample: Sample, origin: str) -> str | None:
    """The cause, where hardly a label lies on a box but a usual mistake explains it. A lesser doubt is logged."""
    if min(sum(len(own) for own, _, _ in sample), sum(len(true) for _, true, _ in sample)) < MIN_EVIDENCE:
        return None
    as_given = _overlapping_share(sample, [true for _, true, _ in sample])
    if as_given >= 0.6:
        return None
    mended, cause = max((_overlapping_share(sample, tables), cause) for cause, tables in _usual_mistakes(sample))
    evidence = f"{as_given:.0%} of its boxes overlap one of the footage's"
    if mended >= max(0.5, 1.5 * as_given):
        message = f"{evidence}, but {mended:.0%} would if {cause}"
        if mended >= 4 * as_given:
            return message
        log.warning("%s may not fit this footage: %s", origin, message)
    elif as_given < 0.05:
        ours = np.median(np.concatenate([own.xywh[:, 2] for own, _, _ in sample]))
        theirs = np.median(np.concatenate([true.xywh[:, 2] for _, true, _ in sample]))
        if not 1 / 3 < theirs / ours < 3:
            return f"its boxes are about {theirs:.3g} wide, and the footage's {ours:.3g}. Give both in pixels."
        log.warning("%s may be for other footage: only %s.", origin, evidence)
    return None


def _overlapping_share(sample: Sample, tables: list[Boxes]) -> float:
    """Matches, as a share of the most that there could be."""
    matches = most = 0
    for (own, _, looked_at), true in zip(sample, tables, strict=True):
        true = true.take(np.isin(true.frame, looked_at))
        matches += Comparison(own, true).count(np.arange(len(own))).matches
        most += min(len(true), len(own))
    return matches / max(most, MIN_EVIDENCE)


def _usual_mistakes(sample: Sample) -> Iterator[tuple[str, list[Boxes]]]:
    """Each mistake in words, with the labels as they would be without it."""
    tables = [true for _, true, _ in sample]

    def moved(matrix: np.ndarray) -> list[Boxes]:
        return [replace(true, xywh=true.xywh @ matrix) for true in tables]

    ours = np.concatenate([own.xywh[:, :2] + own.xywh[:, 2:] for own, _, _ in sample]).max(axis=0)
    theirs = np.concatenate([true.xywh[:, :2] + true.xywh[:, 2:] for true in tables]).max(axis=0)
    for x, y in (ours / np.maximum(theirs, 1e-9), *((scale, scale) for scale in _USUAL_SCALES)):
        yield (
            f"their scale were {x:.3g} by {y:.3g} times as large. Give them in the source's pixels.",
            moved(np.diag([x, y, x, y])),
        )
    yield "`w` and `h` were the far corner. Give the width and height.", moved(np.eye(4) - np.eye(4, k=2))
    yield "`x` and `y` were the centre. Give the top-left corner.", moved(np.eye(4) - np.eye(4, k=-2) / 2)

    first_box, first_label = int(sample[0][0].frame[0]), int(tables[0].frame[0])
    for shift in {-1, 1, first_box - first_label} - {0}:
        shifted = [replace(true, frame=true.frame + shift) for true in tables]
        yield f"their frames were moved by {shift:+d}. Number the source's frames from 1.", shifted
    ratio = sample[0][0].frame[-1] / tables[0].frame[-1]
    if (every := round(ratio)) > 1:
        spread = [replace(true, frame=(true.frame - 1) * every + 1) for true in tables]
        yield f"their frames were {every} apart. Number the source's frames, not the sampled ones.", spread
    if (every := round(1 / ratio)) > 1:
        kept = [true.take((true.frame - 1) % every == 0) for true in tables]
        packed = [replace(true, frame=(true.frame - 1) // every + 1) for true in kept]
        yield f"only one of their frames in {every} were counted. Number both tables by the source's frames.", packed
