"""How far the scene has moved in the picture, as when a pole sways or a camera is knocked."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

# Pictures are compared at this long side, and all distances below are in those pixels.
_SMALL_SIDE = 320
_GRID = (12, 8)  # one landmark at most from each cell, so that no lorry or caption has many votes
_WINDOW, _LEVELS = 13, 2
# Moves this near each other agree, and this share of the corners must. The second is for a camera that also rolls.
_MAJORITIES = ((0.5, 0.2), (2.0, 0.4))
_MIN_VOTES, _STILL = 6, 0.2
_MIN_CORNER, _ENOUGH_CORNERS = 3e-4, 30
_MAX_MISMATCH_LEVELS, _UNMOVED_SHARE = 24, 0.6
_BACKGROUND_PICTURES = 7


def small_grey(pixels: np.ndarray) -> np.ndarray:
    """A grey copy of a BGR or grey picture, of the size at which pictures are compared."""
    size = small_size(pixels.shape[1::-1])
    if pixels.shape[1] > 2 * size[0]:  # Averaging every pixel of a large frame would cost more than all the rest.
        pixels = cv2.resize(pixels, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if pixels.ndim == 3 else pixels
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA)


def small_size(size: Sequence[int], side: int = _SMALL_SIDE) -> tuple[int, int]:
    scale = min(1, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def estimate_shift(reference: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """(2,) the pixels, right and down, by which the scene in `picture` has moved from where it is in `reference`.

    Both are BGR or grey, of one size. It is exactly zero if the camera has not moved, and NaN if too little matches.
    """
    small = small_grey(reference)
    return Landmarks(small).shift_of(small_grey(picture)) * np.divide(reference.shape[1::-1], small.shape[::-1])


class Landmarks:
    """The corners of a small grey picture. Each is sought in another picture, and votes for a shift.

    None is taken where the mask `busy` says that vehicles pass, unless too few would be left.
    """

    def __init__(self, picture: np.ndarray, busy: np.ndarray | None = None) -> None:
        self.picture, self._busy = picture, busy

    def shift_of(self, picture: np.ndarray) -> np.ndarray:
        """(2,) in the small pictures' pixels, or NaN."""
        if picture.shape == self.picture.shape and len(self._corners) >= _MIN_VOTES:
            if self._is_unmoved(picture):
                return np.zeros(2)
            contrast = _local_contrast(picture)
            shift = self._vote(contrast, np.zeros(2))
            if np.isnan(shift[0]):  # It may have moved further than a corner is sought.
                shift = self._vote(contrast, self._best_overlay(contrast))
            return np.zeros(2) if np.hypot(*shift) < _STILL else shift
        return np.full(2, np.nan)

    @cached_property
    def _contrast(self) -> np.ndarray:
        return _local_contrast(self.picture)

    @cached_property
    def _spectrum(self) -> np.ndarray:
        """Of the contrast around the corners."""
        near = np.zeros_like(self.picture)
        near[tuple(self._corners.astype(int).T[::-1])] = 1
        return cv2.dft((self._contrast.astype(np.float32) - 128) * cv2.dilate(near, np.ones((_WINDOW,) * 2, np.uint8)))

    def _best_overlay(self, contrast: np.ndarray) -> np.ndarray:
        """The shift in whole pixels at which the two correlate most."""
        likeness = cv2.idft(cv2.mulSpectrums(cv2.dft(contrast.astype(np.float32) - 128), self._spectrum, 0, conjB=True))
        peak, size = np.array(np.unravel_index(likeness.argmax(), likeness.shape)), np.array(likeness.shape)
        return ((peak + size // 2) % size - size // 2)[::-1]

    @cached_property
    def _corners(self) -> np.ndarray:
        """(N, 2) the strongest corner of each cell that has one."""
        strength = cv2.cornerMinEigenVal(self._contrast, 7)
        if self._busy is not None and self._busy.shape == strength.shape:
            quiet = self._strongest(np.where(self._busy, 0, strength))
            if len(quiet) >= _ENOUGH_CORNERS:
                return quiet
        return self._strongest(strength)

    def _strongest(self, strength: np.ndarray) -> np.ndarray:
        margin, (columns, rows) = _WINDOW // 2, _GRID
        height, width = (np.array(self.picture.shape) - 2 * margin) // (rows, columns)
        if min(height, width) < 1:
            return np.zeros((0, 2), np.float32)
        strength = strength[margin:, margin:][: rows * height, : columns * width]
        cells = strength.reshape(rows, height, columns, width).swapaxes(1, 2).reshape(rows * columns, -1)
        (row, column), (y, x) = np.divmod(np.arange(len(cells)), columns), np.divmod(cells.argmax(axis=1), width)
        corners = np.column_stack([column * width + x, row * height + y]) + margin
        return corners[cells.max(axis=1) > _MIN_CORNER].astype(np.float32)

    @cached_property
    def _patches(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pixels around each corner: their places, their levels, and what turns a change of them into a move."""
        reach = np.arange(-3, 4)
        x, y = self._corners.astype(int).T
        places = ((y[:, None] + reach)[:, :, None] * self.picture.shape[1] + (x[:, None] + reach)[:, None]).reshape(
            len(x), -1
        )
        slopes = [
            cv2.Sobel(self.picture, cv2.CV_32F, *order, scale=1 / 8).ravel()[places]
            for order in np.eye(2, dtype=int).tolist()
        ]
        solver = np.linalg.pinv(np.stack([*slopes, np.ones(places.shape, np.float32)], axis=2))[:, :2]
        return places, self.picture.ravel()[places].astype(np.float32), solver

    def _is_unmoved(self, picture: np.ndarray) -> bool:
        """A quick answer for the usual case: most corners look as they did, to a first order."""
        places, levels, solver = self._patches
        moves = np.einsum("nap,np->na", solver, picture.ravel()[places] - levels)
        return bool((np.hypot(*moves.T) < _STILL).mean() >= _UNMOVED_SHARE)

    def _vote(self, contrast: np.ndarray, guess: np.ndarray) -> np.ndarray:
        found, is_found, error = cv2.calcOpticalFlowPyrLK(
            self._contrast,
            contrast,
            self._corners,
            (self._corners + guess).astype(np.float32),
            winSize=(_WINDOW, _WINDOW),
            maxLevel=_LEVELS,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        matched = (is_found.ravel() > 0) & (error.ravel() < _MAX_MISMATCH_LEVELS)
        corners, moves = self._corners[matched], (found - self._corners)[matched].astype(np.float64)
        apart = np.hypot(*(moves[:, None] - moves).T)
        for distance, share in _MAJORITIES:
            groups = apart < distance
            groups = groups[groups.sum(axis=1) >= max(_MIN_VOTES, share * len(self._corners))]
            if len(groups):
                return np.median(moves[groups[_weights(groups, corners).argmax()]], axis=0)
        return np.full(2, np.nan)


def _weights(groups: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """By size and by spread: a queue that creeps as one may have more corners than the scene, but keeps to its road."""
    votes = groups.sum(axis=1)
    x, y = corners.T.astype(np.float64)
    mean_x, mean_y, xx, yy, xy = np.stack([x, y, x * x, y * y, x * y]) @ groups.T / votes
    return votes * ((xx - mean_x**2) * (yy - mean_y**2) - (xy - mean_x * mean_y) ** 2)


def _local_contrast(picture: np.ndarray) -> np.ndarray:
    """Each pixel against its surroundings, in units of their contrast, so that a change of light does not show."""
    detail = cv2.subtract(cv2.GaussianBlur(picture, (3, 3), 0), cv2.blur(picture, (9, 9)), dtype=cv2.CV_32F)
    spread = cv2.blur(np.abs(detail), (15, 15)) + 2
    return np.clip(detail / spread * 40 + 128, 0, 255).astype(np.uint8)


def shifts_from(anchor: np.ndarray, pictures: Sequence[np.ndarray], busy: np.ndarray | None = None) -> np.ndarray:
    """(N, 2) each small picture's shift from the anchor, or NaN.

    Pictures are compared with the anchor itself, so errors do not add up. Those that it does not match, as after dusk,
    are placed from a neighbour. A view that matches nothing before it is taken to begin where the last one ended.
    """
    landmarks, rows = Landmarks(anchor, busy), range(len(pictures))
    shifts = np.array([landmarks.shift_of(picture) for picture in pictures]).reshape(-1, 2)
    for order, may_begin in ((rows, False), (rows[::-1], False), (rows, True)):
        _place_from_neighbours(shifts, pictures, busy, order, may_begin)
    return shifts


def _place_from_neighbours(
    shifts: np.ndarray, pictures: Sequence[np.ndarray], busy: np.ndarray | None, order: range, may_begin: bool
) -> None:
    """Fill NaN in place. A stand-in for the anchor serves for as long as it matches."""
    stand_in: tuple[Landmarks, np.ndarray] | None = None
    last = None
    for before, n in zip([None, *order], order, strict=False):
        if np.isnan(shifts[n, 0]):
            offset = np.zeros(2) if last is None else shifts[last]
            neighbour = before if may_begin else last
            spare = None if neighbour is None else (Landmarks(pictures[neighbour], busy), offset)
            for candidate in filter(None, (stand_in, spare)):
                shifts[n] = candidate[0].shift_of(pictures[n]) + candidate[1]
                if not np.isnan(shifts[n, 0]):
                    stand_in = candidate
                    break
        if not np.isnan(shifts[n, 0]):
            last = n


def background(pictures: Sequence[np.ndarray], busy: np.ndarray | None = None) -> np.ndarray:
    """The scene without its traffic: the median of a few of the small pictures, laid over the middle one."""
    spread = [pictures[n] for n in np.unique(np.linspace(0, len(pictures) - 1, _BACKGROUND_PICTURES).astype(int))]
    middle = Landmarks(spread[len(spread) // 2], busy)
    aligned = [
        cv2.warpAffine(one, np.column_stack([np.eye(2), -shift]), one.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        for one in spread
        if not np.isnan(shift := middle.shift_of(one)).any()
    ]
    return np.sort(aligned, axis=0)[len(aligned) // 2] if len(aligned) > 2 else middle.picture
