"""Count lines, and the speeds between two of them."""

import numpy as np
import pandas as pd

from mcmot.answers.outlook import WAY_POINTS
from mcmot.answers.passages import Passages
from mcmot.answers.trails import places
from mcmot.config.survey import Line, RoadSection

DIRECTIONS = ("forward", "backward")
# A U-turn goes this many of the vehicle's sizes past the line, and comes back with at most this cosine to its way out.
_CLEAR_SIZES, _TURNED_ROUND = 2.0, -0.8
_DRIVING = 1.0  # sizes a second. A parked car that drifts to and fro with the camera is slower.
_KMH = 3.6


def crossings(passages: Passages, line: Line) -> pd.DataFrame:
    """`passage`, `backward`, `time` and `inferred` of each crossing. A passage crosses at most once each way."""
    trails = passages.trails
    start, end = np.array(line) * trails.shape
    along = (end - start) / np.hypot(*(end - start))
    normal = np.array([along[1], -along[0]])
    across, down = normal * trails.shape
    left = trails.points["x"] * across + trails.points["y"] * down - start @ normal
    ahead = left >= -1e-7  # On the line is past it, to within the rounding of a waypoint.
    changes = ahead[:-1] != ahead[1:]
    changes[trails.starts[1:-1] - 1] = False
    row = np.flatnonzero(changes)
    share = (left[row] / (left[row] - left[row + 1])).clip(0, 1)
    before, after = (places(trails.points[rows]) for rows in (row, row + 1))
    reach = ((before + share[:, None] * (after - before)).clip(max=1) * trails.shape - start) @ along
    on_line = (reach >= -1e-6) & (reach <= np.hypot(*(end - start)) + 1e-6)
    row, share = row[on_line], share[on_line]
    passage = np.searchsorted(trails.starts, row, "right") - 1
    steps = trails.points[np.stack([row, row + 1])]
    moved, seconds = np.diff(passages.ground.from_image(places(steps)), axis=0)[0], np.diff(steps["time"], axis=0).T
    kept = _decisive(row, passage, ahead[row], moved / seconds.clip(1e-6), np.abs(left) / trails.points["size"])
    row, share, passage = row[kept], share[kept], passage[kept]

    # The nearer half of a step looks longer than it is.
    here, there = (trails.points[rows] for rows in (row, row + 1))
    near = share * passages.ground.size(places(there))
    share = near / (near + (1 - share) * passages.ground.size(places(here)))
    seen = (row >= trails.starts[passage] + WAY_POINTS) & (row + 1 < trails.starts[passage + 1] - WAY_POINTS)
    time = here["time"] + share * (there["time"] - here["time"])
    return pd.DataFrame({"passage": passage, "backward": ahead[row], "time": time, "inferred": ~seen})


def _decisive(
    row: np.ndarray, passage: np.ndarray, backward: np.ndarray, velocity: np.ndarray, clearance: np.ndarray
) -> np.ndarray:
    """Which crossings count. To cross and come back is no crossing, unless the vehicle turned round in between."""
    if not len(row):
        return row
    speed = np.linalg.norm(velocity, axis=1, keepdims=True)
    heading = velocity / speed.clip(1e-9) * (speed > _DRIVING)
    turned_round = (heading[:-1] * heading[1:]).sum(axis=1) < _TURNED_ROUND
    got_clear = np.maximum.reduceat(clearance, row + 1)[:-1] > _CLEAR_SIZES
    spell = np.r_[0, np.cumsum((np.diff(passage) > 0) | (got_clear & turned_round))]
    net = np.bincount(spell, 1 - 2 * backward)[spell]
    counts = np.flatnonzero(np.where(backward, net < 0, net > 0))[::-1]
    return np.sort(counts[np.unique(2 * passage[counts] + backward[counts], return_index=True)[1]])


def speeds(passages: Passages, lines: dict[str, pd.DataFrame], section: RoadSection) -> pd.DataFrame:
    """`backward`, `time` and `kmh` of each vehicle that crossed both of a section's lines, given their `crossings`.

    A vehicle that was seen only once has no speed of its own.
    """
    both = lines[section["from"]].merge(lines[section["to"]], on="passage", suffixes=("", "_to"))
    both["seconds"] = (both["time_to"] - both["time"]).abs()
    timed = np.diff(passages.trails.starts)[both["passage"]] > 2 * WAY_POINTS + 1
    both = both[timed & (both["seconds"] > 0)].sort_values("seconds").drop_duplicates("passage")
    return pd.DataFrame(
        {
            "backward": both["time_to"] < both["time"],
            "time": (both["time"] + both["time_to"]) / 2,
            "kmh": _KMH * section["metres"] / both["seconds"],
        }
    )


def speed_figures(timed: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """How many `speeds` each group has, with their median and their 85th percentile."""
    kmh = timed.groupby(keys)["kmh"]
    figures = {"vehicles": kmh.size(), "median_kmh": kmh.median(), "p85_kmh": kmh.quantile(0.85)}
    return pd.DataFrame(figures).round(1)
