"""A camera's clips as one timeline, from which its check reads a sample."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from mcmot.errors import McmotError
from mcmot.footage.clips import Clip, Picture
from mcmot.footage.images import read_image
from mcmot.footage.video import decode_frames
from mcmot.store.folder import Store
from mcmot.store.indexes import read_index


class SampledClip(NamedTuple):
    clip: Clip
    fingerprint: str
    frames: np.ndarray  # the numbers of those that may be looked at, a second or more apart


@dataclass(frozen=True)
class ClipTimeline:
    """See `mcmot.adaptation.sample.Timeline`."""

    store: Store
    clips: Sequence[SampledClip]  # in order of time

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(len(one.frames) for one in self.clips)])

    @property
    def length(self) -> int:
        return int(self._starts[-1])

    def locate(self, position: int) -> tuple[str, int]:
        number = int(np.searchsorted(self._starts, position, side="right")) - 1
        return self.clips[number].fingerprint, int(self.clips[number].frames[position - self._starts[number]])

    def read(self, positions: Sequence[int]) -> dict[int, np.ndarray]:
        wanted, images = np.array(positions, int), {}
        clip_of = np.searchsorted(self._starts, wanted, side="right") - 1
        for number in np.unique(clip_of):
            own = wanted[clip_of == number]
            frames = self.clips[number].frames[own - self._starts[number]]
            position_of = dict(zip(frames.tolist(), own.tolist(), strict=True))
            with suppress(McmotError):  # Extraction itself names what cannot be read.
                for frame, picture in self._pictures(self.clips[number], frames):
                    with suppress(McmotError):
                        images[position_of[frame]] = picture()
        return dict(sorted(images.items()))

    def _pictures(self, sampled: SampledClip, frames: np.ndarray) -> Iterator[tuple[int, Picture]]:
        clip = sampled.clip
        if not clip.image_frames:
            index = read_index(self.store, sampled.fingerprint).at_rate(clip.source_fps)
            return decode_frames(clip.location, index, frames, 2)
        files = (clip.files[row].location for row in np.searchsorted(clip.image_frames, frames))
        return zip(frames.tolist(), (partial(read_image, file) for file in files), strict=True)
