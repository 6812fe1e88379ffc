"""What a video's header and first pictures say about how to read the rest."""

from contextlib import suppress
from datetime import datetime
from itertools import chain, dropwhile, islice
from typing import Any, NamedTuple

import av
import numpy as np

from mcmot.errors import DamagedError
from mcmot.footage.clips import File
from mcmot.footage.containers import decoded, open_video, packets
from mcmot.io.locations import Location
from mcmot.tables.limits import frame_size_fault

_FIRST_PACKETS = 24
# Pixels this near to square are left alone, and a shape past the second figure is a mistake in the header.
_SQUARE_TOLERANCE, _MAX_PIXEL_SHAPE = 0.015, 8
_RATELESS_FORMATS = ("mjpeg", "jpeg_pipe")
_MIN_WRITING_SECONDS, _WRITING_TOLERANCE_SECONDS = 30, 3


class VideoHeader(NamedTuple):
    aspect: float  # the shown picture's width over its height, before turning; 0 where the pixels are square
    mirrored: bool
    interlaced: bool
    has_field_packets: bool  # a frame's two fields are a packet each
    is_raw: bool  # a bare stream, with no timestamps
    declares_rate: bool


def read_header(file: Location) -> VideoHeader:
    with open_video(file) as (container, stream):
        codec = stream.codec_context
        if fault := frame_size_fault(codec.width, codec.height):
            raise DamagedError(f"Cannot read {file.name}: {fault}.")
        shape = float(stream.sample_aspect_ratio or 1)
        is_squeezed = abs(shape - 1) > _SQUARE_TOLERANCE and 1 / _MAX_PIXEL_SHAPE <= shape <= _MAX_PIXEL_SHAPE
        aspect = shape * codec.width / codec.height if is_squeezed else 0.0
        is_jpegs = container.format.name in _RATELESS_FORMATS
        is_raw = is_jpegs or bool(container.format.flags & av.format.Flags.no_timestamps.value)
        declares_rate = bool(codec.framerate) and not is_jpegs
        head = list(
            islice(dropwhile(lambda packet: not packet.is_keyframe, packets(container, stream)), _FIRST_PACKETS)
        )
        first = next(chain(decoded(codec, head[0]), decoded(codec, None)), None) if head else None
        frames = []
        if first is None or first.interlaced_frame:
            codec.flush_buffers()
            frames = [frame for packet in (*head, None) for frame in decoded(codec, packet)]
            first = frames[0] if frames else None
        interlaced = first is not None and bool(first.interlaced_frame)
        has_field_packets = interlaced and len(frames) < len(head)
        return VideoHeader(aspect, _is_mirrored(first), interlaced, has_field_packets, is_raw, declares_rate)


def _is_mirrored(frame: Any) -> bool:
    data = None if frame is None else frame.side_data.get("DISPLAYMATRIX")
    return data is not None and bool(np.linalg.det(np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2]) < 0)


def trusted_creation_time(file: File) -> datetime | None:
    """When filming began, if the container says so credibly.

    `creation_time` is as often the time of an export, or a local time called UTC. It is believed only if the file was
    last written one video's length later, as it is when a camera writes it. Apple's own tag names its offset.
    """
    with suppress(DamagedError, ValueError), open_video(file.location) as (container, _):
        tags, seconds = container.metadata, (container.duration or 0) / av.time_base
        own = tags.get("com.apple.quicktime.creationdate")
        began = datetime.fromisoformat(own or tags.get("creation_time", ""))
        late = abs(file.modified_ns / 1e9 - began.timestamp() - seconds)
        if began.tzinfo and (own or (seconds >= _MIN_WRITING_SECONDS and late <= _WRITING_TOLERANCE_SECONDS)):
            return began
    return None
