"""mAP and rank-1, as VeRi-776 scores them."""

from typing import NamedTuple

import numpy as np


class Seen(NamedTuple):
    """N crops as the network sees them."""

    vectors: np.ndarray  # (N, D) of unit length
    identity: np.ndarray  # (N,)
    group: np.ndarray  # (N,) a vehicle's crops in the query's own group are too easy, and do not count


def ranking_scores(queries: Seen, gallery: Seen) -> dict[str, float]:
    """Plain cosine ranking, over the queries that have something to find. A tie counts against the true match."""
    precisions, firsts = [], []
    for start in range(0, len(queries.vectors), 256):
        vectors, identities, groups = (column[start : start + 256] for column in queries)
        for cosine, identity, group in zip(vectors @ gallery.vectors.T, identities, groups, strict=True):
            same = gallery.identity == identity
            matches, others = np.sort(-cosine[same & (gallery.group != group)]), np.sort(-cosine[~same])
            if len(matches):
                found = np.arange(1, len(matches) + 1)
                ranks = found + np.searchsorted(others, matches, side="right")
                precisions.append(np.mean(found / ranks))
                firsts.append(ranks[0] == 1)
    return {"mAP": float(np.mean(precisions)), "rank-1": float(np.mean(firsts))}
