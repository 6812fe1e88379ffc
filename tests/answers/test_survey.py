from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_traffic import ACROSS, EAST, TURN, WEST, drive, filmed, stand, stream, sums, survey_of, table

import mcmot
from mcmot import Config, McmotError
from mcmot.answers import Survey, journeys
from mcmot.formats import read_boxes
from mcmot.tables.frames import Frames


def junction(**options):
    return [*stream(EAST, 20, **options), *stream(WEST, 12, **options), *stream(TURN, 9, start=5.5, **options)]


MOVEMENTS = {"left to right": 20, "right to left": 12, "left to bottom": 9}


def crossed(survey):
    return survey.crossings.groupby(["line", "direction"]).size().to_dict()


@pytest.mark.parametrize("fps", [0.5, 1, 5, 25])
def test_movements_are_found_and_named_alike_at_any_rate(fps):
    survey = survey_of(junction(fps=fps), filmed(170, fps), interval_seconds=60)
    assert sums(survey.movements, "movement") == MOVEMENTS
    assert sums(survey.movements, "start_time", "label") == sums(survey.counts, "start_time", "label")
    assert survey.findings == []


def test_parked_cars_are_listed_apart_and_change_no_count():
    moving = stream(EAST, 8)
    parked = [stand(500, 600 + 25 * n, 70, seed=n, label="truck") for n in range(15)]
    without, among = (survey_of(own, filmed(70), lines=ACROSS) for own in (moving, [*moving, *parked]))
    assert (among.counts["count"].sum(), len(among.parked)) == (8, 15)
    for name in ("counts", "movements", "crossings"):
        pd.testing.assert_frame_equal(getattr(among, name), getattr(without, name))


def test_a_street_where_nothing_moves_has_counts_of_zero():
    survey = survey_of([stand(500, 600, 60)], lines=ACROSS)
    assert (survey.counts["count"].tolist(), len(survey.movements), len(survey.crossings)) == ([0], 0, 0)


@pytest.mark.parametrize("hidden", [(0, 0), (400, 600)])
def test_tracks_that_all_break_at_one_spot_are_joined(hidden):
    halves = [
        own[side]
        for own in stream(EAST, 15)
        for side in (own["x"] < (hidden[0] or 500), own["x"] >= (hidden[1] or 500))
    ]
    survey = survey_of(halves, lines=ACROSS)
    assert sums(survey.movements, "movement") == {"left to right": 15}
    assert crossed(survey) == {("middle", "forward"): 15}


def test_a_vehicle_seen_for_part_of_the_way_gets_its_movement():
    late, early = drive(TURN, 200), drive(WEST, 220)
    survey = survey_of([*junction(), late[late["y"] > 600], early[early["x"] > 550]], filmed(240), lines=ACROSS)
    assert sums(survey.movements, "movement") == MOVEMENTS | {"left to bottom": 10, "right to left": 13}
    assert survey.crossings.query("time > 200")[["direction", "inferred"]].values.tolist() == [["backward", True]]


def test_a_line_that_fast_vehicles_jump_is_crossed_by_all_at_the_right_time():
    survey = survey_of(stream(EAST, 30, speed=300), lines={"near": [[0.85, 0], [0.85, 1]]})
    assert 0 < survey.crossings["inferred"].sum() < 30
    np.testing.assert_allclose(survey.crossings["time"], 2 + 7.37 * np.arange(30) + 830 / 300, atol=0.05)


def test_forward_is_to_the_left_of_the_line_and_a_line_has_ends():
    lines = {"down": [[0.5, 0], [0.5, 1]], "up": [[0.5, 1], [0.5, 0]], "short": [[0.5, 0], [0.5, 0.5]]}
    assert crossed(survey_of([*stream(EAST, 3), *stream(WEST, 2)], lines=lines)) == {
        ("down", "forward"): 3,
        ("down", "backward"): 2,
        ("up", "forward"): 2,
        ("up", "backward"): 3,
        ("short", "backward"): 2,
    }


