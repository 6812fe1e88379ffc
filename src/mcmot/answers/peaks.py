"""The peak hour and its factor."""

import numpy as np
import pandas as pd

from mcmot.answers.intervals import VIEW

QUARTER_SECONDS = 900
_FILMED_SHARE = 0.9  # of each of a peak hour's quarters
_COLUMNS = [*VIEW, "start_time", "end_time", "count", "factor", "start", "end", "seconds_filmed"]


def peak_hours(quarters: pd.DataFrame) -> pd.DataFrame:
    """From counts by the quarter hour, the busiest four in a row of each camera and local day.

    The factor is the hour's count over four times its busiest quarter's. Only hours that were filmed can be the peak.
    """
    times = dict.fromkeys(("end_time", "start", "end", "seconds_filmed"), "first")
    table = quarters.groupby([*VIEW, "start_time"], sort=False).agg({"count": "sum", **times}).reset_index()
    if len(table) < 4:
        return pd.DataFrame(columns=_COLUMNS)
    count, filmed = (np.lib.stride_tricks.sliding_window_view(table[name], 4) for name in ("count", "seconds_filmed"))
    first, last = table.iloc[:-3], table.iloc[3:].reset_index(drop=True)
    hours = first.assign(
        end_time=last["end_time"],
        end=last["end"],
        count=count.sum(axis=1),
        factor=(count.sum(axis=1) / np.maximum(4 * count.max(axis=1), 1)).round(2),
        seconds_filmed=filmed.sum(axis=1).round(3),
        day=first["start"].str[:10],
    )
    unbroken = (first[VIEW] == last[VIEW]).all(axis=1) & np.isclose(hours["end_time"] - hours["start_time"], 3600)
    hours = hours[unbroken & (filmed.min(axis=1) >= _FILMED_SHARE * QUARTER_SECONDS) & (hours["count"] > 0)]
    return hours.loc[hours.groupby([*VIEW, "day"], sort=False)["count"].idxmax(), _COLUMNS].reset_index(drop=True)
