"""From likely pairs to vehicles."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mcmot.tracking.cross_camera.visits import Visits

_SURE = 0.75  # a link that is less likely may not send a vehicle on a trip that its two cameras rule out


@dataclass(frozen=True, eq=False)
class TrackLinks:
    """L pairs of tracks that may be one vehicle. Tracks are numbered on through the cameras."""

    tracks: np.ndarray  # (L, 2)
    probability: np.ndarray  # (L,)


NO_LINKS = TrackLinks(np.zeros((0, 2), np.int64), np.zeros(0))


def merge(cameras: Sequence[Visits], links: TrackLinks, min_probability: float) -> tuple[np.ndarray, np.ndarray]:
    """Join tracks, likeliest link first, but never so that a vehicle is in one camera twice at once.

    Returns each track's vehicle, numbered from 1 in order of first sight, and the probability of the link that ties the
    track to the vehicle's earlier ones (NaN for its first).
    """
    camera = np.repeat(np.arange(len(cameras)), [len(visits) for visits in cameras])
    enter, leave = np.concatenate([v.enter for v in cameras]), np.concatenate([v.leave for v in cameras])
    rank = np.argsort(np.lexsort((leave, enter)))
    spans = list(zip(camera.tolist(), enter.tolist(), leave.tolist(), strict=True))
    first = np.arange(len(camera))  # the earliest track of each track's vehicle
    members: dict[int, list[int]] = {}
    probability = np.full(len(camera), np.nan)
    supported = set((np.sort(links.tracks) @ [len(camera), 1]).tolist())
    compared = set(map(tuple, np.unique(np.sort(camera[links.tracks]), axis=0).tolist()))
    for link in np.argsort(-links.probability, kind="stable")[: (links.probability > min_probability).sum()]:
        early, late = sorted(first[links.tracks[link]].tolist(), key=rank.__getitem__)
        ours, theirs = members.get(early, [early]), members.get(late, [late])
        if early == late or any(_clash(spans[one], spans[other]) for one in ours for other in theirs):
            continue
        journey = sorted(ours + theirs, key=rank.__getitem__)
        trips = (sorted((m, n)) for m, n in pairwise(journey) if first[m] != first[n])
        judged = (m * len(camera) + n for m, n in trips if (camera[m], camera[n]) in compared)
        if links.probability[link] < _SURE and not supported.issuperset(judged):
            continue
        members[early] = journey
        members.pop(late, None)
        first[theirs] = early
        probability[late] = links.probability[link]
    return np.unique(rank[first], return_inverse=True)[1] + 1, probability


def _clash(one: tuple[int, float, float], other: tuple[int, float, float]) -> bool:
    return one[0] == other[0] and one[1] <= other[2] and other[1] <= one[2]
