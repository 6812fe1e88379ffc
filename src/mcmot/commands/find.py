"""`mcmot find`."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcmot.errors import McmotError
from mcmot.footage.contact_sheet import contact_sheet
from mcmot.footage.crops import read_crops
from mcmot.footage.images import read_image
from mcmot.io.locations import Location, Place
from mcmot.io.outputs import claim_file, write_own_file
from mcmot.retrieval.index import index_tracks
from mcmot.store import FeatureSet, open_features
from mcmot.tracks.folder import Tracks

log = logging.getLogger(__name__)

SHEET_FILE = "find.jpg"
SHEET_TRACKS = 59
_IMAGE_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}


@dataclass(frozen=True)
class Matches:
    """The tracks that look most like the query, best first."""

    matches: pd.DataFrame  # rank, similarity, recording, id, camera, enter_time, leave_time, frame (of its best view)
    sheet: Location | None  # None where there are no pixels to show, or no place for it

    def _repr_html_(self) -> str | None:
        return self.matches._repr_html_()


def find(
    tracks: Place | Tracks,
    *,
    image: Place | np.ndarray | None = None,
    camera: str | None = None,
    id: int | None = None,
    recording: str | None = None,
    top: int = 11,
    out: Place | None = None,
    overwrite: bool = False,
    store: Place | None = None,
) -> Matches:
    """Rank the tracks of every recording by their likeness to a crop (a file, or BGR pixels) or to a vehicle.

    `camera` is the one that took the crop, and `recording` the one in which `id` counts. The contact sheet goes to
    `out`, or into the tracks folder.
    """
    if (image is None) == (id is None):
        raise McmotError("Give either --image CROP or --id N.")
    if (camera is not None and image is None) or (recording is not None and id is None):
        raise McmotError("--camera names the camera that took --image, and --recording the recording of --id.")
    if top < 1:
        raise McmotError(f"--top must be 1 or more, not {top}.")
    file = None if out is None else claim_file(out, overwrite=overwrite)
    if file is not None and file.suffix not in _IMAGE_FORMATS:
        raise McmotError(
            f"The contact sheet is a picture. Give --out a name that ends in .jpg or .png, not {file.name}."
        )
    folder = Tracks.open(tracks)
    features = open_features(folder.store if store is None else store, folder.features)
    crop = image if image is None or isinstance(image, np.ndarray) else read_image(Location.of(image))
    table, best, gallery = index_tracks(folder, features)

    if crop is not None:
        if camera is not None and camera not in (names := list(table["camera"].unique())):
            raise McmotError(f"No track is in a camera {camera!r}. Give --camera one of: {', '.join(names)}.")
        similarity, query = gallery.like_crop(_embed(crop, features), camera), []
    else:
        own = _tracks_of(table, id, recording)
        similarity, query = gallery.like_tracks(own), [own[table["support"].to_numpy()[own].argmax()]]
    order = np.argsort(-similarity, kind="stable")
    order = order[~np.isin(order, query)][:top]
    table = table.drop(columns="support")
    table.insert(0, "similarity", similarity.astype(float).round(3))
    matches = table.iloc[order].reset_index(drop=True)
    matches.insert(0, "rank", matches.index + 1)

    shown = np.r_[query, order[:SHEET_TRACKS]].astype(int)
    try:
        crops = dict(read_crops(best.take(shown), folder.frames))
    except McmotError as error:
        log.warning(f"There is no contact sheet. {error}")
        return Matches(matches, None)
    pictures = [*([] if crop is None else [crop]), *(crops[n] for n in range(len(shown)))]
    captions = [["Sought", "the given crop" if id is None else f"id {id}"], *_captions(matches[:SHEET_TRACKS])]
    suffix = (file or Location(SHEET_FILE)).suffix
    sheet = contact_sheet(list(zip(pictures, captions, strict=True)), _IMAGE_FORMATS[suffix])
    return Matches(matches, _save_sheet(sheet, file, folder.folder))


def _save_sheet(sheet: bytes, file: Location | None, tracks: Location) -> Location | None:
    """Tracks may be read-only, which must not cost the matches."""
    if file is not None:
        file.write_bytes(sheet)
        return file
    try:
        return write_own_file(tracks, SHEET_FILE, sheet)
    except McmotError as error:
        log.warning(f"There is no contact sheet. {error} Give --out a place for it.")
        return None


def _embed(crop: np.ndarray, features: FeatureSet) -> np.ndarray:
    from mcmot.models.embedder import load_embedder

    if crop.ndim != 3 or crop.shape[2] != 3 or crop.dtype != np.uint8 or not crop.size:
        raise McmotError(f"The crop must be (height, width, 3) BGR bytes, not {crop.dtype} of shape {crop.shape}.")
    if features.settings is None:
        raise McmotError("These embeddings were imported, so no model is at hand to embed a crop. Use --id.")
    embedder = load_embedder(features.settings)
    if embedder.identity != features.embedder:
        raise McmotError(f"The embedder {features.settings.embedder} has changed since extraction. Extract again.")
    return embedder.embed([crop])[0]


def _tracks_of(table: pd.DataFrame, id: int | None, recording: str | None) -> np.ndarray:
    own = table[(table["id"] == id) & ((table["recording"] == recording) | (recording is None))]
    if own.empty:
        place = "" if recording is None else f" in a recording {recording!r}"
        raise McmotError(f"There is no vehicle {id}{place}. `mcmot export --format journeys` lists them.")
    if len(names := own["recording"].unique()) > 1:
        raise McmotError(f"Several recordings have a vehicle {id}. Give --recording one of: {', '.join(names[:12])}.")
    return own.index.to_numpy()


def _captions(matches: pd.DataFrame) -> list[list[str]]:
    return [
        [f"{m.rank}.  id {m.id}  ({m.similarity:.2f})", f"{m.camera}, {m.enter_time:.0f} s", m.recording]
        for m in matches.itertuples()
    ]
