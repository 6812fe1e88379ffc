"""A small archive of simulated footage, cut into many files so that it has many shards."""

from itertools import product
from pathlib import Path

import av
import pandas as pd

from mcmot.io.locations import Location
from mcmot.simulation import write_demo_footage

DAYS, FILES_A_CAMERA, FILE_FRAMES = 2, 3, 5
SHARDS = DAYS * 4 * FILES_A_CAMERA
MODELS = ("--detector", "demo", "--embedder", "demo")


def write_archive(folder: Path) -> Path:
    """Writes the videos, `manifest.csv` and `labels.csv` into `folder`/archive, which it returns."""
    day_frames, archive = FILES_A_CAMERA * FILE_FRAMES, folder / "archive"
    town = write_demo_footage(folder, seconds=DAYS * day_frames)
    archive.mkdir()
    rows = []
    for camera in town.cameras:
        with av.open(folder / "town" / f"{camera}.mp4") as video:
            frames = [frame.to_ndarray() for frame in video.decode(video=0)]
        for number, (day, part) in enumerate(product(range(DAYS), range(FILES_A_CAMERA))):
            rows.append((f"day{day + 1}", camera, f"day{day + 1}-{camera}-{part}.mp4"))
            with av.open(archive / rows[-1][2], "w") as video:
                width, height = town.cameras[camera].size
                stream = video.add_stream("libx264", 1, {"preset": "ultrafast"}, width=width, height=height)
                for planes in frames[number * FILE_FRAMES :][:FILE_FRAMES]:
                    video.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
                video.mux(stream.encode())
    pd.DataFrame(rows, columns=["recording", "camera", "path"]).to_csv(archive / "manifest.csv", index=False)
    labels = town.labels.to_pandas().drop(columns="time", errors="ignore")
    day, frame = divmod(labels["frame"] - 1, day_frames)
    labels.assign(recording="day" + (day + 1).astype(str), frame=frame + 1).to_csv(archive / "labels.csv", index=False)
    return archive


def upload(folder: Path, to: str) -> None:
    for file in folder.iterdir():
        (Location.of(to) / file.name).write_bytes(file.read_bytes())
