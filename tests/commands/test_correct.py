"""`buffer` links by appearance alone, so the embeddings here decide which mistakes it makes."""

import logging

import av
import numpy as np
import pandas as pd
import pytest
from made_footage import write_video

import mcmot
from mcmot import McmotError

BOX = list("xywh")
CONFIG = mcmot.Config(method="buffer", across={"threshold": 0.9})
# Each stretch: its name, camera, frames, lane and appearance. a1 and a2 are one car, and b1 and b2 are two.
STRETCHES = [
    ("a1", "north", range(1, 6), 0, 0),
    ("a2", "north", range(6, 11), 0, 1),
    ("b1", "north", range(1, 6), 1, 2),
    ("b2", "north", range(6, 11), 2, 2),
    ("b3", "south", range(21, 26), 2, 2),
    ("c", "south", range(22, 26), 0, 3),
    ("sign", "south", range(1, 4), 3, 4),
]


@pytest.fixture(autouse=True)
def notes(monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("mcmot"), "propagate", True)
    caplog.set_level(logging.INFO, "mcmot")


def boxes(stretches=STRETCHES, recording="day"):
    rows = [
        (name, recording, camera, frame, 8.0 * frame, 70.0 * lane, 60.0, 40.0, "car", np.eye(8)[look])
        for name, camera, frames, lane, look in stretches
        for frame in frames
    ]
    return pd.DataFrame(rows, columns=["name", "recording", "camera", "frame", *BOX, "label", "embedding"])


def track(folder, table, store="store", **options):
    mcmot.import_boxes(table, store=folder / store, frame_size=(640, 360), **options)
    return mcmot.track(folder / store, out=folder / "out", config=CONFIG)


def named(table, truth=None):
    truth = boxes() if truth is None else truth
    table = table.boxes if isinstance(table, mcmot.Tracks) else table  # Those are read once, so they stay as they were.
    table = table if isinstance(table, pd.DataFrame) else table.to_pandas()
    return table.merge(truth[["name", "camera", "frame", "y"]])


def vehicles(tracks):
    return sorted(" ".join(sorted(set(own))) for _, own in named(tracks).groupby("id")["name"])


def typed(folder, tracks, *rows):
    ids = named(tracks).groupby("name")["id"].first()
    (folder / "mine.csv").write_text("\n".join(["action,id,other_id,camera,frame,label", *rows]).format(**ids))
    return folder / "mine.csv"


ROWS = ("merge,{a1},{a2},,,", "split,{b1},,north,6,", "delete,{sign},,,,", "label,{c},,,,=bus")
BEFORE = ["a1", "a2", "b1 b2 b3", "c", "sign"]
AFTER = ["a1 a2", "b1", "b2 b3", "c"]


@pytest.fixture
def tracks(tmp_path):
    tracks = track(tmp_path, boxes())
    assert vehicles(tracks) == BEFORE
    return tracks


def test_corrections_reach_the_tracks_the_exports_and_the_report(tracks, tmp_path, cli):
    before = mcmot.report(tracks).read_bytes()
    status, printed, _ = cli("correct", tracks.folder, "--corrections", typed(tmp_path, tracks, *ROWS))
    assert (status, "4 vehicles in 29 boxes" in printed) == (0, True)
    corrected = mcmot.Tracks.open(tracks.folder)
    assert vehicles(corrected) == AFTER
    assert set(named(corrected).query("label == '=bus'")["name"]) == {"c"}
    for format in ("csv", "mot", "cvat"):
        out = mcmot.export(tracks.folder, format=format, out=tmp_path / format)
        assert vehicles(mcmot.read_boxes(out)) == AFTER
    journeys = pd.read_csv(str(mcmot.export(tracks.folder, format="journeys", out=tmp_path / "journeys.csv")))
    assert (journeys["id"].nunique(), len(journeys)) == (4, 5)
    assert b"4 of the 4 in applied-corrections.csv" in (tracks.folder / "report.html").read_bytes() != before


def test_tracking_again_renews_the_report(tracks, tmp_path):
    report = mcmot.report(tracks)
    assert b"depot" not in report.read_bytes()
    track(tmp_path, boxes().replace({"camera": {"south": "depot"}}), "other store")
    assert b"depot" in report.read_bytes()


def test_the_video_shows_the_corrected_tracks(tracks, tmp_path):
    def shows_the_sign(name):
        video = mcmot.render(tracks.folder, out=tmp_path / name, camera="south", seconds=2, width=640)
        with av.open(str(video)) as container:
            return np.ptp(next(container.decode(video=0)).to_ndarray(format="gray")[200:260, :80]) > 30

    assert shows_the_sign("before.mp4")
    mcmot.correct(tracks, corrections=typed(tmp_path, tracks, ROWS[2]))
    assert not shows_the_sign("after.mp4")


