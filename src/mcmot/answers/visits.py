"""Journeys: each vehicle's visits to cameras, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mcmot.answers.clocks import clock_offsets
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import repeated_text, text_column
from mcmot.tables.frames import Frames

# A vehicle that one camera loses for longer than both of these, and that enters another meanwhile, has left it.
_AWAY_SECONDS = 10
_AWAY_FRAMES = 2.5
_GONE_SECONDS = 120  # after which it has left, whoever saw it
_VEHICLE = ["recording", "id"]


def journeys(boxes: Boxes, frames: Frames | None = None) -> pd.DataFrame:
    """One row for each visit of a vehicle to a camera, by recording, id and `visit` (from 1).

    `enter_time` and `leave_time` are on the camera's own clock, which is `clock_offset` seconds ahead of the others.
    The order of visits and `travel_seconds`, from leaving `from_camera` to entering this one, allow for that.
    `enter_clock` and `leave_clock` are the local date and time, where `frames` knows it.
    """
    return Runs.of(boxes, *run_order(boxes)).journeys(frames)


def visit_of_box(boxes: Boxes) -> np.ndarray:
    """(N,) a number from 0 that the boxes of one visit share."""
    order, starts = run_order(boxes)
    visit = np.empty(len(boxes), np.int64)
    visit[order] = np.repeat(Runs.of(boxes, order, starts).visit, np.diff(starts))
    return visit


def box_times(boxes: Boxes) -> np.ndarray:
    """(N,) seconds. A table with no times has a frame a second."""
    return boxes.frame - 1.0 if boxes.time is None else boxes.time


def run_order(boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """The rows in an order that puts each run together, and (R + 1,) where the runs begin in it."""
    keys = np.stack([boxes.camera.codes, boxes.ids, boxes.recording.codes])
    order = np.lexsort((boxes.frame, *keys))
    parted = np.diff(keys[:, order]).any(axis=0) | (np.diff(box_times(boxes)[order]) > _AWAY_SECONDS)
    return order, np.flatnonzero(np.r_[True, parted, True][: len(boxes) + 1])


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs of one vehicle's boxes in one camera, with no long gap. Those of many batches of boxes add up to visits."""

    table: pd.DataFrame  # a row a run
    votes: pd.DataFrame  # how often each vehicle was given each class

    @classmethod
    def of(cls, boxes: Boxes, order: np.ndarray, starts: np.ndarray) -> Self:
        """From boxes and their `run_order`."""
        first, last, time = order[starts[:-1]], order[starts[1:] - 1], box_times(boxes)
        centres = [boxes.xywh[rows, :2] + boxes.xywh[rows, 2:] / 2 for rows in (first, last)]
        table = pd.DataFrame(
            {
                "recording": boxes.recording[first],
                "id": boxes.ids[first],
                "camera": boxes.camera[first],
                "enter_time": time[first],
                "leave_time": time[last],
                "first_frame": boxes.frame[first],
                "last_frame": boxes.frame[last],
                "boxes": np.diff(starts),
                "link_probability": np.nan if boxes.link_probability is None else boxes.link_probability[first],
                "frame_seconds": _frame_seconds(boxes)[first],
                "largest": np.maximum.reduceat(boxes.xywh[:, 2:].max(axis=1)[order], starts[:-1]),
                "width": boxes.xywh[first, 2],
                **dict(zip(("first_x", "first_y", "last_x", "last_y"), np.hstack(centres).T, strict=True)),
            }
        )
        label = repeated_text("vehicle", len(boxes)) if boxes.label is None else boxes.label
        label = label.set_categories(list(dict.fromkeys([*label.categories, "vehicle"]))).fillna("vehicle")
        ballots = pd.DataFrame({"recording": boxes.recording, "id": boxes.ids, "label": label})
        return cls(table, ballots.groupby([*_VEHICLE, "label"], observed=True).size().reset_index(name="votes"))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(_stacked([part.table for part in parts]), _stacked([part.votes for part in parts]))

    @cached_property
    def visit(self) -> np.ndarray:
        """(R,) a number from 0 that the runs of one visit share."""
        runs = self.table
        if runs.empty:
            return np.zeros(0, np.int64)
        keys = np.stack([runs["camera"].cat.codes, runs["id"], runs["recording"].cat.codes])
        order = np.lexsort((runs["first_frame"], *keys))
        period = runs.groupby(["recording", "camera"], observed=True)["frame_seconds"].transform("min").to_numpy()
        keys, (enter, leave) = keys[:, order], runs[["enter_time", "leave_time"]].to_numpy()[order].T
        away = np.clip(_AWAY_FRAMES * period[order], _AWAY_SECONDS, _GONE_SECONDS)
        begins = np.r_[True, np.diff(keys).any(axis=0) | (enter[1:] - leave[:-1] > away[1:])]
        # Put the unbroken stretches of each vehicle in order of time, and join those that nothing comes between.
        enter, leave, keys = enter[begins], leave[np.roll(begins, -1)], keys[:, begins]
        by_time = np.lexsort((enter, *keys[1:]))
        parted = np.diff(keys[:, by_time]).any(axis=0) | (enter[by_time][1:] - leave[by_time][:-1] > _GONE_SECONDS)
        visit_of_stretch, visit = np.empty(len(enter), np.int64), np.empty(len(runs), np.int64)
        visit_of_stretch[by_time] = np.r_[0, np.cumsum(parted)]
        visit[order] = visit_of_stretch[np.cumsum(begins) - 1]
        return visit

    @cached_property
    def visits(self) -> pd.DataFrame:
        """A row for each number of `visit`, with its class and its unit heading in its camera's image."""
        order, count = np.lexsort((self.table["first_frame"], self.visit)), np.bincount(self.visit)
        first, last = (
            self.table.iloc[order[rows]].reset_index(drop=True) for rows in (count.cumsum() - count, count.cumsum() - 1)
        )
        moved = last[["last_x", "last_y"]].to_numpy() - first[["first_x", "first_y"]].to_numpy()
        heading = moved / (np.linalg.norm(moved, axis=1) + first["width"].to_numpy() / 2 + 1e-9)[:, None]
        votes = self.votes.groupby([*_VEHICLE, "label"], observed=True)["votes"].sum().reset_index()
        winners = votes.sort_values("votes", ascending=False, kind="stable").drop_duplicates(_VEHICLE)
        return first[[*_VEHICLE, "camera", "first_frame", "link_probability"]].assign(
            label=first[_VEHICLE].merge(winners, how="left")["label"],
            enter_time=first["enter_time"].round(3),
            leave_time=last["leave_time"].round(3),
            last_frame=last["last_frame"],
            boxes=np.bincount(self.visit, self.table["boxes"]).astype(np.int64),
            heading_x=heading[:, 0],
            heading_y=heading[:, 1],
        )

    def journeys(self, frames: Frames | None) -> pd.DataFrame:
        """See `mcmot.answers.journeys`."""
        visits = self.visits.assign(clock_offset=clock_offsets(self.visits))
        enter, leave = (visits[name] - visits["clock_offset"] for name in ("enter_time", "leave_time"))
        visits = visits.assign(enter=enter, leave=leave).sort_values([*_VEHICLE, "enter", "leave", "camera"])
        vehicle = visits.groupby(_VEHICLE, observed=True)
        visits["visit"] = vehicle.cumcount() + 1
        visits["from_camera"] = vehicle["camera"].shift()
        visits["travel_seconds"] = (visits["enter"] - vehicle["leave"].shift()).round(3)
        # Tracking put the probabilities on all visits but the earliest by the cameras' own clocks.
        probability = visits["link_probability"].fillna(vehicle["link_probability"].transform("first"))
        visits["link_probability"] = probability.where(visits["visit"] > 1).round(4)
        for end in ("enter", "leave"):
            visits[f"{end}_clock"] = clock_text(frames, visits["recording"], visits[f"{end}_time"])
        order = (
            "recording id visit camera label enter_time leave_time first_frame last_frame boxes clock_offset "
            "from_camera travel_seconds link_probability enter_clock leave_clock"
        )
        return visits[order.split()].reset_index(drop=True)


def clock_text(frames: Frames | None, recording: pd.Series, time: pd.Series, decimals: bool = True) -> pd.Series:
    """The local date and time in ISO 8601, empty where unknown."""
    unknown = frames is None or np.isnan(frames.clock).all()
    text = "" if frames is None or unknown else frames.local_clock(recording, time.to_numpy()).iso(decimals)
    return pd.Series(text, time.index, str)


def _frame_seconds(boxes: Boxes) -> np.ndarray:
    """(N,) the shortest time between two frames of each box's camera."""
    time, seconds = box_times(boxes), np.empty(len(boxes))
    for rows in boxes.camera_rows().values():
        seconds[rows] = np.diff(np.unique(time[rows])).min(initial=np.inf)
    return seconds


def _stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True)
    return table.assign(**{name: text_column(table[name]) for name in tables[0].select_dtypes("category")})
