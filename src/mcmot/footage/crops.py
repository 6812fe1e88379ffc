"""From boxes back to their pixels."""

from collections.abc import Iterator

import numpy as np

from mcmot.footage.pixels import read_pixels
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames


def read_crops(boxes: Boxes, frames: Frames) -> Iterator[tuple[int, np.ndarray]]:
    """Each box's row and its (H, W, 3) BGR pixels, at least one. Every frame is decoded once.

    The boxes must lie on frames of `frames`.
    """
    frame_of_box = frames.rows_of(boxes)
    order = np.argsort(frame_of_box, kind="stable")
    needed, starts = np.unique(frame_of_box[order], return_index=True)
    rows_of_frame = np.split(order, starts[1:])
    for n, pixels in read_pixels(frames.take(needed)):
        size = np.array(pixels.shape[1::-1])
        for row in rows_of_frame[n].tolist():
            corner, extent = np.split(boxes.xywh[row], 2)
            near = corner.round().astype(int).clip(0, size - 1)
            far = (corner + extent).round().astype(int).clip(near + 1, size)
            yield row, pixels[near[1] : far[1], near[0] : far[0]].copy()
