"""A search of 100,000 points: its memory, and two workers against one."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.reference import write_results
from benchmarks.tuning.stores import aicup_store, tune_command

GRID = "per_camera: {threshold: {from: 0.1, to: 0.8998, step: 0.0002}, buffer_frames: {from: 1, to: 25, step: 1}}"


def watch(command: list[str]) -> tuple[float, float]:
    """Seconds, and the most gigabytes that the command and all of Ray's processes held together."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(own.memory_info().rss for own in (process, *process.children(recursive=True))))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.25)
    assert process.returncode == 0
    return time.perf_counter() - began, peak / 1e9


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        store, labels = aicup_store("val", scratch)
        (scratch / "grid.yaml").write_text(GRID)
        runs = {
            workers: watch(
                tune_command(
                    store, labels, scratch / str(workers), "--space", scratch / "grid.yaml", "--workers", workers
                )
            )
            for workers in (1, 2)
        }
        one, two = (json.loads((scratch / str(workers) / "summary.json").read_text()) for workers in runs)
    assert one == two and one["points"] == 100_000
    rows = "\n".join(
        f"| {n} | {seconds:.0f} | {runs[1][0] / seconds:.2f}x | {peak:.1f} |" for n, (seconds, peak) in runs.items()
    )
    write_results(
        "tuning-scale",
        f"""
# A search of 100,000 points

4,000 thresholds by 25 buffer sizes for each of eight cameras, on the AI CUP validation pair with simulated
embeddings. Times are of the whole command, Ray's start included. Memory is the peak sum of the resident sizes of the
command and all of Ray's processes, which counts shared pages more than once. Both runs give the same summary.

| workers | seconds | speed-up | GB |
|---|---|---|---|
{rows}
""",
    )


if __name__ == "__main__":
    main()
