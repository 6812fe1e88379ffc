import base64
import json
import re
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect
from report_pages import data_of, text_of, url_of

import mcmot
from mcmot.search.summary import ROW_TITLES, SUMMARY_VERSION
from mcmot.tables.columns import text_column


def test_the_page_shows_hostile_names_as_text_and_fits_a_phone(filmed, labels, cameras, visit):
    page = visit(url_of(filmed, labels=labels))
    expect(page.locator("h1")).to_have_text(labels["recording"][0])
    expect(page.locator(".tile b")).to_have_text(["24", "6", "1.000"])
    expect(page.locator(".camera h3")).to_have_text(sorted(cameras))
    expect(page.locator(".camera .chart svg")).to_have_count(4)
    expect(page.locator(".scene .zone")).to_have_count(1)
    expect(page.locator("#graph .link text")).to_have_text(["6 · 8 s"] * 3)
    expect(page.locator("#matrix")).to_contain_text("路口 3")
    expect(page.locator("#journey-list .row").first.locator("figcaption b")).to_have_text(cameras)
    assert page.locator("img[onerror], h1 b, .legend i:not(.dot)").count() == 0
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.evaluate("[...document.querySelectorAll('.strip')].every((own) => own.scrollWidth <= own.clientWidth)")


def test_journeys_can_be_searched_and_tables_sorted(store, labels, cameras, visit, tmp_path):
    tracks = mcmot.track(store, out=tmp_path, method="buffer")
    page = visit(url_of(tracks, labels=labels[labels["camera"] != "=1+1"]))
    rows, badges = page.locator("#journey-list .row"), page.locator("#journey-list .badge")
    page.click("#more")
    expect(rows).to_have_count(24)
    for query, count in (("路口 3", 6), ("onerror VAN", 6), ("#17", 1), ("lorry", 0)):
        page.fill("#search", query)
        expect(rows).to_have_count(count)
    page.fill("#search", "")
    page.select_option("#order", "id")
    expect(badges).to_have_text([f"#{n}" for n in range(1, 11)])
    names = page.locator("#totals td:first-child")
    for order in (1, -1):
        page.click("#totals th:has-text('Camera')")
        expect(names.last if order == 1 else names.first).to_have_text("路口 3")
    expect(page.locator("#notes")).to_contain_text("no label: camera =1+1")


def test_numbered_cameras_are_found_as_shown_and_the_network_fits_a_phone(labels, cameras, visit, tmp_path):
    boxes = labels.assign(camera=labels["camera"].map(cameras.index).astype(str)).query("camera != '3' or id < 5")
    mcmot.import_boxes(
        boxes.assign(embedding=list(np.eye(7)[boxes["id"]])), store=tmp_path / "s", frame_size=(320, 180)
    )
    config = mcmot.Config(method="buffer", across={"threshold": 0.5})
    page = visit(url_of(mcmot.track(tmp_path / "s", out=tmp_path / "t", config=config)))
    page.fill("#search", "Camera 3")
    expect(page.locator("#journey-list .row")).to_have_count(4)
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("#graph svg")).to_have_attribute("viewBox", re.compile(r"^0 0 2\d\d "))
    card = page.locator("#network .card").first.bounding_box()
    for text in page.locator("#graph text").all():
        box = text.bounding_box()
        assert card["x"] < box["x"] < box["x"] + box["width"] < card["x"] + card["width"]


def test_a_tuned_config_brings_its_heat_maps_and_held_out_scores(imported, labels, visit, tmp_path):
    scores = dict.fromkeys(ROW_TITLES) | {"held_out": mcmot.evaluate(imported, labels=labels).to_dict()}
    grid = {"stage": "s", "camera": "=1+1", "x": "threshold", "x_values": [0.4, None], "chosen": {"threshold": 0.4}}
    maps = [
        {**grid, "y": "buffer_frames", "y_values": [1, 2], "scores": [[1.5, 1.2], [None, 1.1]]},
        {**grid, "y": None, "y_values": [None], "scores": [[1.5, 1.2]]},
    ]
    summary = {"objective": "IDF1", "held_out_by": "the last third", "points": 3, "notes": [], "heat_maps": maps}
    (tmp_path / "summary.json").write_text(json.dumps({**summary, "scores": scores, "tune_version": SUMMARY_VERSION}))
    page = visit(url_of(replace(imported, config_file=str(tmp_path / "config.yaml"))))
    expect(page.locator("#tuning tbody td")).to_have_text(["Tuned, held out", *["1.000"] * 6])
    expect(page.locator("#heat-maps svg")).to_have_count(2)
    expect(page.locator("#heat-maps [aria-label=cell] rect")).to_have_count(3)


