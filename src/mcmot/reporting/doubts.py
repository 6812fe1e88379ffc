"""What to check first, told without labels: unsure links, and tracks that break, are lost, turn back or are faint."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from mcmot.answers import Survey
from mcmot.answers.passages import Passages
from mcmot.answers.trails import places
from mcmot.reporting.cameras import visit_rows
from mcmot.reporting.correcting import correction
from mcmot.reporting.journeys import clearest
from mcmot.reporting.pictures import Snapshot
from mcmot.reporting.times import Times
from mcmot.reporting.wording import counted
from mcmot.tables.views import View
from mcmot.tracking.zones import footholds

MAX_OF_A_KIND = 24
_SURE_LINK = 0.9
_LOST_SECONDS, _MOVED_SIDES = 2.5, 0.5
_RETURN_SECONDS = 60  # after which the vehicle may well have driven round
_BACKWARD = 0.25  # sides of the box in a second, against the way that it was going
_FAINT_BOXES, _FAINT_SCORE = 2, 0.5


class _Doubt(NamedTuple):
    weight: float  # the heaviest of a kind come first
    detail: str
    shots: list[Snapshot]
    fix: list[Any]


def doubts(
    survey: Survey, visits: pd.DataFrame, views: Mapping[tuple[str, str], View], times: Times
) -> list[dict[str, Any]]:
    """The most doubtful of each kind as cards, with the kinds in turn, and the correction that would mend each."""
    steps = [_odd_steps(view) for view in views.values() if len(view.boxes)]
    lone = visits.drop_duplicates(["recording", "id"], keep=False)
    kinds = {
        ("Unsure link", "Not the same vehicle"): _unsure_links(visits, views),
        ("Two journeys", "Make it one journey"): (
            doubt for key, view in views.items() for doubt in _breaks(view, survey.observed[key].passages)
        ),
        ("Lost", "Not the same vehicle"): (doubt for lost, _ in steps for doubt in lost),
        ("Turns back", "Not the same vehicle"): (doubt for _, turned in steps for doubt in turned),
        ("Barely seen", "Not a vehicle"): _faint_tracks(lone[lone["boxes"] <= _FAINT_BOXES], views),
    }
    ranked = [
        (rank, _card(doubt, *words, times))
        for words, found in kinds.items()
        for rank, doubt in enumerate(sorted(found, key=lambda doubt: -doubt.weight)[:MAX_OF_A_KIND])
    ]
    return [card for _, card in sorted(ranked, key=lambda pair: pair[0])]


def _card(doubt: _Doubt, title: str, verdict: str, times: Times) -> dict[str, Any]:
    recording = doubt.shots[0].view.recording
    moments = times.texts(recording, [shot.view.frames.time[shot.view.step[shot.row]] for shot in doubt.shots])
    stops = [
        {"id": int(shot.view.boxes.ids[shot.row]), "camera": shot.view.camera, "time": moment, "shots": [shot]}
        for shot, moment in zip(doubt.shots, moments, strict=True)
    ]
    words = {"title": title, "detail": doubt.detail, "verdict": verdict}
    return {**words, "recording": recording, "stops": stops, "fix": [doubt.fix]}


def _unsure_links(visits: pd.DataFrame, views: Mapping[tuple[str, str], View]) -> Iterator[_Doubt]:
    probability = visits["link_probability"].to_numpy()
    unsure = np.flatnonzero(probability < _SURE_LINK)
    for later in unsure[probability[unsure].argsort()[:MAX_OF_A_KIND]]:
        pair: list[Any] = list(visits.iloc[later - 1 : later + 1].itertuples())
        own = [views[visit.recording, visit.camera] for visit in pair]
        rows = [visit_rows(view, visit) for view, visit in zip(own, pair, strict=True)]
        shots = [Snapshot(view, clearest(view, part), boxed=True) for view, part in zip(own, rows, strict=True)]
        detail = f"{probability[later]:.0%} sure that this is one vehicle"
        yield _Doubt(-probability[later], detail, shots, correction("split", own[1].boxes, rows[1][0]))


def _breaks(view: View, passages: Passages) -> Iterator[_Doubt]:
    """Where a passage that is counted once goes on from the end of one id's track to the start of another's."""
    if not len(joined := np.flatnonzero(passages.passes & (passages.fragments > 1))):
        return
    trails, ids, time = passages.seen(joined), view.boxes.ids, view.frames.time[view.step]
    # A waypoint is the nearest box of its own frame, so time is made to weigh far more than place.
    boxes = KDTree(np.c_[time * 1e4, footholds(view.boxes.xywh, view.frame_size)])
    rows = boxes.query(np.c_[trails.points["time"] * 1e4, places(trails.points)])[1]
    span = pd.Series(time).groupby(ids).agg(["min", "max"])
    before, after = rows[:-1], rows[1:]
    seconds = span.loc[ids[after], "min"].to_numpy() - span.loc[ids[before], "max"].to_numpy()
    for n in _heaviest(-seconds, (np.diff(trails.owner) == 0) & (seconds > 0)):
        shots = [Snapshot(view, row, boxed=True) for row in (before[n], after[n])]
        detail = f"counted as one vehicle with #{ids[after[n]]}"
        yield _Doubt(-seconds[n], detail, shots, correction("merge", view.boxes, before[n], after[n]))


def _faint_tracks(brief: pd.DataFrame, views: Mapping[tuple[str, str], View]) -> Iterator[_Doubt]:
    for key, own in brief.groupby(["recording", "camera"], observed=True):
        view = views[key]
        rows = np.flatnonzero(np.isin(view.boxes.ids, own["id"]))
        rows = rows[np.argsort(-view.boxes.confidence[rows], kind="stable")]
        _, first, boxes = np.unique(view.boxes.ids[rows], return_index=True, return_counts=True)
        score = view.boxes.confidence[rows[first]]
        for n in _heaviest(-score, score < _FAINT_SCORE):
            row, detail = rows[first[n]], f"{counted(boxes[n], 'box')}, with a score of {score[n]:.2f}"
            yield _Doubt(-score[n], detail, [Snapshot(view, row, boxed=True)], correction("delete", view.boxes, row))


def _heaviest(weight: np.ndarray, is_doubtful: np.ndarray) -> list[int]:
    rows = np.flatnonzero(is_doubtful)
    return rows[np.argsort(-weight[rows], kind="stable")[:MAX_OF_A_KIND]].tolist()


def _odd_steps(view: View) -> tuple[list[_Doubt], list[_Doubt]]:
    """Where a track was lost and then found elsewhere, and where it turns back. Both are signs of an id switch."""
    rows = np.lexsort((view.step, view.boxes.ids))
    rows = rows if view.boxes.filled is None else rows[~view.boxes.filled[rows]]
    xywh, seconds = view.boxes.xywh[rows], np.diff(view.frames.time[view.step[rows]]).clip(min=1e-3)
    side = np.sqrt(xywh[:, 2:].prod(axis=1)).clip(min=1)
    moved = np.diff(xywh[:, :2] + xywh[:, 2:] / 2, axis=0) / np.maximum(side[1:], side[:-1])[:, None]
    moved[(np.diff(view.boxes.ids[rows]) != 0) | (seconds > _RETURN_SECONDS)] = np.nan
    velocity = moved / np.maximum(seconds, 1)[:, None]
    before, speed = np.roll(velocity, 1, axis=0), np.hypot(*velocity.T)
    backward = -(before * velocity).sum(axis=1) / np.maximum(speed, np.roll(speed, 1)).clip(min=1e-9)
    is_lost = (seconds > max(_LOST_SECONDS, 1.5 * view.period)) & (np.hypot(*moved.T) > _MOVED_SIDES)

    def doubt(step: int, weight: float, detail: str) -> _Doubt:
        shots = [Snapshot(view, row, boxed=True) for row in rows[step : step + 2]]
        return _Doubt(weight, detail, shots, correction("split", view.boxes, rows[step + 1]))

    return (
        [doubt(n, seconds[n], f"for {seconds[n]:.0f} s, then found elsewhere") for n in _heaviest(seconds, is_lost)],
        [
            doubt(n, backward[n], "from one box to the next")
            for n in _heaviest(backward, (backward > _BACKWARD) & ~is_lost)
        ],
    )
