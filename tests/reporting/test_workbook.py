import zipfile
from datetime import datetime

import cv2
import numpy as np
import openpyxl
import pandas as pd
import pytest
from made_traffic import EAST, SIZE, TURN, WEST, filmed, stand, stream, survey_of, table

import mcmot
from mcmot import Config, McmotError
from mcmot.reporting.workbook import workbook

LINES = {"=1+1": [[0.3, 0], [0.3, 1]], "007": [[0.7, 0], [0.7, 1]]}
SECTIONS = {"http://a.example": {"from": "=1+1", "to": "007", "metres": 40}}
VEHICLES = [*stream(EAST, 12), *stream(WEST, 7, label="bus"), *stream(TURN, 5, start=5.5), stand(800, 800, 100)]


def sheets_of(file):
    book = openpyxl.load_workbook(file)
    assert not any(cell.data_type == "f" or cell.hyperlink for sheet in book for row in sheet for cell in row)
    return {sheet.title: [list(row) for row in sheet.values] for sheet in book}


def test_the_workbook_has_the_numbers_of_the_tables_and_names_as_text(tmp_path):
    mcmot.import_boxes(table(VEHICLES, camera="@north").drop(columns="id"), store=tmp_path / "store", frame_size=SIZE)
    tracks = mcmot.track(tmp_path / "store", out=tmp_path / "tracks")
    config = Config(cameras={"@north": {"lines": LINES, "sections": SECTIONS}}, classes={"bus": "Total"})

    def export(format, suffix):
        return str(
            mcmot.export(tracks, format=format, config=config, interval_seconds=60, out=tmp_path / f"{format}{suffix}")
        )

    sheets = sheets_of(export("workbook", ".xlsx"))
    counts, movements, crossings, speeds = (
        pd.read_csv(export(name, ".csv")) for name in ("counts", "movements", "crossings", "speeds")
    )
    for name, expected in (("Counts", counts), ("Movements", movements)):
        assert sheets[name][0][-3:] == ["Total", "car", "Total"]
        assert [cell for row in sheets[name][1:] for cell in row[-3:-1]] == expected["count"].tolist()
    assert sum(row[-1] for row in sheets["Lines"][1:]) == len(crossings) == 12 * 2 + 7 * 2 + 5
    assert {row[2] for row in sheets["Lines"][1:]} == {*LINES}
    assert [row[7] for row in sheets["Speeds"][1:] if row[6]] == speeds["median_kmh"].dropna().tolist()
    assert set(speeds["median_kmh"].dropna()) == {43.2}
    assert sheets["Turning matrix"][1:] == [
        ["From \\ to", "bottom", "left", "right", "Total"],
        ["left", 5, 0, 12, 17],
        ["right", 0, 7, 0, 7],
        ["Total", 5, 7, 12, 24],
    ]
    assert ["day", "@north", 24, 1, 100] in [row[:5] for row in sheets["Summary"]]


def test_times_are_the_spreadsheet_s_own_on_the_local_clock(tmp_path):
    survey = survey_of(VEHICLES, filmed(3600, start="2026-07-01T08:00+02:00", timezone="Europe/Berlin"))
    (tmp_path / "a.xlsx").write_bytes(workbook(survey, "all"))
    peak = sheets_of(tmp_path / "a.xlsx")["Peak hours"][1]
    assert peak == ["day", "north", datetime(2026, 7, 1, 8), datetime(2026, 7, 1, 9), "+02:00", 24, 0.25, 3600]


def test_pictures_show_only_as_much_footage_as_is_asked_for(tmp_path):
    cv2.imwrite(str(image := tmp_path / "1.png"), (np.indices(SIZE) // 16).sum(axis=0).astype(np.uint8) % 2 * 255)
    frames = filmed(100)
    frames.source_frame[:] = 1
    survey = survey_of(VEHICLES, type(frames)(**vars(frames) | {"source": pd.Categorical([str(image)] * 100)}))
    detail = {}
    for pictures in ("all", "blurred", "none"):
        (tmp_path / "a.xlsx").write_bytes(workbook(survey, pictures))
        with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
            assert not any(str(tmp_path).encode() in book.read(name) for name in book.namelist())
            detail[pictures] = cv2.imdecode(np.frombuffer(book.read("xl/media/image1.jpeg"), np.uint8), 0)[:100].std()
    assert detail["all"] > 100 > 40 > detail["blurred"] >= detail["none"] == 0


@pytest.mark.parametrize(("format", "name"), [("counts", "c.xlsx"), ("csv", "c.XLSX"), ("workbook", "c.csv")])
def test_a_file_s_name_never_belies_its_content(tmp_path, format, name):
    with pytest.raises(McmotError, match="workbook"):
        mcmot.export(table(VEHICLES), format=format, out=tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rows", [0, 1])
def test_next_to_no_tracks_give_a_workbook(tmp_path, rows):
    assert "Summary" in sheets_of(str(mcmot.export(table(VEHICLES)[:rows], format="workbook", out=tmp_path / "a.xlsx")))
