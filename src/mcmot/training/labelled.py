"""Footage with its labels, checked before any training."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcmot.config import ExtractSettings
from mcmot.errors import DamagedError, McmotError
from mcmot.footage import read_pixels
from mcmot.footage.clips import Clip
from mcmot.footage.images import read_image
from mcmot.footage.layouts import declared_image_fps
from mcmot.footage.sampling import sample
from mcmot.footage.timeline import clip_starts
from mcmot.footage.video import decode_frames
from mcmot.footage.video_index import index_video
from mcmot.formats import Table, read_boxes, read_labels
from mcmot.io.locations import Location
from mcmot.runtime.progress import progress_bar
from mcmot.scoring import check_labels
from mcmot.scoring.label_fit import some
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import text_column
from mcmot.tables.frames import Frames

log = logging.getLogger(__name__)

_MIN_SIDE = 2


@dataclass(frozen=True)
class LabelledFootage:
    """The frames that have labels, and those labels, cut at the frame's edge."""

    frames: Frames
    labels: Boxes

    def pictures(self) -> Iterator[tuple[int, np.ndarray]]:
        """The row and the pixels of each frame that can be decoded."""
        with progress_bar("Reading", len(self.frames), "frames") as advance:
            for picture in read_pixels(self.frames):
                yield picture
                advance(1)

    def by_frame(self, boxes: Boxes) -> list[np.ndarray]:
        """For each frame, the rows of the boxes that lie on it."""
        row = self.frames.rows_of(boxes)
        order = np.argsort(row, kind="stable")
        return np.split(order, np.searchsorted(row[order], np.arange(len(self.frames))))[1:]


def read_labelled(
    footage: Location, clips: Sequence[Clip], table: Table | None, settings: ExtractSettings, *, need_ids: bool
) -> LabelledFootage:
    """At most `fps` labelled frames a second. A frame without labels is left out: nobody may have looked at it."""
    if table is None:
        table = footage / "labels"
        if not (footage.is_folder() and table.is_folder()):
            raise McmotError(f"{footage} has no `labels` folder. Give --labels the true boxes.")
    frames = _all_frames(clips, settings)
    labels = (read_labels if need_ids else read_boxes)(table, frames=frames).sorted()
    labels = _inside(labels, frames)
    labelled = frames.take(np.unique(frames.rows_of(labels)))
    frames = Frames.concat([own.take(sample(own.time, settings.fps, 0.0005)) for _, _, own in labelled.by_camera()])
    return LabelledFootage(frames, labels.take(frames.rows_of(labels) >= 0))


def _all_frames(clips: Sequence[Clip], settings: ExtractSettings) -> Frames:
    """Numbered and timed as extraction does."""
    found = []
    for clip in clips:
        declared = None if "image_fps" in settings.model_fields_set else declared_image_fps([clip])
        try:
            found.append(_clip_frames(clip, declared or settings.image_fps))
        except DamagedError as error:
            raise McmotError(f"{clip.location}: {error} Mend it, or take it out of the footage to train on.") from error
    tables, seconds = zip(*found, strict=True)
    starts = clip_starts(clips, seconds)
    began = min((start for start, clip in zip(starts, clips, strict=True) if clip.dated), default=0.0)
    starts = [start - began * clip.dated for start, clip in zip(starts, clips, strict=True)]
    before: dict[tuple[str, str], int] = {}
    placed = []
    for n in np.argsort(starts, kind="stable"):
        own, camera = tables[n], (clips[n].recording, clips[n].camera)
        placed.append(replace(own, frame=own.frame + before.get(camera, 0), time=own.time + starts[n]))
        before[camera] = placed[-1].frame[-1]
    return Frames.concat(placed)


def _clip_frames(clip: Clip, image_fps: float) -> tuple[Frames, float]:
    """Every frame of a clip, and its length in seconds."""
    if clip.image_frames:
        frame, first = np.array(clip.image_frames), read_image(clip.files[0].location)
        time, seconds, in_file = (frame - 1) / image_fps, frame[-1] / image_fps, np.ones_like(frame)
        if clip.image_times:
            time, seconds = np.array(clip.image_times), clip.image_times[-1]
    else:
        index = index_video(clip.location)
        time, seconds = index.time[index.packet_of_frame], index.seconds
        frame = in_file = np.arange(1, len(time) + 1)
        if (found := next(decode_frames(clip.location, index, frame), None)) is None:
            raise McmotError(f"Cannot read {clip.location}: none of its frames can be decoded.")
        first = found[1]()
    bare = Frames.without_pixels(clip.recording, clip.camera, frame, time, first.shape[1::-1])
    files = text_column([str(file.location) for file in clip.files])
    return replace(bare, source=files[np.arange(len(frame)) % len(files)], source_frame=in_file), seconds


def _inside(labels: Boxes, frames: Frames) -> Boxes:
    """The labels that have pixels, cut at the frame's edge. One that is wholly outside its frame is refused."""
    row = frames.rows_of(labels)
    if (row < 0).all():
        check_labels(labels.take(slice(0)), labels, frames, "--labels")
    if (lost := row < 0).any():
        log.warning(f"Left out for lying on frames that the footage lacks: {_named(labels.take(lost))}.")
    labels, size = labels.take(row >= 0), frames.size[row[row >= 0]]
    near, far = labels.xywh[:, :2].clip(0, size), (labels.xywh[:, :2] + labels.xywh[:, 2:]).clip(0, size)
    if (outside := (far <= near).any(axis=1)).any():
        width, height = size[outside][0]
        raise McmotError(
            f"{outside.sum():,} label(s) lie outside the frame of {width}x{height}: {_named(labels.take(outside))}. "
            "Mend or remove them, and check that the labels are in this footage's pixels."
        )
    if (cut := (far - near).prod(axis=1) < labels.xywh[:, 2:].prod(axis=1) / 2).any():
        log.warning(f"{cut.sum():,} label(s) lie mostly outside the frame, and are cut: {_named(labels.take(cut))}.")
    visible = (far - near >= _MIN_SIDE).all(axis=1)
    if not visible.any():
        raise McmotError(f"Every label is under {_MIN_SIDE} pixels wide or high. Give --labels in pixels.")
    return replace(labels, xywh=np.hstack([near, far - near])).take(visible)


def _named(labels: Boxes) -> str:
    vehicles = [""] * len(labels) if labels.id is None else [f"id {vehicle} in " for vehicle in labels.id]
    places = zip(vehicles, labels.frame, labels.recording, labels.camera, strict=True)
    return some((f"{vehicle}frame {frame} of {recording}/{camera}" for vehicle, frame, recording, camera in places), 5)
