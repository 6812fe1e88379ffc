"""The last words on a recording's clock: `--start`, the containers' own, and the line that says which counted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcmot.errors import McmotError
from mcmot.footage.clips import Clip
from mcmot.footage.local_time import ClockOptions, Moment
from mcmot.footage.manifest import FROM_MANIFEST
from mcmot.footage.video_header import trusted_creation_time
from mcmot.tables.clock import LocalClock
from mcmot.tables.columns import repeated_text


def with_start(clips: Sequence[Clip], start: Moment) -> list[Clip]:
    """The only recording, moved so that its time 0 is `start`. Times from names keep their distances."""
    if len({clip.recording for clip in clips}) > 1:
        raise McmotError(
            "--start gives the time of the only recording, but the footage has several. Extract each apart, or list "
            "the files with their starts in a manifest."
        )
    if clips[0].clock_from == FROM_MANIFEST:
        raise McmotError("The manifest's `start` holds dates, so --start has nothing to give. Leave one of them out.")
    began = min(clip.start for clip in clips if clip.start is not None) if clips[0].dated else 0.0
    placed, seen = [], set()
    for clip in clips:
        own = 0.0 if clip.start is None and clip.camera not in seen else clip.start
        own = None if own is None else own - began + start.unix_seconds
        placed.append(replace(clip, start=own, dated=True, timezone=start.timezone, clock_from="--start"))
        seen.add(clip.camera)
    return placed


def with_creation_times(clips: Sequence[Clip], clock: ClockOptions) -> list[Clip]:
    """Videos with no clock take their containers', if every one of them can be trusted."""
    placed = []
    for clip in clips:
        if clip.dated or clip.image_frames or (began := trusted_creation_time(clip.files[0])) is None:
            return list(clips)
        start, zone, _ = clock.of_datetime(began, clip.location)
        placed.append(replace(clip, start=start, dated=True, timezone=zone, clock_from="the videos' creation times"))
    return placed


def describe_clock(clips: Sequence[Clip]) -> str:
    """Where the time came from, in one line."""
    dated = [clip for clip in clips if clip.dated and clip.start is not None]
    if not dated:
        return "Clock: unknown, so times count from the start of the footage. --start gives it."
    first = min(dated, key=lambda clip: clip.start or 0)
    began = LocalClock.of(np.array([first.start]), repeated_text(first.timezone, 1)).iso()[0]
    zone = {"": "in local time (no --timezone)", "UTC": "in UTC (--timezone shows local time)"}.get(first.timezone)
    sources = " and ".join(sorted({clip.clock_from for clip in dated}))
    lacking = len({clip.recording for clip in clips if not clip.dated})
    others = f" {lacking} recording(s) have none." if lacking else ""
    return f"Clock: from {sources}, {zone or f'in {first.timezone}'}; the footage begins at {began}.{others}"
