"""The report: what goes on the page, and what had to be left off it."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from mcmot.answers import Survey
from mcmot.formats.names import cell_text
from mcmot.reporting import correcting
from mcmot.reporting.camera_cards import camera_cards, class_order
from mcmot.reporting.checks import CheckedCamera, detector_trust
from mcmot.reporting.colours import PALETTE
from mcmot.reporting.doubts import doubts
from mcmot.reporting.first_screen import MAX_ROWS, first_screen
from mcmot.reporting.journeys import listed_journeys
from mcmot.reporting.mistakes import worst_mistakes
from mcmot.reporting.network import MAX_CAMERAS, network
from mcmot.reporting.pages import page
from mcmot.reporting.pictures import PictureReader, Snapshot
from mcmot.reporting.times import Times
from mcmot.reporting.wording import counted
from mcmot.scoring import score
from mcmot.scoring.label_fit import camera_list
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tables.views import split_views
from mcmot.tracks.folder import Tracks

log = logging.getLogger(__name__)

PICTURE_SECONDS = 15
MAX_HEAT_MAPS = 48
# These get their crops in a pass of their own, so that slow footage still fills the top of the list.
_FIRST_JOURNEYS = 10
_SCRIPTS = (
    *("vendor/d3-LICENSE.txt", "vendor/d3-7.9.2.min.js", "vendor/plot-LICENSE.txt", "vendor/plot-0.6.19.min.js"),
    *("elements.js", "marks.js", "cameras.js", "network.js", "tuning.js"),
    *("corrections.js", "strips.js", "search.js", "report.js"),
)
_USUAL_CLASSES = ("car", "van", "truck", "bus", "motorcycle", "bicycle")


@dataclass(frozen=True)
class Material:
    """What a report is made from."""

    tracks: Tracks
    survey: Survey  # of all its recordings
    boxes: Boxes  # of all its recordings, or of a sample
    frames: Frames  # with the footage's present place
    facts: dict[str, str]  # how the boxes were made
    notes: Sequence[str]
    scored: tuple[Boxes, Boxes] | None  # the tracks that count, and the labels
    tuning: dict[str, Any] | None  # a tune folder's summary
    checks: Sequence[CheckedCamera]


def report_page(material: Material, pictures: str) -> bytes:
    """The whole page. Its size and the time spent on pictures are bounded, whatever the input."""
    survey, reader, times = material.survey, PictureReader(PICTURE_SECONDS, pictures), Times(material.survey.frames)
    views = {(view.recording, view.camera): view for view in split_views(material.boxes, material.frames)}
    recordings = list(dict.fromkeys(recording for recording, _ in views))
    visits = survey.journeys[survey.journeys["recording"].isin(recordings)]
    cards = camera_cards(list(views.values()), visits, survey, material.tracks.config, times, reader)
    trust = detector_trust(material.checks, views, reader)
    doubtful = doubts(survey, visits, views, times)
    mistakes = {} if material.scored is None else worst_mistakes(*material.scored, material.frames, times)
    cases = [*(case for kind in mistakes.values() for case in kind["cases"]), *doubtful]
    journeys = listed_journeys(visits, views, times, _cited(cases))
    _add_pictures(reader, [*cases, *journeys[:_FIRST_JOURNEYS]], journeys[_FIRST_JOURNEYS:])
    scores = None if material.scored is None else score(*material.scored, material.frames).to_dict()
    heat_maps = material.tuning["heat_maps"] if material.tuning else []
    cameras, classes = list(dict.fromkeys(camera for _, camera in views)), sorted(set(visits["label"]))
    travel, names = network(survey.journeys), [*recordings, *cameras, *classes]
    data = {
        "palette": PALETTE,
        "names": names,
        "labels": class_order(survey),
        "cards": cards,
        "network": {name: travel[name] for name in ("cameras", "links")},
        "doubts": doubtful,
        "mistakes": mistakes,
        "journeys": journeys,
        "corrections": {
            "columns": correcting.COLUMNS,
            "classes": list(dict.fromkeys([*classes, *_USUAL_CLASSES])),
            "cells": [(name, cell_text(name)) for name in names],
        },
        "heatMaps": heat_maps[:MAX_HEAT_MAPS],
        "objective": material.tuning and material.tuning["objective"],
    }
    shares = {
        "cameras are in the table": (MAX_ROWS, len(survey.totals)),
        "cameras have a card, from evenly spread recordings": (len(cards), len(survey.totals)),
        "cameras, the busiest, are in the network and the matrix": (MAX_CAMERAS, len(cameras)),
        "recordings are in the review, the scores and the journeys": (len(recordings), len(material.tracks.recordings)),
        "journeys are listed, those that pass most cameras; the journeys export has all": (
            len(journeys),
            int((visits["visit"] == 1).sum()),
        ),
        "listed journeys have crops or outlines": (
            sum(bool(own["stops"][0]["shots"]) for own in journeys),
            len(journeys),
        ),
        "heat maps are shown": (MAX_HEAT_MAPS, len(heat_maps)),
    }
    return page(
        "report.html",
        ("base.css", "report.css"),
        _SCRIPTS,
        data=data,
        summary=first_screen(survey, times, trust),
        network=travel,
        cameras=cameras,
        classes=classes,
        facts=material.facts | ({} if pictures == "all" else {"Pictures": pictures}),
        scores=scores,
        notes=[*material.notes, *_unlabelled(scores), *_picture_notes(reader, material.frames)],
        sampled=[f"{shown:,} of {total:,} {what}." for what, (shown, total) in shares.items() if shown < total],
        tuning=material.tuning,
    )


def _cited(cases: Iterable[dict[str, Any]]) -> set[tuple[str, int]]:
    """The journeys that these cards link to."""
    places = ((case["recording"], own) for case in cases for own in (*case["stops"], *case.get("stretches", ())))
    return {(recording, own["id"]) for recording, own in places if "id" in own}


def _add_pictures(reader: PictureReader, *passes: Sequence[dict[str, Any]]) -> None:
    """Turn the strips' shots into what the page draws."""
    for strips in passes:
        stops = [stop for strip in strips for stop in strip["stops"]]
        shots: list[Snapshot] = [shot for stop in stops for shot in stop["shots"]]
        reader.fill(shots)
        for stop in stops:
            stop["shots"] = [shot.to_json() for shot in stop["shots"]]


def _unlabelled(scores: dict[str, Any] | None) -> list[str]:
    names = [(own["recording"], own["camera"]) for own in scores["left_out"]] if scores else []
    return [f"Left out of the scores for having no label: camera {camera_list(names)}."] if names else []


def _picture_notes(reader: PictureReader, frames: Frames) -> list[str]:
    notes = []
    if (frames.source == "").any():
        notes.append("Outlines stand in for pictures where boxes were imported, or their footage has been replaced.")
    if reader.faults:
        missing = f"Pictures are missing for {counted(len(reader.faults), 'camera')}"
        log.warning(f"{missing}. {next(iter(reader.faults.values()))}")
        notes.append(f"{missing}, whose footage has moved, has changed or cannot be read.")
    if reader.out_of_time:
        notes.append(f"Reading footage stopped after {PICTURE_SECONDS} s, so outlines stand in for the later pictures.")
    return notes
