"""`evaluate` against motmetrics, and on an archive."""

import resource
import timeit
from functools import partial

import numpy as np
import pandas as pd

import mcmot
from benchmarks.reference import reference_score, shared_folder, write_results
from mcmot.scoring import score
from mcmot.tables.boxes import Boxes
from mcmot.tables.columns import repeated_text

CAMERAS, VEHICLES, VISIT_FRAMES, LANES = 100, 200_000, 25, 10


def against_motmetrics() -> str:
    folder = shared_folder() / "data/aicup/val"
    files = [folder / "botsort-tracks.csv", folder / "labels.csv"]
    tables, boxes = [pd.read_csv(file) for file in files], [mcmot.read_boxes(file) for file in files]
    expected, ours = reference_score(*tables), score(*boxes).to_dict(digits=4)
    assert all(expected[key].items() <= ours[key].items() for key in ("overall", "camera_mean"))
    cases = {
        "boxes in memory": (lambda: reference_score(*tables), partial(mcmot.evaluate, boxes[0], labels=boxes[1])),
        "two CSV files": (
            lambda: reference_score(*map(pd.read_csv, files)),
            partial(mcmot.evaluate, files[0], labels=files[1]),
        ),
    }
    rows = []
    for name, (theirs, own) in cases.items():
        slow, fast = min(timeit.repeat(theirs, number=1, repeat=2)), min(timeit.repeat(own, number=1, repeat=20))
        rows.append(f"| {name} | {slow * 1e3:,.0f} ms | {fast * 1e3:.1f} ms | {slow / fast:.0f}x |")
    return "\n".join(rows)


def archive() -> tuple[Boxes, Boxes]:
    """One recording in which each vehicle passes two cameras. Tracks jitter, and break or swap now and then."""
    random, visits = np.random.default_rng(0), 2 * VEHICLES
    visit, age = np.divmod(np.arange(visits * VISIT_FRAMES), VISIT_FRAMES)
    camera, turn = np.divmod(visit, visits // CAMERAS)
    frame = turn // LANES * VISIT_FRAMES + age + 1
    xywh = np.column_stack([age * 45.0, turn % LANES * 50.0, np.full((len(age), 2), 60.0)])
    vehicle = np.concatenate([random.permutation(VEHICLES), random.permutation(VEHICLES)])
    swapped = np.where(random.random(visits) < 0.2, np.roll(vehicle, LANES), vehicle)
    track = np.where(age < random.integers(1, VISIT_FRAMES, visits)[visit], vehicle[visit], swapped[visit])
    names = repeated_text("archive", len(age)), pd.Categorical.from_codes(camera, list(map(str, range(CAMERAS))))
    return Boxes(*names, frame, xywh + random.normal(0, 3, xywh.shape), id=track), Boxes(
        *names, frame, xywh, id=vehicle[visit]
    )


def main() -> None:
    rows = against_motmetrics()
    tracks, labels = archive()
    seconds = timeit.timeit(lambda: mcmot.evaluate(tracks, labels=labels), number=1)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    write_results(
        "scoring",
        f"""
# Scoring speed

The competition baseline's tracks on the AI CUP validation pair, in process, best of several runs. Both sides give
IDF1 and MOTA for each camera and overall, equal to four digits. `evaluate` also checks the labels and counts HOTA.

| input | motmetrics | `evaluate` | ratio |
|---|---|---|---|
{rows}

One synthetic recording of {CAMERAS} cameras, {len(labels):,} labels, as many tracked boxes and {VEHICLES:,} vehicles
is scored in {seconds:.1f} s. The process peaks at {gigabytes:.1f} GB, both tables included.
""",
    )


if __name__ == "__main__":
    main()
