"""Which crops meet in a ReID batch. Each function gives one epoch, as (steps, batch) row numbers.

`identity` numbers the vehicles from 0 without gaps, and each has at least two crops.
"""

import numpy as np
from numpy.random import Generator


def triplet_batches(rng: Generator, identity: np.ndarray, triplets: int) -> np.ndarray:
    """The paper's: every crop is an anchor once, followed by another crop of its vehicle and one of another."""
    order, counts = np.argsort(identity, kind="stable"), np.bincount(identity)
    anchor = np.resize(rng.permutation(len(order)), (-(-len(order) // triplets), triplets))
    count, start = counts[identity[order[anchor]]], (counts.cumsum() - counts)[identity[order[anchor]]]
    positive = start + (anchor - start + rng.integers(1, count)) % count
    negative = (start + rng.integers(count, len(order))) % len(order)
    return order[np.stack([anchor, positive, negative], 2)].reshape(len(anchor), -1)


def balanced_batches(rng: Generator, identity: np.ndarray, camera: np.ndarray, size: int, views: int) -> np.ndarray:
    """Each batch has as many `views` of each of its vehicles, from as many cameras as saw it.

    Vehicles take turns, so a parked car counts no more than a passing one. An epoch is as long as the crops are many.
    """
    crops_of = np.split(np.argsort(identity, kind="stable"), np.bincount(identity).cumsum()[:-1])
    views = min(views, int(np.median([len(own) for own in crops_of])))
    vehicles = min(max(2, size // views), len(crops_of))
    steps, steps_a_round = -(-len(identity) // (vehicles * views)), len(crops_of) // vehicles
    rounds = [rng.permutation(len(crops_of))[: steps_a_round * vehicles] for _ in range(-(-steps // steps_a_round))]
    turns = np.concatenate(rounds)[: steps * vehicles]
    return np.reshape([_views(rng, crops_of[n], camera, views) for n in turns], (steps, -1))


def _views(rng: Generator, rows: np.ndarray, camera: np.ndarray, count: int) -> np.ndarray:
    """Random rows, with one from each camera first."""
    rows = rng.permutation(rows)
    firsts = np.sort(np.unique(camera[rows], return_index=True)[1])
    return np.resize(np.concatenate([rows[firsts], np.delete(rows, firsts)]), count)
