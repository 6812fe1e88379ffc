"""How long `extract` takes to plan an archive of 100,000 snapshots that are named by the clock."""

import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np

import mcmot
from benchmarks.reference import write_results
from mcmot.footage.layouts import find_clips
from mcmot.footage.local_time import ClockOptions
from mcmot.io.locations import Location

CAMERAS, SNAPSHOTS_A_CAMERA, ZONE = 4, 25_000, "Europe/Berlin"


def write_footage(folder: Path) -> None:
    """Copies of one tiny JPEG, which differ in the bytes after its end."""
    jpeg = cv2.imencode(".jpg", np.zeros((16, 16), np.uint8))[1].tobytes()
    for number in range(CAMERAS * SNAPSHOTS_A_CAMERA):
        taken = datetime(2026, 3, 2) + timedelta(seconds=10 * (number // CAMERAS))
        file = folder / f"{taken:%Y-%m-%d}" / f"ch{number % CAMERAS}_{taken:%Y%m%d_%H%M%S}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(jpeg + number.to_bytes(4))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        footage = Path(name) / "site"
        write_footage(footage)
        steps = {
            "listing the files, and reading cameras and times from their names": lambda: find_clips(
                Location.of(footage), clock=ClockOptions.of(None, ZONE)
            ),
            "a whole first `extract --dry-run`, which also reads each file for its fingerprint": lambda: mcmot.extract(
                footage, store=Path(name) / "store", detector="demo", embedder="none", timezone=ZONE, dry_run=True
            ),
        }
        rows = []
        for title, step in steps.items():
            began, cpu = time.perf_counter(), time.process_time()
            step()
            rows.append(f"| {title} | {time.perf_counter() - began:.1f} | {time.process_time() - cpu:.1f} |")
    table = "\n".join(rows)
    write_results(
        "snapshots",
        f"""
# Planning {CAMERAS * SNAPSHOTS_A_CAMERA:,} named snapshots

| step | seconds | CPU seconds |
|---|---|---|
{table}

The footage is synthetic: {CAMERAS} cameras share dated folders on a local disk, with no manifest. The files are tiny;
real ones add the time to read them once, after which the store remembers their fingerprints.
""",
    )


if __name__ == "__main__":
    main()
