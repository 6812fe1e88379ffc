"""How far each camera's clock is off, from the vehicles that pass between cameras both ways.

An error of one clock lengthens the trip one way by as much as it shortens the trip back. Roads are not perfectly
symmetric, so only a difference that is large for the length of the trip is put down to the clocks.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree

_LEAST_EACH_WAY = 4
_UNHINDERED = 0.2  # the quantile of travel times that met no queue
_TOLERANCE_SECONDS = 3
_TOLERANCE_OF_TRIP = 0.35
_CAMERAS_APART = 2


def clock_offsets(visits: pd.DataFrame) -> np.ndarray:
    """(V,) by how many seconds each visit's camera is ahead of the usual clock of its recording; 0 where unknown."""
    clock = visits.groupby(["recording", "camera"], observed=True).ngroup().to_numpy()
    vehicle = visits.groupby(["recording", "id"], observed=True).ngroup().to_numpy()
    enter, leave = visits["enter_time"].to_numpy(), visits["leave_time"].to_numpy()
    heading = visits[["heading_x", "heading_y"]].to_numpy()
    order = np.lexsort((enter, vehicle))
    pairs = np.hstack([np.stack([order[:-step], order[step:]]) for step in range(1, _CAMERAS_APART + 1)])
    pairs = pairs[:, (vehicle[pairs[0]] == vehicle[pairs[1]]) & (clock[pairs[0]] != clock[pairs[1]])]
    one, other = np.where(clock[pairs[0]] < clock[pairs[1]], pairs, pairs[::-1])
    readings = {}
    for key, rows in pd.Series(one).groupby([clock[one], clock[other]]).indices.items():
        a, b = one[rows], other[rows]
        if reading := _two_way_reading(heading[a], heading[b], enter[b] - leave[a], leave[b] - enter[a]):
            readings[key] = reading
    return _spread(readings, clock.max(initial=-1) + 1)[clock].round(1) + 0.0


def _two_way_reading(
    in_a: np.ndarray, in_b: np.ndarray, there: np.ndarray, back: np.ndarray
) -> tuple[float, float] | None:
    """How far `b` is ahead of `a`, and how unsure that is. None where traffic goes one way only.

    `there` is the travel time plus the offset for a vehicle from `a` to `b`, and `back` the offset less the travel
    time for one from `b` to `a`.
    """
    headings = np.hstack([in_a, in_b])
    onward = headings @ np.linalg.eigh(headings.T @ headings)[1][:, -1] > 0
    if min(onward.sum(), (~onward).sum()) < _LEAST_EACH_WAY:
        return None
    if max(own[onward].mean(axis=0) @ own[~onward].mean(axis=0) for own in (in_a, in_b)) > -0.05:
        return None
    if np.median((there + back)[onward]) < np.median((there + back)[~onward]):
        onward = ~onward
    late, early = np.quantile(there[onward], _UNHINDERED), np.quantile(back[~onward], 1 - _UNHINDERED)
    offset, trip = (late + early) / 2, abs(late - early) / 2
    trips = (there[onward], -back[~onward])
    error = sum(np.ptp(np.quantile(times, (0, 0.5))) / np.sqrt(len(times)) for times in trips)
    tolerance = _TOLERANCE_SECONDS + _TOLERANCE_OF_TRIP * trip + error
    return offset * (abs(offset) > tolerance), tolerance


def _spread(readings: dict[tuple[int, int], tuple[float, float]], clocks: int) -> np.ndarray:
    """Carry the readings along the surest tree of camera pairs. Each connected group's median clock counts as right."""
    offset = np.zeros(clocks)
    if not readings:
        return offset
    doubt = sparse.csr_array(
        ([doubt for _, doubt in readings.values()], np.array(list(readings), np.int32).T), (clocks,) * 2
    )
    tree = minimum_spanning_tree(doubt)
    _, group = connected_components(tree, directed=False)
    for root in np.unique(group, return_index=True)[1][np.bincount(group) > 1]:
        members, parent = breadth_first_order(tree, root, directed=False)
        for b in members[1:]:
            a = parent[b]
            offset[b] = offset[a] + (readings[a, b][0] if a < b else -readings[b, a][0])
        middle = np.sort(offset[members])[[(len(members) - 1) // 2, len(members) // 2]]
        offset[members] -= min(middle, key=abs)
    return offset
