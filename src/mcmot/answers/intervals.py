"""Intervals on the local clock, and how much of each one every camera filmed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mcmot.answers.visits import clock_text
from mcmot.errors import McmotError
from mcmot.tables.frames import Frames, filmed_steps

MAX_COUNT_ROWS = 5_000_000
VIEW = ["recording", "camera"]
INTERVAL = ["start_time", "end_time", "start", "end", "seconds_filmed"]


@dataclass(frozen=True, eq=False)
class Intervals:
    """Every interval in which a camera was looked at, by recording, camera and time."""

    table: pd.DataFrame  # the columns VIEW and INTERVAL

    @classmethod
    def of(cls, frames: Frames, seconds: float) -> Self:
        """Intervals begin at multiples of `seconds` on the local clock, or since the start where that is unknown."""
        check_interval(seconds)
        filmed, tables, rows_so_far = frames.seconds_filmed(), [], 0
        for recording, rows in pd.Series(filmed).groupby(frames.recording, observed=True).indices.items():
            own, own_filmed = frames.take(rows), filmed[rows]
            edges = _edges(own, str(recording), seconds)
            text = clock_text(
                own, pd.Series(own.recording[np.zeros(len(edges), int)]), pd.Series(edges), seconds % 1 > 0
            ).to_numpy()
            for (_, camera), seen in own.camera_rows().items():
                time = own.time[seen]
                looked_at = _seconds_within(edges, time, filmed_steps(time)) > 0.0005
                looked_at[np.searchsorted(edges, time.round(3), "right") - 1] = True
                at = np.flatnonzero(looked_at)
                check_size(rows_so_far := rows_so_far + len(at))
                within = _seconds_within(edges, time, own_filmed[seen])[at].round(3)
                columns = (recording, camera, edges[at], edges[at + 1], text[at], text[at + 1], within)
                tables.append(pd.DataFrame(dict(zip(VIEW + INTERVAL, columns, strict=True))))
        return cls(pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=VIEW + INTERVAL))

    def rows_of(self, events: pd.DataFrame) -> np.ndarray:
        """(N,) the row of each event's camera in which its `time` falls, or else the last one before it."""
        rows, cameras = np.zeros(len(events), np.int64), self.table.groupby(VIEW).indices
        start, time = self.table["start_time"].to_numpy(), events["time"].to_numpy()
        for camera, own in events.groupby(VIEW, observed=True).indices.items():
            listed = cameras[camera]
            rows[own] = listed[(np.searchsorted(start[listed], time[own], "right") - 1).clip(0)]
        return rows

    def listed(self, kinds: pd.DataFrame) -> pd.DataFrame:
        """Each interval with each of its camera's `kinds`, and its number as `interval`."""
        sizes = self.table[VIEW].value_counts().mul(kinds[VIEW].value_counts(), fill_value=0)
        check_size(sizes.sum())
        return (
            self.table.reset_index(names="interval").astype(dict.fromkeys(VIEW, str)).merge(kinds.astype(str), on=VIEW)
        )

    def counted(self, events: pd.DataFrame, kinds: pd.DataFrame) -> pd.DataFrame:
        """How many events of each of a camera's `kinds` fell in each of its intervals, zeros included."""
        names = [name for name in kinds.columns if name not in VIEW]
        seen = events.assign(interval=self.rows_of(events)).groupby(["interval", *names], observed=True).size()
        seen = seen.reset_index(name="count").astype(dict.fromkeys(names, str))
        table = self.listed(kinds).merge(seen, how="left")
        table["count"] = table["count"].fillna(0).astype(int)
        return table[[*VIEW, *names, *INTERVAL[:2], "count", *INTERVAL[2:]]]


def check_interval(seconds: float) -> None:
    if not 0 < seconds < np.inf:
        raise McmotError(f"--interval-seconds must be above 0, not {seconds}.")


def check_size(rows: float) -> None:
    if rows > MAX_COUNT_ROWS:
        raise McmotError(
            f"The counts would pass the limit of {MAX_COUNT_ROWS:,} rows. Give a longer --interval-seconds."
        )


def _edges(frames: Frames, recording: str, seconds: float) -> np.ndarray:
    """The times in one recording at which its clock shows a multiple of `seconds`, from before it to after it."""

    def shown(time: np.ndarray) -> np.ndarray:
        wall = frames.local_clock(recording, time).wall_seconds
        return np.where(np.isnan(wall), time, wall)

    time = np.unique(frames.time)
    first, last = time[0], time[-1] + max(np.diff(time).max(initial=1.0), 1.0)
    check_size((last - first) / seconds)
    # When clocks change, the edges before and after that moment are two series. So they are a day either side.
    probes = np.r_[time, first - seconds, last + seconds]
    edges = []
    for ahead in np.unique((shown(probes) - probes).round(3)):
        series = np.arange((first + ahead) // seconds - 2, (last + ahead) // seconds + 4) * seconds - ahead
        edges.append(series[np.abs(shown(series) - series - ahead) < 0.002])
    return np.unique(np.concatenate(edges).round(6 if np.isnan(frames.clock).all() else 3)) + 0.0


def _seconds_within(edges: np.ndarray, time: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """How much of each interval is covered by frames that each last `seconds` from their `time`."""
    frame = (np.searchsorted(time, edges, "right") - 1).clip(0)
    return np.diff(np.r_[0, seconds.cumsum()][frame] + (edges - time[frame]).clip(0, seconds[frame]))
