"""Opening a video file, and reading its packets."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import av
import pyarrow as pa

from mcmot.errors import DamagedError
from mcmot.io.locations import Location

# Playlists and the like would make FFmpeg open other files or URLs, so only these containers are read.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,m4v,asf,flv,dhav,h264,hevc,mjpeg,jpeg_pipe,ivf,mxf,nut,ogg"
_RANGE_BYTES = 2**21


class _RangeReader(io.RawIOBase):
    """Lets a buffer gather FFmpeg's small reads into few requests."""

    def __init__(self, stream: pa.NativeFile) -> None:
        self._stream, self._position = stream, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._stream.size())[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read_at(len(buffer), self._position) if self._position < self._stream.size() else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


@contextmanager
def open_video(file: Location) -> Iterator[tuple[Any, Any]]:
    """The container and its first video stream. A remote file is read by ranges."""
    with ExitStack() as stack:
        stream = stack.enter_context(file.reading())
        try:
            options = {"format_whitelist": _CONTAINERS}
            source = file.path if file.is_local else io.BufferedReader(_RangeReader(stream), _RANGE_BYTES)
            container = stack.enter_context(av.open(source, container_options=options))
        except av.FFmpegError as error:
            cause = "it is empty" if not stream.size() else "it is not a video, or its header is missing"
            raise DamagedError(f"Cannot read {file.name}: {cause}.") from error
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise DamagedError(f"Cannot read {file.name}: it has no video stream that can be decoded.")
        yield container, container.streams.video[0]


def packets(container: Any, stream: Any) -> Iterator[Any]:
    """The packets that hold data, up to the first that cannot be read."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except (av.InvalidDataError, av.EOFError):
        return


def decoded(codec: Any, packet: Any) -> list[Any]:
    """The frames that a packet releases; None drains the decoder. A damaged packet releases none."""
    try:
        return codec.decode(packet)
    except av.FFmpegError:
        return []


def claimed_seconds(container: Any, stream: Any) -> float:
    """The length that the header gives the video, where the header can be believed; else 0."""
    name = container.format.name
    if name == "avi":
        return float(stream.frames * stream.time_base)
    if name.startswith("mov") and len(entries := stream.index_entries) and entries[-1].pos >= container.size:
        return float((stream.duration or 0) * stream.time_base)
    if name.startswith("matroska") and (text := stream.metadata.get("DURATION", "")).count(":") == 2:
        hours, minutes, seconds = map(float, text.split(":"))
        return hours * 3600 + minutes * 60 + seconds - float((stream.start_time or 0) * stream.time_base)
    return 0
