import numpy as np

from mcmot.search.choice import Chooser
from mcmot.search.stages import Axis, Stage

THRESHOLD = Axis("threshold", False, tuple(np.linspace(0, 1, 21).tolist()))


def choose(stage, scores, *, current=0.0, tolerance=0.01, voters=None):
    """`scores` is (R, *grid). Returns the shared point's grid index and each camera's; None for the current."""
    scores = np.asarray(scores, float).reshape(len(scores), -1).T
    points = np.vstack([stage.current_point(), stage.grid_points(np.arange(1, len(scores) + 1))])
    scores = np.vstack([np.broadcast_to(current, scores.shape[1]), scores])
    choice = Chooser(stage, points, tolerance).choose(scores, np.array(voters or range(scores.shape[1])))
    index = [None, *(tuple(point) for point in points[1:].astype(int).tolist())]
    return index[choice.shared], {row: index[own] for row, own in choice.own.items()}


def plateau_and_peak(peak):
    scores = np.full(21, 0.5)
    scores[3:12], scores[17] = 0.9, peak
    return [scores]


def test_the_middle_of_a_plateau_beats_a_slightly_higher_lone_peak():
    assert choose(Stage("s", (THRESHOLD,)), plateau_and_peak(0.905))[1] == {0: (7,)}


def test_a_clearly_higher_peak_wins_and_with_no_tolerance_any_does():
    stage = Stage("s", (THRESHOLD,))
    assert (
        choose(stage, plateau_and_peak(0.95))[1] == choose(stage, plateau_and_peak(0.905), tolerance=0)[1] == {0: (17,)}
    )


def test_the_choice_never_scores_below_the_current_settings():
    stage = Stage("s", (THRESHOLD,))
    assert choose(stage, plateau_and_peak(0.905), current=0.902)[1] == {0: (17,)}
    assert choose(stage, plateau_and_peak(0.905), current=0.91)[1] == {0: None}


def test_settings_that_change_nothing_stay_as_they_are():
    assert choose(Stage("s", (THRESHOLD,)), [np.full(21, 0.7)], current=0.7)[1] == {0: None}


def test_linking_must_beat_no_linking_outright():
    stage = Stage("s", (Axis("threshold", True, (0.5, 0.7, 0.9, None)),), across=True)
    assert choose(stage, [[0.1, 0.8, 0.8, 0.8]], current=0.8)[0] is None


def test_shared_values_are_those_under_which_each_camera_can_do_best():
    stage = Stage("s", (Axis("threshold", False, (0.4, 0.6)), Axis("buffer_frames", True, (1, 9))))
    scores = [[[0.7, 0.9], [0.7, 0.1]], [[0.7, 0.1], [0.7, 0.9]]]
    assert choose(stage, scores)[1] == {0: (0, 1), 1: (1, 1)}


def test_a_camera_with_too_few_labels_has_no_say():
    stage = Stage("s", (Axis("threshold", False, (0.4, 0.6)),))
    assert choose(stage, [[0.8, 0.7], [0.0, 1.0]], voters=[0]) == ((0,), {0: (0,)})


def test_edges_of_grids_and_ranges_are_seen():
    span = Axis("threshold", False, (0.0, 1.0), is_range=True)
    assert [THRESHOLD.edge(value) for value in (0.0, 0.5, 1.0)] == ["lowest", None, "highest"]
    assert [span.edge(value) for value in (0.01, 0.5, 0.99, None)] == ["lowest", None, "highest", None]
    assert Axis("threshold", True, (0.5, 0.7, 0.9, None)).edge(0.9) is None
