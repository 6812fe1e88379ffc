"""The one place that starts or joins Ray."""

import logging
import os
import re
import socket
import sys
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

from mcmot.config.documents import read_yaml
from mcmot.errors import McmotError
from mcmot.io.locations import Location

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

DEFAULT_WAIT_SECONDS = 900

_LAUNCHER_FILE = "~/ray_bootstrap_config.yaml"
_MOST_FLYING = 256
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
        if plain := re.fullmatch(r"([\w.-]+):([0-9]{1,5})", address):
            socket.create_connection((plain[1], int(plain[2])), timeout=20).close()
        with patch("ray._private.ray_constants.NUM_REDIS_GET_RETRIES", 2):
            ray.init(address, **_OPTIONS)
    except (OSError, OverflowError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise McmotError(
            f"Cannot join the Ray cluster at {address}: {str(error).rstrip('.')}. Check --address and RAY_ADDRESS."
        ) from error


def _start_embedded(cpus: int | None) -> None:
    import ray

    # Ray starts its dashboard process even when told not to. All that it then does is collect usage figures, for
    # which it asks cloud metadata addresses. No setting stops that, so the process is not started.
    with (
        patch.dict(os.environ, _EMBEDDED_ENVIRONMENT),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
        # One machine needs no autoscaler, and no worker's output is shown.
        patch("ray._private.node.Node.start_monitor"),
        patch("ray._private.node.Node.start_log_monitor"),
    ):
        ray.init("local", num_cpus=cpus, include_dashboard=False, _node_ip_address="127.0.0.1", **_OPTIONS)


def ray_is_running() -> bool:
    """Whether the calling program has a Ray session of its own. Does not import Ray."""
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def has_cluster(address: str | None) -> bool:
    """Whether there is a Ray to use without starting one: a named cluster, or the calling program's session."""
    return named_cluster(address) is not None or ray_is_running()


def live_nodes() -> list[dict[str, Any]]:
    import ray

    return [node for node in ray.nodes() if node["Alive"]]


def on_this_node() -> Any:
    """The scheduling strategy that keeps an actor on the caller's node."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    return NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)


def autoscaler_nodes() -> list[dict[str, float]]:
    """The resources of every node that a cluster from `ray up` has at its largest; else nothing.

    Ray's API does not tell them, so they come from the launcher's copy of the cluster's YAML on the head node.
    """
    import ray

    file = Location.of(_LAUNCHER_FILE)
    if ray._private.worker._global_node.is_head() or not file.exists():  # The first: this process started this Ray.
        return []
    cluster = read_yaml(file)
    kinds, limit = dict(cluster.get("available_node_types", {})), cluster.get("max_workers", 0)
    head = [kinds.pop(cluster["head_node_type"])] if kinds else []
    workers = [kind for kind in kinds.values() for _ in range(min(kind.get("max_workers", limit), limit))]
    workers.sort(key=lambda kind: -kind.get("resources", {}).get("GPU", 0))
    return [kind.get("resources", {}) for kind in (*head, *workers[:limit])]


def can_have(resource: str) -> bool:
    """Whether a node has some of a resource, or the autoscaler can bring one that has."""
    return any(node.get(resource) for node in (*(node["Resources"] for node in live_nodes()), *autoscaler_nodes()))


class Vacancy:
    """Bounds the wait for a worker, which Ray would let last for ever."""

    def __init__(self, resource: str, wait_seconds: float | None = None) -> None:
        self._resource, self._seconds = resource, DEFAULT_WAIT_SECONDS if wait_seconds is None else wait_seconds
        self._deadline: float | None = None

    def check(self) -> None:
        """Call it while waiting. It raises once no node has had the resource for too long."""
        import ray

        if ray.cluster_resources().get(self._resource):
            self._deadline = None
        elif self._deadline is None:
            log.warning(f"Waiting up to {self._seconds:g} s for a {self._resource} worker.")
            self._deadline = time.monotonic() + self._seconds
        elif time.monotonic() > self._deadline:
            raise McmotError(
                f"No {self._resource} worker joined within {self._seconds:g} s. Check the autoscaler's log, or raise "
                "--wait-seconds. Finished shards are kept."
            )


def not_shared(place: Location, node: str) -> McmotError:
    return McmotError(
        f"{place} is a local path that the cluster's node {node} does not share. "
        "Use object storage (s3://...), or a file system that every node mounts."
    )


def check_shared(*, reads: Sequence[Location] = (), writes: Sequence[Location] = ()) -> None:
    """Refuse local paths that another node cannot see. A folder to write is tested with a passing file."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    others = [node for node in live_nodes() if node["NodeID"] != ray.get_runtime_context().get_node_id()]
    if not others or not any(place.is_local for place in (*reads, *writes)):
        return
    with ExitStack() as stack:
        probes = {place.path: place for place in reads if place.is_local}
        for place in (place for place in writes if place.is_local):
            nearest = next(folder for folder in (Path(place.path), *Path(place.path).parents) if folder.is_dir())
            probe = Location.of(nearest) / f".mcmot-{uuid.uuid4().hex}"
            probe.write_bytes(b"")
            stack.callback(probe.delete)
            probes[probe.path] = place
        missing = ray.remote(num_cpus=0)(lambda paths: [path for path in paths if not Path(path).exists()])
        strategies = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) for node in others]
        answers = ray.get([missing.options(scheduling_strategy=own).remote(list(probes)) for own in strategies])
    for node, paths in zip(others, answers, strict=True):
        if paths:
            raise not_shared(probes[paths[0]], node["NodeManagerAddress"])


def spread(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    on_ray: bool,
    address: str | None = None,
    reads: Sequence[Location] = (),
) -> Generator[Result, None, None]:
    """`work` on each item, in order: on Ray, or else in this process.

    Few items and results wait at any time, so memory does not grow with their number.
    """
    if not on_ray:
        yield from map(work, items)
        return
    with ray_session(address):
        import ray

        check_shared(reads=reads)
        # Where no node has or can get a CPU, asking for one would wait for ever.
        cpus = int(can_have("CPU"))
        remote, shared = ray.remote(num_cpus=cpus, scheduling_strategy="SPREAD")(_call), ray.put(work)
        flying = deque[Any]()
        for item in items:
            flying.append(remote.remote(shared, item))
            while len(flying) > min(2 * ray.cluster_resources().get("CPU", 1), _MOST_FLYING):
                yield _result(flying.popleft(), cpus)
        while flying:
            yield _result(flying.popleft(), cpus)


def _call(work: Callable[[Item], Result], item: Item) -> Result:
    return work(item)


def _result(task: Any, cpus: int) -> Any:
    import ray

    vacancy = Vacancy("CPU")
    while cpus and not ray.wait([task], timeout=1)[0]:
        vacancy.check()
    try:
        return ray.get(task)
    except McmotError as error:
        raise getattr(error, "cause", error) from None
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError, ray.exceptions.NodeDiedError) as error:
        raise McmotError(
            f"A Ray worker died on each try ({type(error).__name__}). If it ran out of memory, use larger nodes or "
            "shorter recordings."
        ) from error
