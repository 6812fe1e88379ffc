"""The one place that starts or joins Ray."""

import logging
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar
from unittest.mock import patch

from mcmot.errors import McmotError
from mcmot.locations import Location

Item = TypeVar("Item")
Result = TypeVar("Result")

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
    """Use the running session, else join the named cluster, else start a Ray of `cpus` cores for this block."""
    import ray

    if ray.is_initialized():
        yield
        return
    # Ray's core would otherwise print notes about Ray Data's internals into the user's terminal.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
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


def ray_is_running() -> bool:
    """Whether the calling program has a Ray session of its own. Does not import Ray."""
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def live_nodes() -> list[dict[str, Any]]:
    import ray

    return [node for node in ray.nodes() if node["Alive"]]


def autoscaler_reach() -> dict[str, float]:
    """The most of each resource that the autoscaler may bring; empty where there is none."""
    from ray._private.state import state

    return state.get_max_resources_from_cluster_config() or {}


def check_shared(*, reads: Sequence[Location] = (), writes: Sequence[Location] = ()) -> None:
    """Refuse local paths that another node cannot see. A folder to write is tested with a passing file."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    others = [node for node in live_nodes() if node["NodeID"] != ray.get_runtime_context().get_node_id()]
    if not others:
        return
    with ExitStack() as stack:
        probes = {place: place.path for place in reads if place.is_local}
        for place in (place for place in writes if place.is_local):
            nearest = next(folder for folder in (Path(place.path), *Path(place.path).parents) if folder.is_dir())
            probes[place] = stack.enter_context(NamedTemporaryFile(dir=nearest, prefix=".mcmot-")).name
        exists = ray.remote(num_cpus=0)(lambda path: Path(path).exists())
        asked = {
            (place, node["NodeManagerAddress"]): exists.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            ).remote(path)
            for place, path in probes.items()
            for node in others
        }
        for (place, address), answer in asked.items():
            if not ray.get(answer):
                raise McmotError(
                    f"{place} is a local path that the cluster's node {address} does not share. "
                    "Use object storage (s3://...), or a file system that every node mounts."
                )


def spread(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    is_large: bool,
    address: str | None = None,
    reads: Sequence[Location] = (),
) -> Iterator[Result]:
    """`work` on each item, in order: on Ray if the job is large or a cluster is at hand, else in this process.

    Few results wait at any time, so memory does not grow with the number of items.
    """
    if len(items) < 2 or not (is_large or named_cluster(address)):
        yield from map(work, items)
        return
    with ray_session(address):
        import ray

        check_shared(reads=reads)
        # Where no node has or can get a CPU, asking for one would wait for ever.
        cpus = 1 if ray.cluster_resources().get("CPU") or autoscaler_reach().get("CPU") else 0
        remote, shared = ray.remote(num_cpus=cpus, scheduling_strategy="SPREAD")(_call), ray.put(work)
        waiting, flying = deque(items), deque[Any]()
        while waiting or flying:
            while waiting and len(flying) < 2 * max(1, ray.cluster_resources().get("CPU", 0)):
                flying.append(remote.remote(shared, waiting.popleft()))
            try:
                yield ray.get(flying.popleft())
            except McmotError as error:
                raise getattr(error, "cause", error) from None


def _call(work: Callable[[Item], Result], item: Item) -> Result:
    return work(item)
