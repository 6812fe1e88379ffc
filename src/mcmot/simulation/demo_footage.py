"""The town as files: a video for each camera, and the labels."""

import io
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction

import av
import cv2
import numpy as np

from mcmot.errors import McmotError
from mcmot.formats.delimited import write_csv
from mcmot.io.locations import Place
from mcmot.io.outputs import claim_folder, seal_files
from mcmot.runtime.progress import progress_bar
from mcmot.simulation.drawing.lighting import LIGHTINGS, Lighting
from mcmot.simulation.drawing.renderer import Renderer
from mcmot.simulation.town import DEMO_SECONDS, RECORDING, Town

LABELS_FILE = "labels.csv"
# One thread, because x264's output depends on their number.
_X264 = {"preset": "superfast", "crf": "20", "threads": "1", "g": "32", "bf": "0"}


def write_demo_footage(
    folder: Place,
    seed: int = 0,
    seconds: float = DEMO_SECONDS,
    *,
    fps: float = 1,
    lighting: Mapping[str, Lighting] | None = None,
) -> Town:
    """Write `town/<camera>.mp4` and `labels.csv` into a folder. `lighting` replaces the named cameras' daylight."""
    town = Town(seed, seconds, fps)
    lights = {**LIGHTINGS, **(lighting or {})}
    if unknown := sorted(set(lights) - set(town.cameras)):
        raise McmotError(f"The town has no camera {unknown[0]!r} to light. Its cameras: {', '.join(town.cameras)}.")
    out = claim_folder(folder, [RECORDING, LABELS_FILE])
    renderer = Renderer(town)
    with progress_bar("Simulating", len(town.cameras) * len(town.times), "frames") as advance:
        for name, camera in town.cameras.items():
            frames = renderer.film(camera, lights[name], range(len(town.times)))
            (out / RECORDING / f"{name}.mp4").write_bytes(_encode(frames, camera.size, fps, advance))
    write_csv(town.labels.to_arrow(), out / LABELS_FILE)
    seal_files(out, [LABELS_FILE])
    return town


def _encode(frames: Iterable[np.ndarray], size: tuple[int, int], fps: float, advance: Callable[[int], None]) -> bytes:
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as video:
        rate = Fraction(fps).limit_denominator(1001)
        stream = video.add_stream("libx264", rate=rate, options=_X264, width=size[0], height=size[1])
        for frame in frames:
            planes = cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
            advance(1)
        video.mux(stream.encode())
    return file.getvalue()
