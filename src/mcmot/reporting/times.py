"""Moments as a reader is shown them: on the local clock where the footage has one."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mcmot.reporting.wording import elapsed
from mcmot.tables.clock import LocalClock, offset_name
from mcmot.tables.frames import Frames


class Times:
    """Writes the moments of some frames' recordings, with a date or an offset only where that tells them apart."""

    def __init__(self, frames: Frames) -> None:
        dated = frames.take(~np.isnan(frames.clock))
        dated = dated.take(np.lexsort((dated.time, dated.recording.codes)))
        self._clock = LocalClock.of(dated.clock, dated.timezone)
        # The clock is read many times, and only the frames at which it is set anew matter for that.
        settings = np.c_[dated.recording.codes, dated.timezone.codes, (dated.clock - dated.time).round(3)]
        self._frames = dated.take((np.diff(settings, axis=0, prepend=np.nan) != 0).any(axis=1))
        self._has_days = len(np.unique(self._clock.wall_seconds // 86400)) > 1
        self._has_offsets = len(np.unique(self._clock.offset_seconds)) > 1

    def texts(
        self, recording: str | pd.Series, time: ArrayLike, *, dated: bool = False, seconds: bool = True
    ) -> list[str]:
        """As in "08:14:45" or "2026-03-02 08:14:45"; with no clock, "4:05" into the recording."""
        time, texts = np.asarray(time, np.float64), []
        for stamp, own in zip(self._frames.local_clock(recording, time).iso().tolist(), time.tolist(), strict=True):
            day = f"{stamp[:10]} " * (dated or self._has_days)
            texts.append(
                day + stamp[11 : 19 if seconds else 16] + stamp[19:] * self._has_offsets if stamp else elapsed(own)
            )
        return texts

    def period(self, recording: str, start: float, end: float) -> str:
        """As in "07:45 to 08:45"."""
        first, last = self.texts(recording, [start, end], seconds=False)
        return f"{first} to {last.rpartition(' ')[2]}"

    def span(self) -> str | None:
        """From the first frame to the last, as in "Mon 2 Mar 2026, 08:14 to 09:30 (UTC+01:00)"."""
        if not len(self._clock.unix_seconds):
            return None
        ends = [self._clock.unix_seconds.argmin(), self._clock.unix_seconds.argmax()]
        first, last = (f"{own:%a} {own.day} {own:%b %Y, %H:%M}" for own in pd.DatetimeIndex(self._clock.wall[ends]))
        offsets = dict.fromkeys(f"UTC{offset_name(own)}" for own in self._clock.offset_seconds[ends] if own == own)
        zone = f" ({', then '.join(offsets)})" if offsets else ""
        return f"{first} to {last if self._has_days else last[-5:]}{zone}"
