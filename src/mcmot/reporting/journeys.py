"""The report's list of journeys, each a strip of crops."""

from collections.abc import Mapping
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from mcmot.reporting.cameras import visit_rows
from mcmot.reporting.pictures import Snapshot
from mcmot.reporting.wording import clock
from mcmot.tables.views import View
from mcmot.tracking.cross_camera.visits import view_quality

MAX_VISITS = 20_000
MAX_SHOTS = 1_500
_STOPS_SHOWN = 16
_SHOTS_OF_A_LONE_VISIT = 3


def listed_journeys(visits: pd.DataFrame, views: Mapping[tuple[str, str], View]) -> list[dict[str, Any]]:
    """The journeys that pass most cameras, as many as fit. The stops of the first have `shots` to develop."""
    vehicle = visits.groupby(["recording", "id"], observed=True)
    visits = visits.assign(cameras=vehicle["camera"].transform("nunique"), stops=vehicle["visit"].transform("size"))
    visits = visits.assign(began=vehicle["enter_time"].transform("min"), ended=vehicle["leave_time"].transform("max"))
    visits = visits[visits["visit"] <= _STOPS_SHOWN]
    visits = visits.sort_values(["cameras", "recording", "began", "id"], ascending=[False, True, True, True])
    quality = cache(view_quality)
    listed, shots = [], 0
    for _, rows in groupby(visits.iloc[:MAX_VISITS].itertuples(), key=lambda visit: (visit.recording, visit.id)):
        own: list[Any] = list(rows)
        first, stops = own[0], [_stop(visit) for visit in own]
        if shots < MAX_SHOTS:
            for visit, stop in zip(own, stops, strict=True):
                view = views[visit.recording, visit.camera]
                boxes = visit_rows(view, visit)
                parts = np.array_split(boxes, min(_SHOTS_OF_A_LONE_VISIT if first.stops == 1 else 1, len(boxes)))
                stop["shots"] = [Snapshot(view, part[quality(view)[part].argmax()]) for part in parts]
                shots += len(parts)
        facts = {name: getattr(first, name) for name in ("recording", "label", "cameras", "began")}
        seconds = round(first.ended - first.began)
        listed.append({**facts, "id": first.id, "seconds": seconds, "stops": stops, "more": first.stops - len(own)})
    return listed


def _stop(visit: Any) -> dict[str, Any]:
    stop = {"camera": visit.camera, "time": clock(visit.enter_time)}
    if visit.visit > 1:
        stop["travel"] = round(visit.travel_seconds)
    if not np.isnan(visit.link_probability):
        stop["probability"] = round(visit.link_probability, 2)
    return stop
