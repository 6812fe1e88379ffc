import json
import threading
from contextlib import contextmanager
from http.client import HTTPConnection

import numpy as np
import pytest
from playwright.sync_api import expect

import mcmot
from mcmot.io.locations import Location
from mcmot.reporting.zone_editor import ZoneEditor
from mcmot.reporting.zone_server import ZoneServer
from mcmot.store import open_features

CONFIG = "# Ours.\nmethod: buffer  # the paper's\n"
CORNERS = [(0.1, 0.1), (0.5, 0.1), (0.5, 0.6), (0.1, 0.6)]
TRIANGLE = [[0.0, 0.0], [0.5, 0.0], [0.0, 0.25]]


@contextmanager
def serving(store, file, tracks=None):
    with ZoneServer(ZoneEditor(open_features(store), Location.of(file), tracks)) as running:
        running.thread = threading.Thread(target=running.serve_forever, args=[0.01])
        running.thread.start()
        try:
            yield running
        finally:
            running.shutdown()


@pytest.fixture
def file(tmp_path):
    (tmp_path / "config.yaml").write_text(CONFIG)
    return tmp_path / "config.yaml"


@pytest.fixture
def server(store, file):
    with serving(store, file) as running:
        yield running


def at(page, x, y):
    sheet = page.locator("#drawing").bounding_box()
    return sheet["x"] + x * sheet["width"], sheet["y"] + y * sheet["height"]


def click(page, *corners):
    for corner in corners:
        page.mouse.click(*at(page, *corner))


def drag(page, start, end, release=True):
    page.mouse.move(*at(page, *start))
    page.mouse.down()
    page.mouse.move(*at(page, *end), steps=2)
    if release:
        page.mouse.up()


def saved(page, file, camera="../x"):
    page.click("#save")
    expect(page.locator("#status")).to_contain_text("Saved.")
    return mcmot.load_config(file).camera(camera)


def test_a_zone_drawn_across_a_resize_is_saved_and_changes_the_tracks(server, store, cameras, visit, tmp_path):
    page = visit(server.url)
    page.select_option("#camera", label=cameras[0])
    expect(page.locator("#heat")).to_be_visible()
    corners = [(0.05, 0.1), (0.3, 0.1), (0.3, 0.95), (0.05, 0.95)]
    for n, corner in enumerate([*corners, corners[0]]):
        if n == 2:
            page.set_viewport_size({"width": 600, "height": 900})
        click(page, corner)
    expect(page.locator("#zones li")).to_contain_text("6 boxes")
    page.select_option("#camera", label=cameras[3])
    expect(page.locator("#heat")).to_be_visible()
    drag(page, (0.6, 0.01), (0.99, 0.5), release=False)
    expect(page.locator("#removed")).to_have_text("2 removed")
    page.mouse.up()
    page.click("#done")
    expect(page.locator("#status")).to_contain_text("All saved")
    server.thread.join(10)
    assert not server.thread.is_alive()

    assert (tmp_path / "config.yaml").read_text("utf-8").startswith(CONFIG)
    saved = mcmot.load_config(tmp_path / "config.yaml").cameras
    assert list(saved) == [cameras[0], cameras[3]]
    np.testing.assert_allclose(saved[cameras[0]].zones, [corners], atol=0.004)
    np.testing.assert_allclose(saved[cameras[3]].zones, [[(0.6, 0), (1, 0), (1, 0.5), (0.6, 0.5)]], atol=0.004)
    assert len(mcmot.track(store, out=tmp_path / "out", config=tmp_path / "config.yaml").boxes) == 72 - 6 - 2


def test_only_the_page_itself_can_write_and_only_valid_zones(server, tmp_path):
    host, port = server.server_address
    assert host == "127.0.0.1"

    def edit(zones):
        return {"before": {}, "after": {"zones": zones}}

    def post(secret=server.secret, body=None, **headers):
        connection = HTTPConnection(host, port)
        body = json.dumps({"=1+1": edit([TRIANGLE])} if body is None else body)
        connection.request("POST", f"/{secret}/save", body, headers)
        return connection.getresponse().status

    own = f"http://{host}:{port}"
    assert post("guess", Origin=own) == post() == post(Origin="http://site.example") == 403
    assert post(Host="site.example", Origin="http://site.example") == 403
    for body in ({"north": edit([])}, {"=1+1": edit([[[0, 0], [2, 0], [0, 1]]])}, {"=1+1": "x"}, []):
        assert post(body=body, Origin=own) == 400
    assert (tmp_path / "config.yaml").read_text() == CONFIG
    assert post(Origin=own) == 200


def test_lines_and_a_section_show_the_counts_that_the_export_gives(store, imported, file, visit):
    with serving(store, file, imported) as server:
        page = visit(server.url)
        expect(page.locator("#paths .movement")).to_have_count(1)
        drag(page, (0.3, 0.005), (0.3, 0.995), release=False)
        expect(page.locator("#lines output b")).to_have_text(["6", "0"])
        page.mouse.up()
        click(page, (0.6, 0.55), (0.6, 0.005))
        expect(page.locator("#lines output b")).to_have_text(["6", "0", "0", "3"])
        page.locator("#lines button:has-text('Flip')").last.click()
        page.click("#add-section")
        page.click("#save")
        expect(page.locator("#status")).to_contain_text('Not saved: section "section 1"')
        page.get_by_label("Metres").press_sequentially("9,6\n")
        expect(page.locator("#sections output")).to_contain_text("36 km/h median, 3 vehicles forward")
        page.locator("#lines input").last.fill("line 1")
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_contain_text("is taken")
        page.locator("#lines input").first.fill("no: 1")
        assert saved(page, file).sections == {"section 1": {"from": "no: 1", "to": "line 2", "metres": 9.6}}
    counts = mcmot.answers.Survey.of(imported, file).crossings.value_counts(["line", "direction"])
    assert counts.to_dict() == {("no: 1", "forward"): 6, ("line 2", "forward"): 3}


