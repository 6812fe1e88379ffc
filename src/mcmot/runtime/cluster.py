"""The one place that starts or joins Ray."""

import logging
import os
import re
import secrets
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from mcmot.errors import McmotError
from mcmot.runtime.environment import variables
from mcmot.runtime.ray_internals import relaying_no_notices, reload_token, starting_for_this_machine_alone

_EMBEDDED_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Every Ray process then listens on 127.0.0.1 alone.
    "RAY_USAGE_STATS_ENABLED": "0",
}
_OPTIONS = {"logging_level": logging.ERROR, "log_to_driver": False}


def has_cluster(address: str | None) -> bool:
    """Whether there is a Ray to use without starting one: a named cluster, or a session that is already running."""
    return _named_cluster(address) is not None or ("ray" in sys.modules and sys.modules["ray"].is_initialized())


def _named_cluster(address: str | None) -> str | None:
    """The cluster that the user or `ray job submit` named; None asks for an embedded Ray."""
    address = address or os.environ.get("RAY_ADDRESS")
    return None if address in ("", "local") else address


@contextmanager
def ray_session(address: str | None = None, cpus: int | None = None) -> Iterator[None]:
    """Use the running session, else join the named cluster, else start a Ray of `cpus` cores for this block."""
    cluster = _named_cluster(address)
    # Ray reads this on import. Its own patience with a cluster that does not answer is about half an hour.
    with variables({"RAY_NUM_REDIS_GET_RETRIES": "2"} if cluster else {}):
        import ray
    if ray.is_initialized():
        yield
        return
    # Ray's core would otherwise print notes about Ray Data's internals into the user's terminal.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    with ExitStack() as stack:
        if not cluster:
            stack.enter_context(_token_of_its_own())
        stack.callback(ray.shutdown)
        with _stderr_muted(), relaying_no_notices():
            _join(cluster) if cluster else _start_embedded(cpus)
        yield


def _join(address: str) -> None:
    import ray

    try:
        if plain := re.fullmatch(r"([\w.-]+):([0-9]{1,5})", address):
            socket.create_connection((plain[1], int(plain[2])), timeout=20).close()
        ray.init(address, **_OPTIONS)
    except (OSError, OverflowError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise McmotError(
            f"Cannot join the Ray cluster at {address}: {str(error).rstrip('.')}. Check --address and RAY_ADDRESS."
        ) from error


def _start_embedded(cpus: int | None) -> None:
    import ray

    try:
        with variables(_EMBEDDED_ENVIRONMENT), starting_for_this_machine_alone():
            ray.init("local", num_cpus=cpus, include_dashboard=False, _node_ip_address="127.0.0.1", **_OPTIONS)
    except Exception as error:  # Where one of its processes fails to start, Ray raises a bare `Exception`.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise McmotError(
            f"Cannot start Ray: {cause}. It needs a temporary folder with free space and a short path, which "
            "RAY_TMPDIR can name."
        ) from error


@contextmanager
def _token_of_its_own() -> Iterator[None]:
    """Ray would otherwise write a token into the user's home, where there may be none."""
    try:
        with variables({"RAY_AUTH_TOKEN": secrets.token_hex(32)}):
            reload_token()
            yield
    finally:
        reload_token()


@contextmanager
def _stderr_muted() -> Iterator[None]:
    """Ray's core announces its log level before it applies it."""
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