def test_a_car_that_idles_on_a_line_counts_once_and_a_u_turn_each_way():
    idling = drive([(20, 560), *[(485, 560), (515, 560)] * 12, (980, 560)], 2, speed=30)
    u_turn = drive([(20, 560), (800, 560), (800, 440), (20, 440)], 80)
    assert crossed(survey_of([idling], lines=ACROSS)) == {("middle", "forward"): 1}
    assert crossed(survey_of([u_turn], lines=ACROSS)) == {("middle", "forward"): 1, ("middle", "backward"): 1}


def test_nothing_is_inferred_before_filming_began_or_after_it_ended():
    vehicles = [drive(EAST, -4.5), *stream(EAST, 10), drive(EAST, 96.5).query("time < 100")]
    assert crossed(survey_of(vehicles, filmed(100), lines=ACROSS)) == {("middle", "forward"): 10}


def test_the_camera_s_sway_is_taken_out():
    frames, vehicles = filmed(90), [*stream(EAST, 10), stand(490, 700, 90)]
    shift = np.column_stack([60 * np.sin(frames.time / 40), np.zeros(90)])
    swayed = [own.assign(x=own["x"] + shift[own["frame"] - 1, 0]) for own in vehicles]
    steady = survey_of(vehicles, frames, lines=ACROSS).crossings
    pd.testing.assert_frame_equal(survey_of(swayed, replace(frames, shift=shift), lines=ACROSS).crossings, steady)


def test_speeds_hold_under_perspective():
    """A camera 8 m up looks along a road on which cars drive away at 54 km/h."""
    vehicles = []
    for start in 1 + 4.37 * np.arange(25):
        time = np.arange(np.ceil(start), start + 4.5)
        metres = 10 + 15 * (time - start)
        foot, size = 100 + 8000 / metres, 1800 / metres
        boxes = {
            "frame": time.astype(int) + 1,
            "time": time,
            "x": 500 - size / 2,
            "y": foot - size,
            "w": size,
            "h": size,
        }
        vehicles.append(pd.DataFrame(boxes))
    lines = {name: [[0, 0.1 + 8 / metres], [1, 0.1 + 8 / metres]] for name, metres in (("a", 16), ("b", 36))}
    speeds = survey_of(vehicles, lines=lines, sections={"away": {"from": "a", "to": "b", "metres": 20}}).speeds
    assert speeds[["direction", "vehicles"]].values.tolist() == [["forward", 25], ["backward", 0]]
    np.testing.assert_allclose(speeds.loc[0, ["median_kmh", "p85_kmh"]].astype(float), 54, rtol=0.02)


def test_arms_movements_and_classes_take_the_config_s_names():
    vehicles = [*junction(), drive(EAST, 170, label="bus"), drive(EAST, 180, label="truck")]
    survey = survey_of(
        vehicles,
        classes={"bus": "Heavy", "truck": "Heavy"},
        arms={"High St": (0, 0.5), "Mill Lane": (0.45, 1)},
        movements={"High St to right": "Through", "right to High St": "Through"},
    )
    assert sums(survey.movements, "movement") == {"Through": 34, "High St to Mill Lane": 9}
    assert sums(survey.counts, "label") == {"Heavy": 2, "car": 41}


def test_a_camera_that_was_moved_is_learned_anew():
    turned = [own.assign(x=own["y"], y=own["x"]) for own in stream(EAST, 6)]
    boxes = read_boxes(pd.concat([table(junction()), table(turned, recording="later")]), need_ids=True)
    survey = Survey.of_batches([boxes], Frames.covering(boxes, (1000, 1000)), Config())
    assert sums(survey.movements.query("recording == 'later'"), "movement") == {"top to bottom": 6}


def test_batches_give_what_the_whole_gives():
    boxes = read_boxes(table([*junction(), stand(100, 100, 160)]), need_ids=True).sorted()
    whole = Survey.of_batches([boxes], frames := filmed(170), config := Config(defaults={"lines": ACROSS}))
    parts = Survey.of_batches([boxes.take(rows) for rows in np.array_split(np.arange(len(boxes)), 7)], frames, config)
    for name in ("movements", "crossings", "parked"):
        pd.testing.assert_frame_equal(getattr(parts, name), getattr(whole, name))
    pd.testing.assert_frame_equal(parts.journeys, journeys(boxes))


