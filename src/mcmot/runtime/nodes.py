"""What a cluster has, what its autoscaler can bring, and what its nodes can see."""

import logging
import os
import time
import uuid
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from mcmot.config.documents import parse_yaml, read_yaml
from mcmot.errors import McmotError
from mcmot.io.locations import Location
from mcmot.runtime.ray_internals import started_by_this_process

log = logging.getLogger(__name__)

Nodes = Sequence[Mapping[str, float]]  # each node's resources

DEFAULT_WAIT_SECONDS = 900
GPU_LABEL = "mcmot-gpu"  # "yes" on the GPU node types of cluster.yaml and jobs/rayjob.yaml

_RELEASE_SECONDS = 30
_LAUNCHER_FILE = "~/ray_bootstrap_config.yaml"
_AUTOSCALER_VARIABLE = "MCMOT_AUTOSCALER"


def live_nodes() -> list[dict[str, Any]]:
    import ray

    return [node for node in ray.nodes() if node["Alive"]]


def on_this_node() -> Any:
    """The scheduling strategy that keeps an actor on the caller's node."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    return NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)


def away_from(node_ids: Collection[str], *, on_gpu: bool) -> dict[str, Any]:
    """The options that keep a task or an actor off these nodes, and CPU work from starting a GPU node."""
    selector = {"ray.io/node-id": f"!in({','.join(sorted(node_ids))})"} if node_ids else {}
    if not on_gpu and _has_cpu_nodes():
        selector[GPU_LABEL] = "!yes"
    return {"label_selector": selector} if selector else {}


def autoscaler_nodes() -> Nodes:
    """The resources of every node that the cluster has at its largest; nothing where that is not known.

    Ray's API does not tell them. They come from the cluster's YAML: the copy that `ray up` leaves on the head node, or
    under another launcher the text of MCMOT_AUTOSCALER.
    """
    if started_by_this_process():
        return []
    if text := os.environ.get(_AUTOSCALER_VARIABLE):
        return largest_cluster(parse_yaml(text.encode(), _AUTOSCALER_VARIABLE), _AUTOSCALER_VARIABLE)
    file = Location.of(_LAUNCHER_FILE)
    return largest_cluster(read_yaml(file), str(file)) if file.exists() else []


def largest_cluster(cluster: Mapping[str, Any], origin: str) -> Nodes:
    """From the launcher's keys `max_workers`, `head_node_type` and `available_node_types`."""
    try:
        kinds, limit = dict(cluster.get("available_node_types", {})), cluster.get("max_workers", 0)
        head = [kinds.pop(cluster["head_node_type"])] if kinds else []
        workers = [kind for kind in kinds.values() for _ in range(min(kind.get("max_workers", limit), limit))]
        workers.sort(key=lambda kind: -kind.get("resources", {}).get("GPU", 0))
        chosen = (*head, *workers[:limit])
        return [{name: float(amount) for name, amount in kind.get("resources", {}).items()} for kind in chosen]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise McmotError(f"{origin} does not describe node types as cluster.yaml does ({error!r}).") from error


def without_gpus(nodes: Nodes) -> Nodes:
    return [node for node in nodes if not node.get("GPU")]


def _has_cpu_nodes() -> bool:
    return any(node.get("CPU") for node in without_gpus(autoscaler_nodes()))


def gpu_nodes_to_spare() -> list[str]:
    """The GPU nodes that CPU work should leave alone, so that an autoscaler can let them go."""
    return [node["NodeID"] for node in live_nodes() if node["Resources"].get("GPU")] if _has_cpu_nodes() else []


def await_free_gpu() -> None:
    """A task's process holds its GPU for a moment after its end. A task that waited meanwhile would start a node."""
    import ray

    deadline = time.monotonic() + _RELEASE_SECONDS
    while ray.available_resources().get("GPU", 0) < 1 and time.monotonic() < deadline:
        time.sleep(0.2)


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
