"""Cameras whose counts should not be trusted, told from their own tracks."""

from typing import NamedTuple

import numpy as np

from mcmot.answers.cameras import Observed
from mcmot.answers.outlook import WAY_POINTS

_LEAST_TRACKS = 8
_GLIMPSED_SHARE = 0.5
_BROKEN_SHARE = 0.65
_MANY_FRAGMENTS = 3


class Finding(NamedTuple):
    """Why one camera's counts are in doubt."""

    recording: str
    camera: str
    text: str


def doubt(observed: Observed) -> str:
    """What is wrong with a camera's tracks and what would mend it, or ""."""
    passages = observed.passages
    sightings = np.diff(passages.trails.starts)[passages.passes] - 2 * WAY_POINTS
    is_broken = passages.lost.any(axis=0) | (passages.fragments >= _MANY_FRAGMENTS)
    moving = len(sightings) + passages.glimpses
    if moving < _LEAST_TRACKS:
        return ""
    if (glimpsed := ((sightings <= 2).sum() + passages.glimpses) / moving) > _GLIMPSED_SHARE:
        return (
            f"Its frames are too sparse to count from: at one in {observed.filming.period:.3g} s, {glimpsed:.0%} of "
            "its moving vehicles were seen only once or twice. Sample more frames, with a higher --fps."
        )
    if len(sightings) >= _LEAST_TRACKS and (broken := is_broken[passages.passes].mean()) > _BROKEN_SHARE:
        return (
            f"Its tracks are too broken to count from: {broken:.0%} begin or end in mid view, or came in many pieces. "
            "See with `mcmot render` whether the detector misses vehicles, or sample more frames."
        )
    return ""
