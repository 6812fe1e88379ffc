from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.optimize import linear_sum_assignment
from trackeval.metrics import HOTA

from mcmot.scoring import Scores, match_boxes, score
from mcmot.scoring.assignment import cheapest_assignment, heaviest_matching
from mcmot.scoring.cross_check import count_with_motmetrics, pairwise_iou
from mcmot.tables.boxes import BOX, Boxes
from mcmot.tables.frames import Frames

COLUMNS = ["recording", "camera", "frame", *BOX, "id"]


def table(rows):
    return Boxes.from_arrow(pa.Table.from_pandas(pd.DataFrame(rows, columns=COLUMNS)))


def crowd(seed, *, repeated_ids=False):
    """Crowded boxes on whole pixels, so that ties, exact halves and contested matches are common."""
    random = np.random.default_rng(seed)
    labels, tracks = [], []
    for recording, camera in [("a", "2"), ("a", "10"), ("b", "2")]:
        for frame in range(1, 13):
            for rows, first_id in ((labels, 1), (tracks, -3 if seed % 2 else 2**40)):
                for id_ in random.choice(7, random.integers(frame == 1, 7), replace=repeated_ids and rows is tracks):
                    box = [*random.integers(0, 4, 2), *random.integers(4, 7, 2)] + random.random(4) * (seed % 3 == 0)
                    rows.append((recording, camera, frame, *box, first_id + id_))
    return [table(rows).take(random.permutation(len(rows))) for rows in (tracks, labels)]


def trackeval_hota(tracks, labels):
    sequences = {}
    for recording in labels.recording.unique():
        found, true = (
            t.to_pandas().query("recording == @recording", local_dict={"recording": recording})
            for t in (tracks, labels)
        )
        found, true = (t.assign(id=pd.factorize(t.id)[0]) for t in (found, true))
        keys = sorted({*zip(found.camera, found.frame, strict=True), *zip(true.camera, true.frame, strict=True)})
        rows = [t.groupby(["camera", "frame"]).indices for t in (true, found)]
        frames = [(rows[0].get(key, []), rows[1].get(key, [])) for key in keys]
        a, b = true[list(BOX)].to_numpy(), found[list(BOX)].to_numpy()
        sequences[recording] = HOTA().eval_sequence(
            {
                "num_gt_dets": len(true),
                "num_tracker_dets": len(found),
                "num_gt_ids": true.id.nunique(),
                "num_tracker_ids": found.id.nunique(),
                "gt_ids": [true.id.to_numpy()[t] for t, _ in frames],
                "tracker_ids": [found.id.to_numpy()[f] for _, f in frames],
                "similarity_scores": [pairwise_iou(a[t, None], b[None, f]) for t, f in frames],
            }
        )
    combined = HOTA().combine_sequences(sequences)
    return {name.lower(): combined[name].mean() for name in ("HOTA", "DetA", "AssA")}


@pytest.fixture
def baseline(shared):
    names = ("botsort-tracks.csv", "labels.csv")
    return [table(pd.read_csv(shared / "data/aicup/val" / name, dtype={"camera": str})) for name in names]


@pytest.mark.parametrize("seed", range(18))
def test_counts_equal_motmetrics_even_on_ties_and_repeated_ids(seed):
    tracks, labels = crowd(seed, repeated_ids=seed >= 12)
    ours, theirs = score(tracks, labels), score(tracks, labels, engine=count_with_motmetrics)
    for own, other in zip(ours.by_camera + ours.by_recording, theirs.by_camera + theirs.by_recording, strict=True):
        assert other[-1].to_dict().items() <= own[-1].to_dict().items()


@pytest.mark.parametrize("seed", range(18))
def test_hota_equals_trackeval(seed):
    tracks, labels = crowd(seed)
    ours = score(tracks, labels).overall.scores()
    for name, expected in trackeval_hota(tracks, labels).items():
        assert ours[name] == pytest.approx(expected, abs=1e-9)


