"""Laying a camera's files out in time."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np

from mcmot.errors import McmotError
from mcmot.footage.clips import Clip, File
from mcmot.footage.local_time import Moment
from mcmot.tables.clock import LocalClock
from mcmot.tables.columns import text_column

log = logging.getLogger(__name__)

# A file that was last written this near to its end still has the recorder's own modification time.
_WRITTEN_SECONDS = 600
_JOIN_SECONDS = 3


def clip_starts(clips: Sequence[Clip], seconds: Sequence[float]) -> list[float]:
    """When each clip begins. Two of a camera that mostly cover the same time are refused."""
    cameras: dict[tuple[str, str], list[int]] = {}
    for n, clip in enumerate(clips):
        cameras.setdefault((clip.recording, clip.camera), []).append(n)
    starts = [0.0] * len(clips)
    for rows in cameras.values():
        own, lengths = [clips[n] for n in rows], [seconds[n] for n in rows]
        if own[0].start is None and own[0].dated:
            raise McmotError(f"{own[0].location} is the first file of camera {own[0].camera}, so it needs a `start`.")
        end = 0.0
        for n, delay in zip(rows, _repeat_delays(own, lengths), strict=True):
            start = clips[n].start
            starts[n] = end if start is None else start + delay
            end = starts[n] + seconds[n]
        for one, later in pairwise(sorted((n for n in rows if seconds[n]), key=starts.__getitem__)):
            if starts[later] <= starts[one] + seconds[one] / 2:
                raise McmotError(_overlap(clips[one], clips[later], starts[later] - starts[one], seconds[one]))
    return starts


def _overlap(one: Clip, later: Clip, apart: float, seconds: float) -> str:
    mend = "Check `start` and `camera`."
    if "names" in one.clock_from:
        mend = "If they are different cameras, give each its own folder; if one is a copy, move it."
    if one.image_frames and not one.image_times:
        mend += " If the images were filmed faster, give --image-fps."
    if one.dated and not one.timezone:
        mend += " If the clocks went back that night, give --timezone."
    return (
        f"{later.location} starts {apart:g} s after {one.location}, which is {seconds:g} s long, "
        f"in camera {one.camera}. {mend}"
    )


def _repeat_delays(clips: Sequence[Clip], seconds: Sequence[float]) -> list[float]:
    """For each clip of a camera, 0, or its `repeat_seconds` if it was filmed in the second of two like-named hours.

    The file's modification time tells, else the file that it joins on to, else that its first reading is taken.
    """
    delays = [0.0] * len(clips)
    unsure = sorted((n for n, clip in enumerate(clips) if clip.repeat_seconds), key=lambda n: clips[n].start or 0)
    if not unsure:
        return delays
    spans = [(c.start, c.start + s) for c, s in zip(clips, seconds, strict=True) if c.start and not c.repeat_seconds]
    guessed: list[int] = []
    while unsure:
        begins, ends = np.reshape(spans, (-1, 2)).T
        scores = np.array([_fit(clips[n], seconds[n], begins, ends) for n in unsure])
        surest = int(np.ptp(scores, axis=1).argmax())
        n = unsure.pop(surest)
        if not np.ptp(scores[surest]):
            guessed.append(n)
        delays[n] = clips[n].repeat_seconds * int(scores[surest].argmax())
        start = (clips[n].start or 0) + delays[n]
        spans.append((start, start + seconds[n]))
    if guessed:
        _say_guessed(clips[guessed[0]].files[0])
    return delays


def _fit(clip: Clip, seconds: float, begins: np.ndarray, ends: np.ndarray) -> list[int]:
    """How well each of a clip's two readings fits among the clips that have their place."""
    scores = []
    for start in (clip.start or 0) + np.array([0, clip.repeat_seconds]):
        is_taken = (
            np.minimum(ends, start + seconds) - np.maximum(begins, start) > min(_JOIN_SECONDS, seconds / 2)
        ).any()
        joins = (np.abs(np.r_[ends - start, begins - start - seconds]) <= _JOIN_SECONDS).any()
        scores.append(4 * _was_written_at(clip.files[-1], start + seconds) - 2 * int(is_taken) + int(joins))
    return scores


def _was_written_at(file: File, unix_seconds: float) -> bool:
    return bool(abs(file.modified_ns / 1e9 - unix_seconds) <= _WRITTEN_SECONDS)


def _say_guessed(file: File) -> None:
    log.warning(
        f"The clocks showed the time of {file.location} twice that night, and nothing tells which is meant, so it "
        "counts as the first. A manifest whose `start` has offsets settles it."
    )


def snapshot_clips(blank: Clip, images: Sequence[tuple[File, Moment]]) -> list[Clip]:
    """One camera's timed images as clips like `blank`: one for each folder and day, so that days can be added."""
    times = _spread(_first_or_second(images))
    order = sorted(range(len(images)), key=times.__getitem__)

    zones = text_column([moment.timezone for _, moment in images])
    days = (LocalClock.of(np.array(times), zones).wall_seconds // 86400).tolist()

    def clip_of(n: int) -> tuple[object, ...]:
        file, moment = images[n]
        return file.location.path.rpartition("/")[0], moment.timezone, days[n]

    clips = []
    for _, group in groupby(order, clip_of):
        rows = list(group)
        clip = replace(
            blank,
            files=tuple(images[n][0] for n in rows),
            image_frames=tuple(range(1, len(rows) + 1)),
            image_times=tuple(round(times[n] - times[rows[0]], 6) for n in rows),
            start=times[rows[0]],
            timezone=images[rows[0]][1].timezone,
        )
        clips.append(clip)
    return clips


def _first_or_second(images: Sequence[tuple[File, Moment]]) -> list[float]:
    """Each image's time. In the hour that comes twice, its modification time tells, or that a name comes twice."""
    times = [moment.unix_seconds for _, moment in images]
    unsure = [n for n, (_, moment) in enumerate(images) if moment.repeat_seconds]
    namesakes, seen, guessed = Counter(times[n] for n in unsure), set(), None
    for n in unsure:
        file, (first, _, repeat_seconds) = images[n]
        if _was_written_at(file, first):
            continue
        if _was_written_at(file, first + repeat_seconds) or (namesakes[first] == 2 and first in seen):
            times[n] += repeat_seconds
        elif namesakes[first] != 2:
            guessed = guessed or file
        seen.add(first)
    if guessed:
        _say_guessed(guessed)
    return times


def _spread(times: Sequence[float]) -> list[float]:
    """Images that share a time, in their order, spread evenly over its second, or its minute if no name has seconds."""
    counts, seen = Counter(times), Counter[float]()
    unit = 60 if all(time % 60 == 0 for time in counts) else 1 if all(time % 1 == 0 for time in counts) else 0.001
    spread = []
    for time in times:
        spread.append(time + unit * seen[time] / counts[time])
        seen[time] += 1
    return spread
