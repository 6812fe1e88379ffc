"""The report's word on how much of each camera's traffic the detector finds, with a frame that shows it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from mcmot.reporting.first_screen import Trust
from mcmot.reporting.pictures import PictureReader, data_uri
from mcmot.store import FeatureSet
from mcmot.store.checks import CameraCheck, Choice, checks_by_camera
from mcmot.tables.views import View

_MOST_PICTURES, _PICTURE_SIZE = 12, (480, 480)
_BEFORE, _AFTER = (255, 0, 255), (60, 220, 60)
_LEGEND = "Purple boxes are those that the detector found before, and green ones those that it finds now."


class CheckedCamera(NamedTuple):
    name: str
    check: CameraCheck
    frame: tuple[str, int] | None  # the recording and the number of the check's example


def checked_cameras(features: FeatureSet, recordings: Sequence[str]) -> list[CheckedCamera]:
    """The cameras of these recordings, poorest first."""
    sources = [source for name in recordings for source in features.by_recording.get(name, ())]
    starts, before = {}, dict[tuple[str, str], int]()
    for source in sources:
        key = source.recording, source.camera
        starts[source.fingerprint] = source.recording, before.get(key, 0)
        before[key] = before.get(key, 0) + source.frame_count
    cameras = []
    for name, check in checks_by_camera(features.store, features.recipe, sources).items():
        start = check.example and starts.get(check.example.fingerprint)
        frame = (start[0], start[1] + check.example.source_frame) if start and check.example else None
        cameras.append(CheckedCamera(name, check, frame))
    return sorted(cameras, key=lambda one: 2 if one.check.found_after is None else one.check.found_after)


def detector_trust(
    cameras: Sequence[CheckedCamera], views: Mapping[tuple[str, str], View], reader: PictureReader
) -> list[Trust]:
    found = []
    for number, camera in enumerate(cameras):
        view = views.get((camera.frame[0], camera.name)) if camera.frame and number < _MOST_PICTURES else None
        picture = None if view is None else _picture(camera, view, reader)
        legend = [_LEGEND] if picture and camera.check.choice != Choice() else []
        found.append(Trust(camera.name, " ".join([camera.check.verdict, *legend]), camera.check.is_poor, picture))
    return found


def _picture(camera: CheckedCamera, view: View, reader: PictureReader) -> str | None:
    example = camera.check.example
    assert example is not None and camera.frame is not None
    steps = np.flatnonzero(view.frames.frame == camera.frame[1])
    if not len(steps) or (pixels := reader.frame(view, int(steps[0]))) is None:
        return None
    pixels, extent = pixels.copy(), np.tile(pixels.shape[1::-1], 2)
    width = max(1, round(1.5 * max(pixels.shape) / _PICTURE_SIZE[0]))
    for boxes, colour in (
        (example.after, _AFTER),
        (example.before if camera.check.choice != Choice() else (), _BEFORE),
    ):
        for box in boxes:
            cv2.rectangle(pixels, np.rint(box * extent).astype(int).tolist(), colour, width)
    return data_uri(pixels, _PICTURE_SIZE)
