"""The report's list of journeys, each a strip of crops."""

from collections.abc import Collection, Mapping
from itertools import groupby
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from mcmot.reporting.cameras import visit_rows
from mcmot.reporting.correcting import named_box
from mcmot.reporting.pictures import Snapshot
from mcmot.reporting.times import Times
from mcmot.tables.views import View
from mcmot.tracking.cross_camera.visits import view_quality

MAX_VISITS = 20_000
MAX_SHOTS = 1_500
_STOPS_SHOWN = 16
_SHOTS_OF_A_LONE_VISIT = 3
_QUALITY: WeakKeyDictionary[View, np.ndarray] = WeakKeyDictionary()


def clearest(view: View, rows: np.ndarray) -> int:
    """The one of these boxes that shows its vehicle best."""
    if view not in _QUALITY:
        _QUALITY[view] = view_quality(view)
    return int(rows[_QUALITY[view][rows].argmax()])


def listed_journeys(
    visits: pd.DataFrame, views: Mapping[tuple[str, str], View], times: Times, cited: Collection[tuple[str, int]]
) -> list[dict[str, Any]]:
    """As many journeys as fit: those `cited` elsewhere on the page, then those that pass most cameras.

    The stops of the first have `shots` to fill.
    """
    visits = _timed(visits)
    visits = visits.assign(cited=pd.MultiIndex.from_frame(visits[["recording", "id"]]).isin(list(cited) or [("", 0)]))
    order = {"cited": False, "cameras": False, "recording": True, "began": True, "id": True, "visit": True}
    visits = visits[visits["visit"] <= _STOPS_SHOWN].sort_values(list(order), ascending=list(order.values()))
    visits = visits.iloc[:MAX_VISITS]
    visits = visits.assign(
        **{name: times.texts(visits["recording"], visits[f"{name}_time"]) for name in ("enter", "leave")}
    )
    listed, shots = [], 0
    for _, rows in groupby(visits.itertuples(), key=lambda visit: (visit.recording, visit.id)):
        own: list[Any] = list(rows)
        first, shots_each = own[0], 0 if shots >= MAX_SHOTS else _SHOTS_OF_A_LONE_VISIT if own[0].stops == 1 else 1
        stops = [_stop(visit, views[visit.recording, visit.camera], shots_each) for visit in own]
        shots += sum(len(stop["shots"]) for stop in stops)
        facts = {name: getattr(first, name) for name in ("recording", "id", "label", "cameras", "began", "seconds")}
        listed.append({**facts, "stops": stops, "more": first.stops - len(own)})
    return listed


def _timed(visits: pd.DataFrame) -> pd.DataFrame:
    """In whole seconds, as the page shows them, so that a journey's stays and trips add up to its length."""
    offset = visits["clock_offset"].round()
    enter, leave = visits["enter_time"] // 1, visits["leave_time"] // 1
    visits = visits.assign(offset=offset, enter_time=enter, leave_time=leave, came=enter - offset, went=leave - offset)
    vehicle = visits.groupby(["recording", "id"], observed=True)
    return visits.assign(
        cameras=vehicle["camera"].transform("nunique"),
        stops=vehicle["visit"].transform("size"),
        began=vehicle["came"].transform("min"),
        seconds=vehicle["went"].transform("max") - vehicle["came"].transform("min"),
        travel=visits["came"] - vehicle["went"].shift(),
    )


def _stop(visit: Any, view: View, shots: int) -> dict[str, Any]:
    rows = visit_rows(view, visit)
    parts = np.array_split(rows, min(shots, len(rows))) if shots else []
    stop = {"camera": visit.camera, "time": visit.enter, "until": visit.leave, "box": named_box(view.boxes, rows[0])}
    stop["shots"] = [Snapshot(view, clearest(view, part)) for part in parts]
    if visit.offset:
        stop["offset"] = int(visit.offset)
    if visit.visit > 1:
        stop["travel"] = int(visit.travel)
    if not np.isnan(visit.link_probability):
        stop["probability"] = round(visit.link_probability, 2)
    return stop
