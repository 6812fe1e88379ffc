"""`track_boxes` against `import` and `track`, and the speed of the CVAT export."""

import timeit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import mcmot
from benchmarks.reference import shared_folder, write_results

ROAD_SIZE, ROAD_FPS = (960, 540), 25
COPIES = 3000


def main() -> None:
    table = pd.read_csv(shared_folder() / "data/road/boxes-1fps.csv")
    with TemporaryDirectory() as name:
        scratch = Path(name)
        mcmot.import_boxes(table, store=scratch / "store", frame_size=ROAD_SIZE, source_fps=ROAD_FPS, every=ROAD_FPS)
        tracks = mcmot.track(scratch / "store", out=scratch / "tracks").to_pandas()
        in_memory = partial(mcmot.track_boxes, table, frame_size=ROAD_SIZE, fps=ROAD_FPS)
        expected = table[["frame", *"xywh"]].merge(tracks, how="left")["id"].astype("Int64")
        same = int((in_memory()["id"].fillna(-1) == expected.fillna(-1)).sum())
        tracking = min(timeit.repeat(in_memory, number=1, repeat=5))

        copy = np.repeat(np.arange(COPIES), len(tracks))
        long = pd.concat([tracks] * COPIES, ignore_index=True)
        long = long.assign(frame=long["frame"] + copy * 60 * ROAD_FPS, id=long["id"] + copy * tracks["id"].max())
        boxes = mcmot.read_boxes(long)
        exporting = timeit.timeit(lambda: mcmot.export(boxes, format="cvat", out=scratch / "cvat"), number=1)
    write_results(
        "tables",
        f"""
# Tables in and out

| step | input | time |
|---|---|---|
| `track_boxes`, best of five warm calls | a minute of `road` at 1 FPS: {len(table)} boxes | {tracking:.3f} s |
| `export --format cvat` | its tracks {COPIES:,} times over: {len(boxes):,} boxes | {exporting:.1f} s |

{same} of the {len(table)} boxes get the same id from `track_boxes` as from `import` and `track`.
""",
    )


if __name__ == "__main__":
    main()
