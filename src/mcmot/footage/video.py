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
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from mcmot.errors import DamagedError
from mcmot.footage.clips import Picture
from mcmot.footage.containers import decoded, open_video, packets
from mcmot.footage.video_index import VideoIndex
from mcmot.io.locations import Location
from mcmot.tables.limits import frame_size_fault

# Reading past this many packets costs about as much as a seek.
_SEEK_PACKETS = 200
# Runs are decoded side by side unless one would hold more frames than this in memory.
_HELD_FRAMES = 16
# With intra-refresh a key frame only begins a picture, which is whole by the next one or soon after.
_RECOVERY_KEYS = 2
_converters = threading.local()


def decode_frames(
    file: Location, index: VideoIndex, frames: np.ndarray, threads: int = 1
) -> Iterator[tuple[int, Picture]]:
    """Those of the rising frame numbers that can be decoded, with the same pixels as a full decode gives.

    When a frame fails to come, the rest are decoded from further back, and at last plainly from the file's start.
    """
    pending = dict.fromkeys(frames.tolist())
    for keys_back in (0, _RECOVERY_KEYS, None):
        if not pending:
            return
        with closing(_attempt(file, index, np.array(list(pending)), keys_back, threads)) as found:
            for frame in found:
                if frame.pts in pending:
                    if keys_back is not None and frame.pts != next(iter(pending)):
                        break
                    del pending[frame.pts]
                    yield frame.pts, partial(_as_shown, frame, index)


def _attempt(
    file: Location, index: VideoIndex, frames: np.ndarray, keys_back: int | None, threads: int
) -> Generator[Any, None, None]:
    """Begin `keys_back` key frames before each frame's own. With None, decode every packet from the first."""
    wanted, is_plain = frozenset(frames.tolist()), keys_back is None
    runs = _runs(index, frames, keys_back or 0)
    if is_plain:
        runs = [_Run(0, min(runs[-1].last + _SEEK_PACKETS, len(index.frame) - 1), len(frames))]
    with ExitStack() as stack:
        demuxer = _Demuxer(file, index, stack.enter_context(ExitStack()))
        lanes = min(threads, len(runs)) if all(run.wanted <= _HELD_FRAMES for run in runs) else 1
        codecs = [stack.enter_context(open_video(file))[1].codec_context for _ in range(lanes)]
        for codec in codecs:
            codec.thread_count, codec.thread_type = threads if lanes == 1 and not is_plain else 1, "AUTO"
            codec.open(strict=False)  # dav1d reads `skip_frame` only when it opens, and would skip for ever.
        if lanes == 1:
            for run in runs:
                yield from _decode(codecs[0], demuxer.read(run), wanted, may_skip=not is_plain)
        else:
            yield from _side_by_side(codecs, map(demuxer.read, runs), wanted)


class _Run(NamedTuple):
    """Rows of the index that decode by themselves: from a key frame to the last packet that is needed after it."""

    first: int
    last: int
    wanted: int  # how many frames it is decoded for


def _runs(index: VideoIndex, frames: np.ndarray, keys_back: int) -> list[_Run]:
    keys = np.flatnonzero(index.is_key)
    # By the order of showing: a frame that leads an open group of pictures needs the group before.
    key_frames = np.maximum.accumulate(index.frame[keys])
    firsts = keys[np.maximum(np.searchsorted(key_frames, frames, side="right") - 1 - keys_back, 0)]
    lasts = index.packet_of_frame[frames - 1]
    lasts = lasts + np.r_[index.frame == 0, False][lasts + 1]  # The next packet may be the frame's second field.
    runs: list[_Run] = []
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        if runs and first <= runs[-1].last:
            runs[-1] = _Run(runs[-1].first, max(last, runs[-1].last), runs[-1].wanted + 1)
        else:
            runs.append(_Run(first, last, 1))
    return runs


def _decode(codec: Any, run: Iterable[Any], wanted: Set[int], may_skip: bool = True) -> Iterator[Any]:
    """A run's wanted frames. Frames that are not wanted, and that nothing refers to, are not decoded."""
    # HEVC's "non-reference" frames may still be references for higher temporal layers.
    may_skip = may_skip and not (codec.name == "hevc" and _has_temporal_layers(codec.extradata))
    for packet in chain(run, [None]):
        is_idle = may_skip and packet is not None and packet.pts and packet.pts not in wanted
        codec.skip_frame = "NONREF" if is_idle else "DEFAULT"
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


def _as_shown(frame: Any, index: VideoIndex) -> np.ndarray:
    """BGR pixels as a player shows them: stretched until they are square, mirrored and turned."""
    width, height = frame.width, frame.height
    if index.aspect:
        width, height = max(width, round(height * index.aspect)), max(height, round(width / index.aspect))
    if fault := frame_size_fault(width, height):
        raise DamagedError(f"Cannot read frame {frame.pts}: {fault}.")
    converter = vars(_converters).setdefault("converter", VideoReformatter())
    pixels = converter.reformat(frame, format="bgr24", threads=1).to_ndarray()
    if index.aspect:
        pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_CUBIC)
    return np.ascontiguousarray(np.rot90(pixels[::-1] if index.mirrored else pixels, round(frame.rotation / 90)))
