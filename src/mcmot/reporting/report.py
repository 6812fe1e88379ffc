"""The report: what goes on the page, and what had to be left off it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mcmot import answers
from mcmot.reporting import cameras
from mcmot.reporting.colours import PALETTE
from mcmot.reporting.journeys import listed_journeys
from mcmot.reporting.mistakes import worst_mistakes
from mcmot.reporting.pages import page
from mcmot.reporting.pictures import PictureReader, Snapshot
from mcmot.reporting.wording import counted
from mcmot.scoring import score
from mcmot.scoring.label_fit import camera_list
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tables.views import View, split_views
from mcmot.tracks.folder import Tracks

PICTURE_SECONDS = 15
MAX_NETWORK_CAMERAS = 40
MAX_HEAT_MAPS = 48
# These get their crops in a pass of their own, so that slow footage still fills the top of the list.
_FIRST_JOURNEYS = 10
_SCRIPTS = (
    *("vendor/d3-LICENSE.txt", "vendor/d3-7.9.2.min.js", "vendor/plot-LICENSE.txt", "vendor/plot-0.6.19.min.js"),
    *("elements.js", "charts.js", "network.js", "strips.js", "report.js"),
)


@dataclass(frozen=True)
class Material:
    """What a report is made from."""

    tracks: Tracks
    boxes: Boxes  # of all its recordings, or of a sample
    frames: Frames  # with the footage's present place
    facts: dict[str, str]  # how the boxes were made
    notes: Sequence[str]
    scored: tuple[Boxes, Boxes] | None  # the tracks that count, and the labels
    tuning: dict[str, Any] | None  # a tune folder's summary


def report_page(material: Material) -> bytes:
    """The whole page. Its size and the time spent on pictures are bounded, whatever the input."""
    tracks, reader = material.tracks, PictureReader(PICTURE_SECONDS)
    views = split_views(material.boxes, material.frames)
    recordings = list(dict.fromkeys(view.recording for view in views))
    visits = answers.journeys(material.boxes)
    totals = cameras.camera_totals(views)
    cards = _cards(views, visits, tracks, reader)
    mistakes = {} if material.scored is None else worst_mistakes(*material.scored, material.frames)
    journeys = listed_journeys(visits, {(view.recording, view.camera): view for view in views})
    cases = [case for kind in mistakes.values() for case in kind["cases"]]
    reader.develop(_shots([*cases, *journeys[:_FIRST_JOURNEYS]]))
    reader.develop(_shots(journeys[_FIRST_JOURNEYS:]))
    seen_by = visits.groupby(["recording", "id"], observed=True)["camera"].nunique()
    scores = None if material.scored is None else score(*material.scored, material.frames).to_dict()
    heat_maps = material.tuning["heat_maps"] if material.tuning else []
    links = answers.camera_links(visits)
    data = {
        "palette": PALETTE,
        "labels": list(visits["label"].value_counts().loc[lambda count: count > 0].index),
        "cards": cards,
        "network": _network(totals, links, answers.origin_destination(visits)),
        "journeys": journeys,
        "mistakes": mistakes,
        "heatMaps": heat_maps[:MAX_HEAT_MAPS],
        "objective": material.tuning and material.tuning["objective"],
    }
    shares = {
        "camera views are drawn, from evenly spread recordings": (len(cards), len(views)),
        "cameras, the busiest, are in the network and the matrix": (MAX_NETWORK_CAMERAS, len(totals)),
        "journeys are listed, those that pass most cameras; the journeys export has all": (len(journeys), len(seen_by)),
        "listed journeys have crops or outlines": (sum("shots" in own["stops"][0] for own in journeys), len(journeys)),
        "heat maps are shown": (MAX_HEAT_MAPS, len(heat_maps)),
    }
    sampled = [f"{shown:,} of {total:,} {what}." for what, (shown, total) in shares.items() if shown < total]
    for stop in (stop for strip in (*cases, *journeys) for stop in strip["stops"] if "shots" in stop):
        stop["shots"] = [shot.to_json() for shot in stop["shots"]]
    return page(
        "report.html",
        ("base.css", "report.css"),
        _SCRIPTS,
        data=data,
        recordings=recordings,
        totals=totals.to_dict("records"),
        vehicles=len(seen_by),
        linked=int((seen_by > 1).sum()),
        facts=material.facts,
        scores=scores,
        notes=[
            *_archive_notes(tracks, recordings),
            *material.notes,
            *_unlabelled(scores),
            *_picture_notes(reader, material.frames),
        ],
        sampled=sampled,
        tuning=material.tuning,
    )


def _cards(views: list[View], visits: pd.DataFrame, tracks: Tracks, reader: PictureReader) -> list[dict[str, Any]]:
    rows = visits.groupby(["recording", "camera"], observed=True).indices
    return [
        cameras.camera_card(view, visits.iloc[rows.get((view.recording, view.camera), [])], tracks.config, reader)
        for view in cameras.carded(views)
    ]


def _shots(strips: Iterable[dict[str, Any]]) -> list[Snapshot]:
    return [shot for strip in strips for stop in strip["stops"] for shot in stop.get("shots", ())]


def _network(totals: pd.DataFrame, links: pd.DataFrame, trips: pd.DataFrame) -> dict[str, Any]:
    busiest = totals.nlargest(MAX_NETWORK_CAMERAS, "vehicles").sort_index()[["camera", "vehicles"]]
    links, trips = (table[table.iloc[:, :2].isin(set(busiest["camera"])).all(axis=1)] for table in (links, trips))
    tables = {"cameras": busiest, "links": links, "trips": trips}
    return {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}


def _archive_notes(tracks: Tracks, shown: Sequence[str]) -> list[str]:
    if len(shown) == len(tracks.recordings):
        return []
    vehicles = sum(own.vehicles for own in tracks.recordings.values())
    return [
        f"Every figure here is of a sample: {len(shown):,} of {len(tracks.recordings):,} recordings. All together "
        f"have {counted(vehicles, 'vehicle')}; `mcmot export` and `mcmot evaluate` cover them all."
    ]


def _unlabelled(scores: dict[str, Any] | None) -> list[str]:
    names = [(own["recording"], own["camera"]) for own in scores["left_out"]] if scores else []
    return [f"Left out of the scores for having no label: camera {camera_list(names)}."] if names else []


def _picture_notes(reader: PictureReader, frames: Frames) -> list[str]:
    notes = []
    if "" in frames.source.categories:
        notes.append("These boxes were imported without footage, so outlines stand in for pictures.")
    if reader.faults:
        cause = next(iter(reader.faults.values()))
        notes.append(f"Pictures are missing for {counted(len(reader.faults), 'camera')}. {cause}")
    if reader.out_of_time:
        notes.append(f"Reading footage stopped after {PICTURE_SECONDS} s, so outlines stand in for the later pictures.")
    return notes