def test_each_kind_of_error_is_found_with_its_cost_and_its_crops(filmed, labels, cameras):
    truth = labels.copy()
    truth.loc[truth["id"] == 2, "id"] = 1  # Two tracks are now one vehicle,
    truth.loc[(truth["id"] == 3) & (truth["camera"] == cameras[3]), "id"] = 9  # one track is two,
    truth.loc[(truth["id"] == 4) & (truth["camera"] == cameras[0]), "y"] = 0  # and three labels have no box.
    data = data_of(text_of(filmed, labels=truth[truth["id"] != 6]))
    mistakes = data["mistakes"]
    assert {name: (kind["count"], kind["cost"]) for name, kind in mistakes.items()} == {
        "switches": (1, 12),
        "merges": (1, 3),
        "misses": (1, 3),
    }
    [merge] = mistakes["merges"]["cases"]
    assert [(stop["label"], stop["camera"]) for stop in merge["stops"]] == [(3, cameras[2]), (9, cameras[3])]
    for stop in (stop for strip in (merge, *data["journeys"]) for stop in strip["stops"]):
        jpeg = base64.b64decode(stop["shots"][0]["picture"].partition(",")[2])
        crop = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        left, top, width, height = (
            np.array(stop["shots"][0].get("box", (0, 0, 100, 100))) * np.tile(crop.shape[1::-1], 2) // 100
        )
        crop = crop[top : top + height, left : left + width]
        np.testing.assert_allclose(np.median(crop, axis=(0, 1)), (0, 200, 0), atol=12)


def test_the_report_outlives_the_footage_and_the_store(filmed, tmp_path):
    shutil.rmtree(tmp_path / "footage")
    text = text_of(replace(filmed, store=str(tmp_path / "gone")))
    assert "Pictures are missing for 4 cameras" in text
    assert "detector and the embedder are not known" in text
    assert all("box" in stop["shots"][0] for stop in data_of(text)["journeys"][0]["stops"])


def test_a_camera_that_lost_part_of_its_footage_shows_the_rest(filmed):
    sources = np.where(filmed.frames.frame < 5, "", filmed.frames.source)
    vars(filmed)["frames"] = replace(filmed.frames, source=text_column(sources))
    data = data_of(text_of(filmed))
    assert all(card["picture"] for card in data["cards"])
    assert [own["id"] for own in data["journeys"] if not own["stops"][0]["shots"][0]["picture"]] == [1]


def test_slow_footage_and_long_lists_are_cut_short_and_the_page_says_so(filmed, monkeypatch):
    monkeypatch.setattr("mcmot.reporting.report.PICTURE_SECONDS", 0)
    monkeypatch.setattr("mcmot.reporting.journeys.MAX_VISITS", 8)
    text = text_of(filmed)
    assert "Reading footage stopped" in text
    assert "2 of 6 journeys are listed" in text


def test_a_large_archive_is_reported_from_a_sample_of_its_recordings(labels, tmp_path, monkeypatch):
    boxes = labels.assign(recording=labels["id"].map("day {}".format), embedding=[[1.0]] * len(labels))
    mcmot.import_boxes(boxes, store=tmp_path / "store", frame_size=(320, 180))
    monkeypatch.setattr("mcmot.commands.report.MAX_BOXES", 24)
    text = text_of(mcmot.track(tmp_path / "store", out=tmp_path / "out", method="buffer"), labels=boxes)
    assert "2 of 6 recordings are in the review" in text
    assert "<b>24</b>" in text
    assert {card["recording"] for card in data_of(text)["cards"]} == {"day 1", "day 6"}


def test_tracks_with_no_box_still_get_a_report_and_a_video(store, labels, visit, tmp_path):
    config = mcmot.Config(method="buffer", defaults={"zones": [[(0, 0), (1, 0), (1, 1), (0, 1)]]})
    tracks = mcmot.track(store, out=tmp_path, config=config)
    page = visit(url_of(tracks, labels=labels))
    expect(page.locator(".tile b").first).to_have_text("0")
    expect(page.locator(".camera .chart svg")).to_have_count(4)
    assert mcmot.render(tracks, out=tmp_path / "a.mp4", seconds=2).exists()


def test_a_report_that_is_not_ours_is_kept(imported):
    (imported.folder / "report.html").write_bytes(b"mine")
    with pytest.raises(mcmot.McmotError, match="did not write it"):
        mcmot.report(imported)
    assert (imported.folder / "report.html").read_bytes() == b"mine"


def test_results_show_as_tables_in_a_notebook(imported, store, labels):
    for result in (imported, imported.frames, mcmot.evaluate(imported, labels=labels), mcmot.store_info(store)):
        html = result._repr_html_()
        assert "<table" in html
        assert "<img" not in html
    assert len(imported.to_pandas()) == len(labels)
