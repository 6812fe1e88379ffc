"""Scores for whole tables: each camera, their mean, and overall."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcmot.scoring.comparison import Comparison, Matching, no_matches
from mcmot.scoring.counts import Counts
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import natural_key
from mcmot.tables.frames import Frames

Rows = tuple[np.ndarray, np.ndarray]  # of the boxes, and of the labels
Engine = Callable[[Boxes, Boxes], Counts]

_NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Scores:
    """Scores at IoU 0.5. Those of separate recordings add up with `+`; `Scores()` is the start of such a sum."""

    by_camera: tuple[tuple[str, str, Counts], ...] = ()  # each camera of each recording, alone
    by_recording: tuple[tuple[str, Counts], ...] = ()  # all its cameras together
    left_out: tuple[tuple[str, str], ...] = ()  # each (recording, camera) that has no label at all

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(
            self.by_camera + other.by_camera, self.by_recording + other.by_recording, self.left_out + other.left_out
        )

    @property
    def per_camera(self) -> dict[str, Counts]:
        """Each camera alone, over all recordings."""
        totals: dict[str, Counts] = {}
        for _, camera, counts in self.by_camera:
            totals[camera] = totals[camera] + counts if camera in totals else counts
        return {camera: totals[camera] for camera in sorted(totals, key=natural_key) if totals[camera].labels}

    @property
    def camera_mean(self) -> dict[str, float]:
        """The plain mean of the cameras' scores, as in the paper's tables."""
        cameras = Counts(np.array([counts.values for counts in self.per_camera.values()]))
        return {name: float(getattr(cameras, name).mean()) for name in cameras.score_names}

    @property
    def overall(self) -> Counts:
        """All cameras of a recording together, so that an id must hold across them."""
        return Counts(np.sum([counts.values for _, counts in self.by_recording], axis=0))

    def to_dict(self, digits: int | None = None) -> dict[str, Any]:
        """Plain values for JSON. With `digits`, the mean is that of the rounded scores, as a reader would take it."""

        def rounded(figures: dict[str, Any]) -> dict[str, Any]:
            return figures if digits is None else {name: round(value, digits) for name, value in figures.items()}

        cameras = {camera: rounded(counts.to_dict()) for camera, counts in self.per_camera.items()}
        mean = {
            name: np.mean([cameras[camera][name] for camera in sorted(cameras)]) for name in self.overall.score_names
        }
        return {
            "per_camera": cameras,
            "camera_mean": {name: float(value) for name, value in rounded(mean).items()},
            "overall": rounded(self.overall.to_dict()),
            "left_out": [{"recording": recording, "camera": camera} for recording, camera in self.left_out],
        }

    def to_pandas(self) -> pd.DataFrame:
        """A row for each camera, then "camera mean" and "overall"."""
        cameras = self.per_camera
        rows = [*(counts.to_dict() for counts in cameras.values()), self.camera_mean, self.overall.to_dict()]
        table = pd.DataFrame(rows, index=pd.Index([*cameras, "camera mean", "overall"], name="camera"))
        return table.astype({name: "Int64" for name in table if name not in self.overall.score_names})

    def _repr_html_(self) -> str:
        return self.to_pandas().to_html(float_format="{:.4f}".format).replace("&lt;NA&gt;", "")


def count_all(tracks: Boxes, labels: Boxes) -> Counts:
    """Every count of one sequence, by the compiled kernels."""
    assert tracks.id is not None
    return Comparison(tracks, labels).count(tracks.id, hota=True)


def score(tracks: Boxes, labels: Boxes, frames: Frames | None = None, *, engine: Engine = count_all) -> Scores:
    """Score tracks, one recording at a time. With `frames`, only the labels of those frames count."""
    tracks, labels = _bare(tracks), _bare(labels)
    recordings, left_out = scored_rows(tracks, labels, frames)
    by_camera, by_recording = [], []
    for recording, cameras in recordings.items():
        for camera, (own, true) in cameras.items():
            counts = engine(tracks.take(own), labels.take(true))
            by_camera.append((recording, camera, counts))
        if len(cameras) > 1:
            own, true = _joined(cameras)
            counts = engine(_subset(tracks, own), _subset(labels, true))
        by_recording.append((recording, counts))
    return Scores(tuple(by_camera), tuple(by_recording), left_out)


def match_boxes(boxes: Boxes, labels: Boxes, *, across_cameras: bool = False) -> Matching:
    """The matches behind each camera's scores, or the overall ones. Boxes without ids match by overlap alone."""
    ids = np.arange(len(boxes)) if boxes.id is None else boxes.id
    boxes, labels, whole = _bare(boxes), _bare(labels), no_matches(len(boxes), len(labels))
    for own, true in _sequences(boxes, labels, across_cameras):
        part = Comparison(boxes.take(own), labels.take(true)).match(ids[own])
        whole.label_of_box[own] = np.append(true, -1)[part.label_of_box]
        whole.box_of_label[true] = np.append(own, -1)[part.box_of_label]
        whole.switched[true], whole.identified[true] = part.switched, part.identified
    return whole


def scored_rows(
    boxes: Boxes, labels: Boxes, frames: Frames | None
) -> tuple[dict[str, dict[str, Rows]], tuple[tuple[str, str], ...]]:
    """The rows that count, by recording and camera; and the cameras that are left out for having no label."""
    box_rows, label_rows = boxes.camera_rows(), labels.camera_rows()
    frame_rows = {} if frames is None else frames.camera_rows()
    recordings: dict[str, dict[str, Rows]] = {}
    for key, true in label_rows.items():
        if frames is not None:
            if key not in frame_rows:
                continue
            true = true[np.isin(labels.frame[true], frames.frame[frame_rows[key]])]
        recordings.setdefault(key[0], {})[key[1]] = (box_rows.get(key, _NO_ROWS), true)
    return recordings, tuple(key for key in frame_rows | box_rows if key not in label_rows)


def _sequences(boxes: Boxes, labels: Boxes, across_cameras: bool) -> Iterator[Rows]:
    for cameras in scored_rows(boxes, labels, None)[0].values():
        yield from [_joined(cameras)] if across_cameras else cameras.values()


def _joined(cameras: dict[str, Rows]) -> Rows:
    own, true = zip(*cameras.values(), strict=True)
    return np.concatenate(own), np.concatenate(true)


def _subset(boxes: Boxes, rows: np.ndarray) -> Boxes:
    """The rows, with no copy where they are the whole table."""
    return boxes if len(rows) == len(boxes) else boxes.take(rows)


def _bare(boxes: Boxes) -> Boxes:
    """Only the columns that scoring reads, so that taking rows copies no embeddings."""
    return Boxes(boxes.recording, boxes.camera, boxes.frame, boxes.xywh, id=boxes.id)
