from collections import Counter

import numpy as np
import pytest
import torch

from mcmot.training.reid.augmentation import augmented
from mcmot.training.reid.batches import balanced_batches, triplet_batches
from mcmot.training.reid.losses import center_loss, hard_triplet_loss, triplet_loss
from mcmot.training.reid.ranking import Seen, ranking_scores


def test_the_triplet_loss_equals_a_worked_example():
    # Distances 5 and 1 cost 5 - 1 + 0.6; distances 1 and 2 clear the margin.
    features = torch.tensor([[0.0, 0], [3, 4], [0, 1], [1, 1], [1, 2], [3, 1]])
    assert triplet_loss(features, 0.6).item() == pytest.approx(4.6 / 2, abs=1e-4)


def test_the_hard_triplet_loss_equals_a_worked_example():
    # On a line, vehicle 0 is at 0, 1 and 3, and vehicle 1 at 4 and 9. Farthest own and nearest other, for each:
    # (3, 4), (2, 3), (3, 1), (5, 1), (5, 6). Only the third and the fourth miss the margin.
    features, identity = torch.tensor([[0.0], [1], [3], [4], [9]]), torch.tensor([0, 0, 0, 1, 1])
    assert hard_triplet_loss(features, identity, 0.6).item() == pytest.approx((2.6 + 4.6) / 5)


def test_equal_vectors_give_a_finite_gradient():
    features = torch.ones(4, 3, requires_grad=True)
    hard_triplet_loss(features, torch.tensor([0, 0, 1, 1]), 0.6).backward()
    assert features.grad.isfinite().all()


def test_the_center_loss_equals_a_worked_example():
    features, centers = torch.tensor([[3.0, 4], [1, 1], [0, 0]]), torch.tensor([[0.0, 0], [1, 2]])
    assert center_loss(features, torch.tensor([0, 1, 1]), centers).item() == pytest.approx((25 + 1 + 5) / 3 / 2)


def uneven_vehicles(seed):
    rng = np.random.default_rng(seed)
    identity = rng.permutation(np.repeat(np.arange(12), [200, *rng.integers(4, 9, 10), 2]))
    return rng, identity, rng.integers(3, size=len(identity))


@pytest.mark.parametrize("seed", range(5))
def test_every_crop_anchors_a_triplet_of_its_own_vehicle_and_another(seed):
    rng, identity, _ = uneven_vehicles(seed)
    anchor, positive, negative = triplet_batches(rng, identity, 10).reshape(-1, 3).T
    assert set(anchor) == set(range(len(identity)))
    assert ((identity[anchor] == identity[positive]) & (anchor != positive)).all()
    assert (identity[anchor] != identity[negative]).all()


@pytest.mark.parametrize("seed", range(5))
def test_balanced_batches_give_each_vehicle_equal_turns_and_all_its_cameras(seed):
    rng, identity, camera = uneven_vehicles(seed)
    batches = balanced_batches(rng, identity, camera, 16, 4)
    for rows in batches:
        assert list(Counter(identity[rows]).values()) == [4] * 4
        for vehicle in set(identity[rows]):
            assert set(camera[rows][identity[rows] == vehicle]) == set(camera[identity == vehicle])
    assert np.ptp(np.bincount(identity[batches.ravel()])) <= 4


def test_ranking_equals_a_naive_loop_that_skips_the_own_camera():
    rng = np.random.default_rng(0)
    queries, gallery = (
        Seen(rng.normal(size=(n, 4)), rng.integers(9, size=n), rng.integers(2, size=n)) for n in (300, 20)
    )
    precisions, firsts = [], []
    for vector, identity, group in zip(*queries, strict=True):
        order = np.argsort(-gallery.vectors @ vector)
        hits = [
            gallery.identity[n] == identity
            for n in order
            if (gallery.identity[n], gallery.group[n]) != (identity, group)
        ]
        if any(hits):
            precisions.append(np.mean([sum(hits[: n + 1]) / (n + 1) for n, hit in enumerate(hits) if hit]))
            firsts.append(hits[0])
    assert ranking_scores(queries, gallery) == pytest.approx({"mAP": np.mean(precisions), "rank-1": np.mean(firsts)})


def test_a_network_that_gives_one_vector_for_everything_ranks_nothing_first():
    seen = Seen(np.ones((6, 1)), np.arange(6) // 2, np.arange(6) % 2)
    assert ranking_scores(seen, seen)["rank-1"] == 0


@pytest.mark.parametrize(("shape", "share"), [((130, 130), 0.1), ((128, 300), 0)])
def test_only_crops_over_128_pixels_a_side_are_cut_to_parts(shape, share):
    crop, rng = np.zeros((*shape, 3), np.uint8), np.random.default_rng(0)
    crop[shape[0] // 2 :, : shape[1] // 2, 0] = crop[shape[0] // 2 :, shape[1] // 2 :, 1] = 255  # No part has both.
    images = [augmented(rng, crop, 32, 0.1, 0) for _ in range(1000)]
    assert {image.shape for image in images} == {(32, 32, 3)}
    assert np.mean([not (image[..., :2] == 255).any((0, 1)).all() for image in images]) == pytest.approx(
        share, abs=0.03
    )
