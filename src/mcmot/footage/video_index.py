"""A video's table of packets, read without decoding. It numbers and times the frames, and lets a decoder skip."""

import json
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from mcmot.errors import DamagedError
from mcmot.footage.containers import claimed_seconds, decoded, open_video, packets
from mcmot.footage.sampling import sample
from mcmot.footage.timestamps import are_astray, carried_on, filled, usual_step, without_excursions
from mcmot.footage.video_header import read_header
from mcmot.io.locations import Location

_COLUMNS = ("frame", "time", "is_key", "position", "size", "stamp")
_FACTS = b"mcmot.index"
_NO_STAMP = np.iinfo(np.int64).min


@dataclass(frozen=True, eq=False)
class VideoIndex:
    """One row a packet, in the order of decoding."""

    frame: np.ndarray  # the number at which it is shown, from 1; 0 if it never is, or is a second field
    time: np.ndarray  # seconds since the first frame
    is_key: np.ndarray
    position: np.ndarray  # with `size`, tells a packet after a seek; -1 if unknown
    size: np.ndarray
    stamp: np.ndarray  # the timestamp to seek to
    slack_seconds: float
    seconds: float
    problem: str  # why the video is shorter than it claims
    # An index of format version 1 has none of these.
    aspect: float = 0.0  # see `VideoHeader`
    mirrored: bool = False
    raw_fps: float = 0.0  # the rate at which a stream with no timestamps is timed here; else 0
    rate_is_known: bool = True
    mends: str | None = None  # how the frames differ from the packets taken at their word, for naming shards

    @cached_property
    def packet_of_frame(self) -> np.ndarray:
        """The row of frame 1, 2, 3, ..."""
        return np.argsort(self.frame, kind="stable")[np.count_nonzero(self.frame == 0) :]

    def at_rate(self, source_fps: float | None) -> "VideoIndex":
        """A stream with no timestamps as if filmed at this rate. Any other video keeps its own times."""
        if not (source_fps and self.raw_fps):
            return self
        slower = self.raw_fps / source_fps
        mends = self.mends if abs(slower - 1) < 1e-9 else f"{self.mends} at {float(source_fps)!r}"
        time, seconds = np.round((self.frame - 1) / source_fps, 9), self.seconds * slower
        return replace(self, time=time, seconds=seconds, raw_fps=source_fps, rate_is_known=True, mends=mends)

    def sampled(self, fps: float) -> tuple[np.ndarray, np.ndarray]:
        """The numbers and times of the frames looked at."""
        time = self.time[self.packet_of_frame]
        rows = sample(time, fps, self.slack_seconds)
        return rows + 1, time[rows]

    def to_arrow(self) -> pa.Table:
        facts = {field.name: getattr(self, field.name) for field in fields(self) if field.name not in _COLUMNS}
        return pa.table({name: getattr(self, name) for name in _COLUMNS}, metadata={_FACTS: json.dumps(facts)})

    @staticmethod
    def from_arrow(table: pa.Table) -> "VideoIndex":
        columns: dict[str, Any] = {name: np.asarray(table[name]) for name in _COLUMNS}
        return VideoIndex(**columns, **json.loads(table.schema.metadata[_FACTS]))


