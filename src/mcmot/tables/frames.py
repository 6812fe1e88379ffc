"""The frames table: one row for each frame looked at, with or without boxes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from mcmot.tables.boxes import Boxes, arrow_column
from mcmot.tables.clock import LocalClock, clock_from_arrow, clock_to_arrow
from mcmot.tables.columns import Columns, repeated_text, text_column

# A wait for the next frame is an outage if it is longer than the usual one both by this factor and by these seconds.
_OUTAGE_FACTOR, _OUTAGE_SECONDS = 2.5, 3.0
_USUAL_OF_STEPS = 15
_LATER_COLUMNS = {
    "clock": pa.scalar(None, pa.timestamp("us")),
    "timezone": pa.scalar(""),
    "dead": pa.scalar(False),
    "shift_x": pa.scalar(None, pa.float64()),
    "shift_y": pa.scalar(None, pa.float64()),
}


@dataclass(frozen=True, eq=False)
class Frames(Columns):
    """F frames as columns, in rising order within a camera."""

    time: np.ndarray  # (F,) seconds since the recording began
    source: pd.Categorical  # the video or image that holds the pixels; "" for imported boxes
    source_frame: np.ndarray  # (F,) int64: the frame's number in that file, from 1
    size: np.ndarray  # (F, 2) int64: width and height
    clock: np.ndarray  # (F,) Unix seconds, NaN where unknown
    timezone: pd.Categorical  # to show the clock in: see `mcmot.tables.clock`
    dead: np.ndarray  # (F,) bool: a placeholder, black or frozen picture, which is not filmed time
    shift: np.ndarray  # (F, 2) pixels that the scene has moved from the camera's usual pose, NaN where unknown

    @classmethod
    def without_pixels(
        cls, recording: str, camera: str, frame: np.ndarray, time: np.ndarray, size: tuple[int, int]
    ) -> Self:
        """One camera's frames, where no footage stands behind them."""
        count = len(frame)
        return cls(
            recording=repeated_text(recording, count),
            camera=repeated_text(camera, count),
            frame=frame,
            time=time,
            source=repeated_text("", count),
            source_frame=frame,
            size=np.tile(np.array(size, np.int64), (count, 1)),
            clock=np.full(count, np.nan),
            timezone=repeated_text("", count),
            dead=np.zeros(count, bool),
            shift=np.full((count, 2), np.nan),
        )

    @classmethod
    def covering(
        cls, boxes: Boxes, size: tuple[int, int], *, source_fps: float = 1, every: int = 1, last: int | None = None
    ) -> Self:
        """Frames 1, 1 + `every`, ... of each camera, up to `last` or else its recording's last box."""
        cameras = boxes.camera_rows()
        ends: dict[str, int] = {}
        for (recording, _), rows in cameras.items():
            ends[recording] = max(ends.get(recording, 0), int(boxes.frame[rows].max()))
        tables = []
        for (recording, camera), rows in cameras.items():
            frame = np.arange(1, (last or ends[recording]) + 1, every)
            time = (frame - 1) / source_fps
            if boxes.time is not None:
                time = _times_between(frame, boxes.frame[rows], boxes.time[rows], source_fps)
            tables.append(cls.without_pixels(recording, camera, frame, time, size))
        return cls.concat(tables)

    @classmethod
    def from_arrow(cls, table: pa.Table) -> Self:
        """From a table that `to_arrow` made. Those of format version 1 end at `height`."""
        for name, unknown in _LATER_COLUMNS.items():
            if name not in table.column_names:
                table = table.append_column(name, pa.repeat(unknown, len(table)))
        texts = ("recording", "camera", "source", "timezone")
        return cls(
            **{name: text_column(table[name].dictionary_encode().to_pandas()) for name in texts},
            **{name: np.asarray(table[name]) for name in ("frame", "time", "source_frame", "dead")},
            size=np.column_stack([np.asarray(table["width"]), np.asarray(table["height"])]),
            clock=clock_from_arrow(table["clock"]),
            shift=np.column_stack([np.asarray(table["shift_x"]), np.asarray(table["shift_y"])]),
        )

    def rows_of(self, boxes: Columns) -> np.ndarray:
        """(N,) the row of each box's frame, or -1 where it is not here."""
        rows, cameras = np.full(len(boxes), -1), self.camera_rows()
        for camera, own in boxes.camera_rows().items():
            if (seen := cameras.get(camera)) is not None:
                nearest = seen[np.searchsorted(self.frame[seen], boxes.frame[own]).clip(max=len(seen) - 1)]
                rows[own] = np.where(self.frame[nearest] == boxes.frame[own], nearest, -1)
        return rows

    def seconds_filmed(self) -> np.ndarray:
        """(F,) the filmed time that each frame stands for, from its own time on.

        That is the time to its camera's next frame; the usual such step before an outage and at the end; 0 if dead.
        """
        seconds = np.zeros(len(self))
        for rows in self.camera_rows().values():
            seconds[rows] = filmed_steps(self.time[rows])
        return np.where(self.dead, 0.0, seconds)

    def local_clock(self, recording: str | pd.Categorical | pd.Series | np.ndarray, time: np.ndarray) -> LocalClock:
        """The clock at (N,) seconds within a recording, or within each one's own. They need not be frames' times."""
        time = np.asarray(time, np.float64)
        names = repeated_text(recording, len(time)) if isinstance(recording, str) else pd.Categorical(recording)
        asked = pd.Series(time).groupby(names, observed=True).indices
        dated = np.flatnonzero(~np.isnan(self.clock))
        unix, zone = np.full(len(time), np.nan), np.full(len(time), -1)
        for name, own in pd.Series(dated).groupby(self.recording[dated], observed=True).indices.items():
            if (rows := asked.get(name)) is not None:
                known = dated[own][np.argsort(self.time[dated[own]], kind="stable")]
                last = known[(np.searchsorted(self.time[known], time[rows], side="right") - 1).clip(0)]
                unix[rows], zone[rows] = self.clock[last] + (time[rows] - self.time[last]), self.timezone.codes[last]
        return LocalClock.of(unix, pd.Categorical.from_codes(zone, self.timezone.categories))

    def to_arrow(self) -> pa.Table:
        """The documented columns."""
        names = ("recording", "camera", "frame", "time", "source", "source_frame")
        columns = {name: arrow_column(getattr(self, name)) for name in names}
        columns |= {"width": self.size[:, 0], "height": self.size[:, 1]}
        columns |= {"clock": clock_to_arrow(self.clock, self.timezone), "timezone": arrow_column(self.timezone)}
        shift_x, shift_y = (pa.array(values, pa.float64(), from_pandas=True) for values in self.shift.T)
        return pa.table({**columns, "dead": self.dead, "shift_x": shift_x, "shift_y": shift_y})

    def to_pandas(self) -> pd.DataFrame:
        """A DataFrame with one row a frame."""
        return self.to_arrow().to_pandas()

    def _repr_html_(self) -> str | None:
        return self.to_pandas()._repr_html_()


def filmed_steps(time: np.ndarray) -> np.ndarray:
    """From each of one camera's rising times to the next, with outages left out. A lone frame stands for a second."""
    if len(time) < 2:
        return np.ones(len(time))
    steps = np.diff(time)
    usual = pd.Series(steps).rolling(_USUAL_OF_STEPS, 1, center=True).quantile(0.5, "lower").to_numpy()
    is_outage = steps > np.maximum(_OUTAGE_FACTOR * usual, usual + _OUTAGE_SECONDS)
    return np.r_[np.where(is_outage, usual, steps), usual[-1]]


def _times_between(frame: np.ndarray, box_frame: np.ndarray, box_time: np.ndarray, source_fps: float) -> np.ndarray:
    """Times for all frames from those of the frames with boxes, carried on at their mean rate past both ends."""
    known, first = np.unique(box_frame, return_index=True)
    time = box_time[first]
    period = (time[-1] - time[0]) / (known[-1] - known[0]) if len(known) > 1 else 1 / source_fps
    return np.interp(frame, known, time) + (frame - np.clip(frame, known[0], known[-1])) * period
