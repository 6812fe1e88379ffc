"""How long `extract` takes to find that 100,000 shards are finished."""

import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import av
import numpy as np

import mcmot
from benchmarks.reference import write_results
from benchmarks.testbed.footage import MODELS
from mcmot.config import ExtractSettings
from mcmot.extraction.plan import make_plan, recipe_of
from mcmot.extraction.probe import Probe
from mcmot.extraction.tasks import Job
from mcmot.footage.clips import Clip
from mcmot.footage.layouts import find_clips
from mcmot.io.locations import Location
from mcmot.models.detection import Detector
from mcmot.models.resolving import resolve_detector, resolve_embedder
from mcmot.store import plans
from mcmot.store.fingerprints import add_fingerprints
from mcmot.store.folder import Store
from mcmot.store.manifest import ManifestFile

CAMERAS, FILES_A_CAMERA, FILE_FRAMES, FILE_SHARDS = 100, 40, 3200, 25


def write_footage(folder: Path) -> Path:
    """Copies of one blank video, which differ in the bytes after its end. Returns their manifest."""
    with av.open(folder / "blank.mp4", "w") as video:
        stream = video.add_stream("libx264", 1, {"preset": "ultrafast"}, width=32, height=32)
        for _ in range(FILE_FRAMES):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((48, 32), np.uint8), format="yuv420p")))
        video.mux(stream.encode())
    blank, rows = (folder / "blank.mp4").read_bytes(), ["recording,camera,path"]
    for number in range(CAMERAS * FILES_A_CAMERA):
        (folder / f"{number}.mp4").write_bytes(blank + b"\0\0\0\x10free" + number.to_bytes(8))
        rows.append(f"day{number // CAMERAS // 20},camera{number % CAMERAS},{number}.mp4")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder / "manifest.csv"


def leave_a_killed_job(manifest: Path, store: Store) -> None:
    """The store of a job that was killed after its last shard. Planning opens no shard, so those files are empty."""
    settings = ExtractSettings(detector="demo", embedder="demo", adapt="never")
    job = Job(store, settings, Detector.of(resolve_detector(settings), settings), resolve_embedder(settings), "cpu")

    def all_alike(probe: Callable[[Clip, str], Probe], clips: Sequence[Clip], keys: Sequence[str]) -> list[Probe]:
        return [probe(clips[0], keys[0])] * len(clips)

    plan = make_plan(job, find_clips(Location.of(manifest)), [], None, all_alike, lambda *_: {}, False)
    add_fingerprints(store, plan.fingerprints)
    for kind in ("detections", "embeddings"):
        Path(store.folder.path, kind).mkdir()
        for task in plan.tasks:
            Path(store.file(kind, task.keys[kind]).path).touch()
    part, progress = ManifestFile("archive", recipe_of(job), plan.sources), {task.key: "" for task in plan.tasks}
    with patch.object(plans, "BEAT_SECONDS", 0.1), suppress(KeyboardInterrupt), plans.planned(store, part, progress):
        while not store.files("progress"):
            time.sleep(0.1)
        raise KeyboardInterrupt


def timed(*arguments: object) -> str:
    """A table row's cells for a whole command, from the interpreter's start."""
    start, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.check_output([sys.executable, "-m", "mcmot", *map(str, arguments)], text=True)
    assert re.search(f"embed(ded)? 0, .*reused? {CAMERAS * FILES_A_CAMERA * FILE_FRAMES:,}", output), output
    return f"{time.perf_counter() - start:.1f} | {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu:.1f}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        manifest, store = write_footage(Path(folder)), Store.at(Path(folder) / "store")
        leave_a_killed_job(manifest, store)
        command = ("extract", manifest, "--store", store.folder, *MODELS, "--adapt", "never")
        after_kill, after_end = timed(*command), timed(*command)
        shards = mcmot.store_info(store.folder).feature_sets[0].shards
    write_results(
        "replanning",
        f"""
# A rerun over {shards:,} finished shards

| `mcmot extract`, with nothing left to compute | seconds | CPU seconds |
|---|---|---|
| after a job that was killed before it published; this run publishes | {after_kill} |
| after a job that ended | {after_end} |

The footage is synthetic: {CAMERAS * FILES_A_CAMERA:,} videos of {FILE_SHARDS} shards each, from {CAMERAS} cameras,
listed in a manifest. The store is on a local disk. Its shard files are empty, since planning lists them and opens none.
Object storage was not timed: there, planning takes one request for each video and one for each 1,000 shard files.
""",
    )


if __name__ == "__main__":
    main()
