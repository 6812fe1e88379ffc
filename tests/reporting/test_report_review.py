import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from report_pages import passing, tracks_of, url_of

import mcmot

DASH = "\u2009\N{EN DASH}\u2009"


def labels_of(passes):
    return pd.concat(passes).drop(columns=["link_probability", "score"])


def downloaded(page, file):
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(file)
    return file


@pytest.fixture
def switched(tmp_path):
    """Labels 109 and 7 pass `school` and then `market`, where journeys 1 and 2 swap them at 0:34."""
    truth = [
        passing(label, own, at, y=y, steps=10)
        for label, y in ((109, 30), (7, 99))
        for own, at in (("school", 1), ("market", 31))
    ]
    tracked = labels_of(truth)
    swapped = (tracked["camera"] == "market") & (tracked["frame"] >= 35)
    tracked = tracked.assign(id=1 + ((tracked["id"] == 7) ^ swapped), link_probability=float("nan"), score=0.9)
    return tracks_of(tmp_path / "tracks", [tracked]), labels_of(truth)


def test_a_switch_is_shown_where_and_when_it_happened_and_links_to_its_journeys(switched, visit):
    page = visit(url_of(switched[0], labels=switched[1]))
    card = page.locator("#switches .row", has_text="Label 109")
    stretches = [f"#1school0:00{DASH}0:0910 boxes", f"#1market0:30{DASH}0:334 boxes", f"#2market0:34{DASH}0:396 boxes"]
    expect(card.locator(".stretches li")).to_have_text(stretches)
    expect(card.locator(".change p")).to_have_text("Changes in market, at 0:34")
    expect(card.locator(".change figcaption")).to_have_text(["market0:33#1", "market0:34#2"])
    expect(card.locator(".change rect")).to_have_count(2)
    expect(page.locator("#switch-totals")).to_contain_text(
        re.compile(r"add up to 2 switches.*there are 4.*on 2 labels", re.S)
    )
    card.locator(".change a").last.click()
    expect(page.locator("#journey-list .badge")).to_have_text("#2")
    expect(page.locator("#journey-list .row")).to_be_in_viewport()


@pytest.mark.parametrize("cards", [1, 2])
def test_the_downloaded_corrections_mend_a_switch(switched, visit, tmp_path, cards):
    tracks, labels = switched
    page = visit(url_of(tracks, labels=labels))
    for n in range(cards):
        page.locator("#switches button").nth(n).click()
    mcmot.correct(tracks, corrections=downloaded(page, tmp_path / "corrections.csv"))
    ids = mcmot.Tracks.open(tracks.folder).to_pandas().groupby("y")["id"].unique()
    assert sorted(map(len, ids)) == [1, 3 - cards]
    assert not set(ids[30]) & set(ids[99])


def test_doubts_come_first_and_every_kind_of_correction_can_be_picked(tmp_path, visit):
    lost = passing(4, "=b", 60, steps=12)
    passes = [
        *(passing(n, "a", 10 * n) for n in (1, 2, 5, 6)),
        *(passing(n, "=b", 10 * n + 20, link_probability=sure) for n, sure in ((1, 0.99), (2, 0.55))),
        passing(3, "a", 90, steps=1, score=0.2),
        lost[~lost["frame"].between(63, 68)],
    ]
    tracks = tracks_of(tmp_path / "tracks", passes)
    page = visit(url_of(tracks))
    expect(page.locator("#doubts .row > header")).to_have_text(
        [re.compile(own) for own in ("#2Unsure link55%", "#4Lostfor 7 s", "#3Barely")]
    )
    for tick in page.locator("#doubts button").all():
        tick.click()
    page.locator("#doubts button").nth(1).click()
    page.fill("#search", "#5")
    page.click("#journey-list button:has-text('Correct')")
    page.get_by_label("The journey to merge with").press_sequentially("#6\n")
    page.get_by_label("Change the class").select_option("bus")
    expect(page.locator("#picked-count")).to_have_text("4 corrections")
    file = downloaded(page, tmp_path / "corrections.csv")
    assert pd.read_csv(file)["camera"][0] == "'=b"
    mcmot.correct(tracks, corrections=file)
    journeys = mcmot.answers.journeys(mcmot.Tracks.open(tracks.folder).boxes).groupby("id")
    assert journeys["boxes"].sum().to_dict() == {1: 10, 2: 5, 4: 6, 5: 10, 7: 5}
    assert journeys["label"].first()[5] == "bus"


def test_a_vehicle_with_two_ids_is_a_doubt_that_one_click_mends(tmp_path, visit):
    broken = passing(20, "a", 200, steps=12)
    broken = broken.assign(id=20 + (broken["frame"] > 205)).query("frame != 206")
    tracks = tracks_of(tmp_path / "tracks", [*(passing(n, "a", 15 * n, steps=12) for n in range(1, 9)), broken])
    page = visit(url_of(tracks))
    expect(page.locator("#doubts .row > header")).to_have_text("#20Two journeyscounted as one vehicle with #21")
    expect(page.locator("#doubts figcaption")).to_have_text(["a3:24", "a3:26#21"])
    expect(page.locator(".lede")).to_have_text("1 camera · 3.5 min filmed")
    page.click("#doubts button")
    corrected = mcmot.correct(tracks, corrections=downloaded(page, tmp_path / "corrections.csv"))
    assert set(corrected.boxes.ids) == {*range(1, 9), 20}


def test_the_search_reads_whole_names_and_holds_after_going_back(tmp_path, visit):
    kinds = [("Gate 3", "truck"), ("Gate 3", "car"), ("Gate 31", "truck"), ("Car park", "truck"), ("Car park", "car")]
    url = url_of(
        tracks_of(tmp_path, [passing(n + 1, camera, 10 * n + 1, label) for n, (camera, label) in enumerate(kinds)])
    )
    (tmp_path / "other.html").write_text("Elsewhere")
    page = visit(url, (tmp_path / "other.html").as_uri())
    found = page.locator("#journey-list .badge")
    for query, ids in {
        "Gate 3 truck": [1],
        "truck  gate 3": [1],
        "car": [2, 5],
        "car park": [4, 5],
        "3": [3],
        "gat": [1, 2, 3],
    }.items():
        page.fill("#search", query)
        expect(found).to_have_text([f"#{n}" for n in ids])
    page.select_option("#by-class", "truck")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    expect(page.locator("#search")).to_have_value("gat")
    expect(found).to_have_text(["#1", "#3"])
