"""A network that was fitted on labels, as JSON."""

import json
from collections.abc import Mapping

import numpy as np

from mcmot.errors import McmotError
from mcmot.tracking.network.likeness import Likeness
from mcmot.tracking.network.network import Network
from mcmot.tracking.network.roads import Road

NETWORK_FILE = "network.json"
_VERSION = 1


def network_files(network: Network) -> dict[str, bytes]:
    """The entry for a config's fitted models."""
    likeness = network.likeness
    document = {
        "version": _VERSION,
        "likeness": {
            "curve": _rounded(np.stack([likeness.scores, likeness.log_ratios])),
            "doubt": likeness.doubt_weight,
        },
        "roads": [
            {
                "cameras": key,
                "tracks": road.asked,
                "passages": _rounded(np.column_stack([road.vehicles, road.gaps, *road.routes])),
            }
            for key, road in network.roads.items()
        ],
    }
    return {NETWORK_FILE: json.dumps(document).encode()}


def fitted_network(models: Mapping[str, bytes]) -> Network | None:
    """The network among a config's fitted models, if there is one."""
    if NETWORK_FILE not in models:
        return None
    try:
        document = json.loads(models[NETWORK_FILE])
        if document["version"] != _VERSION:
            raise ValueError(f"its version is {document['version']}, and this mcmot reads {_VERSION}")
        scores, log_ratios = np.array(document["likeness"]["curve"], float)
        roads = {}
        for road in document["roads"]:
            a, b = road["cameras"]
            passages = np.array(road["passages"], np.float32)
            routes = passages[:, 3:].reshape(len(passages), 2, 6).swapaxes(0, 1)
            elsewhere = np.full((2, len(passages)), -1)
            roads[a, b] = Road(routes, passages[:, 1:3], passages[:, 0], elsewhere, float(road["tracks"]))
        return Network(roads, Likeness(scores, log_ratios, float(document["likeness"]["doubt"])))
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise McmotError(f"Cannot read the config's {NETWORK_FILE}: {error!r}. Run `mcmot tune` again.") from error


def _rounded(values: np.ndarray) -> list[list[float]]:
    return values.astype(float).round(4).tolist()
