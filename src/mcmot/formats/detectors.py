"""Detectors' results in memory: ultralytics' `Results` and supervision's `Detections`. Neither library is imported."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from mcmot.errors import McmotError
from mcmot.tables.boxes import BOX, to_xywh

FrameBoxes = tuple[np.ndarray, np.ndarray, list[str | None]]  # (N, 4) corners, (N,) scores, and class names


def results_table(results: Iterable[Any], frame_size: tuple[int, int]) -> tuple[pd.DataFrame, int]:
    """A row for each box of one camera's frames, which count from 1; and how many frames there are."""
    found = [_found(result, frame_size) for result in results]
    corners, scores, labels = zip((np.zeros((0, 4)), np.zeros(0), []), *found, strict=True)
    columns = {
        "frame": np.repeat(np.arange(len(corners)), list(map(len, corners))),
        **dict(zip(BOX, to_xywh(np.concatenate(corners)).T, strict=True)),
        "score": np.concatenate(scores),
        "label": [name for names in labels for name in names],
    }
    return pd.DataFrame(columns), len(found)


def _found(result: Any, frame_size: tuple[int, int]) -> FrameBoxes:
    if isinstance(result, list) and len(result) == 1:  # What an ultralytics model returns for one image.
        result = result[0]
    if getattr(result, "boxes", None) is not None and hasattr(result, "orig_shape"):
        height, width = result.orig_shape
        if (width, height) != frame_size:
            raise McmotError(f"frame_size is {frame_size}, but the results are of frames of ({width}, {height}).")
        boxes = result.boxes.cpu().numpy()
        return boxes.xyxy, boxes.conf, [result.names[int(number)] for number in boxes.cls]
    if hasattr(result, "xyxy") and hasattr(result, "class_id"):
        names = result.data.get("class_name", result.class_id)
        scores = np.ones(len(result)) if result.confidence is None else result.confidence
        return result.xyxy, scores, [None] * len(result) if names is None else list(map(str, names))
    raise McmotError(
        "track_boxes takes a DataFrame, or for each frame one ultralytics `Results` with boxes or one supervision "
        f"`Detections`. It was given a sequence of `{type(result).__name__}`."
    )
