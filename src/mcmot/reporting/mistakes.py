"""The id switches, false merges and misses that cost most boxes."""

from typing import Any

import numpy as np
import pandas as pd

from mcmot.reporting.cameras import spread
from mcmot.reporting.pictures import Snapshot
from mcmot.reporting.wording import counted
from mcmot.scoring import match_boxes
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tables.views import View, split_views
from mcmot.tracking.cross_camera.visits import view_quality

WORST = 4
_PIECES = 4


def worst_mistakes(tracks: Boxes, labels: Boxes, frames: Frames) -> dict[str, dict[str, Any]]:
    """For each kind, how many there are over all cameras together, their cost in boxes, and the worst."""
    views = split_views(labels, frames)
    labels = Boxes.concat([view.boxes for view in views])
    box = match_boxes(tracks, labels, across_cameras=True).box_of_label
    table = pd.DataFrame(
        {
            "recording": labels.recording,
            "vehicle": labels.ids,
            "track": np.append(tracks.ids, 0)[box],
            "time": labels.time,
            "clarity": np.concatenate([view_quality(view) for view in views]),
            "view": np.repeat(np.arange(len(views)), [len(view.boxes) for view in views]),
            "row": np.concatenate([np.arange(len(view.boxes)) for view in views]),
        }
    )
    pairs = table[box >= 0].groupby(["recording", "vehicle", "track"], observed=True)
    pieces = table.loc[pairs["clarity"].idxmax()].assign(boxes=pairs.size().to_numpy())
    return {
        "switches": _divided(pieces, "vehicle", "track", views),
        "merges": _divided(pieces, "track", "vehicle", views),
        "misses": _missed(table[box < 0], views),
    }


def _divided(pieces: pd.DataFrame, whole: str, part: str, views: list[View]) -> dict[str, Any]:
    """A vehicle in several tracks, or a track over several vehicles. It costs the boxes outside its largest piece."""
    groups = pieces.groupby(["recording", whole], observed=True)
    cost = groups["boxes"].sum() - groups["boxes"].max()
    cases = []
    for (recording, number), lost in _costliest(cost):
        own = groups.get_group((recording, number))
        shown = own.nlargest(_PIECES, "boxes").sort_values("time").itertuples()
        stops = [_stop(one, views, f"{part} {getattr(one, part)}", counted(one.boxes, "box")) for one in shown]
        detail = f"{'split into' if whole == 'vehicle' else 'covers'} {counted(len(own), part)}"
        cases.append(_case(recording, f"{whole.title()} {number}", detail, lost, stops))
    return _kind(cost, cases)


def _missed(missed: pd.DataFrame, views: list[View]) -> dict[str, Any]:
    groups = missed.groupby(["recording", "vehicle"], observed=True)
    cases = []
    for (recording, number), lost in _costliest(groups.size()):
        own = groups.get_group((recording, number)).sort_values("time")
        stops = [_stop(one, views) for one in own.iloc[spread(len(own), _PIECES)].itertuples()]
        cases.append(_case(recording, f"Vehicle {number}", f"not found in {counted(lost, 'frame')}", lost, stops))
    return _kind(groups.size(), cases)


def _costliest(cost: pd.Series) -> list[tuple[Any, int]]:
    return list(cost[cost > 0].nlargest(WORST).items())


def _kind(cost: pd.Series, cases: list[dict[str, Any]]) -> dict[str, Any]:
    return {"count": int((cost > 0).sum()), "cost": int(cost.sum()), "cases": cases}


def _case(recording: str, title: str, detail: str, cost: int, stops: list[dict[str, Any]]) -> dict[str, Any]:
    return {"recording": recording, "title": title, "detail": detail, "cost": counted(cost, "box"), "stops": stops}


def _stop(label: Any, views: list[View], *notes: str) -> dict[str, Any]:
    view = views[label.view]
    return {"camera": view.camera, "notes": notes, "shots": [Snapshot(view, label.row)]}
