"""The survey as an XLSX workbook. Every figure comes from the tables that the CSV exports write."""

import io
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
from xlsxwriter.worksheet import Worksheet

from mcmot.answers import Survey
from mcmot.answers.cameras import CameraSurvey
from mcmot.answers.intervals import INTERVAL, VIEW
from mcmot.answers.trails import spread
from mcmot.reporting.pictures import PictureReader
from mcmot.reporting.sharing import without_folders
from mcmot.reporting.sheets import Sheets
from mcmot.reporting.survey_picture import backdrop, drawn, line_letter
from mcmot.reporting.wording import counted, duration

MAX_PICTURES = 48
MAX_NOTES = 20
_PICTURE_SECONDS = 20
_ROW_PIXELS = 20
_TITLES = {
    "label": "Class",
    "id": "Track id",
    "count": "Vehicles",
    "per_hour": "Per hour",
    "factor": "Peak hour factor",
    "median_kmh": "Median km/h",
    "p85_kmh": "85th percentile km/h",
    "travel_p10": "10th percentile s",
    "travel_p50": "Median s",
    "travel_p90": "90th percentile s",
    "offset": "UTC offset",
}
_METHOD = (
    "A vehicle is counted once, when it is halfway through a camera's view. Parked vehicles are listed apart.",
    "Counts are of the seconds filmed, and are not scaled up for outages.",
)

Table = tuple[list[str], list[list[Any]]]  # a header and rows


def workbook(survey: Survey, pictures: str) -> bytes:
    """The file's content. `pictures` says how much of the footage may be shown."""
    sheets = Sheets(stream := io.BytesIO())
    _summary(sheets, survey, PictureReader(_PICTURE_SECONDS, pictures))
    sheets.add_table("Counts", *_by_class(survey.counts, [], survey.classes))
    sheets.add_table("Movements", *_by_class(survey.movements, ["movement"], survey.classes))
    _turning_matrices(sheets, survey)
    sheets.add_table("Lines", *_by_class(survey.line_counts, ["line", "direction"], survey.classes))
    parked = survey.parked.rename(columns={"enter_time": "start_time", "leave_time": "end_time"})
    tables = {
        "Speeds": survey.speeds,
        "Peak hours": survey.peak_hours,
        "Filmed time": survey.filmed,
        "Travel times": survey.travel_times,
        "Parked": parked.rename(columns={"enter_clock": "start", "leave_clock": "end"}),
    }
    for name, table in tables.items():
        sheets.add_table(name, *_plain(table))
    sheets.book.close()
    return stream.getvalue()


def _plain(table: pd.DataFrame) -> Table:
    """With titles for a header, and each period as two of the spreadsheet's own times."""
    if "start" in table:
        offset = table["start"].astype(str).str.extract(r"([-+]\d\d:\d\d)$")[0].fillna("")
        table = table.assign(**{f"{end}_time": _times(table[end], table[f"{end}_time"]) for end in ("start", "end")})
        table = table.drop(columns=["start", "end"]).rename(columns={"start_time": "start", "end_time": "end"})
        if (offset != "").any():
            table.insert(list(table.columns).index("end") + 1, "offset", offset)
    header = [_TITLES.get(name, name.replace("_", " ").capitalize()) for name in table.columns]
    return header, table.astype(object).to_numpy().tolist()


def _times(clock: pd.Series, seconds: pd.Series) -> pd.Series:
    """The local date and time, or else the time since the recording began."""
    times = [
        datetime.fromisoformat(text).replace(tzinfo=None) if text else timedelta(seconds=own)
        for text, own in zip(clock, seconds, strict=True)
    ]
    return pd.Series(times, clock.index, object)


def _by_class(counts: pd.DataFrame, keys: list[str], classes: list[str]) -> Table:
    """A table of counts, whose rows run through the classes, with a column for each and one for their sum."""
    figures = counts["count"].to_numpy().reshape(-1, len(classes))
    header, rows = _plain(counts.iloc[:: len(classes)][[*VIEW, *keys, *INTERVAL]])
    return [*header, *classes, "Total"], [
        [*row, *own, sum(own)] for row, own in zip(rows, figures.tolist(), strict=True)
    ]


