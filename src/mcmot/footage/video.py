"""Decoding chosen frames of a video, and as few others as the codec allows."""

import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence, Set
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, cycle, islice
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from mcmot.errors import DamagedError
from mcmot.footage.clips import Picture
from mcmot.footage.video_index import VideoIndex, decoded, open_video, packets
from mcmot.io.locations import Location
from mcmot.tables.limits import frame_size_fault

# Reading past this many packets costs about as much as a seek.
_SEEK_PACKETS = 200
# Runs are decoded side by side unless one would hold more frames than this in memory.
_HELD_FRAMES = 16
_converters = threading.local()


def decode_frames(
    file: Location, index: VideoIndex, frames: np.ndarray, threads: int = 1
) -> Iterator[tuple[int, Picture]]:
    """Those of the rising frame numbers that can be decoded, with the same pixels as a full decode gives."""
    wanted, shown = frozenset(frames.tolist()), set()
    runs = _runs(index, frames)
    with ExitStack() as stack:
        demuxer = _Demuxer(file, index, stack.enter_context(ExitStack()))
        lanes = min(threads, len(runs)) if all(run.wanted <= _HELD_FRAMES for run in runs) else 1
        codecs = [stack.enter_context(open_video(file))[1].codec_context for _ in range(lanes)]
        for codec in codecs:
            codec.thread_count, codec.thread_type = threads if lanes == 1 else 1, "AUTO"
        if lanes == 1:
            found = (frame for run in runs for frame in _decode(codecs[0], demuxer.read(run), wanted))
        else:
            found = stack.enter_context(closing(_side_by_side(codecs, map(demuxer.read, runs), wanted)))
        for frame in found:
            if frame.pts not in shown:
                shown.add(frame.pts)
                yield frame.pts, partial(_upright_bgr, frame)


class _Run(NamedTuple):
    """Rows of the index that decode by themselves: from a key frame to the last packet that is needed after it."""

    first: int
    last: int
    wanted: int  # how many frames it is decoded for


def _runs(index: VideoIndex, frames: np.ndarray) -> list[_Run]:
    keys = np.flatnonzero(index.is_key)
    # By the order of showing: a frame that leads an open group of pictures needs the group before.
    key_frames = np.maximum.accumulate(index.frame[keys])
    firsts = keys[np.maximum(np.searchsorted(key_frames, frames, side="right") - 1, 0)]
    runs: list[_Run] = []
    for first, last in zip(firsts.tolist(), index.packet_of_frame[frames - 1].tolist(), strict=True):
        if runs and first <= runs[-1].last:
            runs[-1] = _Run(runs[-1].first, max(last, runs[-1].last), runs[-1].wanted + 1)
        else:
            runs.append(_Run(first, last, 1))
    return runs


def _decode(codec: Any, run: Iterable[Any], wanted: Set[int]) -> Iterator[Any]:
    """A run's wanted frames. Frames that are not wanted, and that nothing refers to, are not decoded."""
    # HEVC's "non-reference" frames may still be references for higher temporal layers.
    skip = "NONREF" if codec.name != "hevc" or not _has_temporal_layers(codec.extradata) else "DEFAULT"
    for packet in chain(run, [None]):
        codec.skip_frame = "DEFAULT" if packet is None or packet.pts in wanted else skip
        yield from (frame for frame in decoded(codec, packet) if frame.pts in wanted)
    codec.flush_buffers()


def _side_by_side(codecs: Sequence[Any], runs: Iterable[Iterable[Any]], wanted: Set[int]) -> Generator[Any, None, None]:
    """`_decode` with a run to each decoder, in order.

    FFmpeg's own threads gain little here: with the others skipped, each frame waits for the one before.
    """
    flying: deque[Future[list[Any]]] = deque()
    with ExitStack() as stack:
        lanes = [(codec, stack.enter_context(ThreadPoolExecutor(1))) for codec in codecs]
        for run, (codec, lane) in zip(runs, cycle(lanes), strict=False):
            flying.append(lane.submit(partial(list, _decode(codec, list(run), wanted))))
            if len(flying) > len(codecs):
                yield from flying.popleft().result()
        for future in flying:
            yield from future.result()


class _Demuxer:
    """Knows which row of the index comes next."""

    def __init__(self, file: Location, index: VideoIndex, stack: ExitStack) -> None:
        self._file, self._index, self._stack = file, index, stack
        self._rewind()

    def _rewind(self) -> None:
        self._stack.close()
        self._container, self._stream = self._stack.enter_context(open_video(self._file))
        self._rows: Iterator[tuple[int, Any]] = enumerate(packets(self._container, self._stream))
        self._next = 0

    def _seek(self, row: int) -> None:
        """Land before a row. Containers' seeks are inexact, so the landing is looked up in the index."""
        index = self._index
        try:
            self._container.seek(int(index.stamp[row - 1]), stream=self._stream)
        except av.FFmpegError:
            return self._rewind()
        rest = packets(self._container, self._stream)
        for packet in islice(rest, 3):  # The first after a seek may be a torn one.
            landing = np.flatnonzero((index.position == packet.pos) & (index.size == packet.size))
            if len(landing) == 1 and landing[0] < row:
                self._rows = enumerate(rest, int(landing[0]) + 1)
                return None
        return self._rewind()

    def read(self, run: _Run) -> Iterator[Any]:
        """A run's packets, each with its frame's number as its `pts`."""
        if run.first - self._next > _SEEK_PACKETS:
            self._seek(run.first)
        self._next = run.last + 1
        for row, packet in self._rows:
            if row >= run.first:
                packet.pts, packet.dts = int(self._index.frame[row]), None
                yield packet
            if row >= run.last:
                return


def _has_temporal_layers(extradata: bytes | None) -> bool:
    """Whether an HEVC stream may have several; only an `hvcC` record says that it has one."""
    return not (extradata and len(extradata) > 21 and extradata[0] == 1 and (extradata[21] >> 3) & 7 == 1)


def _upright_bgr(frame: Any) -> np.ndarray:
    if fault := frame_size_fault(frame.width, frame.height):
        raise DamagedError(f"Cannot read frame {frame.pts}: {fault}.")
    converter = vars(_converters).setdefault("converter", VideoReformatter())
    pixels = converter.reformat(frame, format="bgr24", threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
