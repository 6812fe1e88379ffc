"""Totals over journeys."""

import numpy as np
import pandas as pd

from mcmot.errors import McmotError
from mcmot.tables.frames import Frames

MAX_COUNT_ROWS = 5_000_000
_QUANTILES = {"travel_p10": 0.1, "travel_p50": 0.5, "travel_p90": 0.9}
_LEAST_VEHICLES = 3
_LEAST_SHARE = 0.05  # of the vehicles that go on from a camera
_MISSED_SHARE = 0.3  # of the vehicles through a camera, that it may fail to link


def counts(journeys: pd.DataFrame, interval_seconds: float = 900, frames: Frames | None = None) -> pd.DataFrame:
    """How many visits began in each interval, by recording, camera and class, on each camera's own clock.

    Zeros are listed too: for every interval in which one of `frames` was looked at, or else up to the last visit.
    """
    if not 0 < interval_seconds < np.inf:
        raise McmotError(f"--interval-seconds must be above 0, not {interval_seconds}.")
    keys = ["recording", "camera", "interval"]
    began = journeys.assign(interval=_interval(journeys["enter_time"].to_numpy(), interval_seconds))
    labels = pd.DataFrame({"label": list(journeys["label"].unique().sort_values()) or ["vehicle"]})
    if frames is None:
        watched = _every_interval(began, len(labels))
    else:
        interval = _interval(frames.time.round(3), interval_seconds)
        watched = pd.DataFrame(dict(zip(keys, (frames.recording, frames.camera, interval), strict=True)))
    watched = watched.drop_duplicates().sort_values(keys)
    _check_size(len(watched) * len(labels))
    seen = began.groupby([*keys, "label"], observed=True).size().rename("count").reset_index()
    texts = dict.fromkeys(("recording", "camera", "label"), str)
    table = watched.merge(labels, how="cross").astype(texts).merge(seen.astype(texts), how="left")
    start = table.pop("interval") * interval_seconds
    count = table.pop("count").fillna(0).astype(int)
    return table.assign(start_time=start.round(6), end_time=(start + interval_seconds).round(6), count=count)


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


def _interval(time: np.ndarray, seconds: float) -> np.ndarray:
    """The number of each time's interval. Plain `//` would put 0.6 s in the one from 0.4 to 0.6 s."""
    return np.floor((time / seconds).round(9))


def _every_interval(began: pd.DataFrame, labels: int) -> pd.DataFrame:
    """Each camera's intervals from its recording's first visit to its last."""
    interval = began.groupby("recording", observed=True)["interval"]
    cameras = began[["recording", "camera"]].assign(first=interval.transform("min"), last=interval.transform("max"))
    cameras = cameras.drop_duplicates()
    length = cameras["last"] - cameras["first"] + 1
    _check_size(length.sum() * labels)
    rows = cameras.loc[cameras.index.repeat(length.astype(int))]
    return rows[["recording", "camera"]].assign(interval=rows["first"] + rows.groupby(level=0).cumcount())


def _check_size(rows: float) -> None:
    if rows > MAX_COUNT_ROWS:
        raise McmotError(
            f"The counts would pass the limit of {MAX_COUNT_ROWS:,} rows. Give a longer --interval-seconds."
        )
