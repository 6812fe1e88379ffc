import numpy as np
import pytest

from mcmot.adaptation.checking import check, sample_to_check
from mcmot.adaptation.examples import StudentExamples, clean_frames
from mcmot.adaptation.sample import regions
from mcmot.adaptation.teaching import labelled_frames
from mcmot.adaptation.trials import Bench
from mcmot.config import ExtractSettings
from mcmot.tables.boxes import intersections


@pytest.fixture
def taught(scene):
    """A faint teacher that is blind to the last lane, calls most cars lorries, boxes cabs, and half sees the sign."""

    def answer(boxes, _):
        rows = [(box, 0.12, "car" if box[1] < 100 and box[2] < 50 else "truck") for box in boxes if box[1] < 200]
        rows += [(box * (1, 1, 0.4, 1), 0.15, "car") for box in boxes if box[1] < 200 and box[2] > 50]
        return [*rows, (scene.parked, 0.6, "car"), (scene.sign, 0.03, "car")]

    road, engine, detector = scene(answer)
    assessment = check(*Bench.first(engine, sample_to_check(road), detector), ExtractSettings(detector_size=480))
    return road, assessment, *labelled_frames(engine, road, assessment)


def test_labels_are_whole_vehicles_with_the_class_of_their_size_on_frames_that_the_check_lacks(scene, taught):
    road, assessment, frames, labels = taught
    assert len(frames) > 40 and not {frame.position for frame in frames} & {*assessment.positions}
    for frame, own in zip(frames, labels, strict=True):
        true = [*(box for box in road.vehicles(frame.position) if box[1] < 200), scene.parked]
        seen = own.vehicles.take(own.vehicles.xywh[:, 1] < 200)
        expected = {(*box, "truck" if box[2] > 50 else "car") for box in true}
        assert {(*box, name) for box, name in zip(seen.xywh, seen.label, strict=True)} == expected


def test_cars_that_the_teacher_never_boxed_are_labelled_by_their_size(taught):
    road, _, frames, labels = taught
    hits = cars = 0
    for frame, own in zip(frames, labels, strict=True):
        true = road.vehicles(frame.position)
        true, added = true[(true[:, 1] > 200) & (true[:, 2] < 50)], own.vehicles.xywh[own.vehicles.xywh[:, 1] > 200]
        assert (intersections(added, true).max(axis=1, initial=0) > 0.7 * added[:, 2:].prod(axis=1)).all()
        hits, cars = hits + len(added), cars + len(true)
    assert hits > 0.8 * cars


def test_missed_vehicles_are_painted_out_while_the_sign_stays(scene, taught):
    road, _, frames, labels = taught
    for frame, clean in zip(frames, cleaned := clean_frames(frames, labels, {"car": 0, "truck": 1}, 480), strict=True):
        boxes = road.vehicles(frame.position)
        boxes = boxes[(boxes[:, 1] < 200) | (boxes[:, 2] > 50)]
        for region, is_missed in zip(
            regions(np.vstack([boxes, scene.sign])), [*(boxes[:, 1] > 200), False], strict=True
        ):
            change = np.abs(clean.image[region].astype(int) - frame.image[region]).mean()
            assert change > 40 if is_missed else change < 6
    batches = [StudentExamples(cleaned, 160).batch(np.random.default_rng(0), 16) for _ in range(2)]
    assert all((batches[0][key] == batches[1][key]).all() for key in batches[0])
    images = batches[0]["img"].numpy()
    for image, box in zip(batches[0]["batch_idx"].int(), batches[0]["bboxes"].numpy() * 160, strict=True):
        (region,) = regions(np.r_[box[:2] - box[2:] / 2, box[2:]][None])
        assert images[image][:, *region].std() > 0.04


def test_shared_areas_are_those_of_painted_boxes():
    boxes = np.random.default_rng(0).integers(1, 20, (12, 4)).astype(float)
    masks = np.zeros((12, 40, 40))
    for mask, region in zip(masks, regions(boxes), strict=True):
        mask[region] = 1
    assert (intersections(boxes, boxes) == np.einsum("ayx,byx->ab", masks, masks)).all()
