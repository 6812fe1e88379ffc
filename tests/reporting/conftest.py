import os
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

import mcmot
from mcmot.config import AcrossSettings, CameraSettings, Config
from mcmot.tables.columns import text_column
from mcmot.tables.frames import Frames
from mcmot.tracks.folder import FRAMES_FILE, Tracks

CAMERAS = ["<img src=x onerror=alert(1)>", "=1+1", "../x", "路口 3"]
RECORDING = "</script><b>day"
SIZE = (320, 180)


@pytest.fixture(scope="session")
def labels():
    """Vehicles 1 to 6 set off 4 s apart. Each crosses every camera in turn for 3 s, the next one 10 s later."""
    rows = [
        (RECORDING, camera, 4 * vehicle + 10 * place + step - 3, 20 + 100 * step, 20 * vehicle, 48, 36, vehicle)
        for vehicle in range(1, 7)
        for place, camera in enumerate(CAMERAS)
        for step in range(3)
    ]
    return pd.DataFrame(rows, columns=["recording", "camera", "frame", *"xywh", "id"]).assign(label="<i>van")


@pytest.fixture(scope="session")
def cameras():
    return CAMERAS


@pytest.fixture(scope="session")
def store(labels, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    boxes = labels.drop(columns="id").assign(embedding=list(np.eye(7)[labels["id"]]))
    mcmot.import_boxes(boxes, store=folder, frame_size=SIZE)
    return folder


@pytest.fixture
def imported(store, tmp_path):
    """Faultless tracks without pixels. One camera has a zone in its lower right corner, where no vehicle goes."""
    zoned = CameraSettings(zones=[[(0.9, 0.8), (1, 0.8), (1, 1), (0.9, 1)]])
    config = Config(method="buffer", across=AcrossSettings(threshold=0.5), cameras={CAMERAS[0]: zoned})
    return mcmot.track(store, out=tmp_path / "tracks", config=config)


@pytest.fixture
def filmed(imported, labels, tmp_path):
    """The same tracks with footage: grey images in which each vehicle is a green block."""
    (tmp_path / "footage").mkdir()
    frames: Frames = imported.frames
    files = [str(tmp_path / "footage" / f"{n}.bmp") for n in range(len(frames))]
    places = {(box.camera, box.frame): box for box in labels.itertuples()}
    for file, camera, frame in zip(files, frames.camera, frames.frame, strict=True):
        pixels = np.full((*SIZE[::-1], 3), 128, np.uint8)
        if box := places.get((camera, frame)):
            pixels[box.y : box.y + box.h, box.x : box.x + box.w] = (0, 200, 0)
        cv2.imwrite(file, pixels)
    table = replace(frames, source=text_column(files), source_frame=np.ones(len(files), np.int64)).to_arrow()
    with (imported.folder / FRAMES_FILE).parquet() as old:
        footer = {key: value for key, value in old.metadata.metadata.items() if key.startswith(b"mcmot")}
    (imported.folder / FRAMES_FILE).write_parquet(table.replace_schema_metadata(footer))
    return Tracks.open(imported.folder)


@pytest.fixture(scope="package")
def browser():
    program = os.environ.get("MCMOT_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium: install it, or set MCMOT_CHROMIUM to its path")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if the page logs an error, shows an alert or asks for anything outside itself."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}), []

    def is_fault(line):
        """A request that the editor's server refuses, or that finds it stopped, is the page's to explain."""
        return line.type in ("error", "warning") and not line.text.startswith("Failed to load resource")

    def open_page(url, *also):
        page = context.new_page()
        page.on("console", lambda line: faults.append(line.text) if is_fault(line) else None)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda own: (own.type == "beforeunload" or faults.append(own.message), own.dismiss()))
        page.on(
            "request",
            lambda own: None if own.url.startswith((url, *also, "data:", "blob:")) else faults.append(own.url),
        )
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert faults == []
