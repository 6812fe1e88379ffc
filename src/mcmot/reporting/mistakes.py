"""The id switches, false merges and misses that cost most boxes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from mcmot.answers import visit_of_box
from mcmot.answers.trails import spread
from mcmot.reporting.correcting import correction
from mcmot.reporting.pictures import Snapshot
from mcmot.reporting.times import Times
from mcmot.reporting.wording import counted
from mcmot.scoring import match_boxes
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tables.views import View, split_views

WORST = 4
_CHANGES_SHOWN, _STRETCHES_SHOWN, _MISSES_SHOWN = 2, 12, 4


def worst_mistakes(tracks: Boxes, labels: Boxes, frames: Frames, times: Times) -> dict[str, dict[str, Any]]:
    """For each kind, how many there are over all cameras together, their cost in boxes, and the worst as cards."""
    views = split_views(labels, frames)
    labels = Boxes.concat([view.boxes for view in views])
    box = match_boxes(tracks, labels, across_cameras=True).box_of_label
    table = pd.DataFrame(
        {
            "recording": labels.recording,
            "label": labels.ids,
            "journey": np.append(tracks.ids, 0)[box],
            "box": box,
            "time": labels.time,
            "visit": visit_of_box(labels),
            "view": np.repeat(np.arange(len(views)), [len(view.boxes) for view in views]),
            "row": np.concatenate([np.arange(len(view.boxes)) for view in views]),
        }
    )
    cases = _Cases(tracks, views, times, table[box >= 0])
    return {
        "switches": cases.divided("label", "journey"),
        "merges": cases.divided("journey", "label"),
        "misses": cases.missed(table[box < 0]),
    }


@dataclass(frozen=True)
class _Cases:
    tracks: Boxes
    views: list[View]  # of the labels
    times: Times
    matched: pd.DataFrame  # a row for each labelled box that a tracked one matched

    def divided(self, whole: str, part: str) -> dict[str, Any]:
        """A label in several journeys, or a journey over several labels. It costs the boxes outside its main part."""
        parts = self.matched.groupby(["recording", whole, part], observed=True).size().groupby(level=[0, 1])
        cost, cases = parts.sum() - parts.max(), []
        for (recording, number), lost in _costliest(cost):
            stretches = self._stretches(recording, whole, number, part)
            changes = [pair for pair in pairwise(stretches) if pair[0][part].iloc[0] != pair[1][part].iloc[0]]
            costliest = sorted(np.argsort([-min(map(len, pair)) for pair in changes], kind="stable")[:_CHANGES_SHOWN])
            fix = self._joining(stretches) if whole == "label" else [self._split(after) for _, after in changes]
            cases.append(
                {
                    "recording": recording,
                    whole: int(number),
                    "cost": counted(lost, "box"),
                    "stretches": [self._stretch(own) for own in stretches[:_STRETCHES_SHOWN]],
                    "more": max(len(stretches) - _STRETCHES_SHOWN, 0),
                    "stops": [stop for n in costliest for stop in self._either_side(*changes[n])],
                    "fix": list(fix),
                }
            )
        return _kind(cost, cases)

    def missed(self, missed: pd.DataFrame) -> dict[str, Any]:
        groups, cases = missed.groupby(["recording", "label"], observed=True), []
        for (recording, number), lost in _costliest(groups.size()):
            own = groups.get_group((recording, number)).sort_values("time")
            stops = [self._stop(one) for one in own.iloc[spread(len(own), _MISSES_SHOWN)].itertuples()]
            cases.append({"recording": recording, "label": int(number), "cost": counted(lost, "box"), "stops": stops})
        return _kind(groups.size(), cases)

    def _stretches(self, recording: str, whole: str, number: int, part: str) -> list[pd.DataFrame]:
        """The runs of one label's or journey's boxes that stay in one camera and one `part`, in order of time."""
        own = self.matched[(self.matched["recording"] == recording) & (self.matched[whole] == number)]
        own = own.sort_values(["visit", "time"] if whole == "label" else ["view", "time"])
        runs = own.groupby(own[["visit", part]].diff().ne(0).any(axis=1).cumsum())
        return sorted((run for _, run in runs), key=lambda run: run["time"].iloc[0])

    def _joining(self, stretches: list[pd.DataFrame]) -> Iterator[list[Any]]:
        """The corrections that cut a label's stretches out of their journeys, and make one journey of them."""
        recording, label = stretches[0].iloc[0][["recording", "label"]]
        starts = []
        for journey in dict.fromkeys(own["journey"].iloc[0] for own in stretches):
            was_own = None
            for stretch in self._stretches(recording, "journey", journey, "label"):
                if (is_own := stretch["label"].iloc[0] == label) != was_own:
                    yield from [] if was_own is None else [self._split(stretch)]
                    starts += [stretch["box"].iloc[0]] if is_own else []
                was_own = is_own
        yield from (correction("merge", self.tracks, starts[0], start) for start in starts[1:])

    def _split(self, stretch: pd.DataFrame) -> list[Any]:
        return correction("split", self.tracks, stretch["box"].iloc[0])

    def _stretch(self, boxes: pd.DataFrame) -> dict[str, Any]:
        first = next(boxes.itertuples())
        time, until = self.times.texts(str(first.recording), boxes["time"].iloc[[0, -1]])
        return {**self._place(first), "time": time, "until": until, "boxes": len(boxes)}

    def _either_side(self, before: pd.DataFrame, after: pd.DataFrame) -> list[dict[str, Any]]:
        return [self._stop(next(side.itertuples())) for side in (before.tail(1), after.head(1))]

    def _stop(self, one: Any) -> dict[str, Any]:
        [time] = self.times.texts(one.recording, [one.time])
        return {**self._place(one), "time": time, "shots": [Snapshot(self.views[one.view], one.row, boxed=True)]}

    def _place(self, one: Any) -> dict[str, Any]:
        return {"camera": self.views[one.view].camera, "label": one.label} | (
            {"id": one.journey} if one.box >= 0 else {}
        )


def _costliest(cost: pd.Series) -> list[tuple[Any, int]]:
    return list(cost[cost > 0].nlargest(WORST).items())


def _kind(cost: pd.Series, cases: list[dict[str, Any]]) -> dict[str, Any]:
    return {"count": int((cost > 0).sum()), "cost": int(cost.sum()), "cases": cases}
