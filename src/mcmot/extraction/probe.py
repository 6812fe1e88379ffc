"""What each clip holds, found without decoding it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from mcmot.config import ExtractSettings
from mcmot.errors import DamagedError, McmotError
from mcmot.footage.clips import Clip, File
from mcmot.footage.fingerprints import check_unchanged, fingerprint, is_as_listed
from mcmot.footage.sampling import sample, sample_snapshots
from mcmot.footage.video_index import VideoIndex, index_video, still_holds
from mcmot.store.fingerprints import Stat, read_fingerprints
from mcmot.store.folder import Store
from mcmot.store.indexes import read_index, save_index

NewIndex = Literal["save", "return", "forget"]  # what becomes of an index that the store lacks
_INSTANT_SECONDS = 1e-4


class Probe(NamedTuple):
    """A clip's extent and the frames that will be looked at."""

    frame_count: int = 0
    seconds: float = 0.0
    sampled: np.ndarray = np.zeros(0, np.int64)
    problem: str = ""
    unsaved: VideoIndex | None = None  # an index that the store does not hold yet
    mends: str = ""  # see `VideoIndex`
    raw_fps: float = 0.0  # see `Source`
    lacks_rate: bool = False


def stat(file: File) -> Stat:
    return str(file.location), file.size, file.modified_ns


def fingerprint_files(store: Store, clips: Sequence[Clip]) -> tuple[dict[Stat, str], dict[Stat, str]]:
    """The fingerprints of all files that can be opened, and those among them that the store should remember."""

    def of(file: File) -> tuple[str, bool]:
        with suppress(McmotError):  # Reading its frames will name the cause.
            return fingerprint(file.location, file.size), is_as_listed(file)
        return "", False

    known = read_fingerprints(store)
    files = {stat(file): file for clip in clips for file in clip.files if stat(file) not in known}
    with ThreadPoolExecutor(16) as pool:
        batches = pool.map(lambda batch: list(map(of, batch)), _batches(list(files.values())))
        found = dict(zip(files, chain.from_iterable(batches), strict=True))
    fresh = {key: value for key, (value, is_steady) in found.items() if is_steady}
    return known | {key: value for key, (value, _) in found.items() if value}, fresh


def _batches(files: Sequence[File]) -> list[Sequence[File]]:
    """A task for each of many small files would cost more than reading them."""
    size = 1 + len(files) // 256
    return [files[first : first + size] for first in range(0, len(files), size)]


def probe_clip(store: Store, settings: ExtractSettings, new_index: NewIndex, clip: Clip, key: str) -> Probe:
    """`key` is the clip's fingerprint."""
    if clip.image_times:
        time = np.array(clip.image_times)
        seconds = time[-1] + (np.median(np.diff(time)) if len(time) > 1 else _INSTANT_SECONDS)
        return Probe(len(time), float(seconds), sample_snapshots(time, settings.fps) + 1)
    if clip.image_frames:
        frames = np.array(clip.image_frames)
        sampled = frames[sample((frames - 1) / settings.image_fps, settings.fps)]
        return Probe(clip.image_frames[-1], clip.image_frames[-1] / settings.image_fps, sampled)
    try:
        index, is_new = _stored_index(store, clip, key), False
        if index is None:
            index, is_new = index_video(clip.location), True
            check_unchanged(clip.location, clip.files[0].size, key)
    except McmotError as error:
        return Probe(problem=str(error))
    except Exception as error:  # A broken file can make a demuxer raise anything.
        return Probe(problem=f"Cannot read {clip.location.name} ({type(error).__name__}: {error}).")
    timed = index.at_rate(clip.source_fps)
    if not timed.rate_is_known:
        return Probe(lacks_rate=True)
    if is_new and new_index == "save":
        save_index(store, key, index)
    return Probe(
        frame_count=len(timed.packet_of_frame),
        seconds=timed.seconds,
        sampled=timed.sampled(settings.fps)[0],
        problem=timed.problem,
        unsaved=index if is_new and new_index == "return" else None,
        mends=timed.mends or "",
        raw_fps=(clip.source_fps or -1) if index.raw_fps else 0,
    )


def _stored_index(store: Store, clip: Clip, key: str) -> VideoIndex | None:
    if store.file("indexes", key).exists():
        with suppress(DamagedError):
            index = read_index(store, key)
            return index if still_holds(index, clip.location) else None
    return None
