"""One function over many items, as Ray tasks."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from operator import length_hint
from typing import Any, TypeVar

from mcmot.io.locations import Location
from mcmot.runtime.calls import Calls
from mcmot.runtime.cluster import ray_session
from mcmot.runtime.nodes import (
    Nodes,
    Vacancy,
    autoscaler_nodes,
    await_free_gpu,
    away_from,
    can_have,
    check_shared,
    gpu_nodes_to_spare,
    live_nodes,
    without_gpus,
)

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_FLYING = 256
# A machine takes minutes to start.
_CALLS_A_NEW_GPU = 20


def spread(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    on_ray: bool,
    address: str | None = None,
    reads: Sequence[Location] = (),
    cores: int = 1,
    gpu: bool = False,
    is_device_fault: Callable[[BaseException], bool] | None = None,
    wait_seconds: float | None = None,
) -> Generator[Result, None, None]:
    """`work` on each item, in order: on Ray, or else in this process.

    Each call gets `cores`, as far as a node has them, and with `gpu` a whole GPU where the cluster has or can get any.
    `reserved` tells it which. A call that raises a device fault runs again on another GPU.
    Few items and results wait at any time, so memory does not grow with their number.
    """
    if not on_ray:
        yield from map(work, items)
        return
    with ray_session(address):
        check_shared(reads=reads)
        gpu, possible, count = gpu and can_have("GPU"), autoscaler_nodes(), length_hint(items)
        # Asking for more cores than any node has would wait for ever.
        cores = min(cores, max(map(int, _cores_a_call([*_live_resources(), *possible], gpu)), default=0))
        where: dict[str, Any] = {"num_gpus": 1}
        if not gpu:
            where = {"scheduling_strategy": "SPREAD", **away_from(gpu_nodes_to_spare(), on_gpu=False)}
        vacancy = Vacancy("GPU" if gpu else "CPU", wait_seconds) if gpu or cores else None
        with closing(Calls(work, {"num_cpus": cores, **where}, vacancy, is_device_fault if gpu else None)) as calls:
            for item in items:
                calls.add(item)
                while len(calls) >= most_flying(_live_resources(), possible, cores, gpu, count):
                    yield calls.next_result()
                    if gpu and possible and count < _CALLS_A_NEW_GPU * (len(calls) + 2):
                        await_free_gpu()
            while calls:
                yield calls.next_result()


def reserved() -> tuple[int, bool]:
    """Inside a call that `spread` runs on Ray: its cores, and whether it has a GPU."""
    import ray

    given = ray.get_runtime_context().get_assigned_resources()
    return max(1, int(given.get("CPU", 1))), bool(given.get("GPU"))


def most_flying(live: Nodes, possible: Nodes, cores: int, gpu: bool, count: int) -> int:
    """Waiting calls make an autoscaler start nodes.

    So CPU work never asks for more than the CPU nodes can hold, and `count` calls only for the GPUs they are worth.
    """

    def room(nodes: Nodes) -> int:
        return int(sum(node.get("GPU", 0) if gpu else node.get("CPU", 0) // max(cores, 1) for node in nodes))

    if gpu and possible:
        return min(max(room(live), count // _CALLS_A_NEW_GPU, 1), _MOST_FLYING)
    limit = room(without_gpus(possible)) or _MOST_FLYING
    return min(2 * max(room(live), 1) + 1, limit, _MOST_FLYING)


def _live_resources() -> Nodes:
    return [node["Resources"] for node in live_nodes()]


def _cores_a_call(nodes: Nodes, gpu: bool) -> list[float]:
    if gpu:
        return [node.get("CPU", 0) / node["GPU"] for node in nodes if node.get("GPU")]
    return [node["CPU"] for node in without_gpus(nodes) if node.get("CPU")] or [node.get("CPU", 0) for node in nodes]
