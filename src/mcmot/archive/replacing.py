"""Telling the user of footage whose tracks a run is about to replace with those of other footage."""

import logging
import posixpath

from mcmot.config.fit import listed
from mcmot.errors import McmotError
from mcmot.io.locations import Location
from mcmot.store import FeatureSet
from mcmot.tracks.folder import FRAMES_FILE, Tracks

log = logging.getLogger(__name__)


def tell_replaced(folder: Location, features: FeatureSet) -> None:
    """A tracks folder holds what was last tracked into it, and nothing earlier."""
    try:
        earlier = Tracks.at(folder)
        gone = [name for name in earlier.recordings if name not in features.by_recording] or _gone_files(
            folder, features
        )
    except McmotError:  # Nothing is there yet, or it is damaged.
        return
    if not gone:
        return
    if earlier.store == str(features.store.folder):
        mend = (
            "Their boxes stay in the store. To have both, give each its own --recording if their names are the same, "
            f"and run `mcmot track {earlier.store} --out {folder}`"
        )
    else:
        mend = f"To have both, run `mcmot track {earlier.store}` with another --out"
    log.warning(f"This replaces the tracks of {listed(gone)} in {folder}. {mend}.")


def _gone_files(folder: Location, features: FeatureSet) -> list[str]:
    """The videos and the folders of images that the folder has tracks of, and the features lack."""
    paths = {"", *(source.path for source in features.sources)}
    gone: dict[str, None] = {}
    with (folder / FRAMES_FILE).parquet() as frames:
        for batch in frames.iter_batches(columns=["source"]):
            files = batch["source"].unique().to_pylist()
            gone |= {posixpath.basename(file): None for file in files if not {file, posixpath.dirname(file)} & paths}
    return list(gone)
