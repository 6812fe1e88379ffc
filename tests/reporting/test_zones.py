import json
import threading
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
TRIANGLE = [[0.0, 0.0], [0.5, 0.0], [0.0, 0.25]]


@pytest.fixture
def server(store, tmp_path):
    (tmp_path / "config.yaml").write_text(CONFIG)
    with ZoneServer(ZoneEditor(open_features(store), Location.of(tmp_path / "config.yaml"))) as running:
        running.thread = threading.Thread(target=running.serve_forever, args=[0.01])
        running.thread.start()
        yield running
        running.shutdown()


def test_a_zone_drawn_across_a_resize_is_saved_and_changes_the_tracks(server, store, cameras, visit, tmp_path):
    page = visit(server.url)

    def at(x, y):
        sheet = page.locator("#drawing").bounding_box()
        return sheet["x"] + x * sheet["width"], sheet["y"] + y * sheet["height"]

    page.select_option("#camera", label=cameras[0])
    expect(page.locator("#heat")).to_be_visible()
    corners = [(0.05, 0.1), (0.3, 0.1), (0.3, 0.95), (0.05, 0.95)]
    for n, corner in enumerate([*corners, corners[0]]):
        if n == 2:
            page.set_viewport_size({"width": 600, "height": 900})
        page.mouse.click(*at(*corner))
    expect(page.locator("#zones li")).to_contain_text("6 boxes")
    page.select_option("#camera", label=cameras[3])
    expect(page.locator("#heat")).to_be_visible()
    page.mouse.move(*at(0.6, 0.01))
    page.mouse.down()
    page.mouse.move(*at(0.99, 0.5))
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

    def post(secret=server.secret, body=None, **headers):
        connection = HTTPConnection(host, port)
        body = json.dumps({"=1+1": [TRIANGLE]} if body is None else body)
        connection.request("POST", f"/{secret}/save", body, headers)
        return connection.getresponse().status

    own = f"http://{host}:{port}"
    assert post("guess", Origin=own) == post() == post(Origin="http://site.example") == 403
    assert post(Host="site.example", Origin="http://site.example") == 403
    for body in ({"north": []}, {"=1+1": [[[0, 0], [2, 0], [0, 1]]]}, {"=1+1": "x"}, []):
        assert post(body=body, Origin=own) == 400
    assert (tmp_path / "config.yaml").read_text() == CONFIG
    assert post(Origin=own) == 200
