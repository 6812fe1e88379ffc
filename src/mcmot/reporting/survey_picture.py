"""A camera's movements and count lines, drawn on one of its frames. Numbers and letters stand for their names."""

from collections.abc import Sequence

import cv2
import numpy as np

from mcmot.answers.cameras import CameraSurvey
from mcmot.reporting.colours import vehicle_bgr
from mcmot.reporting.pictures import PictureReader
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tables.views import View

LARGEST = (640, 400)
_INK, _PAPER, _BLANK = (20, 20, 20), (255, 255, 255), (96, 90, 86)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def line_letter(number: int) -> str:
    """A, B, ..., Z, A2, B2, ..."""
    return chr(ord("A") + number % 26) + (str(number // 26 + 1) if number >= 26 else "")


def backdrop(reader: PictureReader, frames: Frames, largest_box: float) -> np.ndarray:
    """A live frame of one camera as the reader may show it, or else plain grey, shrunk to fit `LARGEST`."""
    usable = ~frames.dead & (frames.source != "")
    live = np.flatnonzero(usable | ~usable.any())
    shown = frames.take(live[[len(live) // 2]])
    box = Boxes(shown.recording, shown.camera, shown.frame, np.array([[0, 0, largest_box, largest_box]]))
    pixels = reader.frame(View(shown.recording[0], shown.camera[0], box, shown), 0)
    width, height = np.rint(shown.size[0] * (LARGEST / shown.size[0]).min()).clip(1).astype(int).tolist()
    if pixels is None:
        return np.full((height, width, 3), _BLANK, np.uint8)
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def drawn(pixels: np.ndarray, camera: CameraSurvey, names: Sequence[str]) -> bytes:
    """A JPEG file with each movement as an arrow, numbered from 1 in the order of `names`, and each line lettered.

    A line's small arrow points `forward`.
    """
    size, tags = np.array(pixels.shape[1::-1]), []
    most = max((movement.count for movement in camera.movements), default=1)
    for movement in camera.movements[::-1]:
        number, path = names.index(movement.name), (movement.path * size).clip(8, size - 8)
        _arrow(pixels, path, vehicle_bgr(number), 2 + round(4 * movement.count / most))
        tags.append((str(number + 1), path[len(path) * (3 + 2 * (number % 3)) // 10], vehicle_bgr(number)))
    for number, line in enumerate(camera.settings.lines.values()):
        start, end = np.array(line) * size
        forward = (end - start)[::-1] * (1, -1) / np.linalg.norm(end - start)
        for ink, width in ((_INK, 4), (_PAPER, 2)):
            cv2.line(pixels, _pixel(start), _pixel(end), ink, width, cv2.LINE_AA)
        mark = start + 0.12 * (end - start)
        _arrow(pixels, np.array([mark, mark + 30 * forward]), _PAPER, 2)
        tags.append((line_letter(number), mark, _PAPER))
    for text, place, colour in tags:
        middle = np.clip(place, 12, size - 12)
        cv2.circle(pixels, _pixel(middle), 12, _INK, -1, cv2.LINE_AA)
        cv2.circle(pixels, _pixel(middle), 11, colour, -1, cv2.LINE_AA)
        width, height = cv2.getTextSize(text, _FONT, 0.5, 1)[0]
        cv2.putText(pixels, text, _pixel(middle - (width / 2, 1 - height / 2)), _FONT, 0.5, _INK, 1, cv2.LINE_AA)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def _arrow(pixels: np.ndarray, path: np.ndarray, colour: tuple[int, ...], width: int) -> None:
    heading = path[-1] - path[max(len(path) - 3, 0)]
    heading = heading / max(np.hypot(*heading), 1e-9) * (8 + 2 * width)
    head = path[-1] + np.array([(0, 0), *(-heading + side * heading[::-1] * (0.5, -0.5) for side in (1, -1))])
    shaft = np.vstack([path[np.linalg.norm(path - path[-1], axis=1) > np.hypot(*heading)], path[-1] - heading])
    shaft, head = (np.rint(points).astype(np.int32) for points in (shaft, head))
    for ink, more in ((_INK, 2), (colour, 0)):
        cv2.polylines(pixels, [shaft], False, ink, width + more, cv2.LINE_AA)
        cv2.polylines(pixels, [head], True, ink, 1 + more, cv2.LINE_AA)
    cv2.fillPoly(pixels, [head], colour, cv2.LINE_AA)


def _pixel(place: np.ndarray) -> tuple[int, int]:
    return round(place[0]), round(place[1])