def test_corrections_outlast_a_rerun_with_other_ids_boxes_and_mistakes(tracks, tmp_path, caplog):
    mine = typed(tmp_path, tracks, *ROWS)
    mcmot.correct(tracks, corrections=mine)
    assert vehicles(mcmot.track(tmp_path / "store", out=tracks.folder, config=CONFIG)) == AFTER
    assert "Reusing" in caplog.text
    # A new vehicle takes the first id, b2 begins a frame sooner and is told from b1, and every box moves a little.
    changed = [("new", "north", range(1, 3), 4, 5), *STRETCHES[:3], ("b2", "north", range(5, 11), 2, 6)]
    table = boxes([*changed, ("b3", "south", range(21, 26), 2, 6), *STRETCHES[5:]])
    table["x"] += np.where(table["name"] == "new", -8, 3)
    rerun = track(tmp_path, table, "other store")
    assert named(rerun).query("name == 'a1'")["id"].iloc[0] != named(tracks).query("name == 'a1'")["id"].iloc[0]
    assert vehicles(rerun) == AFTER
    assert named(rerun, table).query("name == 'b2'")["id"].nunique() == 1
    assert vehicles(mcmot.correct(rerun, corrections=mine)) == AFTER


def test_corrections_outlast_another_sampling_rate(tracks, tmp_path):
    mcmot.correct(tracks, corrections=typed(tmp_path, tracks, "merge,{a1},{a2},north,2,"))
    rerun = track(
        tmp_path, boxes([("a1", "north", range(1, 4), 0, 0), ("a2", "north", range(5, 11), 0, 1)]), "s", every=2
    )
    assert vehicles(rerun) == ["a1 a2"]


def test_an_id_switch_is_mended_at_a_frame_between_two_boxes_and_stays_so(tmp_path):
    switched = [("a1", "north", range(1, 6, 2), 0, 0), ("a2", "north", range(7, 12, 2), 0, 1)]
    tracks = track(tmp_path, boxes([*switched, ("b1", "north", range(1, 6, 2), 1, 1)]), every=2)
    assert vehicles(tracks) == ["a1", "a2 b1"]
    a1, b1 = named(tracks).groupby("name")["id"].first()[["a1", "b1"]]
    (mine := tmp_path / "mine.csv").write_text(
        f"action,id,frame,other_id,other_frame\nsplit,{b1},6,,\nmerge,{a1},,{b1},6"
    )
    for _ in range(2):
        assert vehicles(mcmot.correct(tracks, corrections=mine)) == ["a1 a2", "b1"]


def test_other_footage_is_left_alone_and_the_corrections_are_kept(tracks, tmp_path, caplog):
    mcmot.correct(tracks, corrections=typed(tmp_path, tracks, *ROWS))
    other = boxes()
    other.loc[other["name"] != "sign", "x"] += 200
    assert vehicles(track(tmp_path, other, "other store")) == BEFORE
    assert "not in this footage" in caplog.text
    assert vehicles(track(tmp_path, boxes(recording="night"), "third store")) == BEFORE
    assert vehicles(track(tmp_path, boxes())) == AFTER


def test_a_deletion_spares_a_track_that_has_become_much_longer(tracks, tmp_path, caplog):
    mcmot.correct(tracks, corrections=typed(tmp_path, tracks, ROWS[2]))
    assert "sign" in vehicles(track(tmp_path, boxes([*STRETCHES[:-1], ("sign", "south", range(1, 20), 3, 4)]), "s"))
    assert "may be a real vehicle" in caplog.text


def test_tables_add_up_may_be_given_again_and_can_be_undone(tracks, tmp_path):
    uncorrected, kept = tracks.to_pandas(), tmp_path / "out" / "applied-corrections.csv"
    for rows in (ROWS[:2], ROWS, ROWS):
        mcmot.correct(tracks, corrections=typed(tmp_path, tracks, *rows))
    assert len(pd.read_csv(kept)) == 4
    for label in ("van", "=bus"):
        corrected = mcmot.correct(tracks, corrections=typed(tmp_path, tracks, "label,{c},,,," + label))
        assert set(named(corrected).query("name == 'c'")["label"]) == {label}
    lines = kept.read_text().splitlines()
    kept.write_text("\n".join([lines[0], *lines[2:]]))
    assert vehicles(mcmot.correct(tracks, corrections=kept)) == ["a1", "a2", "b1", "b2 b3", "c"]
    kept.write_text(lines[0])
    pd.testing.assert_frame_equal(mcmot.correct(tracks, corrections=kept).to_pandas(), uncorrected)


def test_a_link_is_undone_and_another_made_by_boxes_whatever_ids_stand_beside_them(tracks):
    first = boxes().groupby("name").first()[["camera", "frame", *BOX]]
    rows = [
        {"action": "split", "id": 99, **first.loc["b3"]},
        {"action": "merge", **first.loc["a2"], **first.loc["b3"].add_prefix("other_")},
    ]
    corrected = mcmot.correct(tracks, corrections=pd.DataFrame(rows))
    assert vehicles(corrected) == ["a1", "a2 b3", "b1 b2", "c", "sign"]
    assert named(corrected).groupby("name")["link_probability"].first().dropna().to_dict() == {"b3": 1}


