"""How well the scene's shift and dead pictures are found, on real footage with simulated faults."""

import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd

import mcmot
from benchmarks.reference import shared_folder, write_results
from mcmot.footage.picture_log import log_pictures
from mcmot.footage.shift import small_grey
from mcmot.store import open_features

SECONDS, DEAD = 50, range(15, 35)
SWAY_PIXELS, KNOCK = 4, (55, -30)


def clips() -> Iterator[tuple[str, list[np.ndarray]]]:
    """The last frames, a second apart, of each real video."""
    data = shared_folder() / "data"
    for path in [
        *sorted(data.glob("sites/**/*.mp4")),
        *sorted(data.glob("two-cameras/**/*.mp4")),
        data / "road/road.mp4",
    ]:
        with av.open(path) as video:
            every = max(1, round(float(video.streams.video[0].average_rate)))
            frames = list(islice(video.decode(video=0), 0, 150 * every, every))[-SECONDS:]
            yield path.stem, [frame.to_ndarray(format="bgr24") for frame in frames]


def captioned(frames: list[np.ndarray]) -> list[np.ndarray]:
    return [
        cv2.putText(frame.copy(), f"2026-03-02 08:14:{n:02} NORTH", (10, 28), 0, 0.8, (255,) * 3, 2)
        for n, frame in enumerate(frames)
    ]


def shifts(frames: list[np.ndarray], added: np.ndarray, last_light: float = 1) -> np.ndarray:
    size, light = frames[0].shape[1::-1], np.linspace(1, last_light, len(frames))
    moved = [
        cv2.warpAffine(frame, np.column_stack([np.eye(2), shift]), size, borderMode=cv2.BORDER_REFLECT)
        for frame, shift in zip(frames, added, strict=True)
    ]
    shown = captioned([cv2.convertScaleAbs(frame, alpha=alpha) for frame, alpha in zip(moved, light, strict=True)])
    return log_pictures(list(map(small_grey, shown)), np.tile(size, (len(frames), 1))).shift


def shift_cells(frames: list[np.ndarray]) -> list[str]:
    still = np.zeros((len(frames), 2))
    own, knocked = shifts(frames, still), still + np.outer(np.arange(len(frames)) >= 35, KNOCK)
    cells = [f"{(own == 0).all(axis=1).mean():.0%}"]
    for added, light in (
        (np.random.default_rng(1).normal(0, SWAY_PIXELS, still.shape), 1),
        (knocked, 1),
        (still, 0.15),
    ):
        miss = shifts(frames, added, light) - added - own
        error = np.nan_to_num(np.hypot(*(miss - np.nanmedian(miss, axis=0)).T), nan=np.inf)
        cells.append(f"{np.median(error):.1f} / {error.max():.1f}")
    return cells


def dead_marks(frames: list[np.ndarray]) -> np.ndarray:
    """Through an H.264 file with a key frame every 8 s, and a store."""
    with tempfile.TemporaryDirectory() as name:
        path, (height, width) = Path(name) / "a.mp4", frames[0].shape[:2]
        with av.open(path, "w") as video:
            stream = video.add_stream("libx264", 1, {"preset": "veryfast", "g": "8"}, width=width, height=height)
            for frame in captioned(frames):
                video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="bgr24")))
            video.mux(stream.encode())
        box = pd.DataFrame({"frame": [1], "x": 1, "y": 1, "w": 9, "h": 9})
        mcmot.extract(path, store=Path(name) / "store", boxes=box, embedder="none")
        return open_features(Path(name) / "store").read("a")[0].frames.dead


def dead_cells(frames: list[np.ndarray]) -> list[str]:
    chance, empty = np.random.default_rng(0), np.median(frames[::7], axis=0).astype(np.float32)
    card = cv2.putText(np.full_like(frames[0], (180, 40, 30)), "NO SIGNAL", (200, 240), 0, 1.5, (255,) * 3, 3)
    noise = (2 * chance.standard_normal((*empty.shape[:2], 1), np.float32) for _ in DEAD)
    middles = [
        [frames[DEAD.start - 1]] * len(DEAD),
        [card] * len(DEAD),
        [cv2.convertScaleAbs(0.2 * empty + own) for own in noise],
    ]
    marks = [dead_marks([*frames[: DEAD.start], *middle, *frames[DEAD.stop :]]) for middle in middles]
    return [*(str(own[DEAD].sum()) for own in marks), str(sum(own.sum() - own[DEAD].sum() for own in marks))]


def main() -> None:
    rows = [(name, shift_cells(frames), dead_cells(frames)) for name, frames in clips()]
    moved, dead = ("\n".join(f"| `{row[0]}` | {' | '.join(row[n])} |" for row in rows) for n in (1, 2))
    write_results(
        "pictures",
        f"""
# The scene's shift, and dead pictures

{SECONDS} frames of each real video, with a ticking clock burnt in. The faults are simulated. The methods were designed
while looking at earlier minutes of these videos (of `road`, at these same frames), and never at `down`. No real night
footage or real recorder fault was at hand.

## Shift

| video | exactly 0 | sway of {SWAY_PIXELS} px | a knock of {np.hypot(*KNOCK):.0f} px | light falls to 15% |
|---|---|---|---|---|
{moved}

First comes the share of the untouched video's frames that have no shift. The other columns are the median and the
largest error in pixels, against the added shift plus the one found in the untouched video.
The camera of `road` really moves. No boxes were given, so landmarks may lie on vehicles.

## Dead pictures

Frames marked dead, of {len(DEAD)} that were replaced. The night is the video's median picture at a fifth of its light,
with noise of 2 levels.

| video | frozen (all is right) | placeholder (all) | empty road at night (none) | among the other frames (none) |
|---|---|---|---|---|
{dead}
""",
    )


if __name__ == "__main__":
    main()
