"""Finding the recordings and cameras in what a user points at."""

from collections.abc import Callable
from dataclasses import replace

from mcmot.errors import McmotError
from mcmot.footage.clips import IMAGE_SUFFIXES, Clip
from mcmot.footage.clock_sources import with_creation_times, with_start
from mcmot.footage.folders import Folder, image_clip, listed
from mcmot.footage.local_time import ClockOptions
from mcmot.footage.manifest import read_manifest
from mcmot.footage.named_clips import timed_clips, with_named_times
from mcmot.formats.motchallenge import frame_rate
from mcmot.io.locations import Location
from mcmot.tables.columns import natural_key


def _videos(folder: Folder) -> list[Clip]:
    return [Clip(folder.name, video.location.stem, (video,)) for video in folder.videos]


def _images(folder: Folder) -> list[Clip]:
    return [image_clip(folder.name, folder.name, folder.images)] if folder.images else []


def _image_folders(folder: Folder) -> list[Clip]:
    return [image_clip(folder.name, camera.name, camera.images) for camera in folder.folders if camera.images]


def _cityflow(folder: Folder) -> list[Clip]:
    return [
        Clip(scenario.name, camera.name, (video,))
        for scenario in (folder, *folder.folders)
        for camera in scenario.folders
        for video in camera.videos
        if video.location.stem == "vdo"
    ]


def _aicup_recordings(folder: Folder) -> list[Folder]:
    top = next((inner for inner in folder.folders if inner.name == "images" and not inner.images), folder)
    return [recording for recording in (top, *top.folders) if recording.images_by_prefix]


def _aicup(folder: Folder) -> list[Clip]:
    return [
        image_clip(recording.name, camera, images)
        for recording in _aicup_recordings(folder)
        for camera, images in recording.images_by_prefix.items()
    ]


def _recordings(folder: Folder) -> list[Clip]:
    return [clip for recording in folder.folders for clip in (*_videos(recording), *_image_folders(recording))]


_FOLDER_LAYOUTS: dict[str, tuple[Callable[[Folder], list[Clip]], str]] = {
    "videos": (_videos, "one recording, each video a camera"),
    "images": (_images, "one camera, each image a frame"),
    "image-folders": (_image_folders, "one recording, each folder of images a camera"),
    "aicup": (_aicup, "each folder a recording, with images named <camera>_<frame>"),
    "recordings": (_recordings, "each folder a recording, with a video or a folder of images for each camera"),
    "cityflow": (_cityflow, "each scenario a recording, with <camera>/vdo.avi"),
}
LAYOUTS = ("video", "timed", *_FOLDER_LAYOUTS, "manifest")


def find_clips(
    footage: Location,
    layout: str | None = None,
    recording: str | None = None,
    camera: str | None = None,
    clock: ClockOptions | None = None,
) -> list[Clip]:
    """Every clip of the footage. `recording` and `camera` rename the only recording and the only camera."""
    clock = clock or ClockOptions()
    if layout is not None and layout not in LAYOUTS:
        raise McmotError(f"--layout {layout} is unknown. The layouts are: {', '.join(LAYOUTS)}.")
    if not footage.exists():
        raise McmotError(f"There is no footage at {footage}: it does not exist.")
    if footage.is_folder():
        clips = _folder_clips(Folder(footage), layout, clock)
    elif layout in (*_FOLDER_LAYOUTS, "timed"):
        raise McmotError(f"--layout {layout} takes a folder, but {footage} is a file.")
    elif layout == "manifest" or (layout is None and footage.suffix in (".csv", ".tsv", ".txt")):
        clips = read_manifest(footage, clock)
    elif footage.suffix in IMAGE_SUFFIXES:
        raise McmotError(f"{footage} is one image. Give its folder.")
    else:
        clips = [Clip(footage.stem, footage.stem, (listed(footage, footage.info()),))]
        clips = with_creation_times(with_named_times(clips, footage.parent, clock), clock)
    clips = clips if clock.start is None else with_start(clips, clock.start)
    return _renamed(_renamed(clips, "recording", recording), "camera", camera)


