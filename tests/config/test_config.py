import random

import pytest

from mcmot import McmotError, load_config
from mcmot.config import CameraSettings, Config, Fitted, save_config, with_flags
from mcmot.io.locations import Location

SAMPLE = """\
method: buffer
extract: {fps: 2, classes: [car, bus]}
defaults: {threshold: 0.5, buffer_frames: 7}
cameras:
  007: {threshold: 0.8}
  no:
    zones: [[[0, 0], [1, 0], [1, 0.3]]]
  1.10:
"""


def load(tmp_path, text):
    (tmp_path / "c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(tmp_path / "c.yaml")


def test_a_camera_overrides_only_what_it_names_and_keeps_its_name_as_typed(tmp_path):
    config = load(tmp_path, SAMPLE)
    assert list(config.cameras) == ["007", "no", "1.10"]
    assert (config.camera("007").threshold, config.camera("007").buffer_frames) == (0.8, 7)
    assert config.camera("other") == config.defaults


def test_a_flag_beats_the_file_and_the_file_beats_the_defaults(tmp_path):
    config = with_flags(load(tmp_path, SAMPLE), method="learned", min_score=0.3, fps=None)
    assert (config.method, config.extract.min_score, config.extract.fps) == ("learned", 0.3, 2)
    assert config.camera("007").buffer_frames == 7


def test_a_saved_config_reads_back_with_its_models_after_a_move(tmp_path):
    config = Config(cameras={"007": CameraSettings(threshold=0.7)}, fitted=Fitted(models={"m.txt": b"\0trees"}))
    save_config(config, Location.of(tmp_path / "a" / "config.yaml"))
    assert load_config((tmp_path / "a").rename(tmp_path / "b")) == config


def test_weights_named_in_a_config_are_sought_beside_it(tmp_path):
    (tmp_path / "best.pt").touch()
    assert load(tmp_path, "extract: {detector: best.pt}").extract.detector == str(tmp_path / "best.pt")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("defaults: {treshold: 0.5}", "unknown key `defaults.treshold`. Did you mean `threshold`"),
        ("threshold: 0.5", "`threshold` does not belong"),
        ("method: buffer\nmethod: learned", "line 2: `method` is given twice"),
        ("defaults: {zones: [[[0, 0], [960, 0], [960, 150]]]}", "zones.*960"),
        ("defaults: {threshold: .nan}", "threshold"),
        ("defaults: {buffer_frames: yes}", "buffer_frames"),
        ("version: 2", "Upgrade mcmot"),
        ("fitted: {models: [../secret]}", "beside it"),
        ("- a", "key: value"),
        ("a: " + "[" * 5000, "deeper than the limit"),
        ("a: &a [*a]", "deeper than the limit"),
        ("a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)), "limit of"),
        ("#" * 3_000_000, "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_config_is_explained(tmp_path, text, message):
    with pytest.raises(McmotError, match=message):
        load(tmp_path, text)


def test_a_mangled_config_gives_a_config_or_our_own_error(tmp_path):
    chance, outcomes = random.Random(0), set()
    pieces = [
        b"",
        b":",
        b"[",
        b"}",
        b"\n",
        b"\t",
        b"&a ",
        b"*a",
        b"!!binary ",
        b"!!int ",
        b"\xff",
        b"<<: ",
        b"~",
        b"? ",
    ]
    for _ in range(400):
        at = chance.randrange(len(SAMPLE))
        try:
            load(tmp_path, SAMPLE[:at].encode() + chance.choice(pieces) + SAMPLE[at + chance.randrange(4) :].encode())
            outcomes.add("read")
        except McmotError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_an_exports_folder_is_sought_beside_the_config_but_a_folder_named_demo_is_not(tmp_path):
    for name in ("best_openvino_model", "demo"):
        (tmp_path / name).mkdir()
    (tmp_path / "best_openvino_model" / "metadata.yaml").touch()
    extract = load(tmp_path, "extract: {detector: best_openvino_model, embedder: demo}").extract
    assert (extract.detector, extract.embedder) == (str(tmp_path / "best_openvino_model"), "demo")
