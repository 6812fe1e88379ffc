"""Time every command and its Python function on a small and a large input, and write `results/commands.md`."""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import psutil

from benchmarks.archive import CAMERA_BOXES, CAMERAS, RECORDINGS, append_labels, filmed, streets
from benchmarks.reference import shared_folder, write_results

# Runs a command in a new process, and notes how long its Python function took.
_TIMED = """
import sys, time, pathlib, mcmot, mcmot.cli
name, note, *arguments = sys.argv[1:]
function = getattr(mcmot, name)
def timed(*given, **options):
    began = time.perf_counter()
    result = function(*given, **options)
    pathlib.Path(note).write_text(str(time.perf_counter() - began))
    return result
setattr(mcmot, name, timed)
mcmot.cli.main(arguments)
"""
_FUNCTIONS = {"import": "import_boxes", "store info": "store_info", "store verify": "store_verify"}
_FORMATS = ("csv", "mot", "aicup", "cityflow", "cvat", "journeys", "counts", "od")


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.cells: dict[str, dict[str, str]] = {}
        self.actor_megabytes: list[float] = []

    def time(self, size: str, title: str, *arguments: object) -> None:
        command = title.partition(" --")[0]
        note, began = self.folder / "seconds", time.perf_counter()
        words = [_FUNCTIONS.get(command, command), note, *title.split(), *arguments]
        with (self.folder / "log").open("w") as log:
            child = psutil.Popen([sys.executable, "-c", _TIMED, *map(str, words)], stdout=log, stderr=log)
            while child.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    child.communicate(timeout=1)
                self._watch_actor(child)
        if child.returncode:
            raise RuntimeError((self.folder / "log").read_text())
        cell = f"{time.perf_counter() - began:.1f} | {float(note.read_text()):.2f}"
        self.cells.setdefault(title, {})[size] = cell
        print(size, title, cell, file=sys.stderr)

    def _watch_actor(self, child: psutil.Process) -> None:
        with suppress(psutil.Error):
            actors = [one for one in child.children(recursive=True) if "ShardActor" in " ".join(one.cmdline())]
            self.actor_megabytes += [one.memory_info().rss / 1e6 for one in actors]

    def tables(self, size: str, labels: Path, frame_size: str) -> None:
        store, tracks = self.folder / f"{size}-store", self.folder / f"{size}-tracks"
        self.time(size, "import", labels, "--store", store, "--frame-size", frame_size)
        self.time(size, "track", store, "--out", tracks)
        self.time(size, "evaluate", tracks, "--labels", labels)
        for name in _FORMATS:
            with tempfile.TemporaryDirectory() as out:
                self.time(size, f"export --format {name}", tracks, "--out", Path(out) / "export")
        self.time(size, "report", tracks)
        self.time(size, "store info", store)
        self.time(size, "store verify", store)


def write_hour(video: Path, path: Path) -> None:
    """A video's packets, repeated until they last an hour."""
    with av.open(path, "w") as out, av.open(video) as source:
        stream = source.streams.video[0]
        copy, packets = out.add_stream_from_template(stream), [one for one in source.demux(stream) if one.size]
        length = sum(packet.duration for packet in packets)
        for turn in range(int(3600 / (length * stream.time_base)) + 1):
            for packet in packets:
                again = av.Packet(bytes(packet))
                again.pts, again.dts = packet.pts + turn * length, packet.dts + turn * length
                again.is_keyframe, again.time_base, again.stream = packet.is_keyframe, stream.time_base, copy
                out.mux(again)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=RECORDINGS, help="fewer for a quick look; nothing is then written")
    days = parser.parse_args().days
    data = shared_folder() / "data"
    road, models = data / "road" / "road.mp4", ("--detector", data / "models" / "yolo11n-coco.pt")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        bench = Bench(folder)
        bench.time("small", "extract", road, "--store", folder / "road", *models, "--adapt", "never")
        bench.time("small", "run", road, "--out", folder / "run", *models)
        bench.time("small", "render", folder / "run", "--out", folder / "run.mp4")
        bench.time("small", "find", folder / "run", "--id", 10, "--out", folder / "found.jpg")
        bench.time("small", "demo", "--out", folder / "demo")
        bench.tables("small", data / "aicup" / "val" / "labels.csv", "1280x720")
        cameras, chance = streets(), np.random.default_rng(0)
        with (folder / "labels.csv").open("wb") as labels:
            for day in range(days):
                append_labels([filmed(one, f"day{day}", n, chance) for n, one in enumerate(cameras)], labels)
        bench.tables("large", folder / "labels.csv", "3840x3840")
        if days < RECORDINGS:
            return
        write_hour(road, folder / "hour.mp4")
        bench.time("large", "extract", folder / "hour.mp4", "--store", folder / "hour", *models, "--adapt", "never")
    quarters = ", ".join(f"{max(part):,.0f}" for part in np.array_split(bench.actor_megabytes, 4))
    rows = [f"| `{name}` | {cell['small']} | {cell.get('large', ' | ')} |" for name, cell in bench.cells.items()]
    header = ["| seconds | small: command | function | large: command | function |", "|---" * 5 + "|"]
    method = f"""
One run each, in a new process, with models and kernels cached. "function" is the part spent in the Python function.

- Footage: small is `road` (59 s at 25 FPS) with YOLO11n; large is that clip repeated for an hour, which runs on Ray.
  The actor's peak resident memory in each quarter of that run was {quarters} MB.
- Tables: small is the AI CUP validation pair's 7,231 labelled boxes; large is {days * CAMERAS * CAMERA_BOXES:,}
  simulated boxes in {days} recordings of {CAMERAS} cameras, as one CSV file. Neither has embeddings.
- `extract` has `--adapt never`; `run` and `demo` check their cameras, which [adapting](adaptation.md) times alone.
- `tune` is timed in [tuning](tuning.md), and `train` in [training](training.md).
"""
    write_results("commands", "\n".join(["# Every command's time\n", *header, *rows, method]))


if __name__ == "__main__":
    main()
