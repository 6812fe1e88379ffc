"""A camera's empty road over about a minute, and what moves on it in each frame."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

# A pixel moves when it differs from the background by this many levels, and by this many times its usual
# difference, which is large in leaves and water.
_LEAST_LEVELS, _TIMES_USUAL = 14, 3.5
_CLEAR_RANGE = 120  # from dark to light on a clear day; night and fog have less, and get a lower bar
# Foliage is rough nearly everywhere in most frames, and never twice the same. A road is smooth between its vehicles.
_FOLIAGE_SHARE = 0.8
_STILL_PIXELS = 0.3
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Separated(NamedTuple):
    """One frame against its background. All have the frame's shape."""

    background: np.ndarray  # BGR, in the frame's own pose and light
    moving: np.ndarray  # uint8, 1 where the frame differs
    new_edges: np.ndarray  # uint8, 1 on outlines that the background lacks; soft shadows and pools of light have few
    lost_edges: np.ndarray  # uint8, 1 on the background's outlines that the frame lacks


class Background:
    """The median of some equally large frames, once the camera's movement and the changes of light are undone."""

    def __init__(self, images: Sequence[np.ndarray]) -> None:
        self._reference = images[len(images) // 2]
        self._grey = cv2.cvtColor(self._reference, cv2.COLOR_BGR2GRAY)
        self._corners = _spread_corners(self._grey)
        steady = [_warped(image, self._pose(image), cv2.WARP_INVERSE_MAP) for image in images]
        rough = _median([_relit(image, self._reference) for image in steady[:: max(1, len(steady) // 5)]])
        steady = [_relit(image, rough) for image in steady]
        self._image = _median(steady)
        usual = _median([_brightest(cv2.absdiff(image, self._image)) for image in steady])
        self._noise = cv2.multiply(cv2.blur(usual, (7, 7)), _TIMES_USUAL)
        rough_share = cv2.blur((_median(list(map(_contrast, steady))) > _LEAST_LEVELS).astype(np.float32), (15, 15))
        is_foliage = (rough_share > _FOLIAGE_SHARE) & (cv2.blur(usual, (15, 15)) > _LEAST_LEVELS / 3)
        self._is_foliage = cv2.morphologyEx(is_foliage.view(np.uint8), cv2.MORPH_CLOSE, np.ones((21, 21))) > 0

    def separate(self, image: np.ndarray) -> Separated:
        pose = self._pose(image)
        background = _relit(_warped(self._image, pose), image)
        least = _LEAST_LEVELS * float(
            np.clip(np.ptp(np.percentile(background[::8, ::8], [3, 97])) / _CLEAR_RANGE, 0.5, 1)
        )
        soft, soft_background = (cv2.GaussianBlur(one, (3, 3), 0) for one in (image, background))
        # A pixel may be any of its neighbours in the background, since no alignment is exact.
        darkest, lightest = cv2.erode(soft_background, _NEIGHBOURS), cv2.dilate(soft_background, _NEIGHBOURS)
        beyond = _brightest(cv2.max(cv2.subtract(soft, lightest), cv2.subtract(darkest, soft)))
        is_seen = _warped((~self._is_foliage).view(np.uint8), pose, border=cv2.BORDER_CONSTANT)
        moving = (beyond > np.maximum(_warped(self._noise, pose), int(least))).view(np.uint8) & is_seen
        now, before = _contrast(soft), _contrast(soft_background)
        new_edges, lost_edges = (
            (cv2.subtract(*pair) > least).view(np.uint8) for pair in ((now, before), (before, now))
        )
        return Separated(background, moving, new_edges, lost_edges)

    def _pose(self, image: np.ndarray) -> np.ndarray | None:
        """The shift, turn and zoom from the reference frame to this one; None where the camera has not moved."""
        if len(self._corners) < 12:
            return None
        grey = cv2.cvtColor(_relit(image, self._reference), cv2.COLOR_BGR2GRAY)
        ends, is_found, _ = cv2.calcOpticalFlowPyrLK(self._grey, grey, self._corners, None, maxLevel=4)
        starts, ends = self._corners[is_found[:, 0] > 0], ends[is_found[:, 0] > 0]
        if len(starts) < 12 or np.median(np.linalg.norm(ends - starts, axis=1)) < _STILL_PIXELS:
            return None
        pose = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=1.0)[0]

        def misfit(tried: np.ndarray | None) -> float:
            return cv2.absdiff(_warped(self._grey, tried), grey).clip(max=_LEAST_LEVELS).mean()

        # The corners that agree may be a large vehicle's.
        return pose if pose is not None and misfit(pose) < 0.97 * misfit(None) else None


def _spread_corners(grey: np.ndarray) -> np.ndarray:
    """Far apart, so that leaves and burnt-in text do not take them all."""
    corners = cv2.goodFeaturesToTrack(grey, 400, 0.002, max(grey.shape) / 32)
    return np.zeros((0, 2), np.float32) if corners is None else corners[:, 0]


def _warped(
    image: np.ndarray, pose: np.ndarray | None, flags: int = 0, border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    if pose is None:
        return image
    return cv2.warpAffine(image, pose, image.shape[1::-1], flags=cv2.INTER_LINEAR | flags, borderMode=border)


def _relit(image: np.ndarray, like: np.ndarray) -> np.ndarray:
    """The image under the exposure and white balance of another of the same view."""
    own, other = (one[::9, ::9].reshape(-1, 3).astype(np.float32) + 1 for one in (image, like))
    return cv2.transform(image, np.diag(np.median(other / own, axis=0)))


def _contrast(image: np.ndarray) -> np.ndarray:
    return _brightest(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _NEIGHBOURS))


def _brightest(image: np.ndarray) -> np.ndarray:
    blue, green, red = cv2.split(image)
    return cv2.max(cv2.max(blue, green), red)


def _median(images: Sequence[np.ndarray]) -> np.ndarray:
    """By swaps of whole images, which is many times faster than sorting each pixel's values."""
    rest = list(images)
    for _ in range(len(images) // 2 + 1):
        least = rest.pop()
        for n, image in enumerate(rest):
            least, rest[n] = cv2.min(least, image), cv2.max(least, image)
    return least