def test_a_store_s_lines_are_counted_under_its_saved_zones(server, file, visit):
    page = visit(server.url)
    drag(page, (0.005, 0.005), (0.995, 0.5))
    page.click("#draw-line")
    drag(page, (0.3, 0.6), (0.3, 0.995))
    page.mouse.move(*at(page, 0.9, 0.9))
    drag(page, (0.6, 0.1), (0.6, 0.995))
    expect(page.locator("#lines output b")).to_have_text(["3", "0", "6", "0"])
    saved(page, file)
    expect(page.locator("#lines output b")).to_have_text(["3", "0", "4", "0"])


def test_a_polygon_left_open_is_saved_or_the_page_says_not(server, file, visit, cameras):
    page = visit(server.url)
    click(page, *CORNERS[:3])
    assert len(saved(page, file).zones) == 1
    click(page, (0.7, 0.7), (0.9, 0.7), (0.9, 0.9))
    page.select_option("#camera", label=cameras[3])
    click(page, *CORNERS[:2])
    page.click("#done")
    expect(page.locator("#status")).to_have_text("An unfinished shape was left out. The rest is saved.")
    assert len(mcmot.load_config(file).camera("../x").zones) == 2
    click(page, CORNERS[0])
    with page.expect_event("dialog"):
        page.close(run_before_unload=True)


def test_undo_takes_back_a_corner_and_enter_then_closes_the_zone(server, file, visit):
    page = visit(server.url)
    click(page, *CORNERS)
    page.click("#undo")
    page.keyboard.press("Enter")
    np.testing.assert_allclose(saved(page, file).zones, [CORNERS[:3]], atol=0.004)


def test_slips_and_cancelled_drags_change_nothing(server, file, visit):
    page = visit(server.url)
    drag(page, (0.7, 0.7), (0.73, 0.702))
    page.keyboard.press("Escape")
    click(page, (0.6, 0.8), (0.7, 0.8), (0.8, 0.8))
    page.keyboard.press("Enter")
    expect(page.locator("#zones li")).to_have_count(0)
    page.keyboard.press("Escape")
    drag(page, CORNERS[0], CORNERS[2])
    drag(page, CORNERS[0], (0.3, 0.3), release=False)
    page.keyboard.press("Escape")
    page.mouse.up()
    click(page, (0.503, 0.603))
    np.testing.assert_allclose(saved(page, file).zones, [CORNERS], atol=0.002)
    page.click("#undo")
    expect(page.locator("#zones li")).to_have_count(0)
    expect(page.locator("#undo")).to_be_disabled()


def test_counts_follow_the_config_and_a_page_outlives_a_stopped_editor(store, labels, file, visit, tmp_path):
    scored = labels.assign(score=labels["id"] / 10, embedding=[[1.0]] * len(labels)).drop(columns="id")
    mcmot.import_boxes(scored, store=tmp_path / "store", frame_size=(320, 180))
    with serving(tmp_path / "store", file) as server:
        page = visit(server.url)
        drag(page, (0.005, 0.005), (0.995, 0.995))
        expect(page.locator("#removed")).to_have_text("12 removed")
        file.write_text(CONFIG + "defaults: {min_score: 0.55}\n")
        expect(page.locator("#removed")).to_have_text("3 removed")
    page.click("#save")
    expect(page.locator("#status")).to_contain_text("Not saved. mcmot zones has stopped")
    expect(page.locator("#removed")).not_to_contain_text("removed")
    with serving(tmp_path / "store", file):
        assert len(saved(page, file).zones) == 1
        page.click("#done")
        expect(page.locator("#status")).to_contain_text("All saved")
    with serving(store, file) as later:
        assert later.secret != server.secret


def test_two_pages_and_a_hand_edit_all_keep_their_work(server, file, visit):
    pages = visit(server.url), visit(server.url)
    file.write_text(CONFIG + f"cameras:\n  ../x:\n    zones:\n      - {TRIANGLE}  # Pond\n")
    for n, page in enumerate(pages):
        page.bring_to_front()
        drag(page, (0.6, 0.1 + 0.4 * n), (0.9, 0.4 + 0.4 * n))
        page.click("#draw-line")
        drag(page, (0.3 + 0.1 * n, 0.1), (0.3, 0.9))
        if n:
            page.click("#save")
            expect(page.locator("#status")).to_contain_text("Rename yours to keep both")
            page.fill("#lines input", "mine")
        settings = saved(page, file)
        expect(page.locator("#status")).to_contain_text("both changes are kept")
    assert (len(settings.zones), list(settings.lines)) == (3, ["line 1", "mine"])
    expect(pages[1].locator("#zones li")).to_have_count(3)
    assert f"- {TRIANGLE}  # Pond" in file.read_text()


def test_done_makes_a_missing_config(store, visit, tmp_path):
    with serving(store, tmp_path / "new.yaml") as server:
        page = visit(server.url)
        page.click("#done")
        expect(page.locator("#status")).to_contain_text("All saved")
    assert mcmot.load_config(tmp_path / "new.yaml").cameras == {}
