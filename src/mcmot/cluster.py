"""The one place that starts or joins Ray."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from mcmot.errors import McmotError

_EMBEDDED_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Every Ray process then listens on 127.0.0.1 alone.
    "RAY_USAGE_STATS_ENABLED": "0",
}
_OPTIONS = {"logging_level": logging.ERROR, "log_to_driver": False}


def named_cluster(address: str | None) -> str | None:
    """The cluster that the user or `ray job submit` named; None asks for an embedded Ray."""
    address = address or os.environ.get("RAY_ADDRESS")
    return None if address in ("", "local") else address


@contextmanager
def ray_session(address: str | None = None, cpus: int | None = None) -> Iterator[None]:
    """Use the running session, else join the named cluster, else start a Ray of `cpus` cores that ends with the block."""
    import ray

    if ray.is_initialized():
        yield
        return
    try:
        if cluster := named_cluster(address):
            _join(cluster)
        else:
            _start_embedded(cpus)
        yield
    finally:
        ray.shutdown()


def _join(address: str) -> None:
    import ray

    try:
        # Ray's own patience with an address where nothing listens is about half an hour.
        with patch("ray._private.ray_constants.NUM_REDIS_GET_RETRIES", 2):
            ray.init(address, **_OPTIONS)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise McmotError(
            f"Cannot join the Ray cluster at {address}: {error} Check --address and RAY_ADDRESS."
        ) from error


def _start_embedded(cpus: int | None) -> None:
    import ray

    # Ray starts its dashboard process even when told not to. All that it then does is collect usage figures, for
    # which it asks cloud metadata addresses. No setting stops that, so the process is not started.
    with (
        patch.dict(os.environ, _EMBEDDED_ENVIRONMENT),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init("local", num_cpus=cpus, include_dashboard=False, _node_ip_address="127.0.0.1", **_OPTIONS)