def test_sparse_frames_and_broken_tracks_are_named():
    (sparse,) = survey_of(stream(EAST, 20, speed=550)).findings
    pieces = [own[n : n + 3] for own in stream(EAST, 20, speed=60) for n in range(0, 16, 3)]
    (broken,) = survey_of([own for own in pieces if len(own)]).findings
    assert (sparse.camera, "too sparse" in sparse.text, "too broken" in broken.text) == ("north", True, True)


def test_intervals_fall_on_the_local_quarter_hour_and_dead_time_is_not_filmed():
    frames = filmed(60, start="2026-03-02T08:14:40+05:45", timezone="Asia/Kathmandu")
    frames = replace(frames, dead=(frames.time >= 30) & (frames.time < 50))
    survey = survey_of([drive(EAST, 2.5), drive(EAST, 19.5)], frames, lines=ACROSS)
    assert survey.counts[["start", "end", "count", "seconds_filmed"]].values.tolist() == [
        ["2026-03-02T08:00:00+05:45", "2026-03-02T08:15:00+05:45", 1, 20],
        ["2026-03-02T08:15:00+05:45", "2026-03-02T08:30:00+05:45", 1, 20],
    ]
    assert survey.crossings["clock"][0] == "2026-03-02T08:14:46.500+05:45"
    assert survey.journeys["enter_clock"][0] == "2026-03-02T08:14:43.000+05:45"


@pytest.mark.parametrize(("day", "hours"), [("2026-03-29T00:00+01:00", 23), ("2026-10-25T00:00+02:00", 25)])
def test_the_nights_when_clocks_change(day, hours):
    frames = filmed((hours + 24) * 3600, fps=1 / 60, start=day, timezone="Europe/Berlin")
    survey = survey_of([stand(1, 50, 1)], frames)
    expected = pd.date_range(pd.Timestamp(day).tz_convert("Europe/Berlin"), periods=4 * (hours + 24), freq="15min")
    assert survey.counts["start"].tolist() == [moment.isoformat() for moment in expected]
    assert set(survey.counts["seconds_filmed"]) == {900}
    assert survey.with_interval(86400).counts["seconds_filmed"].tolist() == [hours * 3600, 86400]


def test_the_peak_hour_is_the_busiest_that_was_filmed():
    quarters = [2, 3, 8, 5, 4, 1, 0, 30]
    vehicles = [own for n, count in enumerate(quarters) for own in stream(EAST, count, start=900 * n + 5)]
    frames = filmed(7 * 900 + 400, start="2026-03-02T07:00+00:00")
    (peak,) = survey_of(vehicles, frames, interval_seconds=300).peak_hours.itertuples()
    assert (peak.start, peak.end, peak.count, peak.factor) == ("2026-03-02T07:15:00", "2026-03-02T08:15:00", 20, 0.62)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("lines: {a: [[0, 0], [0, 0]]}", "two different points"),
        ("lines: {a: [[0, 350], [960, 350]]}", "less than or equal to 1"),
        ("lines: {a: [[0, 0], [1, 1]]}, sections: {s: {from: a, to: b, metres: 5}}", "the line `b`"),
        ("lines: {a: [[0, 0], [1, 1]]}", "how large"),
        ("min_score: 0.5", "No camera has `lines`"),
    ],
)
def test_lines_that_cannot_be_counted_are_refused(tmp_path, settings, message):
    (config := tmp_path / "site.yaml").write_text(f"cameras: {{north: {{{settings}}}}}")
    with pytest.raises(McmotError, match=message):
        mcmot.export(table(stream(EAST, 2)), format="crossings", config=config, out=tmp_path / "a.csv")
    assert not (tmp_path / "a.csv").exists()


def test_a_config_for_other_cameras_is_refused():
    with pytest.raises(McmotError, match="'south', but these tracks have north"):
        Survey.of(table(stream(EAST, 2)), Config(cameras={"south": {"lines": ACROSS}}))


def test_a_sample_of_ends_stands_in_for_very_many(monkeypatch):
    vehicles, lines = stream(EAST, 300, speed=300, headway=3.317), {"near": [[0.85, 0], [0.85, 1]]}
    exact = survey_of(vehicles, lines=lines).crossings
    monkeypatch.setattr("mcmot.answers.ends._SAMPLE_ENDS", 40)
    pd.testing.assert_frame_equal(survey_of(vehicles, lines=lines).crossings, exact, atol=0.01)