def _summary(sheets: Sheets, survey: Survey, reader: PictureReader) -> None:
    sheet = sheets.add("Summary")
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, 20)
    sheet.set_column(1, 3, 21)
    sheet.set_column(4, 30, 17)
    row = sheets.row(sheet, 0, ["Traffic survey"], "title")
    for text in (f"Intervals are {duration(survey.interval_seconds)} long.", *_METHOD):
        row = sheets.row(sheet, row, [text], "note")
    notes = [without_folders(note) for note in survey.gaps]
    more = [f"{counted(len(notes) - MAX_NOTES, 'more note')} on the footage."] if len(notes) > MAX_NOTES else []
    doubts = [f"Camera {own.camera} of {own.recording}: {own.text}" for own in survey.findings]
    for text in (*notes[:MAX_NOTES], *more, *doubts):
        row = sheets.row(sheet, row, [text], "warning")
    row = sheets.table(sheet, row + 1, *_plain(survey.totals))
    if len(peaks := survey.peak_hours):
        row = sheets.row(sheet, row, ["Each camera's peak hour"], "heading")
        row = sheets.table(sheet, row, *_plain(peaks.loc[peaks.groupby(VIEW, sort=False)["count"].idxmax()]))
    else:
        row = (
            sheets.row(sheet, row, ["There is no peak hour: no camera filmed four quarter hours in a row."], "note") + 1
        )

    views, frame_rows, breaks = list(survey.cameras), survey.frames.camera_rows(), []
    if len(views) > MAX_PICTURES:
        row = sheets.row(sheet, row, [f"{MAX_PICTURES} of the {len(views):,} camera views are drawn below."], "note")
    largest = survey.runs.table.groupby(VIEW, observed=True)["largest"].max()
    sums = [
        table.groupby([*VIEW, *keys, "label"], sort=False)["count"].sum()
        for table, keys in ((survey.movements, ["movement"]), (survey.line_counts, ["line", "direction"]))
    ]
    for view in (views[n] for n in spread(len(views), MAX_PICTURES)):
        breaks.append(row)
        camera = survey.cameras[view]
        row = sheets.row(sheet, row, [f"Camera {view[1]} of {view[0]}"], "heading")
        pixels = backdrop(reader, survey.frames.take(frame_rows[view]), largest.get(view, 0.0))
        names = list(dict.fromkeys(movement.name for movement in camera.movements))
        image = {"image_data": io.BytesIO(drawn(pixels, camera, names)), "description": "Movements and count lines"}
        sheet.insert_image(row, 0, "camera.jpg", image | {"object_position": 2})
        row = _key(sheets, sheet, row + len(pixels) // _ROW_PIXELS + 2, view, camera, names, sums, survey.classes)
    sheet.set_h_pagebreaks(breaks)


def _key(
    sheets: Sheets,
    sheet: Worksheet,
    row: int,
    view: tuple[str, str],
    camera: CameraSurvey,
    names: list[str],
    sums: list[pd.Series],
    classes: list[str],
) -> int:
    """What a picture's numbers and letters stand for, with their counts over all the time."""

    def figures(of: pd.Series, *kind: str) -> list[int]:
        own = [int(of[(*view, *kind, label)]) for label in classes]
        return [sum(own), *own]

    if names:
        rows = [[str(n), name, *figures(sums[0], name)] for n, name in enumerate(names, 1)]
        row = sheets.table(sheet, row, ["Arrow", "Movement", "Total", *classes], rows)
    if camera.settings.lines:
        rows = [
            [f"{line_letter(n)}, {way} its arrow", f"{name} {direction}", *figures(sums[1], name, direction)]
            for n, name in enumerate(camera.settings.lines)
            for way, direction in (("with", "forward"), ("against", "backward"))
        ]
        row = sheets.table(sheet, row, ["Line", "Name and direction", "Total", *classes], rows)
    return row


def _turning_matrices(sheets: Sheets, survey: Survey) -> None:
    sheet, row = sheets.add("Turning matrix"), 0
    sheet.set_column(0, 30, 16)
    for (recording, camera), own in survey.cameras.items():
        if own.movements:
            matrix = own.turning_matrix()
            row = sheets.row(sheet, row, [f"Camera {camera} of {recording}"], "heading")
            rows = [[origin, *counts, sum(counts)] for origin, *counts in matrix.itertuples()]
            rows.append(["Total", *matrix.sum().tolist(), int(matrix.to_numpy().sum())])
            row = sheets.table(sheet, row, ["From \\ to", *matrix.columns, "Total"], rows)
