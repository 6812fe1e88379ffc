import json
import stat

import pytest

import mcmot
from mcmot.config.editing import set_camera_settings
from mcmot.io.locations import Location

A, B, C = ([[0, 0], [0.5, 0], [0, 0.25]], [[1, 1], [0.5, 1], [1, 0.5]], [[0.1, 0.1], [0.2, 0.1], [0.1, 0.2]])
MOVED = [[1, 1], [0.75, 1], [1, 0.5]]


def spelled(text):
    for name, zone in {"A": A, "B": B, "C": C, "M": MOVED}.items():
        text = text.replace(f"<{name}>", json.dumps(zone))
    return text


def edited(folder, text, **settings):
    (folder / "a.yaml").write_bytes(spelled(text).encode())
    set_camera_settings(Location.of(folder / "a.yaml"), {"007": settings})
    return (folder / "a.yaml").read_bytes().decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", 'cameras:\n  "007":\n    zones:\n      - <A>\n'),
        ("# Only a comment", '# Only a comment\ncameras:\n  "007":\n    zones:\n      - <A>\n'),
        ("\ufeffcameras:\r\n# End\r\n", '\ufeffcameras:\r\n  "007":\r\n    zones:\r\n      - <A>\r\n# End\r\n'),
        ("cameras:\n  007: {threshold: 0.5}  # Tuned\n", "cameras:\n  007: {threshold: 0.5, zones: [<A>]} # Tuned\n"),
        ("cameras: {7: {}}\n", 'cameras: {7: {}, "007": {zones: [<A>]}}\n'),
        ("cameras:\n  007:  # Gate\n", "cameras:\n  007:  # Gate\n    zones:\n      - <A>\n"),
        (
            "---\n# Top\n\ncameras:\n    007:\n        threshold: .5 # Low\n\n    # Next\n    b:\n",
            "---\n# Top\n\ncameras:\n    007:\n        threshold: .5 # Low\n        zones:\n          - <A>\n"
            "\n    # Next\n    b:\n",
        ),
        (
            "defaults: &usual\n  zones: []\ncameras:\n  007:\n    <<: *usual\n",
            "defaults: &usual\n  zones: []\ncameras:\n  007:\n    <<: *usual\n    zones:\n      - <A>\n",
        ),
    ],
)
def test_nothing_changes_but_the_camera_s_setting(tmp_path, before, after):
    assert edited(tmp_path, before, zones=[A]) == spelled(after)


@pytest.mark.parametrize(
    ("zones", "after"),
    [
        ([A, B, C], "    # Car park\n    - <A>  # West\n    # Pond\n    - <B>  # East\n    - <C>\n"),
        ([A, MOVED], "    # Car park\n    - <A>  # West\n    # Pond\n    - <M> # East\n"),
        ([B], "    # Pond\n    - <B>  # East\n"),
        ([A, C], "    # Car park\n    - <A>  # West\n    - <C>\n"),
    ],
)
def test_a_comment_stays_with_its_zone(tmp_path, zones, after):
    around = "cameras:\n  007:\n    zones:\n%s  # The bridge\n  b: {}\n"
    before = "    # Car park\n    - <A>  # West\n    # Pond\n    - <B>  # East\n"
    assert edited(tmp_path, around % before, zones=zones) == spelled(around % after)


def test_a_renamed_entry_keeps_its_place_and_any_name_stays_text(tmp_path):
    text = "cameras:\n  007:\n    lines:\n      # By the lights\n      a: [[0, 0], [1, 1]]\n      b: [[0, 1], [1, 1]]\n"
    lines = {"no": [[0, 0], [1, 1]], "b": [[0, 1], [1, 1]], "路口 #1: x": [[0, 0], [0, 1]]}
    after = text.replace(" a:", ' "no":') + '      "路口 #1: x": [[0, 0], [0, 1]]\n'
    assert edited(tmp_path, text, lines=lines) == after
    assert edited(tmp_path, text, lines={}) == "cameras:\n  007:\n    lines: {}\n"


def test_a_link_and_a_private_mode_stay(tmp_path):
    (tmp_path / "real.yaml").touch(0o600)
    (tmp_path / "a.yaml").symlink_to("real.yaml")
    edited(tmp_path, "", zones=[A])
    assert (tmp_path / "a.yaml").is_symlink()
    assert len(mcmot.load_config(tmp_path / "real.yaml").camera("007").zones) == 1
    assert stat.S_IMODE((tmp_path / "real.yaml").stat().st_mode) == 0o600


def test_an_entry_that_two_cameras_share_is_left_alone(tmp_path):
    text = "cameras:\n  a: &same {threshold: 0.5}\n  007: *same\n"
    with pytest.raises(mcmot.McmotError, match="anchors"):
        edited(tmp_path, text, zones=[A])
    assert (tmp_path / "a.yaml").read_text() == text
