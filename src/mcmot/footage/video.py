"""Decoding chosen frames of a video, and as few others as the codec allows."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from mcmot.errors import DamagedError
from mcmot.footage.clips import Picture
from mcmot.footage.video_index import VideoIndex, decoded, open_video, packets
from mcmot.limits import frame_size_fault
from mcmot.locations import Location

# Reading past this many packets costs about as much as a seek.
_SEEK_PACKETS = 200
_converters = threading.local()


def decode_frames(
    file: Location, index: VideoIndex, frames: np.ndarray, threads: int = 1
) -> Iterator[tuple[int, Picture]]:
    """Those of the rising frame numbers that can be decoded, with the same pixels as a full decode gives."""
    wanted = set(frames.tolist())
    with ExitStack() as stack:
        reader = _Reader(file, index, threads, stack)
        for first, last in _runs(index, frames):
            for frame in reader.decode(first, last, wanted):
                if frame.pts in wanted:
                    wanted.remove(frame.pts)
                    yield frame.pts, partial(_upright_bgr, frame)


def _runs(index: VideoIndex, frames: np.ndarray) -> list[tuple[int, int]]:
    """The stretches of packets to decode: each from a key frame to the last packet that is needed after it."""
    keys = np.flatnonzero(index.is_key)
    # By the order of showing: a frame that leads an open group of pictures needs the group before.
    key_frames = np.maximum.accumulate(index.frame[keys])
    firsts = keys[np.maximum(np.searchsorted(key_frames, frames, side="right") - 1, 0)]
    runs: list[tuple[int, int]] = []
    for first, last in zip(firsts.tolist(), index.packet_of_frame[frames - 1].tolist(), strict=True):
        if runs and first <= runs[-1][1] + 1:
            runs[-1] = (runs[-1][0], max(last, runs[-1][1]))
        else:
            runs.append((first, last))
    return runs


class _Reader:
    """A demuxer and decoder that know which row of the index comes next."""

    def __init__(self, file: Location, index: VideoIndex, threads: int, stack: ExitStack) -> None:
        self._file, self._index, self._threads, self._stack = file, index, threads, stack
        self._rewind()

    def _rewind(self) -> None:
        self._stack.close()
        self._container, self._stream = self._stack.enter_context(open_video(self._file))
        self._stream.codec_context.thread_count = self._threads
        self._stream.codec_context.thread_type = "AUTO"
        self._rows: Iterator[tuple[int, Any]] = enumerate(packets(self._container, self._stream))
        self._next = 0

    def _seek(self, row: int) -> None:
        """Land at or before a row. Containers' seeks are inexact, so the landing is looked up in the index."""
        index = self._index
        try:
            self._container.seek(int(index.stamp[max(row - 1, 0)]), stream=self._stream)
        except av.FFmpegError:
            return self._rewind()
        rest = packets(self._container, self._stream)
        for _, packet in zip(range(3), rest, strict=False):  # The first after a seek may be a torn one.
            landing = np.flatnonzero((index.position == packet.pos) & (index.size == packet.size))
            if len(landing) == 1 and landing[0] < row:
                self._rows = enumerate(rest, int(landing[0]) + 1)
                return None
        return self._rewind()

    def decode(self, first: int, last: int, wanted: set[int]) -> Iterator[Any]:
        """The frames of rows `first` to `last`, each with its number as its `pts`."""
        if first - self._next > _SEEK_PACKETS:
            self._seek(first)
        codec = self._stream.codec_context
        # HEVC's "non-reference" frames may still be references for higher temporal layers.
        skip = "NONREF" if codec.name != "hevc" or not _has_temporal_layers(codec.extradata) else "DEFAULT"
        for row, packet in self._rows:
            if row >= first:
                packet.pts, packet.dts = int(self._index.frame[row]), None
                codec.skip_frame = "DEFAULT" if packet.pts in wanted else skip
                yield from decoded(codec, packet)
            if row >= last:
                break
        self._next = last + 1
        yield from decoded(codec, None)
        codec.flush_buffers()


def _has_temporal_layers(extradata: bytes | None) -> bool:
    """Whether an HEVC stream may have several; only an `hvcC` record says that it has one."""
    return not (extradata and len(extradata) > 21 and extradata[0] == 1 and (extradata[21] >> 3) & 7 == 1)


def _upright_bgr(frame: Any) -> np.ndarray:
    if fault := frame_size_fault(frame.width, frame.height):
        raise DamagedError(f"Cannot read frame {frame.pts}: {fault}.")
    converter = vars(_converters).setdefault("converter", VideoReformatter())
    pixels = converter.reformat(frame, format="bgr24", threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
