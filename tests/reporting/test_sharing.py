import shutil
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from report_pages import pictures_in, text_of

import mcmot
from mcmot.commands.report import last_pictures, renew_report
from mcmot.reporting.sharing import shareable, without_folders


def stripes(height, width, period):
    return np.broadcast_to(128 + 120 * np.sin(2 * np.pi * np.arange(width) / period)[:, None], (height, width, 3))


@pytest.fixture
def striped(filmed):
    """Footage with 16 stripes across each vehicle, which 24 pixels cannot hold."""
    for file in filmed.frames.source:
        cv2.imwrite(file, stripes(180, 320, 3).astype(np.uint8))
    return filmed


def fine_detail(pixels):
    """The usual strength of stripes three pixels apart."""
    rows = pixels[..., 1].astype(float)
    return np.median(np.abs((rows - rows.mean()) @ np.exp(2j * np.pi * np.arange(rows.shape[1]) / 3))) / rows.shape[1]


@pytest.mark.parametrize("across", [30, 200, 900])
def test_the_largest_vehicle_keeps_24_pixels_of_detail_at_most(across):
    pixels = np.random.default_rng(across).integers(0, 256, (540, 960, 3), np.uint8)
    shown = shareable(pixels, "blurred", np.array([[0, 0, 10, 10], [0, 0, across, across / 2]]))
    strengths = np.linalg.svd(shown[..., 0] - shown[..., 0].mean(), compute_uv=False)
    rows_of_detail = (strengths > strengths[0] / 20).sum()  # Above what rounding adds.
    assert shown.shape == pixels.shape
    assert 5 < rows_of_detail <= 24 * 540 / max(across, 320)


def test_every_picture_of_a_report_obeys(striped, labels):
    truth = labels.assign(id=labels["id"] // 2)
    clear, blurred, none = (
        pictures_in(text_of(striped, labels=truth, pictures=own)) for own in ("all", "blurred", "none")
    )
    assert len(clear) == len(blurred) > 4 + 24
    assert min(map(fine_detail, clear)) > 50 > 5 > max(map(fine_detail, blurred))
    assert none == []


def test_a_video_obeys_and_needs_no_footage_to_show_none(striped, cameras, tmp_path):
    def frame(pictures):
        file = mcmot.render(striped, out=tmp_path / f"{pictures}.mp4", camera=cameras[1], seconds=14, pictures=pictures)
        with av.open(str(file)) as video:
            return [own.to_ndarray(format="bgr24") for own in video.decode()][-1]

    assert fine_detail(frame("blurred")) < 2 < 30 < fine_detail(frame("all"))
    shutil.rmtree(tmp_path / "footage")
    assert np.median(frame("none")) < 45


def test_a_mistyped_choice_is_refused(imported, cli, tmp_path):
    for command in (["report"], ["render", "--out", tmp_path / "a.mp4"]):
        status, _, error = cli(*command, imported.folder, "--pictures", "blur")
        assert (status, "all, blurred or none" in error) == (2, True)


def test_a_renewed_report_keeps_its_choices_and_a_new_one_says_what_it_dropped(filmed, labels, tmp_path, caplog):
    labels.to_csv(tmp_path / "labels.csv", index=False)
    mcmot.report(filmed, labels=tmp_path / "labels.csv", pictures="none")
    text = renew_report(filmed).read_bytes().decode()
    assert ('id="errors"' in text, pictures_in(text)) == (True, [])
    assert "earlier report" not in caplog.text
    assert last_pictures(filmed) == "none"
    mcmot.report(filmed)
    assert "--pictures none" in caplog.text
    assert f"--labels {tmp_path / 'labels.csv'}" in caplog.text


def test_a_report_holds_no_path(filmed, tmp_path):
    shutil.rmtree(tmp_path / "footage")
    (tmp_path / "summary.json").write_text("damaged")
    notes = (f"{tmp_path}/Jo's private files/north 1.mp4: 3 frames are damaged.",)
    text = text_of(
        replace(filmed, store=str(tmp_path / "gone"), config_file=str(tmp_path / "config.yaml"), notes=notes)
    )
    assert "north 1.mp4: 3 frames are damaged." in text
    assert "The tuning is not shown" in text
    assert [
        own for own in (tmp_path.name, tmp_path.parent.name, "private") if own in text.partition("<script>")[0]
    ] == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Cannot read /home/jo/My Videos/a.mp4: it does not exist.", "Cannot read a.mp4: it does not exist."),
        (r"C:\Users\Jo Smith\a.mp4 and \\nas\jo\b.mp4", "a.mp4 and b.mp4"),
        ("/a/b.mp4 repeats /c/d.mp4.", "b.mp4 repeats d.mp4."),
        ("(s3://site/jo/a.ts?endpoint_override=nas:9000 is short)", "(a.ts is short)"),
        ("3/4 of camera ../x, in km/h", "3/4 of camera ../x, in km/h"),
    ],
)
def test_a_path_is_cut_down_to_its_name(text, shown):
    assert without_folders(text) == shown
