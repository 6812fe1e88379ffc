"""The traffic survey of some tracks: every table that the exports, the workbook and the report show."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mcmot.answers.cameras import CameraSurvey, Observed
from mcmot.answers.intervals import INTERVAL, VIEW, Intervals, check_interval
from mcmot.answers.lines import DIRECTIONS, speed_figures
from mcmot.answers.observing import batches, guessed_frames, observe
from mcmot.answers.peaks import QUARTER_SECONDS, peak_hours
from mcmot.answers.summary import Summary
from mcmot.answers.totals import travel_times
from mcmot.answers.trust import Finding, doubt
from mcmot.answers.visits import Runs, clock_text
from mcmot.config import Config, load_config
from mcmot.errors import McmotError
from mcmot.formats import Table, read_boxes
from mcmot.io.locations import Place
from mcmot.store.checks import DISTRUST
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import natural_key
from mcmot.tables.frames import Frames
from mcmot.tracks.folder import Tracks

log = logging.getLogger(__name__)

LEAST_RATE_SECONDS = 300  # an hourly rate from less footage would be a guess
_MOST_WARNINGS = 10
_TIMELESS = ("cameras", "passages", "crossings", "parked", "journeys", "totals", "findings", "classes")


@dataclass(frozen=True, eq=False)
class Survey:
    """Counts, movements, crossings and speeds, as DataFrames that are made when first asked for."""

    frames: Frames
    runs: Runs
    observed: dict[tuple[str, str], Observed]
    config: Config
    interval_seconds: float
    sized: bool = True  # whether the frames' size is known, which a bare box table's is not
    gaps: tuple[str, ...] = ()  # notes on footage and traffic that the tracks lack

    @classmethod
    def of(cls, tracks: Table, config: Place | Config | None = None, interval_seconds: float = 900) -> Self:
        """From a tracks folder, or a box table with ids. `config` stands in for the tracks' own."""
        check_interval(interval_seconds)
        given = None if config is None else load_config(config)
        if isinstance(tracks, Tracks) or (not isinstance(tracks, pd.DataFrame | Boxes) and Tracks.is_at(tracks)):
            folder = Tracks.open(tracks)
            survey = cls.of_batches(batches(folder), folder.frames, folder.config, interval_seconds)
            missed = [note for note in folder.notes[folder.gaps :] if note.endswith(DISTRUST)]
            survey = replace(survey, gaps=(*missed, *folder.notes[: folder.gaps]))
        else:
            boxes = read_boxes(tracks, need_ids=True)
            survey = replace(cls.of_batches([boxes], guessed_frames(boxes), Config(), interval_seconds), sized=False)
        return survey if given is None else survey.with_config(given)

    @classmethod
    def of_batches(cls, boxes: Iterable[Boxes], frames: Frames, config: Config, interval_seconds: float = 900) -> Self:
        """From tracks at hand, in one batch or in several that follow each other in time."""
        summary = Summary.of(boxes, frames)
        return cls(frames, summary.runs, observe(summary, frames), config, interval_seconds)

    def with_interval(self, seconds: float) -> Self:
        """The same vehicles by other intervals."""
        other = replace(self, interval_seconds=seconds)
        vars(other).update({name: vars(self)[name] for name in _TIMELESS if name in vars(self)})
        return other

    def with_config(self, config: Config) -> Self:
        """The same vehicles under other lines and names."""
        present = sorted({camera for _, camera in self.observed}, key=natural_key)
        if strangers := [name for name in config.cameras if name not in present]:
            fault = f"The config names the camera {strangers[0]!r}, but these tracks have {', '.join(present[:12])}."
            if len(strangers) == len(config.cameras):
                raise McmotError(fault)
            log.warning(fault)
        return replace(self, config=config)

    @cached_property
    def cameras(self) -> dict[tuple[str, str], CameraSurvey]:
        """By recording and camera."""
        return {view: CameraSurvey(own, self.config.camera(view[1])) for view, own in self.observed.items()}

    @cached_property
    def intervals(self) -> Intervals:
        return Intervals.of(self.frames, self.interval_seconds)

    @cached_property
    def passages(self) -> pd.DataFrame:
        """A row for each vehicle that passed a camera. Its `time` is when it was halfway through the view."""
        return self._events(lambda camera: [camera.passing()], "id label movement origin destination time")

    @cached_property
    def crossings(self) -> pd.DataFrame:
        """A row for each vehicle that crossed a line. It is `inferred` if the vehicle was not seen on both sides."""
        self._need_size()
        table = self._events(CameraSurvey.crossings, "line direction id label time inferred")
        return table[[*table.columns[:-2], "clock", "inferred"]]

    @cached_property
    def parked(self) -> pd.DataFrame:
        """The vehicles that stood still all the time that they were seen, and where, in fractions of the frame."""
        table = self._stacked(lambda camera: [camera.observed.parked], "id label enter_time leave_time x y")
        clocks = {
            f"{end}_clock": clock_text(self.frames, table["recording"], table[f"{end}_time"])
            for end in ("enter", "leave")
        }
        return table.assign(**clocks)

    @cached_property
    def counts(self) -> pd.DataFrame:
        """The vehicles that passed, by camera, class and interval."""
        return self.intervals.counted(self.passages, self._kinds(lambda _: [()], [], self.classes))

    @cached_property
    def movements(self) -> pd.DataFrame:
        """`counts` by movement."""
        kinds = self._kinds(lambda camera: [(own.name,) for own in camera.movements], ["movement"], self.classes)
        return self.intervals.counted(self.passages, kinds)

    @cached_property
    def line_counts(self) -> pd.DataFrame:
        """The crossings by line, direction, class and interval."""
        kinds = self._kinds(lambda camera: _both_ways(camera.settings.lines), ["line", "direction"], self.classes)
        self._need_size()
        return self.intervals.counted(self._stacked(CameraSurvey.crossings, "line direction label time"), kinds)

    @cached_property
    def speeds(self) -> pd.DataFrame:
        """By section, direction and interval. `forward` is from the section's `from` line to its `to` line."""
        self._need_size()
        timed, keys = self._stacked(CameraSurvey.speeds, "section direction time kmh"), ["section", "direction"]
        figures = speed_figures(timed.assign(interval=self.intervals.rows_of(timed)), ["interval", *keys])
        table = self.intervals.listed(self._kinds(lambda camera: _both_ways(camera.settings.sections), keys))
        table = table.join(figures, on=["interval", *keys]).fillna({"vehicles": 0})
        return table.astype({"vehicles": int})[[*VIEW, *keys, *INTERVAL[:2], *figures, *INTERVAL[2:]]]

    @cached_property
    def totals(self) -> pd.DataFrame:
        """A row for each camera of each recording. There is no `per_hour` for under five minutes of footage."""
        filmed = self.frames.seconds_filmed()
        rows = [
            (
                *view,
                self.observed[view].passages.passes.sum(),
                len(self.observed[view].parked),
                filmed[own].sum().round(3),
            )
            for view, own in self.frames.camera_rows().items()
        ]
        table = pd.DataFrame(rows, columns=[*VIEW, "count", "parked", "seconds_filmed"])
        return table.assign(per_hour=_per_hour(table))

    @cached_property
    def filmed(self) -> pd.DataFrame:
        """How much of each interval every camera filmed, and the hourly flow that its count amounts to."""
        table = self.intervals.counted(self.passages, self._kinds(lambda _: [()], []))
        length = table["end_time"] - table["start_time"]
        return table.assign(percent_filmed=(100 * table["seconds_filmed"] / length).round(1), per_hour=_per_hour(table))

    @cached_property
    def peak_hours(self) -> pd.DataFrame:
        """The busiest hour of each camera and local day, with its peak hour factor."""
        return peak_hours(
            (self if self.interval_seconds == QUARTER_SECONDS else self.with_interval(QUARTER_SECONDS)).counts
        )

    @cached_property
    def journeys(self) -> pd.DataFrame:
        """See `mcmot.answers.journeys`."""
        return self.runs.journeys(self.frames)

    @cached_property
    def travel_times(self) -> pd.DataFrame:
        """Seconds from each camera to the next, by the interval of arrival."""
        return travel_times(self.journeys, self.intervals)

    @cached_property
    def findings(self) -> list[Finding]:
        """The cameras whose frames are too sparse, or whose tracks are too broken, to count from."""
        return [Finding(*view, text) for view, own in self.observed.items() if (text := doubt(own))]

    @cached_property
    def classes(self) -> list[str]:
        """Those of the vehicles that moved, under the config's names."""
        labels = {label for own in self.observed.values() for label in own.vehicles["label"].unique()}
        return sorted({self.config.classes.get(label, label) for label in labels} or ["vehicle"], key=natural_key)

    def warn(self) -> None:
        """Log the first few `findings`."""
        for finding in self.findings[:_MOST_WARNINGS]:
            log.warning(f"Camera {finding.camera} of {finding.recording}: {finding.text}")
        if (more := len(self.findings) - _MOST_WARNINGS) > 0:
            log.warning(f"The counts of {more:,} more are in doubt; the workbook lists them all.")

    def _need_size(self) -> None:
        if not self.sized and any(camera.settings.lines for camera in self.cameras.values()):
            raise McmotError(
                "Lines are in fractions of the frame, and a box table does not say how large that is. Give a tracks "
                "folder: `mcmot import TABLE --frame-size WxH` and `mcmot track` make one."
            )

    def _stacked(self, tables_of: Callable[[CameraSurvey], list[pd.DataFrame]], names: str) -> pd.DataFrame:
        """These columns of all cameras' tables, with classes under the config's names."""
        columns = [*VIEW, *names.split()]
        tables = [
            table.assign(recording=recording, camera=camera)[columns]
            for (recording, camera), own in self.cameras.items()
            for table in tables_of(own)
            if len(table)
        ]
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)
        if "label" in table:
            table["label"] = table["label"].astype(str).replace(self.config.classes)
        return table.astype({name: float for name in columns if name.endswith(("time", "kmh"))}).round({"time": 3})

    def _events(self, tables_of: Callable[[CameraSurvey], list[pd.DataFrame]], names: str) -> pd.DataFrame:
        """`_stacked`, with each camera's rows in order of time, and the clock."""
        table = self._stacked(tables_of, names)
        table = table.iloc[np.lexsort((table["time"], table.groupby(VIEW, sort=False).ngroup()))].reset_index(drop=True)
        return table.assign(clock=clock_text(self.frames, table["recording"], table["time"]))

    def _kinds(
        self,
        kinds_of: Callable[[CameraSurvey], list[tuple[str, ...]]],
        names: list[str],
        labels: list[str] | None = None,
    ) -> pd.DataFrame:
        """What each camera counts apart, with each of any `labels`."""
        rows = [(*view, *kind) for view, camera in self.cameras.items() for kind in dict.fromkeys(kinds_of(camera))]
        kinds = pd.DataFrame(rows, columns=[*VIEW, *names])
        return kinds if labels is None else kinds.merge(pd.DataFrame({"label": labels}), how="cross")


def _per_hour(table: pd.DataFrame) -> pd.Series:
    count, seconds = (table[name].astype(float) for name in ("count", "seconds_filmed"))
    return (3600 * count / seconds.where(seconds >= LEAST_RATE_SECONDS)).round()


def _both_ways(names: Iterable[str]) -> list[tuple[str, ...]]:
    return [(name, direction) for name in names for direction in DIRECTIONS]
