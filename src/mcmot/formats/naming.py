"""Which recording and camera a file's boxes belong to, where its rows do not say."""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from mcmot.errors import McmotError
from mcmot.formats.names import respelled
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import text_column
from mcmot.tables.frames import Frames

Names = tuple[str, str]  # recording and camera
Role = Literal["boxes", "tracks", "labels"]  # what a file is read as; tracks and labels need ids


@dataclass(frozen=True)
class Setting:
    """What the caller knows about the footage that a file describes."""

    frames: Frames | None = None
    frame_size: tuple[int, int] | None = None
    recording: str | None = None
    camera: str | None = None
    tracks: Boxes | None = None  # a bare table, whose cameras stand in for those of `frames`
    role: Role = "boxes"

    @cached_property
    def cameras(self) -> dict[Names, np.ndarray]:
        """The rows of `frames`, or else of `tracks`, for each (recording, camera)."""
        known = self.tracks if self.frames is None else self.frames
        return {} if known is None else known.camera_rows()

    def cameras_of(self, recording: str) -> list[str]:
        return [camera for own, camera in self.cameras if own == recording]

    def choose(self, said: Names, hints: Names, all_hints: Set[Names]) -> Names:
        """Complete the names that rows `said`, where "" is missing.

        The caller's names come first, then the one camera of `frames` that fits, then the file's `hints`.
        `all_hints` are those of every file being read: what they keep apart is never given one name.
        """
        if not any(said) and bool(self.recording) != bool(self.camera):
            self._check_kept_apart(hints, all_hints)
        recording, camera = said[0] or self.recording, said[1] or self.camera
        one_recording = len({own[0] for own in all_hints}) == 1
        fitting = [own for own in self.cameras if recording in (None, own[0]) and camera in (None, own[1])]
        found = (
            [own for own in fitting if own == hints]
            or [own for own in fitting if own[1] == hints[1] and (one_recording or hints[0] == hints[1])]
            or [own for own in fitting if own[0] == hints[0] == hints[1]]
            or (fitting if len(all_hints) == 1 else [])
        )
        if len(found) == 1:
            return found[0]
        if one_recording and len(recordings := {own[0] for own in self.cameras}) == 1:
            recording = recording or recordings.pop()
        return recording or hints[0], camera or hints[1]

    def _check_kept_apart(self, hints: Names, all_hints: Set[Names]) -> None:
        flag, kept = ("--recording", 1) if self.recording else ("--camera", 0)
        if twins := sorted("/".join(own) for own in all_hints if own != hints and own[kept] == hints[kept]):
            raise McmotError(
                f"{flag} would make one camera of {'/'.join(hints)} and {twins[0]}. Leave it out, or give both "
                "--recording and --camera if they are one."
            )


def named(boxes: Boxes, hints: Names, all_hints: Set[Names], setting: Setting) -> Boxes:
    """The boxes with a name in place of each "", and with names spelled as the footage spells them."""
    written = [list(column.categories) for column in (boxes.recording, boxes.camera)]
    recordings, cameras = (respelled(written[n], {own[n] for own in setting.cameras}) for n in (0, 1))
    if "" not in recordings + cameras and [recordings, cameras] == written:
        return boxes
    rows, keys = pd.factorize(boxes.recording.codes.astype(np.int64) * len(cameras) + boxes.camera.codes)
    said = [(recordings[key // len(cameras)], cameras[key % len(cameras)]) for key in keys]
    chosen = [own if all(own) else setting.choose(own, hints, all_hints) for own in said]
    recording, camera = (text_column([own[n] for own in chosen])[rows] for n in (0, 1))
    return replace(boxes, recording=recording, camera=camera)
