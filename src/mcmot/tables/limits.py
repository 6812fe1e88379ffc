"""Limits on input, set well above real use."""

import numpy as np

from mcmot.errors import McmotError
from mcmot.tables.views import View

MAX_FRAME_SIDE = 16_384
MAX_FRAME_PIXELS = 80_000_000
MAX_FRAME_BOXES = 5_000
MAX_CAMERA_FRAMES = 20_000_000


def frame_size_fault(width: int, height: int) -> str:
    """Why frames of this size are refused, or ""."""
    if min(width, height) < 1:
        return f"its frame size of {width}x{height} is not valid"
    if max(width, height) > MAX_FRAME_SIDE or width * height > MAX_FRAME_PIXELS:
        return (
            f"its frame size of {width}x{height} is past the limit of {MAX_FRAME_SIDE:,} pixels a side and "
            f"{MAX_FRAME_PIXELS // 1_000_000} megapixels"
        )
    return ""


def check_crowding(view: View) -> None:
    counts = np.diff(view.starts)
    if counts.max() > MAX_FRAME_BOXES:
        raise McmotError(
            f"Frame {view.frames.frame[counts.argmax()]} of camera {view.camera} in recording {view.recording} has "
            f"{counts.max():,} boxes, past the limit of {MAX_FRAME_BOXES:,}. Check the `frame` and `camera` columns."
        )


def check_inside(xywh: np.ndarray, frame_size: tuple[int, ...], mend: str) -> None:
    """Refuse boxes that were clearly drawn on larger frames."""
    corner, far = xywh[:, :2], xywh[:, :2] + xywh[:, 2:]
    outside = ((corner >= frame_size) | (far <= 0)).any(axis=1)
    if outside.mean() > 0.02:
        raise McmotError(
            f"{outside.mean():.0%} of the boxes lie wholly outside a frame of {frame_size[0]}x{frame_size[1]}; they "
            f"reach to {far[:, 0].max():.0f}x{far[:, 1].max():.0f}. {mend}"
        )
