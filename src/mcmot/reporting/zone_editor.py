"""What the zone editor shows and does, apart from HTTP."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from mcmot.config import CameraSettings, Config, load_config
from mcmot.config.documents import validated
from mcmot.config.editing import set_camera_settings
from mcmot.errors import McmotError
from mcmot.io.locations import Location
from mcmot.reporting.cameras import busiest_step, spread
from mcmot.reporting.pages import page
from mcmot.reporting.pictures import PictureReader, data_uri
from mcmot.store import FeatureSet
from mcmot.tables.views import View
from mcmot.tracking.pipeline import admit
from mcmot.tracking.zones import footholds, in_zones

MAX_RECORDINGS = 20
_PICTURE_SIZE = (1920, 1920)
_HEAT_COLUMNS = 320


@dataclass(frozen=True)
class _Camera:
    busiest: View
    xywh: np.ndarray  # (N, 4) of the boxes that are confident enough to be tracked
    frame_size: np.ndarray  # (N, 2)


class ZoneEditor:
    """A feature set's cameras, and the config file that holds their zones."""

    def __init__(self, features: FeatureSet, file: Location) -> None:
        self.file = file
        config, names = self._config(), features.recordings
        features.check(config)
        self._sampled = f"{MAX_RECORDINGS} of {len(names):,} recordings" if len(names) > MAX_RECORDINGS else None
        chosen = {names[n] for n in spread(len(names), MAX_RECORDINGS)}
        views: dict[str, list[View]] = {}
        for name, sources in features.by_recording.items():
            if name in chosen or not {source.camera for source in sources} <= views.keys():
                for view in features.read(name, embeddings=False):
                    unzoned = config.camera(view.camera).model_copy(update={"zones": ()})
                    views.setdefault(view.camera, []).append(admit(view, unzoned, config.method))
        if not views:
            raise McmotError(f"The feature set `{features.name}` has no readable frame. See `mcmot store info`.")
        self._cameras = {
            camera: _Camera(
                max(views[camera], key=lambda view: len(view.boxes)),
                np.concatenate([view.boxes.xywh for view in views[camera]]),
                np.concatenate([view.frame_size for view in views[camera]]),
            )
            for camera in features.cameras
            if camera in views
        }

    def page(self) -> bytes:
        """The editor, with the zones as they are on disk now."""
        config = self._config()
        cameras = [
            {"name": name, "boxes": len(own.xywh), "zones": config.camera(name).zones}
            for name, own in self._cameras.items()
        ]
        styles, scripts = ("base.css", "zones.css"), ("elements.js", "zones.js")
        return page("zones.html", styles, scripts, data={"cameras": cameras}, file=self.file, sampled=self._sampled)

    def pictures(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """A camera's busiest frame, and the heat map of where its boxes stand."""
        camera, reader = self._camera(request.get("camera")), PictureReader()
        step = busiest_step(camera.busiest)
        size = camera.busiest.frames.size[step]
        frame = reader.backdrop(camera.busiest, step, _PICTURE_SIZE)
        note = next(iter(reader.faults.values()), None if frame else "These boxes were imported, so there is no frame.")
        return {"size": size.tolist(), "frame": frame, "heat": _heat_map(camera, size), "note": note}

    def count(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """How many boxes each zone removes, and all together: by the very test that tracking makes."""
        camera = self._camera(request.get("camera"))
        inside = [in_zones(camera.xywh, camera.frame_size, [zone]) for zone in _checked(request.get("zones"))]
        return {"each": [int(own.sum()) for own in inside], "all": int(np.any(inside, axis=0).sum())}

    def save(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Write the zones of the cameras that `request` names."""
        for name in request:
            self._camera(name)
        self._config()
        set_camera_settings(self.file, {name: {"zones": _checked(zones)} for name, zones in request.items()})
        return {}

    def _config(self) -> Config:
        return load_config(self.file if self.file.exists() else None)

    def _camera(self, name: object) -> _Camera:
        if not isinstance(name, str) or name not in self._cameras:
            raise McmotError(f"The store has no camera {name!r}.")
        return self._cameras[name]


def _checked(zones: object) -> tuple[Any, ...]:
    return validated(CameraSettings, {"zones": zones}, "The drawing").zones


def _heat_map(camera: _Camera, size: np.ndarray) -> str:
    bins = np.ceil(_HEAT_COLUMNS * size / size.max()).astype(int)
    x, y = footholds(camera.xywh, camera.frame_size).T
    density = cv2.GaussianBlur(np.histogram2d(y, x, bins[::-1], [(0, 1), (0, 1)])[0], (0, 0), 1.6)
    # On a log scale, one parked car does not outshine all the traffic.
    level = np.log1p(20 * density) / max(np.log1p(20 * density.max()), 1)
    colours = cv2.applyColorMap((90 + 165 * level).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return data_uri(np.dstack([colours, (225 * (2.5 * level).clip(max=1)).astype(np.uint8)]), _PICTURE_SIZE, "png")
