import json
from datetime import time

import openpyxl
import pytest
from made_traffic import ACROSS, EAST, WEST, filmed, stream, survey_of, table

from mcmot import McmotError
from mcmot.answers.tally import compare_tally
from mcmot.cli import main

VEHICLES = [*stream(EAST, 20), *stream(EAST, 5, start=905, label="bus"), *stream(WEST, 12, start=920)]


@pytest.fixture(scope="module")
def survey():
    frames = filmed(1800, start="2026-03-02T08:00+01:00", timezone="Europe/Berlin")
    return survey_of(VEHICLES, frames, lines=ACROSS)


def compared(survey, tmp_path, text):
    (file := tmp_path / "tally.csv").write_text(text)
    return compare_tally(survey, file)


def test_the_error_and_the_geh(survey, tmp_path):
    (row,) = compared(survey, tmp_path, "movement,start,end,count\nleft to right,08:00,08:15,30").itertuples()
    assert (row.count, row.error, row.error_percent, row.seconds_filmed) == (20, -10, -33.3, 900)
    assert (row.geh, row.geh_hourly) == (2, (2 * (120 - 80) ** 2 / (120 + 80)) ** 0.5)


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("count\n1", [37]),
        (
            "Manual count\n\nCamera;Line;Direction;Vehicles\nNorth;Middle;Forward;1\n;middle;backward;1\nTotal;;;2",
            [25, 12],
        ),
        ("time,Cars,Bus,Total\n8:00-8:15,1,1,2\n8:15 - 8:30,1,,1", [20, 0, 20, 12, 17]),
        ("from,to,class,count\n8:15 AM,8:30 AM,bus,1\n08h15,08h30,Buses,1\n8.15,8.30,all,1", [5, 5, 17]),
        ("date,start,end,count\n02/03/2026,08:15,08:30,1\n3/2/26,08:00:00,08:15:00,1", [17, 20]),
        ("start,end,count\n2026-03-02T07:15Z,2026-03-02T07:30Z,1\n02.03.2026 08:00,08:15,1", [17, 20]),
        ("start_time,end_time,count\n0,900,1", [20]),
        ("start_time,end_time,count,start,end,manual\n900,1800,,,,1", [17]),
        ("movement,count\nleft to left,1", [0]),
    ],
)
def test_a_tally_as_people_type_it(survey, tmp_path, text, counts):
    assert compared(survey, tmp_path, text)["count"].tolist() == counts


def test_a_tally_in_a_workbook(survey, tmp_path):
    book = openpyxl.Workbook()
    for row in (["North gate"], [], ["Start", "End", "Count"], [time(8, 15), time(8, 30), 16]):
        book.active.append(row)
    book.save(tmp_path / "tally.xlsx")
    assert compare_tally(survey, tmp_path / "tally.xlsx")[["tally", "count"]].values.tolist() == [[16, 17]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("movement,count\nup,1", "line 2: there is no movement 'up'. The survey has: left to right, right to left"),
        ("start,end,count\n09:00,09:15,1", "It filmed from 2026-03-02T08:00:00"),
        ("start,count\n08:00,1", "needs a `start` and an `end`"),
        ("direction,count\nforward,1", "a direction needs a line"),
        ("count\n2.5", "whole number"),
        ("seen\n2", "`count` column"),
    ],
)
def test_a_tally_that_does_not_fit_is_refused(survey, tmp_path, text, message):
    with pytest.raises(McmotError, match=message):
        compared(survey, tmp_path, text)


def test_the_hour_that_comes_twice_needs_its_offset(tmp_path):
    survey = survey_of(VEHICLES, filmed(7200, start="2026-10-25T02:00+02:00", timezone="Europe/Berlin"))
    with pytest.raises(McmotError, match="more than one way"):
        compared(survey, tmp_path, "start,end,count\n02:00,02:15,1")
    assert compared(survey, tmp_path, "start,end,count\n2026-10-25T02:00+02:00,02:15,1")["count"].tolist() == [20]


def test_the_command(tmp_path, capsys):
    table(VEHICLES).to_csv(tracks := tmp_path / "tracks.csv", index=False)
    (tally := tmp_path / "tally.csv").write_text("start,end,count\n0:00:00,0:10:00,0")
    for flags in ([], ["--json"]):
        with pytest.raises(SystemExit, match="0"):
            main(["evaluate", str(tracks), "--tally", str(tally), *flags])
    text, _, rows = capsys.readouterr().out.partition("[")
    assert "in 0 of 1 rows" in text
    assert [(row["error"], row["error_percent"]) for row in json.loads(f"[{rows}")] == [(20, None)]
