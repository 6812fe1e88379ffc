from dataclasses import replace

import av
import numpy as np
import pytest

from mcmot import McmotError, read_boxes
from mcmot.simulation import Lighting, Town, write_demo_footage
from mcmot.simulation.drawing.lighting import LIGHTINGS
from mcmot.simulation.drawing.renderer import Renderer

CAMERAS = ["market", "park", "school", "station"]


@pytest.fixture(scope="module")
def town():
    return Town()


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    return folder, write_demo_footage(folder, seconds=3)


def decode(path):
    with av.open(path) as video:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in video.decode(video=0)]


def test_dozens_of_vehicles_link_the_market_to_each_camera_and_no_other_pair(town):
    links = town.links
    spokes = {("market", name) for name in CAMERAS[1:]}
    assert set(zip(links.from_camera, links.to_camera, strict=True)) == spokes | {pair[::-1] for pair in spokes}
    assert links.vehicles.min() >= 24
    assert links.travel_seconds.between(12, 30).all()


def test_labels_hold_every_class_and_parked_cars(town):
    labels = town.labels.to_pandas()
    assert set(labels.label) == {"bus", "car", "motorcycle", "truck"}
    assert not labels.duplicated(["frame", "id"]).any()
    visits = labels.groupby(["camera", "id"]).x.agg(["size", "std"])
    assert ((visits["size"] > 0.9 * len(town.times)) & (visits["std"] < 1e-6)).sum() == 2


def test_labels_frame_the_pixels_of_their_vehicles(town):
    renderer, camera = Renderer(town), town.cameras["station"]
    # With no sun there is no long shadow, so only the vehicle differs from the empty street.
    dull = replace(LIGHTINGS["station"], sun=(0, 0, 0), sky=(1, 1, 1))
    labels = town.labels.take(np.asarray(town.labels.camera == "station"))
    frames = np.array(list(renderer.film(camera, dull, range(0, 200, 10))))
    street = np.median(frames, axis=0)
    area = labels.xywh[:, 2:].prod(axis=1)
    checked = 0
    for row in np.flatnonzero((labels.frame % 10 == 1) & (labels.frame < 200) & (area > 5000)):
        changed = np.abs(frames[labels.frame[row] // 10] - street).max(axis=2) > 25
        x, y, w, h = labels.xywh[row].round().astype(int)
        inside = changed[y : y + h, x : x + w]
        assert inside.mean() > 0.3
        assert inside.any(axis=0).mean() > 0.9 and inside.any(axis=1).mean() > 0.9
        checked += 1
    assert checked >= 10


def test_footage_is_a_video_for_each_camera_and_its_labels(footage):
    folder, town = footage
    assert sorted(path.stem for path in (folder / "town").iterdir()) == CAMERAS
    frames = decode(folder / "town" / "market.mp4")
    assert [time for time, _ in frames] == [0, 1, 2]
    assert frames[0][1].shape == (432, 768, 3)
    labels = read_boxes(folder / "labels.csv", need_ids=True).sorted()
    assert list(labels.recording.categories) == ["town"]
    assert labels.id.tolist() == town.labels.id.tolist()
    assert labels.xywh == pytest.approx(town.labels.xywh)


def test_a_seed_fixes_the_bytes_and_lighting_changes_only_its_camera(footage, tmp_path):
    dusk = Lighting(0, 20, (0.2, 0.1, 0.1), (0.3, 0.3, 0.4))
    write_demo_footage(tmp_path, seconds=3, lighting={"park": dusk})
    for name in ("labels.csv", "town/market.mp4", "town/school.mp4"):
        assert (tmp_path / name).read_bytes() == (footage[0] / name).read_bytes()
    dark, light = (decode(folder / "town" / "park.mp4")[0][1].mean() for folder in (tmp_path, footage[0]))
    assert dark < 0.6 * light


def test_somebody_elses_labels_are_not_overwritten(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(McmotError, match="did not write it"):
        write_demo_footage(tmp_path, seconds=1)
    assert (tmp_path / "labels.csv").read_text() == "mine"


@pytest.mark.parametrize("options", [{"seconds": 0}, {"fps": -1}, {"seed": -1}, {"lighting": {"pier": None}}])
def test_impossible_settings_are_refused_before_anything_is_written(tmp_path, options):
    with pytest.raises(McmotError):
        write_demo_footage(tmp_path, **options)
    assert not list(tmp_path.iterdir())
