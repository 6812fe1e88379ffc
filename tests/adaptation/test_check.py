import numpy as np
import pytest

from mcmot.adaptation.background import _median
from mcmot.adaptation.checking import check, sample_to_check, student_wins
from mcmot.adaptation.trials import Bench
from mcmot.config import ExtractSettings


def checked(road, engine, detector, **settings):
    bench, named = Bench.first(engine, sample_to_check(road), detector)
    return bench, check(bench, named, ExtractSettings(**settings))


def every_box(score, name="car"):
    return lambda boxes, _: [(box, score, "truck" if box[2] > 50 else name) for box in boxes]


@pytest.mark.parametrize("count", [1, 2, 9, 12])
def test_the_median_by_swaps_is_numpys(count):
    images = np.random.default_rng(count).integers(0, 256, (count, 8, 9, 3), np.uint8)
    assert (_median(list(images)) == np.sort(images, axis=0)[count // 2]).all()


@pytest.mark.parametrize("trouble", [{}, {"sway": 8}, {"flicker": 0.25}, {"pool_of_light": True}], ids=str)
@pytest.mark.parametrize("lanes", [1, 2, 4])
def test_the_estimate_is_near_the_true_recall(scene, trouble, lanes):
    def seen(boxes):
        return boxes[boxes[:, 1] < 70 + 42 * lanes]

    road, engine, detector = scene(lambda boxes, _: [(box, 0.8, "car") for box in seen(boxes)], length=60, **trouble)
    bench, named = Bench.first(engine, sample_to_check(road), detector)
    truths = [road.truths[frame.image.tobytes()] for frame in bench.frames]
    assert named.agreement.found() == pytest.approx(
        sum(len(seen(own)) for own in truths) / sum(map(len, truths)), abs=0.15
    )


def test_a_good_detector_is_left_alone(scene):
    road, engine, detector = scene(every_box(0.7))
    assessment = checked(road, engine, detector)[1]
    assert assessment.adjusted.detector == detector and not assessment.needs_student


def test_the_size_at_which_the_detector_sees_is_found_unless_the_user_chose_one(scene):
    made = scene(lambda boxes, detector: every_box(0.7 if detector.size > 900 else 0.01)(boxes, detector))
    assert checked(*made)[1].adjusted.detector.size == 960
    assert checked(*made, detector_size=480)[1].adjusted.detector.size == 480


def test_an_overconfident_detector_loses_its_doubles_unless_the_user_chose_a_threshold(scene):
    made = scene(
        lambda boxes, _: [row for box in boxes for row in ((box, 0.99, "car"), (box * (1, 1, 0.6, 1), 0.8, "car"))]
    )
    assessment = checked(*made)[1]
    assert assessment.named.agreement.quality() < 0.2 and assessment.adjusted.agreement.quality() > 0.9
    assert checked(*made, min_score=0.9)[1].adjusted.detector.score_shift == 0


@pytest.mark.parametrize(("name", "taken"), [("cell phone", (4,)), ("person", ())])
def test_a_class_that_cannot_drive_is_taken_for_cars_but_people_are_not(scene, name, taken):
    made = scene(lambda boxes, _: [(box, 0.9, name) if box[1] > 100 else (box, 0.3, "car") for box in boxes])
    assert checked(*made)[1].adjusted.detector.car_classes == taken


def test_cars_that_are_called_lorries_call_for_a_student(scene):
    made = scene(lambda boxes, _: [(box, 0.8, "car" if box[1] < 100 and box[2] < 50 else "truck") for box in boxes])
    assert checked(*made)[1].needs_student


def test_a_student_that_has_lost_the_parked_cars_does_not_win(scene):
    car_park = [(scene.parked + np.r_[40 * n, 0, 0, 0], 0.9, "car") for n in range(5)]
    road, engine, detector = scene(lambda boxes, _: [(box, 0.8, "car") for box in boxes if box[1] < 200] + car_park)
    bench, assessment = checked(road, engine, detector)
    engine.answer = every_box(0.9)
    assert not student_wins(bench.trial(detector), assessment)
    engine.answer = lambda boxes, _: every_box(0.9)(boxes, _) + car_park
    assert student_wins(bench.trial(detector), assessment)


def test_too_few_frames_are_not_judged(scene):
    assert sample_to_check(scene(every_box(0.7), length=5)[0]) == []
