"""What each clip holds, found without decoding it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from mcmot.config import ExtractSettings
from mcmot.errors import DamagedError, McmotError
from mcmot.extraction.worker import read_index
from mcmot.footage.clips import Clip, File
from mcmot.footage.fingerprints import fingerprint
from mcmot.footage.sampling import sample
from mcmot.footage.video_index import VideoIndex, index_video
from mcmot.store.fingerprints import Stat, read_fingerprints
from mcmot.store.folder import Store

NewIndex = Literal["save", "return", "forget"]  # what becomes of an index that the store lacks


class Probe(NamedTuple):
    """A clip's extent and the frames that will be looked at."""

    frame_count: int = 0
    seconds: float = 0.0
    sampled: np.ndarray = np.zeros(0, np.int64)
    problem: str = ""
    unsaved: VideoIndex | None = None  # an index that the store does not hold yet


def stat(file: File) -> Stat:
    return str(file.location), file.size, file.modified_ns


def fingerprint_files(store: Store, clips: Sequence[Clip]) -> tuple[dict[Stat, str], dict[Stat, str]]:
    """The fingerprints of all files that can be opened, and those among them that the store does not remember."""

    def of(file: File) -> str:
        with suppress(McmotError):  # Reading its frames will name the cause.
            return fingerprint(file.location)
        return ""

    known = read_fingerprints(store)
    files = {stat(file): file for clip in clips for file in clip.files if stat(file) not in known}
    with ThreadPoolExecutor(16) as pool:
        fresh = {key: value for key, value in zip(files, pool.map(of, files.values()), strict=True) if value}
    return known | fresh, fresh


def probe_clip(store: Store, settings: ExtractSettings, new_index: NewIndex, clip: Clip, key: str) -> Probe:
    """`key` is the clip's fingerprint."""
    if clip.image_frames:
        frames = np.array(clip.image_frames)
        sampled = frames[sample((frames - 1) / settings.image_fps, settings.fps)]
        return Probe(clip.image_frames[-1], clip.image_frames[-1] / settings.image_fps, sampled)
    index = unsaved = None
    if store.file("indexes", key).exists():
        with suppress(DamagedError):
            index = read_index(store, key)
    if index is None:
        try:
            index = index_video(clip.location)
        except McmotError as error:
            return Probe(problem=str(error))
        except Exception as error:  # A broken file can make a demuxer raise anything.
            return Probe(problem=f"Cannot read {clip.location.name} ({type(error).__name__}: {error}).")
        if new_index == "save":
            save_index(store, key, index)
        elif new_index == "return":
            unsaved = index
    return Probe(len(index.packet_of_frame), index.seconds, index.sampled(settings.fps)[0], index.problem, unsaved)


def save_index(store: Store, key: str, index: VideoIndex) -> None:
    store.create()
    store.file("indexes", key).write_parquet(index.to_arrow())
