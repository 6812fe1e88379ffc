"""The frames table: one row for each frame looked at, with or without boxes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from mcmot.tables.boxes import Boxes, arrow_column
from mcmot.tables.columns import Columns, repeated_text, text_column


@dataclass(frozen=True, eq=False)
class Frames(Columns):
    """F frames as columns, in rising order within a camera."""

    time: np.ndarray  # (F,) seconds since the recording began
    source: pd.Categorical  # the video or image that holds the pixels; "" for imported boxes
    source_frame: np.ndarray  # (F,) int64: the frame's number in that file, from 1
    size: np.ndarray  # (F, 2) int64: width and height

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
        """From a table that `to_arrow` made."""
        texts = ("recording", "camera", "source")
        return cls(
            **{name: text_column(table[name].dictionary_encode().to_pandas()) for name in texts},
            **{name: np.asarray(table[name]) for name in ("frame", "time", "source_frame")},
            size=np.column_stack([np.asarray(table["width"]), np.asarray(table["height"])]),
        )

    def rows_of(self, boxes: Columns) -> np.ndarray:
        """(N,) the row of each box's frame, or -1 where it is not here."""
        rows, cameras = np.full(len(boxes), -1), self.camera_rows()
        for camera, own in boxes.camera_rows().items():
            if (seen := cameras.get(camera)) is not None:
                nearest = seen[np.searchsorted(self.frame[seen], boxes.frame[own]).clip(max=len(seen) - 1)]
                rows[own] = np.where(self.frame[nearest] == boxes.frame[own], nearest, -1)
        return rows

    def to_arrow(self) -> pa.Table:
        """The documented columns."""
        names = ("recording", "camera", "frame", "time", "source", "source_frame")
        columns = {name: arrow_column(getattr(self, name)) for name in names}
        return pa.table({**columns, "width": self.size[:, 0], "height": self.size[:, 1]})

    def to_pandas(self) -> pd.DataFrame:
        """A DataFrame with one row a frame."""
        return self.to_arrow().to_pandas()

    def _repr_html_(self) -> str | None:
        return self.to_pandas()._repr_html_()


def _times_between(frame: np.ndarray, box_frame: np.ndarray, box_time: np.ndarray, source_fps: float) -> np.ndarray:
    """Times for all frames from those of the frames with boxes, carried on at their mean rate past both ends."""
    known, first = np.unique(box_frame, return_index=True)
    time = box_time[first]
    period = (time[-1] - time[0]) / (known[-1] - known[0]) if len(known) > 1 else 1 / source_fps
    return np.interp(frame, known, time) + (frame - np.clip(frame, known[0], known[-1])) * period