def index_video(file: Location) -> VideoIndex:
    header = read_header(file)
    with open_video(file) as (container, stream):
        codec = stream.codec_context
        rows = [
            (_stamp(p.pts), _stamp(p.dts), _position(p), p.size, p.is_keyframe, p.is_discard, p.duration or 0)
            for p in packets(container, stream)
        ]
        pts, dts, position, size, is_key, hidden, duration = np.array(rows, np.int64).reshape(-1, 7).T
        if not is_key.any():
            raise DamagedError(f"Cannot read {file.name}: it has no key frame.")
        tick, period = stream.time_base, float(1 / (codec.framerate or stream.guessed_rate or 25))
        reorders, is_avi = bool(codec.has_b_frames), container.format.name == "avi"
        claimed = claimed_seconds(container, stream)

    is_raw = header.is_raw or bool(((pts == _NO_STAMP) & (dts == _NO_STAMP)).all())
    if is_raw:
        time, in_order, is_mended = np.arange(len(pts)) * period, not reorders, False
    else:
        time, in_order, is_mended = _times(*_seconds(pts, dts, tick), period, reorders, reorders and is_avi)
    # A stream may code some frames whole and others as two fields, each of half the duration.
    by_fields = header.has_field_packets or (header.interlaced and 0 < 1.9 * duration.min() <= duration.max())
    if by_fields or not in_order:
        shown_rows, slots = _rows_by_decoding(file), time
        by_fields = by_fields and len(shown_rows) < len(time)
        time = np.full(len(slots), np.nan)
        time[shown_rows] = np.sort(slots[shown_rows] if by_fields and not is_raw else slots)[: len(shown_rows)]
    first_key = int(is_key.argmax())
    began = time[first_key:][~np.isnan(time[first_key:])][:1].max(initial=-np.inf)
    shown = (hidden == 0) & (np.arange(len(time)) >= first_key) & (time >= began)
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
    cut_short = claimed > span + max(2 * last_gap, 1) and not is_mended
    mends = {"aspect": header.aspect, "mirror": header.mirrored, "fields": by_fields, "stamps": is_mended}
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
        aspect=header.aspect,
        mirrored=header.mirrored,
        raw_fps=1 / period if is_raw else 0.0,
        rate_is_known=header.declares_rate or not is_raw,
        mends=" ".join(name for name, needed in mends.items() if needed),
    )


def still_holds(index: VideoIndex, file: Location) -> bool:
    """Whether a stored index is what `index_video` gives. One of format version 1 is, for a plain, steady video."""
    if index.mends is not None:
        return True
    header = read_header(file)
    if header.aspect or header.mirrored or header.interlaced or header.is_raw or (index.stamp == _NO_STAMP).any():
        return False
    time = index.time[index.packet_of_frame]
    stamps = index.stamp[2:] if len(index.stamp) > 2 else index.stamp  # Matroska's first have no decoding stamp.
    return bool((np.diff(stamps) >= 0).all() and (np.diff(time) <= 10 * usual_step(time, 1)).all())


def _stamp(value: int | None) -> int:
    return _NO_STAMP if value is None else value


def _position(packet: Any) -> int:
    return -1 if packet.pos is None else packet.pos


def _seconds(pts: np.ndarray, dts: np.ndarray, tick: Fraction) -> tuple[np.ndarray, np.ndarray]:
    """Both stamps in seconds from the first one, with NaN for those that are missing."""
    both = np.stack([pts, dts])
    known = both != _NO_STAMP
    shown, decoding = np.where(known, (both - both[known][0]) * tick.numerator / tick.denominator, np.nan)
    return shown, decoding


def _times(
    shown: np.ndarray, decoding: np.ndarray, period: float, reorders: bool, hides_order: bool
) -> tuple[np.ndarray, bool, bool]:
    """The packets' times; whether each is its own packet's, so that they give the order; whether any was mended."""
    stamped = filled(shown if np.isnan(decoding).all() else decoding, period)
    step = usual_step(stamped, period)
    steady = without_excursions(stamped, step)
    is_mended = bool((steady != stamped).any())
    if np.isnan(shown).any():
        time, even = carried_on(steady, steady, period), np.arange(len(steady)) * period
        is_even = bool(np.abs(time - time[0] - even).max() < period)
        return even if is_even else time, not reorders, not is_even
    if hides_order:
        return carried_on(steady, steady, period), False, is_mended
    if is_mended or are_astray(shown, steady, step).any():
        return carried_on(steady, steady, period), not reorders, True
    return carried_on(shown, steady, period), True, False


def _rows_by_decoding(file: Location) -> list[int]:
    """The packets that begin a frame, in the order in which a decoder shows them."""
    shown = []
    with open_video(file) as (container, stream):
        stream.codec_context.options = {"skip_loop_filter": "all", "skip_idct": "all"}
        for row, packet in enumerate(packets(container, stream)):
            packet.pts, packet.dts = row, None
            shown += [frame.pts for frame in decoded(stream.codec_context, packet)]
        shown += [frame.pts for frame in decoded(stream.codec_context, None)]
    return list(dict.fromkeys(row for row in shown if row is not None))
