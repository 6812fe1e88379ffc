"""A network that was fitted on labels, as JSON."""

import json
from collections.abc import Mapping

import numpy as np

from mcmot.errors import McmotError
from mcmot.tracking.cross_camera.calibration import ScoreCalibration
from mcmot.tracking.cross_camera.camera_links import CameraLink
from mcmot.tracking.cross_camera.network import CameraNetwork

NETWORK_FILE = "network.json"
_VERSION = 1


def network_files(network: CameraNetwork) -> dict[str, bytes]:
    """The entry for a config's fitted models."""
    calibration = network.calibration
    document = {
        "version": _VERSION,
        "likeness": {
            "curve": _rounded(np.stack([calibration.scores, calibration.log_ratios])),
            "doubt": calibration.doubt_weight,
        },
        "roads": [
            {
                "cameras": key,
                "tracks": link.asked,
                "passages": _rounded(np.column_stack([link.vehicles, link.gaps, *link.routes])),
            }
            for key, link in network.camera_links.items()
        ],
    }
    return {NETWORK_FILE: json.dumps(document).encode()}


def fitted_network(models: Mapping[str, bytes]) -> CameraNetwork | None:
    """The network among a config's fitted models, if there is one."""
    if NETWORK_FILE not in models:
        return None
    try:
        document = json.loads(models[NETWORK_FILE])
        if document["version"] != _VERSION:
            raise ValueError(f"its version is {document['version']}, and this mcmot reads {_VERSION}")
        scores, log_ratios = np.array(document["likeness"]["curve"], float)
        links = {}
        for link in document["roads"]:
            a, b = link["cameras"]
            passages = np.array(link["passages"], np.float32)
            routes = passages[:, 3:].reshape(len(passages), 2, 6).swapaxes(0, 1)
            elsewhere = np.full((2, len(passages)), -1)
            links[a, b] = CameraLink(routes, passages[:, 1:3], passages[:, 0], elsewhere, float(link["tracks"]))
        return CameraNetwork(links, ScoreCalibration(scores, log_ratios, float(document["likeness"]["doubt"])))
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise McmotError(f"Cannot read the config's {NETWORK_FILE}: {error!r}. Run `mcmot tune` again.") from error


def _rounded(values: np.ndarray) -> list[list[float]]:
    return values.astype(float).round(4).tolist()
