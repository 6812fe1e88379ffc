"""Labels together with the regions that their labellers left out."""

from dataclasses import dataclass

import numpy as np

from mcmot.tables.boxes import Boxes


@dataclass(frozen=True, eq=False)
class Truth:
    """Labelled boxes, and regions in which a box is neither right nor wrong."""

    boxes: Boxes
    ignored: Boxes | None = None  # frame 0 stands for every frame

    def scored(self, found: Boxes) -> Boxes:
        """The boxes that count: all but those that lie mostly in an ignored region and match no label."""
        if self.ignored is None:
            return found
        counts = np.ones(len(found), bool)
        found_rows, label_rows = found.camera_rows(), self.boxes.camera_rows()
        for recording, camera, regions in self.ignored.by_camera():
            rows = found_rows.get((recording, camera), np.zeros(0, np.int64))
            frame, xywh = found.frame[rows], found.xywh[rows]
            for when in (frame, np.zeros_like(frame)):
                box, region = _same_frame(when, regions.frame)
                inside = _shared_area(xywh[box], regions.xywh[region]) > xywh[box, 2:].prod(axis=1) / 2
                counts[rows[box[inside]]] = False
            labels = self.boxes.take(label_rows.get((recording, camera), rows[:0]))
            box, label = _same_frame(frame, labels.frame)
            areas = xywh[box, 2:].prod(axis=1) + labels.xywh[label, 2:].prod(axis=1)
            counts[rows[box[3 * _shared_area(xywh[box], labels.xywh[label]) >= areas]]] = True  # IoU >= 0.5
        return found.take(counts)


def _same_frame(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of every pair that has one frame number."""
    order = np.argsort(second, kind="stable")
    start, stop = (np.searchsorted(second[order], first, side) for side in ("left", "right"))
    rows = np.repeat(np.arange(len(first)), stop - start)
    return rows, order[np.arange(len(rows)) - np.cumsum(stop - start)[rows] + stop[rows]]


def _shared_area(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    far = np.minimum(first[:, :2] + first[:, 2:], second[:, :2] + second[:, 2:])
    return (far - np.maximum(first[:, :2], second[:, :2])).clip(min=0).prod(axis=1)