def declared_image_fps(clips: list[Clip]) -> float | None:
    """The rate that the images' `seqinfo.ini` gives, where they are MOTChallenge sequences."""
    rates = {frame_rate(clip.location): clip.location for clip in clips if clip.image_frames and not clip.image_times}
    if len(rates) > 1:
        each = ", ".join(f"{rate or 'none'} for {folder}" for rate, folder in rates.items())
        raise McmotError(
            f"The sequences declare different frame rates ({each}). Extract each rate apart, or give --image-fps."
        )
    return next(iter(rates), None)


def _folder_clips(folder: Folder, layout: str | None, clock: ClockOptions) -> list[Clip]:
    is_open = layout is None and not any(recording.looks_like_aicup for recording in _aicup_recordings(folder))
    if (is_open or layout == "timed") and (clips := timed_clips(folder, clock, insist=layout == "timed")):
        return clips
    if layout == "timed":
        raise McmotError(f"Found no videos or images in {folder.location} whose names hold a date and a time.")
    if layout == "recordings":
        timed = [timed_clips(recording, clock) for recording in folder.folders]
        if any(timed):
            plain = [
                clip
                for clip in _recordings(folder)
                if all(clip.recording != own[0].recording for own in filter(None, timed))
            ]
            return [*(clip for own in timed for clip in own), *plain]
    clips = _read_folder(folder, layout)
    return with_creation_times(clips if is_open else with_named_times(clips, folder.location, clock), clock)


def _read_folder(folder: Folder, layout: str | None) -> list[Clip]:
    if layout is not None and layout not in _FOLDER_LAYOUTS:
        raise McmotError(f"--layout {layout} takes a file, but {folder.location} is a folder.")
    readings = {name: _FOLDER_LAYOUTS[name][0](folder) for name in ([layout] if layout else _plausible(folder))}
    readings = {name: clips for name, clips in readings.items() if clips}
    if not readings:
        wanted = f"footage laid out as `{layout}` ({_FOLDER_LAYOUTS[layout][1]})" if layout else "videos or images"
        raise McmotError(f"Found no {wanted} in {folder.location} or the folders just below it.")
    if len(readings) > 1:
        ways = "".join(f"\n  --layout {name}: {_FOLDER_LAYOUTS[name][1]}" for name in readings)
        raise McmotError(f"{folder.location} can be read in more than one way. Choose one:{ways}")
    (clips,) = readings.values()
    seen: dict[tuple[str, str], Clip] = {}
    for clip in clips:
        if (other := seen.setdefault((clip.recording, clip.camera), clip)) is not clip:
            raise McmotError(
                f"{other.location} and {clip.location} would both be camera {clip.camera}. "
                "Rename one, or list them in a manifest."
            )
    return clips


def _plausible(folder: Folder) -> list[str]:
    """All layouts, but for readings that would shuffle several cameras' images into one."""
    if _cityflow(folder):
        return ["cityflow"]
    aicup = [recording for recording in _aicup_recordings(folder) if recording.looks_like_aicup]
    if not aicup:
        return [name for name in _FOLDER_LAYOUTS if name != "aicup"]
    if aicup[0].location.parent.name == "images" or any(len(one.images_by_prefix) > 1 for one in aicup):
        depth = aicup[0].location.path.count("/") - folder.location.path.count("/")
        return [name for name in _FOLDER_LAYOUTS if name != ("images", "image-folders", "recordings")[depth]]
    return list(_FOLDER_LAYOUTS)


def _renamed(clips: list[Clip], column: str, name: str | None) -> list[Clip]:
    if name is None:
        return clips
    names = sorted({getattr(clip, column) for clip in clips}, key=natural_key)
    if len(names) > 1 or not name:
        raise McmotError(f"--{column} gives a name to the only {column}, but the footage has: {', '.join(names[:12])}.")
    return [replace(clip, recording=name) if column == "recording" else replace(clip, camera=name) for clip in clips]
