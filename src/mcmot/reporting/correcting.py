"""Rows of a corrections table, ready for the report's reader to pick."""

from typing import Any

from mcmot.tables.boxes import Boxes

COLUMNS = (
    *("action", "recording", "id", "camera", "frame", "x", "y", "w", "h"),
    *("other_id", "other_camera", "other_frame", "other_x", "other_y", "other_w", "other_h", "label"),
)


def named_box(boxes: Boxes, row: int) -> list[Any]:
    """A tracked box as a correction names it: its id, camera, frame, x, y, w and h."""
    return [int(boxes.ids[row]), boxes.camera[row], int(boxes.frame[row]), *boxes.xywh[row].round(1).tolist()]


def correction(action: str, boxes: Boxes, *rows: int) -> list[Any]:
    """The first cells of a row that acts on one tracked box, or on two."""
    return [action, boxes.recording[rows[0]], *(cell for row in rows for cell in named_box(boxes, row))]
