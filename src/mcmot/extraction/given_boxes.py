"""`extract --boxes`: a table's boxes, dealt to the frames that are sampled."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from mcmot.errors import DamagedError, McmotError
from mcmot.extraction.probe import Probe
from mcmot.footage.clips import Clip, Picture
from mcmot.footage.images import read_image
from mcmot.footage.video import decode_frames
from mcmot.formats import Table, read_boxes
from mcmot.store.folder import Store
from mcmot.store.indexes import read_index
from mcmot.tables.boxes import Boxes
from mcmot.tables.frames import Frames
from mcmot.tables.limits import check_crowding, check_inside
from mcmot.tables.views import View

log = logging.getLogger(__name__)


def deal_boxes(
    table: Table, store: Store, clips: Sequence[Clip], keys: Sequence[str], probes: Sequence[Probe]
) -> list[Boxes]:
    """Each clip's boxes, numbered by its own frames. A camera's clips come in order of time."""
    before: dict[tuple[str, str], int] = {}
    frames, offsets = [], []
    for clip, key, probe in zip(clips, keys, probes, strict=True):
        names = clip.recording, clip.camera
        offsets.append(before.get(names, 0))
        before[names] = offsets[-1] + probe.frame_count
        size = _frame_size(store, clip, key, probe)
        frames.append(Frames.without_pixels(*names, probe.sampled + offsets[-1], np.zeros(len(probe.sampled)), size))
    boxes = replace(read_boxes(table, frames=Frames.concat(frames)), embedding=None, id=None, time=None).sorted()
    rows = boxes.camera_rows()
    dealt = []
    for clip, own_frames, offset in zip(clips, frames, offsets, strict=True):
        own = rows.get((clip.recording, clip.camera), np.zeros(0, np.int64))
        own_boxes = boxes.take(own[np.isin(boxes.frame[own], own_frames.frame)])
        if len(own_boxes):
            check_crowding(View(clip.recording, clip.camera, own_boxes, own_frames))
            check_inside(own_boxes.xywh, tuple(own_frames.size[0]), "Check that --boxes is in this footage's pixels.")
        dealt.append(replace(own_boxes, frame=own_boxes.frame - offset))
    if not any(map(len, dealt)):
        sampled = ", ".join(map(str, frames[0].frame[:3]))
        raise McmotError(
            f"--boxes has no box on any sampled frame. It has {_cameras(rows)}, and the footage has "
            f"{_cameras(before)} with frames {sampled}, ... Check --fps, --recording and --camera."
        )
    if (kept := sum(map(len, dealt))) < len(boxes):
        log.warning(f"{kept:,} of the {len(boxes):,} given boxes lie on sampled frames.")
    return dealt


def _cameras(names: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{recording}/{camera}" for recording, camera in list(names)[:4]) or "no camera"


def _frame_size(store: Store, clip: Clip, key: str, probe: Probe) -> tuple[int, int]:
    """The size of the clip's first readable frame."""
    pictures: Iterator[Picture]
    if clip.image_frames:
        pictures = (partial(read_image, file.location) for file in clip.files)
    elif len(probe.sampled):
        index = probe.unsaved or read_index(store, key)
        pictures = (picture for _, picture in decode_frames(clip.location, index, probe.sampled))
    else:
        return 1, 1
    for picture in pictures:
        with suppress(DamagedError):
            height, width = picture().shape[:2]
            return width, height
    return 1, 1
