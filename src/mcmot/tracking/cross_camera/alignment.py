"""Each camera's clock in one recording, against the clocks of a network that was learned on others."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from mcmot.tracking.cross_camera.camera_links import CameraLink, Expectation
from mcmot.tracking.cross_camera.pairs import Key, Pairs

_STEPS = 75  # each way, out to the longest travel time
_CANDIDATES = 100
_USUAL_DRIFT_SECONDS = 40
_SWEEPS = 3


def align_clocks(
    links: Mapping[Key, CameraLink],
    candidates: Mapping[Key, Pairs],
    ratios: Mapping[Key, np.ndarray],
    reach: float,
) -> dict[str, float]:
    """By how many seconds each camera is ahead: the offsets that best fit the links to the likeliest candidates."""
    shifts = np.arange(-_STEPS, _STEPS + 1) * reach / _STEPS
    fits: dict[str, dict[str, np.ndarray]] = defaultdict(dict)  # [one][other]: by how far `one` is ahead of `other`
    for (a, b), link in links.items():
        fits[b][a] = _fit(link, candidates[a, b], ratios[a, b], shifts, reach)
        fits[a][b] = fits[b][a][::-1]
    offsets: dict[str, float] = {}

    def votes(camera: str) -> np.ndarray:
        placed = (
            np.interp(shifts - offsets[other], shifts, fit) for other, fit in fits[camera].items() if other in offsets
        )
        return sum(placed, -np.log1p(np.abs(shifts) / _USUAL_DRIFT_SECONDS))

    # Place first the camera on which those already placed agree most, then let each reconsider.
    while waiting := [camera for camera in fits if camera not in offsets]:
        camera = max(waiting, key=lambda name: (votes(name).max(), max(map(np.max, fits[name].values()))))
        offsets[camera] = shifts[votes(camera).argmax()]
    for camera in list(offsets) * _SWEEPS:
        offsets[camera] = shifts[votes(camera).argmax()]
    return defaultdict(float, offsets)


def _fit(link: CameraLink, pairs: Pairs, ratio: np.ndarray, shifts: np.ndarray, reach: float) -> np.ndarray:
    """The logarithm of the likelihood of each shift, from 0 for the worst."""
    rows, expectation = np.argsort(-ratio, kind="stable")[:_CANDIDATES], Expectation(link, pairs, reach)
    fit = np.array(
        [np.log1p(np.bincount(pairs.i[rows], expectation.odds(rows, s) * ratio[rows])).sum() for s in shifts]
    )
    return fit - fit.min()
