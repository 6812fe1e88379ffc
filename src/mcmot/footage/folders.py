"""What a folder of footage holds."""

import logging
import re
from collections.abc import Sequence
from functools import cached_property

import pyarrow.fs as pafs

from mcmot.footage.clips import IMAGE_SUFFIXES, VIDEO_SUFFIXES, Clip, File
from mcmot.footage.images import frame_numbers, strays
from mcmot.footage.name_times import read_name
from mcmot.io.locations import Location
from mcmot.tables.columns import natural_key

log = logging.getLogger(__name__)

_CAMERA_AND_FRAME = re.compile(r"(.+)_([0-9]+)")
_DATE = re.compile(r"[0-9]{6}|(19|20)[0-9]{2}[-_.][0-9]{2}")
_CLOCK = re.compile(r"(.*[^0-9])?[0-2][0-9][-_.][0-5][0-9]_[0-5][0-9]")
_OWN_FOLDER_MARKS = {"mcmot-store.json", ".mcmot-files.json"}
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


class Folder:
    """A folder's videos, images and subfolders in natural order, without hidden files."""

    def __init__(self, location: Location) -> None:
        self.location, self.name = location, location.name
        entries = location.entries()
        self.is_output = any(entry.name in _OWN_FOLDER_MARKS for entry in entries)
        shown = [entry for entry in entries if not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS]
        shown.sort(key=lambda entry: natural_key(entry.stem))
        self._folders = [entry for entry in shown if entries[entry].type == pafs.FileType.Directory]
        files = [listed(entry, entries[entry]) for entry in shown if entries[entry].type != pafs.FileType.Directory]
        self.videos = [file for file in files if file.location.suffix in VIDEO_SUFFIXES]
        self.images = [file for file in files if file.location.suffix in IMAGE_SUFFIXES]

    @cached_property
    def folders(self) -> list["Folder"]:
        """The subfolders, but for those that mcmot wrote."""
        return [folder for folder in map(Folder, self._folders) if not folder.is_output]

    @cached_property
    def images_by_prefix(self) -> dict[str, list[File]]:
        """The images by camera, if all are named `<camera>_<frame>`."""
        cameras: dict[str, list[File]] = {}
        for image in self.images:
            if not (match := _CAMERA_AND_FRAME.fullmatch(image.location.stem)):
                return {}
            cameras.setdefault(match[1], []).append(image)
        return cameras

    @property
    def looks_like_aicup(self) -> bool:
        """Whether the prefixes look like cameras, and not like `frame_`, a date or a time of day."""
        prefixes = self.images_by_prefix
        if any(map(_DATE.search, prefixes)) or all(_CLOCK.fullmatch(image.location.stem) for image in self.images):
            return False
        if read_name(self.images[-1].location.stem):
            return False
        return len(prefixes) > 1 or any(prefix.isdigit() for prefix in prefixes)


def listed(location: Location, info: pafs.FileInfo) -> File:
    return File(location, info.size or 0, info.mtime_ns or 0)


def image_clip(recording: str, camera: str, images: Sequence[File]) -> Clip:
    stems = [image.location.stem for image in images]
    if odd := strays(stems):
        log.warning(
            f"{len(odd)} image(s) in {images[0].location.parent}, such as {odd[0]}, are named unlike the rest, so its "
            "frames count 1, 2, 3 in the order of the names. Move any that is not a frame."
        )
    return Clip(recording, camera, tuple(images), tuple(frame_numbers(stems)))