def test_a_row_after_a_split_must_say_which_part_it_means(tracks, tmp_path):
    with pytest.raises(McmotError, match=r"line 3: an earlier row splits .* in `frame`"):
        mcmot.correct(tracks, corrections=typed(tmp_path, tracks, ROWS[1], "delete,{b1},,,,"))
    corrected = mcmot.correct(tracks, corrections=typed(tmp_path, tracks, ROWS[1], "delete,{b1},,,5,"))
    assert vehicles(corrected) == ["a1", "a2", "b2 b3", "c", "sign"]


def test_a_class_typed_with_a_capital_is_the_class_that_the_tracks_have(tmp_path):
    tracks = track(tmp_path, boxes().assign(label=lambda table: np.where(table["name"] == "sign", "bus", "car")))
    for _ in range(2):
        corrected = mcmot.correct(tracks, corrections=typed(tmp_path, tracks, "Label,{c},,,,Bus"))
        assert set(named(corrected).query("label == 'bus'")["name"]) == {"c", "sign"}
    assert len(pd.read_csv(tmp_path / "out" / "applied-corrections.csv")) == 1


def test_two_boxes_of_one_vehicle_in_a_frame_become_one(tmp_path):
    table = boxes([STRETCHES[0], ("twin", "north", range(4, 8), 0.1, 1)]).assign(score=[0.9] * 5 + [0.5] * 4)
    merge = pd.DataFrame({"action": ["merge"], "id": 1, "other_id": 2})
    assert mcmot.correct(track(tmp_path, table), corrections=merge).boxes.score.tolist() == [0.9] * 5 + [0.5] * 2


def test_a_table_as_a_spreadsheet_saves_it_means_the_same(tracks, tmp_path):
    text = typed(tmp_path, tracks, *ROWS).read_text().replace("merge,", "Merge ,#").replace("other_id", "Other ID")
    (tmp_path / "mine.csv").write_text("\ufeffMy fixes\r\n" + text.replace(",", ";") + "\n;;;;;\n")
    assert vehicles(mcmot.correct(tracks, corrections=tmp_path / "mine.csv")) == AFTER


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("merge,{a1},{b1},,,", "different places in frame 1 of camera north"),
        ("merge,{a1},{sign},,,", "deletes one of the two"),
        ("merge,{a1},,,,", "needs `other_id`"),
        ("delete,77,,,,", "vehicle 77 of day does not exist"),
        ("delete,{a1},{a2},,,", "acts on one vehicle"),
        ("split,{b1},,,,", "needs the `frame`"),
        ("split,{b1},,north,99,", r"It is in north \(frames 1 to 10\), south"),
        ("label,{c},,,,", "needs the new class"),
        ("swap,{c},,,,", "must be one of merge, split, delete, label"),
    ],
)
def test_a_faulty_row_is_named_and_nothing_changes(tracks, tmp_path, row, message):
    before = {file: file.read_bytes() for file in (tmp_path / "out").iterdir()}
    with pytest.raises(McmotError, match=f"mine.csv, line 3: .*{message}"):
        mcmot.correct(tracks, corrections=typed(tmp_path, tracks, ROWS[2], row))
    assert {file: file.read_bytes() for file in (tmp_path / "out").iterdir()} == before


def test_tracks_that_another_run_replaces_are_named_and_edited_files_are_kept(tracks, tmp_path, caplog):
    settings = tmp_path / "out" / "settings.yaml"
    settings.write_text(edited := settings.read_text() + "# mine\n")
    track(tmp_path, boxes(recording="night"), "other store")
    assert "replaces the tracks of day" in caplog.text
    assert settings.with_name("settings.edited-1.yaml").read_text() == edited


def test_a_run_on_another_day_s_footage_says_what_it_replaces_and_how_to_have_both(tmp_path, caplog):
    def run(name, frames, **options):
        write_video(tmp_path / name, frames)
        given = pd.DataFrame({"frame": [1], "x": 5, "y": 5, "w": 20, "h": 20})
        mcmot.run(tmp_path / name, out=tmp_path / "out", boxes=given, embedder="none", camera="gate", **options)

    run("monday.mp4", 10)
    assert "replaces" not in caplog.text
    run("tuesday.mp4", 11)
    assert "replaces the tracks of monday in" in caplog.text and "To have both" in caplog.text
    run("wednesday.mp4", 12, recording="tuesday")
    assert "replaces the tracks of tuesday.mp4 in" in caplog.text
    both = mcmot.track(tmp_path / "out" / "store", out=tmp_path / "out")
    assert list(both.recordings) == ["monday", "tuesday"]
