"""`mcmot render`."""

import logging
import math
from collections.abc import Sequence

from mcmot.errors import McmotError
from mcmot.io.locations import Location, Place
from mcmot.io.outputs import claim_file
from mcmot.reporting.footage import located_frames
from mcmot.reporting.sharing import check_pictures
from mcmot.reporting.video import MAX_WIDTH, write_video
from mcmot.tables.frames import Frames
from mcmot.tables.views import split_views
from mcmot.tracks.folder import Tracks

MAX_CAMERAS = 64

log = logging.getLogger(__name__)


def render(
    tracks: Place | Tracks,
    *,
    out: Place,
    recording: str | None = None,
    camera: str | Sequence[str] | None = None,
    start: float | None = None,
    seconds: float | None = None,
    speed: float | None = None,
    width: int | None = None,
    pictures: str = "all",
    store: Place | None = None,
    overwrite: bool = False,
) -> Location:
    """Draw one recording's tracks into an MP4 file: all its cameras in a grid, or the named ones.

    `start` and `seconds` pick a stretch of time. `speed` is a multiple of real time; by default it is 1, or what
    shows four frames a second. `pictures` is "all", "blurred" or "none": how much of the footage shows.
    """
    check_pictures(pictures)
    if not all(0 < value < math.inf for value in (seconds, speed) if value is not None):
        raise McmotError("--seconds and --speed must be above 0.")
    if width is not None and not 64 <= width <= MAX_WIDTH:
        raise McmotError(f"--width must be from 64 to {MAX_WIDTH}.")
    folder, file = Tracks.open(tracks), claim_file(out, overwrite=overwrite)
    if file.suffix != ".mp4":
        raise McmotError(f"The video is an MP4 file, so --out must end in .mp4, unlike {file.name}.")
    names = list(folder.recordings)
    if recording is None and len(names) > 1:
        log.info("Rendering %s, the first of %d recordings. --recording picks another.", names[0], len(names))
    _check_names("recording", [recording] if recording else [], names)
    [(_, boxes, frames)] = folder.by_recording([recording or names[0]])
    frames = _chosen(frames, [camera] if isinstance(camera, str) else camera, start, seconds)
    views = split_views(boxes, located_frames(frames, folder, store))
    if len(views) > MAX_CAMERAS:
        raise McmotError(f"A grid holds {MAX_CAMERAS} cameras, and there are {len(views)}. Pick some with --camera.")
    if any((view.frames.source == "").any() for view in views):
        log.warning("Boxes that were imported, or whose footage has been replaced, are drawn on a plain ground.")
    write_video(views, folder.config, file, width, speed, pictures)
    return file


def _chosen(frames: Frames, cameras: Sequence[str] | None, start: float | None, seconds: float | None) -> Frames:
    if cameras:
        _check_names("camera", cameras, list(frames.camera.categories))
        frames = frames.take(frames.camera.isin(cameras))
    first, last = frames.time.min(), frames.time.max()
    start = first if start is None else start
    frames = frames.take((frames.time >= start) & (frames.time < start + (seconds or math.inf)))
    if not len(frames):
        raise McmotError(f"No frame lies in that time. The footage runs from {first:g} s to {last:g} s.")
    return frames


def _check_names(kind: str, wanted: Sequence[str], known: Sequence[str]) -> None:
    for name in wanted:
        if name not in known:
            more = " and others" if len(known) > 20 else ""
            raise McmotError(f"There is no {kind} {name!r}. There are: {', '.join(known[:20])}{more}.")
