"""The compiled steps of `learned`, against independent oracles."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from mcmot.scoring.assignment import heaviest_matching
from mcmot.tracking.learned.association.assignment import margins
from mcmot.tracking.learned.features.neighbours import PLACE_NEIGHBOURS, place_neighbours


def random_pairs(rng):
    count = int(rng.integers(1, 25))
    source, target = map(np.array, np.nonzero(rng.random((count, count)) < rng.random()))
    return source, target, rng.normal(1, 2, len(source)).round(int(rng.integers(0, 4))), count


def test_the_assignment_is_as_good_as_scipys():
    for seed in range(400):
        source, target, gain, count = random_pairs(np.random.default_rng(seed))
        chosen = heaviest_matching(source, target, gain, count)
        pairs = chosen[chosen >= 0]
        assert (source[pairs] == np.flatnonzero(chosen >= 0)).all() and len(set(target[pairs])) == len(pairs)
        dense = np.zeros((count, count))
        dense[source, target] = np.maximum(gain, 0)
        assert gain[pairs].sum() == pytest.approx(dense[linear_sum_assignment(dense, maximize=True)].sum())


def test_margins_equal_a_plain_loop():
    for seed in range(20):
        source, target, merit, count = random_pairs(np.random.default_rng(seed))
        others = ~np.eye(len(merit), dtype=bool)
        plain = [
            [merit[n] - merit[others[n] & (box == box[n])].max(initial=-2) for box in (source, target)]
            for n in range(len(merit))
        ]
        assert np.allclose(margins(source, target, merit, -2.0, count), np.reshape(plain, (-1, 2)), atol=1e-5)


@pytest.mark.parametrize("members", [0, 5, 400])
def test_the_grid_finds_the_nearest_neighbours(members):
    x, y = np.random.default_rng(0).normal(0, 0.25, (2, 500))
    found = place_neighbours(x, y, np.arange(members))
    for row in range(500):
        nearest = [other for other in np.argsort(np.hypot(x - x[row], y - y[row])[:members]) if other != row]
        assert found[row][found[row] >= 0].tolist() == nearest[:PLACE_NEIGHBOURS]
