import numpy as np
import pytest
from made_footage import picture, write_images
from PIL import Image

from mcmot import McmotError
from mcmot.footage.images import frame_numbers, read_image
from mcmot.footage.layouts import find_clips
from mcmot.io.locations import Location

LITTER = [".DS_Store", "._a.mp4", "._1.jpg", "Thumbs.db", "notes.txt", "__MACOSX/b.mp4"]


def tree(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"x")
    return Location.of(root)


def cameras(footage, *arguments, **options):
    return {(clip.recording, clip.camera): clip.image_frames for clip in find_clips(footage, *arguments, **options)}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a.mp4", "路口 3.MOV"], {("top", "a"): (), ("top", "路口 3"): ()}),
        (["frame10.JPG", "frame2.jpg", "frame1.png"], {("top", "top"): (1, 2, 10)}),
        (["a/frame_1.jpg", "a/frame_3.jpg", "007/0.jpg"], {("top", "a"): (1, 3), ("top", "007"): (1,)}),
        (
            ["images/r/0_00001.jpg", "images/r/1_00002.jpg", "labels/r/0_00001.txt"],
            {("r", "0"): (1,), ("r", "1"): (2,)},
        ),
        (["images/r/0_00001.jpg"], {("r", "0"): (1,)}),
        (["r/0_00001.jpg", "r/1_00001.jpg"], {("r", "0"): (1,), ("r", "1"): (1,)}),
        (["0_00001.jpg", "1_00001.jpg"], {("top", "0"): (1,), ("top", "1"): (1,)}),
        (["mon/a.mp4", "mon/b.mp4", "tue/a/1.jpg"], {("mon", "a"): (), ("mon", "b"): (), ("tue", "a"): (1,)}),
        (["S01/c001/vdo.avi", "S01/c001/roi.jpg", "S01/c002/vdo.avi"], {("S01", "c001"): (), ("S01", "c002"): ()}),
        (["c001/vdo.avi", "c001/roi.jpg", "c001/gt/gt.txt"], {("top", "c001"): ()}),
        (["2026_03_01_08_00_59.jpg", "2026_03_01_08_01_00.jpg"], {("top", "top"): (1, 2)}),
        (["gate_08_00_59.jpg", "gate_08_01_00.jpg"], {("top", "top"): (1, 2)}),
        (["a.mp4", "out/.mcmot-files.json", "out/render.mp4"], {("top", "a"): ()}),
    ],
)
def test_each_layout_is_recognised_among_litter(tmp_path, names, expected):
    assert cameras(tree(tmp_path / "top", names + LITTER)) == expected


def test_a_lone_video_is_named_by_its_stem_unless_renamed(tmp_path):
    video = tree(tmp_path, ["gate.mp4"]) / "gate.mp4"
    assert cameras(video) == {("gate", "gate"): ()}
    assert cameras(video, recording="mon", camera="3") == {("mon", "3"): ()}


def test_a_folder_that_reads_two_ways_is_refused_until_the_layout_is_given(tmp_path):
    footage = tree(tmp_path / "top", ["a.mp4", "b/1.jpg"])
    with pytest.raises(McmotError, match=r"(?s)--layout videos.*--layout image-folders"):
        find_clips(footage)
    assert cameras(footage, "image-folders") == {("top", "b"): (1,)}


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["notes.txt"], {}, "no videos or images"),
        (["a.mp4", "a.avi"], {}, "both be camera a"),
        (["a.mp4", "b.mp4"], {"camera": "x"}, "has: a, b"),
        (["a.mp4"], {"layout": "nested"}, "layouts are"),
    ],
)
def test_unusable_folders_are_explained(tmp_path, names, options, message):
    with pytest.raises(McmotError, match=message):
        find_clips(tree(tmp_path, names), **options)


