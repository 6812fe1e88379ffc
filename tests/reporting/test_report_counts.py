import pandas as pd
from playwright.sync_api import expect
from report_pages import data_of, passing, text_of, tracks_of, url_of

import mcmot
from mcmot.answers import Survey

LINES = {"west": [[0.3, 0], [0.3, 1]], "east": [[0.7, 0], [0.7, 1]]}
SECTIONS = {"middle": {"from": "west", "to": "east", "metres": 18}}


def rows_of(table):
    return [[cell.strip() for cell in row.split("\t")] for row in table.locator("tr").all_inner_texts()]


def test_the_page_has_the_survey_s_numbers_on_the_local_clock(tmp_path, visit):
    """A vehicle a minute from 07:50 to 09:20, but none while the camera was dead from 09:00 to 09:10."""
    passes = [passing(n, "gate", 60 * n + 9, "bus" if n % 10 == 0 else "car") for n in range(90) if not 70 <= n < 80]
    passes += [passing(100, "gate", 1, x=150, y=150, steps=50)]
    tracks = tracks_of(tmp_path, passes, start="2026-03-02 07:50", last=5400, dead=range(4201, 4801))
    config = mcmot.Config(cameras={"gate": {"lines": LINES, "sections": SECTIONS}})
    page = visit(url_of(tracks, config=config))
    expect(page.locator(".lede")).to_have_text("Mon 2 Mar 2026, 07:50 to 09:19 (UTC+01:00) · 1 camera · 80 min filmed")
    assert rows_of(page.locator("#totals"))[1] == ["gate", "80", "60", "08:00 to 09:00", "60", "1.00", "1", "80 min"]
    assert rows_of(page.locator(".movements"))[1:] == [["left to right", "72", "8", "80"], ["All", "72", "8", "80"]]
    assert rows_of(page.locator(".lines"))[1] == ["west", "→ 80", "→ 0"]
    # 71 pixels a second, and 18 m to 128 pixels.
    assert rows_of(page.locator(".speeds"))[1] == ["middle, forward", "80", "35.9", "35.9"]
    page.click("summary:has-text('Vehicles every 15 min')")
    shown = rows_of(page.locator(".intervals"))[1:]
    assert [row[0] for row in shown] == ["07:45", "08:00", "08:15", "08:30", "08:45", "09:00", "09:15"]
    assert [int(row[1]) + int(row[2]) for row in shown] == list(
        Survey.of(tracks).counts.groupby("start")["count"].sum()
    )
    assert shown[5][3] == "5 min"
    page.fill("#search", "#1")
    expect(page.locator("#journey-list .when")).to_have_text("07:51:08\u2009\N{EN DASH}\u200907:51:12")


def test_a_short_clip_has_no_hourly_rate_and_no_rush_in_its_first_second(tmp_path):
    text = text_of(tracks_of(tmp_path, [passing(n, "gate", 1, y=30 * n, steps=9) for n in range(5)]))
    assert "per hour" not in text.lower().partition("</style>")[2].partition("<script>")[0]
    assert all(bar["start_time"] > 0 for bar in data_of(text)["cards"][0]["bars"])


def test_a_vehicle_that_returns_counts_as_in_the_counts_table(tmp_path):
    tracks = tracks_of(tmp_path / "t", [passing(n, "gate", 10 * n + lap) for n in range(3) for lap in (1, 301)])
    counts = pd.read_csv(str(mcmot.export(tracks, format="counts", out=tmp_path / "c.csv")))
    assert data_of(text_of(tracks))["cards"][0]["vehicles"] == counts["count"].sum() == 6


def test_a_median_has_one_value_and_a_journey_s_times_add_up(tmp_path, visit):
    passes = [passing(n, own, 9 * n + at) for n in range(4) for own, at in (("a", 1), ("b", 23 + n % 2))]
    page = visit(url_of(tracks_of(tmp_path, passes)))
    expect(page.locator("#graph .link text")).to_have_text("4 · 18.5 s")
    assert rows_of(page.locator("#links"))[1][3] == "18.5"
    journey = page.locator("#journey-list .row").first
    expect(journey.locator("header .muted")).to_have_text("car · 26 s")
    assert [own.replace("\u2009\N{EN DASH}\u2009", " ") for own in journey.locator(".when").all_inner_texts()] == [
        "0:00 0:04",
        "0:22 0:26",
    ]
    expect(journey.locator(".travel")).to_have_text("18 s")


def test_long_names_labels_and_tables_are_whole_on_a_phone_and_on_paper(tmp_path, visit):
    names = ["High Street North", "High Street South", "High Street East", "High Street West"]
    trips = [(names[0], other) for other in names[1:]] + [(other, names[0]) for other in names[1:]]
    passes = [
        passing(10 * n + k, camera, 200 * n + 9 * k + 30 * leg + 1, ["car", "motorcycle", "truck", "bus"][k % 4])
        for n, trip in enumerate(trips)
        for k in range(4 + n)
        for leg, camera in enumerate(trip)
    ]
    page = visit(url_of(tracks_of(tmp_path, passes), labels=pd.concat(passes).drop(columns="link_probability")))
    assert sorted(page.locator("#graph .node").evaluate_all("all => all.map((own) => own.textContent)")) == sorted(
        name.replace("t ", "t") for name in names
    )
    clipped = """() => [...document.querySelectorAll("html, .scrolls, .card, td, .shot b")]
        .filter((own) => own.scrollWidth > own.clientWidth + 1).map((own) => own.textContent.slice(0, 80))"""
    # How far each label is from the middle of each arrow.
    nearest = """() => [...document.querySelectorAll("#graph .link > g")].map((label) => {
        const { e, f } = label.transform.baseVal.consolidate().matrix;
        const away = [...document.querySelectorAll("#graph path")]
            .map((path) => path.getPointAtLength(path.getTotalLength() / 2))
            .map(({ x, y }) => Math.hypot(x - e, y - f));
        return getComputedStyle(label).display === "none" ? -1 : away.indexOf(Math.min(...away));
    })"""
    for width, media in ((390, "screen"), (688, "print")):  # A4 within its margins
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        page.wait_for_function("() => graph.querySelector('svg').viewBox.baseVal.width === graph.clientWidth")
        assert page.evaluate(clipped) == []
        assert page.evaluate(nearest) == list(range(6))
