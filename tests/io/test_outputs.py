import json

import pandas as pd
import pytest

import mcmot
from mcmot import McmotError
from mcmot.io.locations import Location
from mcmot.io.outputs import write_own_file


def export(out, *cameras, x=1, **options):
    table = pd.DataFrame({"recording": "day", "camera": cameras, "frame": 1, "id": 7}).assign(x=x, y=2, w=3, h=4)
    mcmot.export(table, format="mot", out=out, **options)


def contents(folder):
    return {file.name: file.read_text() for file in folder.rglob("[!.]*") if file.is_file()}


@pytest.mark.parametrize("edited", ["a.txt", "b.txt"])
def test_an_edited_export_is_kept_unless_the_user_says_overwrite(tmp_path, edited):
    export(tmp_path, "a", "b")
    (tmp_path / "day" / edited).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(McmotError, match=f"{edited} has been edited since mcmot wrote it"):
        export(tmp_path, "a", x=5)
    assert contents(tmp_path) == before
    export(tmp_path, "a", x=5, overwrite=True)
    assert mcmot.read_boxes(tmp_path).xywh[:, 0].tolist() == [5]


def test_stale_files_go_and_the_user_s_own_stay(tmp_path):
    export(tmp_path, "a", "b")
    (tmp_path / "day" / "notes.txt").write_text("mine")
    export(tmp_path, "a", x=5)
    assert sorted(contents(tmp_path)) == ["a.txt", "notes.txt"]


def test_a_stopped_export_is_not_read_and_the_same_command_finishes_it(tmp_path, monkeypatch):
    export(tmp_path, "a", "b")
    write = Location.write_bytes

    def stopping(file, data):
        if file.name == "b.txt":
            raise KeyboardInterrupt
        write(file, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Location, "write_bytes", stopping)
        export(tmp_path, "a", "b", x=5)
    for folder in (tmp_path, tmp_path / "day"):
        with pytest.raises(McmotError, match="stopped before its end"):
            mcmot.read_boxes(folder)
    export(tmp_path, "a", "b", x=6)
    assert mcmot.read_boxes(tmp_path).xywh[:, 0].tolist() == [6, 6]


def test_an_export_whose_content_was_never_recorded_is_replaced_and_a_copy_is_kept(tmp_path):
    export(tmp_path, "a", "b", "c")
    (tmp_path / "day" / "a.txt").write_text("mine")
    before = contents(tmp_path)
    (tmp_path / ".mcmot-files.json").write_text(json.dumps([f"day/{name}" for name in before]))
    for x in (1, 5):
        export(tmp_path, "a", "b", x=x)
    assert mcmot.read_boxes(tmp_path).xywh[:, 0].tolist() == [5, 5]
    [copies] = tmp_path.glob(".earlier-export-*")
    assert contents(copies) == {name: before[name] for name in ("a.txt", "c.txt")}


def test_other_outputs_keep_a_copy_of_each_edit(tmp_path):
    for text in ("first", "second"):
        write_own_file(Location.of(tmp_path), "page.html", b"ours")
        (tmp_path / "page.html").write_text(text)
    for content in (b"new", b"newer"):
        write_own_file(Location.of(tmp_path), "page.html", content)
    assert contents(tmp_path) == {"page.html": "newer", "page.edited-1.html": "first", "page.edited-2.html": "second"}
