from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mcmot import McmotError
from mcmot.config import AcrossSettings, CameraSettings, load_config
from mcmot.tables.boxes import Boxes, unit_length
from mcmot.tables.columns import repeated_text
from mcmot.tables.frames import Frames
from mcmot.tables.views import View
from mcmot.tracking.buffer import across, link_cameras, track_camera, within

SIZE = 100


def view_of(frame, embedding, *, x=40.0, parts=None, camera="c", frames=30):
    count = len(frame)
    xywh = np.column_stack([np.broadcast_to(x, count), np.tile([40.0, 20, 20], (count, 1))])
    names = repeated_text("r", count), repeated_text(camera, count)
    boxes = Boxes(*names, np.array(frame, int), xywh, embedding=unit_length(np.array(embedding, float)), parts=parts)
    looked_at = np.arange(1, frames + 1)
    return View("r", camera, boxes, Frames.without_pixels("r", camera, looked_at, looked_at - 1.0, (SIZE, SIZE)))


def random_view(random, camera="c", most=90, ties=False):
    """With `ties`, every cosine is an exact multiple of 0.25."""
    count = random.integers(0, most)
    looks = random.normal(size=(count, 5))
    if ties:
        looks = np.sign(looks) * (np.arange(5) != random.integers(0, 5, (count, 1)))
    parts = unit_length(random.normal(size=(count, 3, 5)))
    x = random.choice([0.5, 3.5, 7.5, 40, 78.5], count)
    return view_of(np.sort(random.integers(1, 31, count)), looks, x=x, parts=parts, camera=camera)


def cosine(a, b):
    a, b = np.asarray(a, float), np.asarray(b, float)
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def match_greedily(similarity, threshold, id_of, ids):
    while similarity:
        new, old = max(similarity, key=similarity.get)
        if similarity[new, old] <= threshold:
            break
        ids[new] = id_of[old]
        similarity = {(n, o): s for (n, o), s in similarity.items() if n != new and id_of[o] != id_of[old]}


def algorithm_1(view, settings):
    boxes, buffer, ids = view.boxes, [], {}
    at_edge = [min(x, y, SIZE - x - w, SIZE - y - h) <= settings.edge_margin * SIZE for x, y, w, h in boxes.xywh]
    for frame in view.frames.frame:
        detections = [row for row in range(len(boxes)) if boxes.frame[row] == frame]
        buffered = [row for rows in buffer for row in rows][::-1]
        whole = {(n, o): cosine(boxes.embedding[n], boxes.embedding[o]) for n in detections for o in buffered}
        match_greedily(whole, settings.threshold, ids, ids)
        if settings.second_buffer:
            taken = {ids.get(row) for row in detections}
            halves = {
                (n, o): max(cosine(boxes.embedding[n], part) for part in boxes.parts[o])
                for n, o in whole
                if n not in ids and ids[o] not in taken and at_edge[n] and at_edge[o]
            }
            match_greedily(halves, settings.part_threshold or settings.threshold, ids, ids)
        for row in detections:
            ids.setdefault(row, max(ids.values(), default=0) + 1)
        buffer = [*buffer, detections][-settings.buffer_frames :]
    return [ids[row] for row in range(len(boxes))]


def algorithm_2(views, threshold):
    matched_set, result = {}, []
    for view in views:
        groups = {id_: list(view.boxes.embedding[view.boxes.id == id_]) for id_ in sorted(set(view.boxes.id))}
        pairs = {(q, u): cosine(np.mean(groups[q], 0), np.mean(matched_set[u], 0)) for q in groups for u in matched_set}
        vehicle = {}
        match_greedily(pairs, threshold, {u: u for u in matched_set}, vehicle)
        for q, members in groups.items():
            matched_set.setdefault(vehicle.setdefault(q, len(matched_set) + 1), []).extend(members)
        result.append([vehicle[id_] for id_ in view.boxes.id])
    return result


def ids_of(view, **settings):
    return track_camera(view, CameraSettings(**settings), {}).boxes.id.tolist()


@pytest.mark.parametrize("seed", range(40))
def test_kernels_equal_a_plain_reading_of_algorithm_1(seed, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(within, "PAIRS_AT_ONCE", random.choice([50, 10**6]))
    view = random_view(random, ties=seed % 2 == 0)
    settings = CameraSettings(
        threshold=random.choice([0.5, random.uniform(-0.2, 0.95)]),
        buffer_frames=int(random.integers(1, 8)),
        second_buffer=bool(seed % 4),
        edge_margin=random.choice([0.02, 0.05, 0.1]),
        part_threshold=None if seed % 3 else random.uniform(0.1, 0.9),
    )
    expected = algorithm_1(view, settings)
    assert track_camera(view, settings, {}).boxes.id.tolist() == expected
    widest = within.Matcher.of(view, within.Rule(-1.0, 15, -1.0, 0.1))
    assert widest.ids(within.Rule.of(settings)).tolist() == expected


@pytest.mark.parametrize("seed", range(15))
def test_linking_equals_a_plain_reading_of_algorithm_2(seed, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(across, "SIMILARITIES_AT_ONCE", random.choice([20, 10**6]))
    views = [random_view(random, camera, most=random.choice([1, 40, 40])) for camera in "abcd"]
    views = [track_camera(view, CameraSettings(threshold=0.5), {}) for view in views]
    threshold = random.uniform(0, 0.95)
    linked = link_cameras(views, AcrossSettings(threshold=threshold), {})
    assert [view.boxes.id.tolist() for view in linked] == algorithm_2(views, threshold)


def test_empty_frames_age_the_buffer():
    view = view_of([1, 4], [[1, 0], [1, 0]])
    assert (ids_of(view, buffer_frames=3), ids_of(view, buffer_frames=2)) == ([1, 1], [1, 2])


def test_an_id_appears_once_in_a_frame():
    assert ids_of(view_of([1, 2, 3, 3], [[1, 0]] * 4)) == [1, 1, 1, 2]


def test_the_second_buffer_recognises_half_a_vehicle_only_at_the_edge():
    parts = np.array([[[0, 1], [1, 0], [1, 0]]] * 2, np.float32)
    at_edge, inside = (view_of([1, 2], [[1, 0], [0, 1]], x=x, parts=parts) for x in (1.0, 5.0))
    assert ids_of(at_edge) == [1, 1]
    assert ids_of(at_edge, second_buffer=False) == ids_of(inside) == [1, 2]


def test_nothing_links_without_a_threshold():
    views = [track_camera(view_of([1], [[1, 0]], camera=name), CameraSettings(), {}) for name in "ab"]
    assert [view.boxes.id.tolist() for view in link_cameras(views, AcrossSettings(), {})] == [[1], [2]]


def test_boxes_without_embeddings_are_refused_with_the_mend():
    view = view_of([1], [[1, 0]])
    with pytest.raises(McmotError, match=r"camera c of r has no embeddings\. Use --method learned"):
        ids_of(view.with_boxes(replace(view.boxes, embedding=None)))


def test_the_papers_config_holds_table_2():
    config = load_config(Path(__file__).parents[2] / "tuning/paper.yaml")
    cameras = [config.camera(str(n)) for n in range(8)]
    assert [camera.threshold for camera in cameras] == [0.66, 0.66, 0.62, 0.6, 0.56, 0.64, 0.64, 0.64]
    assert [camera.buffer_frames for camera in cameras] == [5, 2, 3, 6, 6, 10, 4, 3]
    assert config.method == "buffer" and config.extract.parts and config.across.threshold is not None
