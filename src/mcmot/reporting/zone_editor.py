"""What the zone editor shows and does, apart from HTTP."""

import shlex
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from mcmot.answers.trails import spread
from mcmot.config import CameraSettings, Config, load_config
from mcmot.config.documents import validated
from mcmot.config.editing import set_camera_settings
from mcmot.errors import McmotError
from mcmot.io.locations import Location
from mcmot.reporting.camera_cards import drawn_paths
from mcmot.reporting.cameras import clear_step
from mcmot.reporting.pages import page
from mcmot.reporting.pictures import PictureReader, data_uri
from mcmot.reporting.zone_merging import Shapes, merged_shapes
from mcmot.reporting.zone_traffic import Traffic
from mcmot.store import FeatureSet
from mcmot.tables.views import View
from mcmot.tracking.pipeline import admitted
from mcmot.tracking.zones import footholds, in_zones
from mcmot.tracks.folder import Tracks

MAX_RECORDINGS = 20
_PICTURE_SIZE = (1920, 1920)
_HEAT_COLUMNS = 320
_SHAPES = {"zones", "lines", "sections"}
_SCRIPTS = ("elements.js", "marks.js", "zone_state.js", "zone_drawing.js", "zones.js")


class ZoneEditor:
    """A feature set's cameras, any tracks made of them, and the config file that holds their lines and zones."""

    def __init__(self, features: FeatureSet, file: Location, tracks: Tracks | None = None) -> None:
        self.file, self._tracks, self._traffic = file, tracks, Traffic(features, tracks)
        self._loaded: tuple[bytes | None, Config] = None, Config()
        features.check(self._config())
        names = features.recordings
        self._sampled = f"{MAX_RECORDINGS} of {len(names):,} recordings" if len(names) > MAX_RECORDINGS else None
        chosen = {names[n] for n in spread(len(names), MAX_RECORDINGS)}
        views: dict[str, list[View]] = {}
        for name, sources in features.by_recording.items():
            if name in chosen or not {source.camera for source in sources} <= views.keys():
                for view in features.read(name, embeddings=False):
                    views.setdefault(view.camera, []).append(view)
        self._views = {camera: views[camera] for camera in features.cameras if camera in views}

    def page(self) -> bytes:
        """The editor, with the shapes as they are on disk now."""
        config, next_step = self._config(), "The next mcmot track with this config uses them."
        if self._tracks:
            command = shlex.join(["mcmot", "report", str(self._tracks.folder), "--config", str(self.file)])
            next_step = f"New zones need a new mcmot track. For the lines' counts, run: {command}"
        data = {
            "cameras": [{"name": name, "settings": _shapes(config.camera(name))} for name in self._views],
            "tool": "line" if self._tracks else "zone",
            "next": next_step,
        }
        return page("zones.html", ("base.css", "zones.css"), _SCRIPTS, data=data, file=self.file, sampled=self._sampled)

    def pictures(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """A frame of a camera, and the heat map of where its boxes stand."""
        camera, reader = self._camera(request.get("camera")), PictureReader()
        view = self._busiest(camera)
        step = clear_step(view)
        size, frame = view.frames.size[step], reader.backdrop(view, step, _PICTURE_SIZE)
        note = next(iter(reader.faults.values()), None if frame else "These boxes have no footage to show.")
        return {"size": size.tolist(), "frame": frame, "heat": _heat_map(*self._boxes(camera), size), "note": note}

    def count(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """How many boxes each zone removes, and all together: by the very test that tracking makes."""
        xywh, frame_size = self._boxes(self._camera(request.get("camera")))
        inside = [in_zones(xywh, frame_size, [zone]) for zone in _checked({"zones": request.get("zones")}).zones]
        return {
            "boxes": len(xywh),
            "each": [int(own.sum()) for own in inside],
            "all": int(np.any(inside, axis=0).sum()),
        }

    def survey(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """A camera's paths, and the counts and speeds of these lines and sections: as the exports give them."""
        camera = self._camera(request.get("camera"))
        drawn = _checked({kind: request.get(kind) for kind in ("lines", "sections")})
        survey, basis = self._traffic.of(self._busiest(camera).recording, camera, self._config())
        counts, speeds = survey.measure(drawn.lines, drawn.sections)
        return {"paths": drawn_paths(survey), "basis": basis, "lines": counts, "speeds": speeds}

    def save(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Write each named camera's change from `before` to `after`, and tell where it met other changes."""
        config, settings, changed, merged = self._config(), {}, {}, []
        for camera, edit in request.items():
            on_disk = _shapes(config.camera(self._camera(camera)))
            before, after = (_shapes(_checked(isinstance(edit, dict) and edit.get(own))) for own in ("before", "after"))
            shapes = settings[camera] = _shapes(_checked(merged_shapes(before, after, on_disk)))
            changed[camera] = {kind: own for kind, own in shapes.items() if own != on_disk[kind]}
            if changed[camera].keys() & {"lines", "sections"} and shapes["sections"]:
                changed[camera]["lines"] = shapes["lines"]  # An entry's sections cannot name the defaults' lines.
            merged += [camera] * (on_disk not in (before, after))
        if any(changed.values()) or not self.file.exists():
            set_camera_settings(self.file, {camera: own for camera, own in changed.items() if own})
        return {"settings": settings, "merged": merged}

    def _config(self) -> Config:
        """As it is on disk now."""
        text = self.file.read_bytes() if self.file.exists() else None
        if text != self._loaded[0]:
            self._loaded = text, load_config(None if text is None else self.file)
        return self._loaded[1]

    def _camera(self, name: object) -> str:
        if not isinstance(name, str) or name not in self._views:
            raise McmotError(f"The store has no camera {name!r}.")
        return name

    def _busiest(self, camera: str) -> View:
        return max(self._views[camera], key=lambda view: len(view.boxes))

    def _boxes(self, camera: str) -> tuple[np.ndarray, np.ndarray]:
        """Those that are confident enough to be tracked, and the size of each one's frame."""
        config, views = self._config(), self._views[camera]
        unzoned = config.camera(camera).model_copy(update={"zones": ()})
        kept = np.concatenate([admitted(view, unzoned, config.method) for view in views])
        xywh, frame_size = np.vstack([own.boxes.xywh for own in views]), np.vstack([own.frame_size for own in views])
        return xywh[kept], frame_size[kept]


def _checked(shapes: Any) -> CameraSettings:
    return validated(CameraSettings, shapes, "The drawing")


def _shapes(settings: CameraSettings) -> Shapes:
    return settings.model_dump(mode="json", include=_SHAPES)


def _heat_map(xywh: np.ndarray, frame_size: np.ndarray, size: np.ndarray) -> str:
    bins = np.ceil(_HEAT_COLUMNS * size / size.max()).astype(int)
    x, y = footholds(xywh, frame_size).T
    density = cv2.GaussianBlur(np.histogram2d(y, x, bins[::-1], [(0, 1), (0, 1)])[0], (0, 0), 1.6)
    # On a log scale, one parked car does not outshine all the traffic.
    level = np.log1p(20 * density) / max(np.log1p(20 * density.max()), 1)
    colours = cv2.applyColorMap((90 + 165 * level).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return data_uri(np.dstack([colours, (225 * (2.5 * level).clip(max=1)).astype(np.uint8)]), _PICTURE_SIZE, "png")
