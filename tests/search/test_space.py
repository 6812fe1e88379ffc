from pathlib import Path

import pytest

from mcmot import McmotError
from mcmot.search.space import default_space, read_space

TUNING = Path(__file__).parents[2] / "tuning"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "space.yaml").write_text(text)
        return read_space(tmp_path / "space.yaml")

    return read


def test_the_default_is_the_papers_grid_then_the_second_buffer_then_linking():
    grid, second, across = default_space("buffer").stages
    assert grid.grid_size == 615
    assert grid.axes[0].values == tuple(n / 100 for n in range(10, 91, 2))
    assert grid.axes[1].values == tuple(range(1, 16))
    assert "part_threshold" in second.settings
    assert across.across and across.axes[0].values[-1] is None


@pytest.mark.parametrize(
    "file", sorted(set(TUNING.glob("*.yaml")) - {TUNING / "paper.yaml"}), ids=lambda file: file.name
)
def test_every_shipped_space_reads(file):
    assert read_space(file).stages


def test_values_are_typed_sorted_and_kept_once(read):
    axes = read("per_camera: {min_score: [null, 5e-1, 0.2, '0.5'], buffer_frames: 3.0}").stages[0].axes
    assert [axis.values for axis in axes] == [(0.2, 0.5, None), (3,)]
    assert type(axes[1].values[0]) is int


def test_shared_ranges_are_settled_before_each_cameras_own(read):
    space = read("shared: {min_score: {from: 0.1, to: 0.5}}\nper_camera: {buffer_frames: {from: 1, to: 9}}")
    assert [[(axis.setting, axis.shared) for axis in stage.axes] for stage in space.stages] == [
        [("buffer_frames", True), ("min_score", True)],
        [("buffer_frames", False)],
    ]


def test_zones_can_be_searched(read):
    (axis,) = read("per_camera: {zones: [[], [[[0, 0], [1, 0], [1, 0.3]]]]}").stages[0].axes
    assert axis.values == ((), (((0, 0), (1, 0), (1, 0.3)),))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no setting"),
        ("per_camera: {treshold: [0.5]}", "Did you mean `threshold`"),
        ("percamera: {threshold: [0.5]}", "Did you mean `per_camera`"),
        ("threshold: [0.5]", "under `per_camera`, `shared` or `across`"),
        ("per_camera: {threshold: [0.5, 7]}", "less than or equal to 1"),
        ("per_camera: {threshold: [yes]}", "not a yes or a no"),
        ("per_camera: {threshold: []}", "has no values"),
        ("per_camera: {min_score: }", "has no values"),
        ("per_camera: {threshold: {from: 0.9, to: 0.1}}", "`to` is below `from`"),
        ("per_camera: {threshold: {from: 0.1}}", "`from` and `to`"),
        ("per_camera: {threshold: {from: .nan, to: 1}}", "finite"),
        ("per_camera: {threshold: {min: 0.1, max: 0.9}}", "`from` and `to`"),
        ("per_camera: {threshold: {from: 0.1, to: 0.9, step: 0}}", "`step`"),
        ("per_camera: {threshold: {from: 0, to: 1, step: 1e-9}}", "Take a larger step"),
        ("per_camera: {threshold: {from: 0, to: 1, log: true}}", "above 0"),
        ("per_camera: {buffer_frames: {from: 1, to: 3, step: 0.5}}", "integer"),
        ("per_camera: {second_buffer: {from: 0, to: 1}}", "only numbers have ranges"),
        (
            "per_camera: {threshold: {from: 0, to: 1, step: 0.0002}, buffer_frames: {from: 1, to: 900, step: 1}}",
            "limit",
        ),
        ("per_camera: {threshold: [0.5]}\nshared: {threshold: [0.5]}", "Keep one"),
        ("objective: speed\nshared: {threshold: [0.5]}", "Give one of idf1"),
        ("method: buffer\ndefaults: {threshold: 0.5}", "Give a config with --config"),
    ],
)
def test_a_bad_space_is_refused_with_its_file_and_cause(read, text, message):
    with pytest.raises(McmotError, match=message) as refusal:
        read(text)
    assert "space.yaml" in str(refusal.value)
