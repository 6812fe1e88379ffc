"""A video's table of packets, read without decoding. It numbers and times the frames, and lets a decoder skip."""

import io
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import av
import numpy as np
import pyarrow as pa

from mcmot.errors import DamagedError
from mcmot.footage.sampling import sample
from mcmot.io.locations import Location
from mcmot.tables.limits import frame_size_fault

_COLUMNS = ("frame", "time", "is_key", "position", "size", "stamp")
_FACTS = b"mcmot.index"
# Playlists and the like would make FFmpeg open other files or URLs, so only these containers are read.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,m4v,asf,flv,dhav,h264,hevc,mjpeg,jpeg_pipe,ivf,mxf,nut,ogg"
_RANGE_BYTES = 2**21
_NO_STAMP = np.iinfo(np.int64).min


@dataclass(frozen=True, eq=False)
class VideoIndex:
    """One row a packet, in the order of decoding."""

    frame: np.ndarray  # the number at which it is shown, from 1; 0 if it never is
    time: np.ndarray  # seconds since the first frame
    is_key: np.ndarray
    position: np.ndarray  # with `size`, tells a packet after a seek; -1 if unknown
    size: np.ndarray
    stamp: np.ndarray  # the timestamp to seek to
    slack_seconds: float
    seconds: float
    problem: str  # why the video is shorter than it claims

    @cached_property
    def packet_of_frame(self) -> np.ndarray:
        """The row of frame 1, 2, 3, ..."""
        return np.argsort(self.frame, kind="stable")[np.count_nonzero(self.frame == 0) :]

    def sampled(self, fps: float) -> tuple[np.ndarray, np.ndarray]:
        """The numbers and times of the frames looked at."""
        time = self.time[self.packet_of_frame]
        rows = sample(time, fps, self.slack_seconds)
        return rows + 1, time[rows]

    def to_arrow(self) -> pa.Table:
        facts = {"slack_seconds": self.slack_seconds, "seconds": self.seconds, "problem": self.problem}
        return pa.table({name: getattr(self, name) for name in _COLUMNS}, metadata={_FACTS: json.dumps(facts)})

    @staticmethod
    def from_arrow(table: pa.Table) -> "VideoIndex":
        columns: dict[str, Any] = {name: np.asarray(table[name]) for name in _COLUMNS}
        return VideoIndex(**columns, **json.loads(table.schema.metadata[_FACTS]))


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


def index_video(file: Location) -> VideoIndex:
    with open_video(file) as (container, stream):
        codec = stream.codec_context
        if fault := frame_size_fault(codec.width, codec.height):
            raise DamagedError(f"Cannot read {file.name}: {fault}.")
        rows = [
            (_stamp(p.pts), _stamp(p.dts), -1 if p.pos is None else p.pos, p.size, p.is_keyframe, p.is_discard)
            for p in packets(container, stream)
        ]
        pts, dts, position, size, is_key, hidden = np.array(rows, np.int64).reshape(-1, 6).T
        if not is_key.any():
            raise DamagedError(f"Cannot read {file.name}: it has no key frame.")
        tick, period = stream.time_base, float(1 / (codec.framerate or stream.guessed_rate or 25))
        is_raw = bool(container.format.flags & av.format.Flags.no_timestamps.value) or (pts == _NO_STAMP).any()
        stamps_show_order = not (codec.has_b_frames and (is_raw or container.format.name == "avi"))
        claimed = _claimed_seconds(container, stream)

    if is_raw:
        time = np.arange(len(pts)) * period
    else:
        time = _unbroken_times(pts if stamps_show_order else dts, dts, tick, period)
    if not stamps_show_order:
        time = _times_by_decoding(file, time)
    first_key = int(is_key.argmax())
    shown = (hidden == 0) & (np.arange(len(time)) >= first_key) & (time >= time[first_key])
    order = np.flatnonzero(shown)[np.argsort(time[shown], kind="stable")]
    if not len(order):
        raise DamagedError(f"Cannot read {file.name}: none of its frames can be decoded.")
    frame = np.zeros(len(time), np.int64)
    frame[order] = np.arange(1, len(order) + 1)
    span, time = np.nanmax(time) - np.nanmin(time), np.round(time - time[order[0]], 9)
    gaps = np.diff(time[order]) if len(order) > 1 else np.array([period])
    last_gap = float(np.median(gaps))
    # A steady 30 FPS in whole milliseconds reads 0, 33, 67: the second frame is on its tick, though it seems early.
    is_rounded = tick == Fraction(1, 1000) and np.ptp(gaps) < 0.0015
    cut_short = claimed > span + max(2 * last_gap, 1)
    return VideoIndex(
        frame=frame,
        time=time,
        is_key=is_key.astype(bool),
        position=position,
        size=size,
        stamp=np.where(dts == _NO_STAMP, pts, dts),
        slack_seconds=0.0005 if is_rounded else 0.0,
        seconds=float(time[order[-1]]) + last_gap,
        problem=f"It is cut short: {span + last_gap:.0f} of {claimed:.0f} seconds are there." if cut_short else "",
    )


def _stamp(value: int | None) -> int:
    return _NO_STAMP if value is None else value


def _claimed_seconds(container: Any, stream: Any) -> float:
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


def _unbroken_times(pts: np.ndarray, dts: np.ndarray, tick: Fraction, period: float) -> np.ndarray:
    """Seconds. A gap stays a gap; where the clock jumps back, time carries on one frame after the last."""
    time = (pts - pts[0]) * tick.numerator / tick.denominator
    known = np.flatnonzero(dts != _NO_STAMP)
    jumps = known[1:][np.diff(dts[known]) < 0]
    for begin, end in zip(jumps, [*jumps[1:], len(time)], strict=False):
        time[begin:end] += time[:begin].max() + period - time[begin:end].min()
    return time


def _times_by_decoding(file: Location, slots: np.ndarray) -> np.ndarray:
    """Hand the rising times to the packets in the order in which a decoder shows them; NaN for those it does not."""
    shown = []
    with open_video(file) as (container, stream):
        stream.codec_context.options = {"skip_loop_filter": "all", "skip_idct": "all"}
        for row, packet in enumerate(packets(container, stream)):
            packet.pts, packet.dts = row, None
            shown += [frame.pts for frame in decoded(stream.codec_context, packet)]
        shown += [frame.pts for frame in decoded(stream.codec_context, None)]
    rows = list(dict.fromkeys(row for row in shown if row is not None))
    time = np.full(len(slots), np.nan)
    time[rows] = np.sort(slots)[: len(rows)]
    return time


def decoded(codec: Any, packet: Any) -> list[Any]:
    """The frames that a packet releases; None drains the decoder. A damaged packet releases none."""
    try:
        return codec.decode(packet)
    except av.FFmpegError:
        return []