def test_the_baseline_tracks_score_as_published(baseline):
    overall = score(*baseline).to_dict(digits=4)["overall"]
    assert (overall["idf1"], overall["mota"]) == (0.5664, 0.4329)


def test_hota_of_the_baseline_tracks_equals_trackeval(baseline):
    ours = score(*baseline).overall.scores()
    for name, expected in trackeval_hota(*baseline).items():
        assert ours[name] == pytest.approx(expected, abs=1e-9)


def test_both_solvers_agree_with_scipy():
    random = np.random.default_rng(0)
    for _ in range(400):
        shape = random.integers(1, 25, 2)
        weight = random.integers(0, 4, shape) * (random.random(shape) < random.random())
        rows, columns = linear_sum_assignment(-weight)
        dense = cheapest_assignment(-weight.astype(float))
        assert (dense[rows] == columns).all() and (dense >= 0).sum() == len(rows)
        source, target = map(np.array, np.nonzero(weight))
        chosen = heaviest_matching(source, target, weight[source, target].astype(float), int(shape.max()))
        pairs = chosen[chosen >= 0]
        assert len(set(target[pairs])) == len(pairs)
        assert weight[source[pairs], target[pairs]].sum() == weight[rows, columns].sum()


def test_scores_of_recordings_add_up():
    tracks, labels = crowd(1)
    parts = [score(tracks.take(tracks.recording == name), labels.take(labels.recording == name)) for name in "ab"]
    assert sum(parts, Scores()).to_dict() == score(tracks, labels).to_dict()


def test_only_frames_looked_at_count_and_an_empty_one_counts_its_misses():
    labels = table([("r", "c", frame, 0, 0, 9, 9, 1) for frame in range(1, 10)])
    tracks = table([("r", "c", frame, 0, 0, 9, 9, 5) for frame in (1, 7)])
    overall = score(tracks, labels, Frames.covering(tracks, (99, 99), every=3)).overall
    assert (overall.labels, overall.misses, overall.idf1) == (3, 1, 0.8)


def test_a_camera_without_labels_is_left_out_and_one_without_tracks_is_missed():
    labels = table([("r", camera, 1, 0, 0, 9, 9, n) for n, camera in enumerate("ab")])
    scores = score(table([("r", camera, 1, 0, 0, 9, 9, n) for n, camera in enumerate("ac")]), labels)
    assert scores.left_out == (("r", "c"),)
    assert {camera: counts.idf1 for camera, counts in scores.per_camera.items()} == {"a": 1, "b": 0}
    assert scores.overall.false_positives == 0


@pytest.mark.parametrize("across_cameras", [False, True])
def test_the_matching_accounts_for_the_counts(across_cameras):
    tracks, labels = crowd(3)
    matching, scores = match_boxes(tracks, labels, across_cameras=across_cameras), score(tracks, labels)
    counts = [row[-1] for row in (scores.by_recording if across_cameras else scores.by_camera)]
    total = sum(counts[1:], counts[0])
    hit = np.flatnonzero(matching.box_of_label >= 0)
    assert (len(hit), matching.switched.sum(), matching.identified.sum()) == (
        total.matches,
        total.switches,
        total.id_matches,
    )
    assert (matching.label_of_box[matching.box_of_label[hit]] == hit).all()
    assert (pairwise_iou(labels.xywh[hit], tracks.xywh[matching.box_of_label[hit]]) >= 0.5).all()


def test_boxes_without_ids_match_by_overlap_alone():
    labels = table([("r", "c", 1, 0, 0, 10, 10, 1), ("r", "c", 1, 50, 0, 10, 10, 2)])
    boxes = table([("r", "c", 1, x, 0, 10, 10, 0) for x in (52, 51, 90)])
    assert match_boxes(replace(boxes, id=None), labels).label_of_box.tolist() == [-1, 1, -1]


def test_camera_names_stay_text_in_the_notebook_table():
    labels = table([("r", "<b>", 1, 0, 0, 9, 9, 1)])
    page = score(labels, labels)._repr_html_()
    assert "&lt;b&gt;" in page and "<b>" not in page
