"""Dead pictures and the scene's shift, from encoded footage to the frames of a store."""

import cv2
import numpy as np
import pandas as pd
import pytest
from made_footage import filmed, street, write_frames

import mcmot
from mcmot.footage.shift import estimate_shift
from mcmot.store import open_features

SCENE = street()


def read(tmp_path, footage, boxes=None):
    rows = [(frame, *box) for frame, own in enumerate(boxes or [[(1, 1, 9, 9)]], 1) for box in own]
    table = pd.DataFrame(rows, columns=["frame", "x", "y", "w", "h"])
    mcmot.extract(footage, store=tmp_path / "store", boxes=table, embedder="none")
    features = open_features(tmp_path / "store")
    return features.read(features.recordings[0])[0]


def cars(second):
    return [((37 * second + 50 * lane) % 140, 20 + 22 * lane, 16, 10) for lane in range(3)]


def with_clock(frames):
    return [cv2.putText(frame.copy(), f"08:14:{n:02}", (2, 9), 0, 0.3, (255,) * 3) for n, frame in enumerate(frames)]


def card(_):
    return cv2.putText(np.full((96, 160, 3), (200, 40, 40), np.uint8), "NO SIGNAL", (35, 50), 0, 0.5, (255,) * 3)


@pytest.mark.parametrize("keys", ["250", "4"])
@pytest.mark.parametrize("noise", [0, 3])
@pytest.mark.parametrize("middle", [card, np.zeros_like, np.copy], ids=["placeholder", "black", "frozen"])
def test_dead_pictures_are_not_filmed_time_while_a_clock_ticks(tmp_path, middle, noise, keys):
    chance = np.random.default_rng(0)
    frames, boxes = [filmed(SCENE, chance, noise, cars(n)) for n in range(60)], [cars(n) for n in range(60)]
    frames[20:40], boxes[20:40] = [middle(frames[19])] * 20, [boxes[19] * (middle is np.copy)] * 20
    view = read(tmp_path, write_frames(tmp_path / "a.mp4", with_clock(frames), g=keys), boxes)
    dead = np.flatnonzero(view.frames.dead)
    assert set(range(21, 39)) <= set(dead) <= set(range(20, 40))
    assert view.frames.seconds_filmed().sum() == 60 - len(dead)
    assert not view.frames.dead[view.step].any()


@pytest.mark.parametrize(
    "kind", ["night", "night between busy days", "clean and empty", "clean with a queue", "brief freeze"]
)
def test_a_quiet_road_is_alive(tmp_path, kind):
    chance, frames, boxes = np.random.default_rng(0), [], []
    for n in range(60):
        is_middle = 20 <= n < 40
        is_dark = kind == "night" or (is_middle and kind == "night between busy days")
        queue = [(x + 2 * (min(n, 20) + max(n - 40, 0)), 40, 20, 12) for x in (0, 30, 60)]
        is_empty = is_dark or (is_middle and kind == "clean and empty")
        boxes.append(queue if "queue" in kind else [] if is_empty else cars(n))
        frames.append(filmed(SCENE * (0.15 if is_dark else 1), chance, 3 * ("clean" not in kind), boxes[-1]))
    if kind == "brief freeze":
        frames[20:25], boxes[20:25] = [frames[19]] * 5, [boxes[19]] * 5
    view = read(tmp_path, write_frames(tmp_path / "a.mp4", with_clock(frames)), boxes if any(boxes) else None)
    assert view.frames.seconds_filmed().sum() == 60


@pytest.mark.parametrize("noise", [0, 3])
@pytest.mark.parametrize("begins", ["in the dark", "at dusk", "as the lamps go out"])
def test_an_unlit_road_is_alive_between_its_vehicles(tmp_path, begins, noise):
    chance, frames, boxes = np.random.default_rng(0), [], []
    for n in range(90):
        light = {"in the dark": 0, "at dusk": 0.8**n, "as the lamps go out": n < 20}[begins]
        boxes.append([(30 * (n % 20 - 10), 40, 20, 12)] if n >= 20 and 10 <= n % 20 < 14 else [])
        glare = 0.5 * (n == 52)
        frames.append(filmed(SCENE * max(light, glare) + 8, chance, noise, boxes[-1]))
    view = read(tmp_path, write_frames(tmp_path / "a.mp4", with_clock(frames)), boxes)
    assert (view.frames.seconds_filmed().sum(), len(view.boxes)) == (90, 12)


def test_a_freeze_is_seen_across_a_cameras_files(tmp_path):
    chance = np.random.default_rng(0)
    frames = [filmed(SCENE, chance) for _ in range(36)]
    frames[11:25] = [frames[10]] * 14
    for first in range(0, 36, 6):
        write_frames(tmp_path / "site" / f"g_202603020800{first:02}.mp4", frames[first : first + 6])
    assert np.flatnonzero(read(tmp_path, tmp_path / "site").frames.dead).tolist() == list(range(11, 24))


def test_a_camera_that_shows_only_a_placeholder_has_filmed_nothing(tmp_path):
    view = read(tmp_path, write_frames(tmp_path / "a.mp4", with_clock([card(None)] * 30)), [[(1, 1, 9, 9)]] * 30)
    assert view.frames.dead.all()


def moved(scene, shift):
    return cv2.warpAffine(scene, np.column_stack([np.eye(2), shift]), scene.shape[::-1], borderMode=cv2.BORDER_REFLECT)


def traffic(second, shift):
    """A third of the picture, all moving alike."""
    return [
        ((x + 5 * second + shift[0]) % 320, y + shift[1], 24, 14) for x in range(0, 320, 40) for y in range(50, 150, 20)
    ]


def test_the_shift_between_two_pictures_is_in_their_own_pixels():
    chance, scene = np.random.default_rng(0), cv2.resize(street((320, 180)), (1280, 720))
    first = filmed(scene, chance)
    assert estimate_shift(first, filmed(scene * 0.5, chance)).tolist() == [0, 0]
    for shift in ([3.5, -6], [-150, 80]):
        assert estimate_shift(first, filmed(moved(scene, shift), chance)) == pytest.approx(shift, abs=0.5)
    assert np.isnan(estimate_shift(first, filmed(street((1280, 720), seed=1), chance))).all()


@pytest.mark.parametrize("kind", ["still", "swaying", "knocked"])
def test_the_shift_holds_across_files_through_traffic_a_caption_and_dusk(tmp_path, kind):
    chance, scene = np.random.default_rng(0), street((320, 180))
    true = chance.normal(0, 3, (45, 2)) * (kind == "swaying")
    true[35:] += np.array([24, -13]) * (kind == "knocked")
    frames = with_clock(
        [filmed(moved(scene, true[n]) * (1 - n / 70), chance, 2, traffic(n, true[n])) for n in range(45)]
    )
    for first in range(0, 45, 15):
        write_frames(tmp_path / "site" / f"g_202603020800{first:02}.mp4", frames[first : first + 15])
    shift = read(tmp_path, tmp_path / "site", [traffic(n, true[n]) for n in range(45)]).frames.shift
    assert np.abs(shift - (true - np.median(true, axis=0))).max() <= (0 if kind == "still" else 0.7)
