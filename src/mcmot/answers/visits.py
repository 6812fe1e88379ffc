"""Journeys: each vehicle's visits to cameras, in order."""

import numpy as np
import pandas as pd

from mcmot.answers.clocks import clock_offsets
from mcmot.tables.boxes import Boxes

# A vehicle that one camera loses for longer than both of these, and that enters another meanwhile, has left it.
_AWAY_SECONDS = 10
_AWAY_FRAMES = 2.5
_GONE_SECONDS = 120  # after which it has left, whoever saw it


def journeys(boxes: Boxes) -> pd.DataFrame:
    """One row for each visit of a vehicle to a camera, by recording, id and `visit` (from 1).

    `enter_time` and `leave_time` are on the camera's own clock, which is `clock_offset` seconds ahead of the others.
    The order of visits and `travel_seconds`, from leaving `from_camera` to entering this one, allow for that.
    """
    visits = _visits(boxes)
    visits["clock_offset"] = clock_offsets(visits)
    enter, leave = (visits[name] - visits["clock_offset"] for name in ("enter_time", "leave_time"))
    visits = visits.assign(enter=enter, leave=leave).sort_values(["recording", "id", "enter", "leave", "camera"])
    vehicle = visits.groupby(["recording", "id"], observed=True)
    visits["visit"] = vehicle.cumcount() + 1
    visits["from_camera"] = vehicle["camera"].shift()
    visits["travel_seconds"] = (visits["enter"] - vehicle["leave"].shift()).round(3)
    # Tracking put the probabilities on all visits but the earliest by the cameras' own clocks.
    visits["link_probability"] = visits["link_probability"].fillna(vehicle["link_probability"].transform("first"))
    visits["link_probability"] = visits["link_probability"].where(visits["visit"] > 1).round(4)
    order = "recording id visit camera label enter_time leave_time first_frame last_frame boxes clock_offset"
    return visits[[*order.split(), "from_camera", "travel_seconds", "link_probability"]].reset_index(drop=True)


def visit_of_box(boxes: Boxes) -> np.ndarray:
    """(N,) a number from 0 that the boxes of one visit share."""
    if not len(boxes):
        return np.zeros(0, np.int64)
    keys = np.stack([boxes.camera.codes, np.asarray(boxes.id), boxes.recording.codes])
    order = np.lexsort((boxes.frame, *keys))
    keys, time = keys[:, order], _times(boxes)[order]
    same, gap = (np.diff(keys) == 0).all(axis=0), np.diff(time)
    away = np.clip(_AWAY_FRAMES * _frame_seconds(boxes)[order], _AWAY_SECONDS, _GONE_SECONDS)
    begins = np.r_[True, ~same | (gap > away[1:])]
    # Put the unbroken stretches of each vehicle in order of time, and join those that nothing comes between.
    enter, leave, keys = time[begins], time[np.roll(begins, -1)], keys[:, begins]
    by_time = np.lexsort((enter, *keys[1:]))
    parted = np.diff(keys[:, by_time]).any(axis=0) | (enter[by_time][1:] - leave[by_time][:-1] > _GONE_SECONDS)
    visit_of_stretch, visit = np.empty(len(enter), np.int64), np.empty(len(boxes), np.int64)
    visit_of_stretch[by_time] = np.r_[0, np.cumsum(parted)]
    visit[order] = visit_of_stretch[np.cumsum(begins) - 1]
    return visit


def _times(boxes: Boxes) -> np.ndarray:
    return boxes.frame - 1.0 if boxes.time is None else boxes.time


def _frame_seconds(boxes: Boxes) -> np.ndarray:
    """(N,) the shortest time between two frames of each box's camera."""
    time, seconds = _times(boxes), np.empty(len(boxes))
    for rows in boxes.camera_rows().values():
        seconds[rows] = np.diff(np.unique(time[rows])).min(initial=np.inf)
    return seconds


def _visits(boxes: Boxes) -> pd.DataFrame:
    """The visits in no order, with the unit heading of each in its camera's image."""
    visit = visit_of_box(boxes)
    order = np.lexsort((boxes.frame, visit))
    count = np.bincount(visit)
    first, last = order[np.cumsum(count) - count], order[np.cumsum(count) - 1]
    centre = boxes.xywh[:, :2] + boxes.xywh[:, 2:] / 2
    moved = centre[last] - centre[first]
    heading = moved / (np.linalg.norm(moved, axis=1) + boxes.xywh[first, 2] / 2 + 1e-9)[:, None]
    return pd.DataFrame(
        {
            "recording": boxes.recording[first],
            "id": np.asarray(boxes.id)[first],
            "camera": boxes.camera[first],
            "label": _vehicle_labels(boxes)[first],
            "enter_time": _times(boxes)[first].round(3),
            "leave_time": _times(boxes)[last].round(3),
            "first_frame": boxes.frame[first],
            "last_frame": boxes.frame[last],
            "boxes": count,
            "link_probability": np.nan if boxes.link_probability is None else boxes.link_probability[first],
            "heading_x": heading[:, 0],
            "heading_y": heading[:, 1],
        }
    )


def _vehicle_labels(boxes: Boxes) -> pd.Categorical:
    """(N,) the class that each box's vehicle was most often given, in any camera."""
    table = pd.DataFrame({"recording": boxes.recording.codes, "id": boxes.id})
    vehicle = table.groupby(["recording", "id"]).ngroup().to_numpy()
    if boxes.label is None or not len(boxes):
        return pd.Categorical.from_codes(np.zeros(len(boxes), np.int8), ["vehicle"])
    names = boxes.label.set_categories(list(dict.fromkeys([*boxes.label.categories, "vehicle"]))).fillna("vehicle")
    ballot, votes = np.unique(vehicle * len(names.categories) + names.codes, return_counts=True)
    voter, name = np.divmod(ballot[np.argsort(-votes, kind="stable")], len(names.categories))
    winner = name[np.unique(voter, return_index=True)[1]]
    return pd.Categorical.from_codes(winner[vehicle], names.categories)