@pytest.mark.parametrize(
    ("stems", "numbers"),
    [
        (["0", "1", "5"], [1, 2, 6]),
        (["1772000000", "1772000007"], [1, 2]),
        (["cam-120059", "cam-120100"], [1, 2]),
        (["dawn", "dusk"], [1, 2]),
        (["000059", "000100"], [59, 100]),
    ],
)
def test_only_a_counter_gives_images_their_numbers(stems, numbers):
    assert frame_numbers(stems) == numbers


def test_exif_orientation_turns_an_image(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(picture(1)[..., ::-1])).save(tmp_path / "a.jpg", exif=exif, quality=98)
    assert np.abs(read_image(Location.of(tmp_path / "a.jpg")).astype(int) - picture(1)).mean() < 4


def test_an_image_past_the_size_limit_is_refused_before_it_is_decoded(tmp_path):
    Image.new("1", (17_000, 8)).save(tmp_path / "a.png")
    with pytest.raises(McmotError, match="past the limit"):
        read_image(Location.of(tmp_path / "a.png"))


def manifest(tmp_path, text):
    tree(tmp_path, ["a.mp4", "b.mp4"])
    write_images(tmp_path / "stills", ["1.jpg"])
    (tmp_path / "list.csv").write_text(text)
    return find_clips(Location.of(tmp_path / "list.csv"))


def test_a_manifest_takes_dates_in_any_time_zone(tmp_path):
    rows = ["r,007,a.mp4,2026-03-01T08:00:00+08:00", "r,007,b.mp4,2026-03-01 00:10:00Z", "s,2,stills,1:00:30"]
    first, second, stills = manifest(tmp_path, "\n".join(["recording,camera,path,start", *rows]))
    assert (first.camera, second.start - first.start, first.dated) == ("007", 600, True)
    assert (stills.start, stills.dated, stills.image_frames) == (3630, False, (1,))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("r,1,gone.mp4,0", "line 2.*gone.mp4 does not exist"),
        ("r,1,a.mp4,01/02/2026", "line 2: `start` is '01/02/2026'"),
        ("r,1,a.mp4,20260301080000", "line 2: `start` is '20260301080000'"),
        ("r,1,a.mp4,46083.33333\nr,2,b.mp4,46083.5", "line 2.*spreadsheet's count of days"),
        ("r,1,a.mp4,080000", "line 2: `start` is '080000'"),
        ('r,1,a.mp4,"1,800"', "no separator of thousands"),
        ("r,1,a.mp4,0\nr,1,a.mp4,60", "line 3.*listed twice"),
        ("r,1,a.mp4,2026-03-01T08:00\nr,2,b.mp4,2026-03-01T08:00Z", "line 3.*all in one way"),
    ],
)
def test_a_wrong_manifest_row_is_named(tmp_path, rows, message):
    with pytest.raises(McmotError, match=message):
        manifest(tmp_path, f"recording,camera,path,start\n{rows}\n")


def test_a_manifest_takes_other_spellings_and_unix_times(tmp_path):
    text = "Recording ID,Camera ID,Path,Start Time\nr,1,a.mp4,1772323200\nr,2,b.mp4,2026-03-01T00:01:00Z\n"
    first, second = manifest(tmp_path, text)
    assert (first.recording, first.dated, second.start - first.start) == ("r", True, 60)


def test_a_manifest_column_that_may_be_a_misnamed_start_is_named(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("mcmot.footage.manifest.log.handlers", [caplog.handler])
    manifest(tmp_path, "recording,camera,path,began\nr,1,a.mp4,60\n")
    assert "no `start` column. These are not read: began." in caplog.text


def test_a_stray_image_among_numbered_frames_is_named(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("mcmot.footage.folders.log.handlers", [caplog.handler])
    find_clips(tree(tmp_path, [f"img{n}.jpg" for n in range(1, 12)]))
    assert not caplog.text
    find_clips(tree(tmp_path, ["background.jpg"]))
    assert "such as background" in caplog.text
