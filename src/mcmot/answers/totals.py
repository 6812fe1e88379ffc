"""Totals over journeys."""

import numpy as np
import pandas as pd

from mcmot.answers.intervals import INTERVAL, VIEW, Intervals, check_interval, check_size
from mcmot.tables.frames import Frames

_QUANTILES = {"travel_p10": 0.1, "travel_p50": 0.5, "travel_p90": 0.9}
_LEAST_VEHICLES = 3
_LEAST_SHARE = 0.05  # of the vehicles that go on from a camera
_MISSED_SHARE = 0.3  # of the vehicles through a camera, that it may fail to link


def counts(journeys: pd.DataFrame, interval_seconds: float = 900, frames: Frames | None = None) -> pd.DataFrame:
    """How many visits began in each interval, by recording, camera and class, on each camera's own clock.

    That includes parked vehicles and fragments: `Survey.counts` has the vehicles that pass.
    Zeros are listed too: for every interval in which one of `frames` was looked at, or else up to the last visit.
    """
    intervals = Intervals.of(_spanning(journeys, interval_seconds) if frames is None else frames, interval_seconds)
    labels = pd.DataFrame({"label": list(journeys["label"].unique().sort_values()) or ["vehicle"]})
    kinds = intervals.table[VIEW].drop_duplicates().merge(labels, how="cross")
    table = intervals.counted(
        journeys.assign(time=journeys["enter_time"])
        .astype(dict.fromkeys(VIEW, str))
        .merge(kinds[VIEW].drop_duplicates()),
        kinds,
    )
    return table.assign(seconds_filmed=np.nan) if frames is None else table


def travel_times(journeys: pd.DataFrame, intervals: Intervals) -> pd.DataFrame:
    """`camera_links` for each interval in which vehicles reached `to_camera`."""
    keys = ["from_camera", "to_camera"]
    steps = journeys.assign(to_camera=journeys["camera"], time=journeys["enter_time"]).merge(
        camera_links(journeys)[keys]
    )
    table = _summary(steps.assign(interval=intervals.rows_of(steps)), [*keys, "interval"])
    figures = table.columns[3:]
    return table.join(intervals.table, on="interval")[["recording", *keys, *INTERVAL[:2], *figures, *INTERVAL[2:]]]


def origin_destination(journeys: pd.DataFrame) -> pd.DataFrame:
    """Vehicles by the first and the last camera that they entered, over all recordings.

    Travel times, in seconds, run from leaving the one to entering the other; a vehicle seen once has none.
    """
    last = journeys["visit"].shift(-1, fill_value=1) == 1
    origin, destination = journeys[journeys["visit"] == 1].reset_index(), journeys[last].reset_index()
    left, arrived = (
        origin["leave_time"] - origin["clock_offset"],
        destination["enter_time"] - destination["clock_offset"],
    )
    trips = pd.DataFrame(
        {
            "origin": origin["camera"],
            "destination": destination["camera"],
            "travel_seconds": (arrived - left).where(destination["visit"] > 1),
        }
    )
    return _summary(trips, ["origin", "destination"])


def camera_links(journeys: pd.DataFrame) -> pd.DataFrame:
    """The camera network: which camera vehicles reach next from each, how many, and in how many seconds.

    Left out are trickles that a few wrong links would explain, and short cuts past a camera that missed a few vehicles.
    """
    steps = journeys[journeys["visit"] > 1].rename(columns={"camera": "to_camera"})
    links = _summary(steps[steps["from_camera"] != steps["to_camera"]], ["from_camera", "to_camera"])
    onward = links.groupby("from_camera", observed=True)["vehicles"].transform("sum")
    links = links[links["vehicles"] >= np.maximum(_LEAST_VEHICLES, _LEAST_SHARE * onward)]
    legs = links.merge(links, left_on="to_camera", right_on="from_camera", suffixes=("", "_on"))
    ways = links.merge(
        legs, left_on=["from_camera", "to_camera"], right_on=["from_camera", "to_camera_on"], suffixes=("", "_by")
    )
    few = ways["vehicles"] < _MISSED_SHARE * np.minimum(ways["vehicles_by"], ways["vehicles_on"])
    no_faster = ways["travel_p50"] >= ways["travel_p10_by"] + ways["travel_p10_on"]
    short_cuts = pd.MultiIndex.from_frame(ways.loc[few & no_faster, ["from_camera", "to_camera"]])
    return links[~pd.MultiIndex.from_frame(links[["from_camera", "to_camera"]]).isin(short_cuts)].reset_index(drop=True)


def _summary(trips: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    times = trips.groupby(keys, observed=True)["travel_seconds"]
    quantiles = {name: times.quantile(share).round(1) for name, share in _QUANTILES.items()}
    return pd.DataFrame({"vehicles": times.size(), **quantiles}).reset_index()


def _spanning(journeys: pd.DataFrame, seconds: float) -> Frames:
    """A frame an interval for each camera, from its recording's first visit to its last."""
    check_interval(seconds)
    began = np.floor((journeys["enter_time"] / seconds).round(9)).groupby(journeys["recording"], observed=True)
    cameras = journeys[VIEW].assign(first=began.transform("min"), last=began.transform("max")).drop_duplicates()
    check_size((cameras["last"] - cameras["first"] + 1).sum())
    tables = [Frames.without_pixels("", "", np.zeros(0, int), np.zeros(0), (1, 1))]
    for recording, camera, first, last in cameras.itertuples(index=False):
        time = (
            np.r_[first, np.arange(first, last + 1)] * seconds
            if first == last
            else np.arange(first, last + 1) * seconds
        )
        tables.append(Frames.without_pixels(recording, camera, np.arange(len(time)) + 1, time, (1, 1)))
    return Frames.concat(tables)
