"""One function over many items, as Ray tasks."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any, TypeVar

from mcmot.errors import McmotError
from mcmot.io.locations import Location
from mcmot.runtime.cluster import ray_session
from mcmot.runtime.nodes import (
    Nodes,
    Vacancy,
    autoscaler_nodes,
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


def spread(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    on_ray: bool,
    address: str | None = None,
    reads: Sequence[Location] = (),
    cores: int = 1,
    gpu: bool = False,
    wait_seconds: float | None = None,
) -> Generator[Result, None, None]:
    """`work` on each item, in order: on Ray, or else in this process.

    Each call gets `cores`, as far as a node has them, and with `gpu` a whole GPU where the cluster has or can get any.
    `reserved` tells it which. Few items and results wait at any time, so memory does not grow with their number.
    """
    if not on_ray:
        yield from map(work, items)
        return
    with ray_session(address):
        import ray

        check_shared(reads=reads)
        gpu, possible = gpu and can_have("GPU"), autoscaler_nodes()
        # Asking for more cores than any node has would wait for ever.
        cores = min(cores, max(map(int, _cores_a_call([*_live_resources(), *possible], gpu)), default=0))
        where = {"num_gpus": 1} if gpu else {"scheduling_strategy": "SPREAD", **away_from(gpu_nodes_to_spare())}
        remote, shared = ray.remote(num_cpus=cores, **where)(_call), ray.put(work)
        vacancy = Vacancy("GPU" if gpu else "CPU", wait_seconds) if gpu or cores else None
        flying = deque[Any]()
        for item in items:
            flying.append(remote.remote(shared, item))
            while len(flying) >= most_flying(_live_resources(), possible, cores, gpu):
                yield _result(flying.popleft(), vacancy)
        while flying:
            yield _result(flying.popleft(), vacancy)


def reserved() -> tuple[int, bool]:
    """Inside a call that `spread` runs on Ray: its cores, and whether it has a GPU."""
    import ray

    given = ray.get_runtime_context().get_assigned_resources()
    return max(1, int(given.get("CPU", 1))), bool(given.get("GPU"))


def most_flying(live: Nodes, possible: Nodes, cores: int, gpu: bool) -> int:
    """Waiting calls make an autoscaler start nodes, so CPU work never asks for more than the CPU nodes can hold."""

    def room(nodes: Nodes) -> int:
        return int(sum(node.get("GPU", 0) if gpu else node.get("CPU", 0) // max(cores, 1) for node in nodes))

    limit = (0 if gpu else room(without_gpus(possible))) or _MOST_FLYING
    return min(2 * max(room(live), 1) + 1, limit, _MOST_FLYING)


def _live_resources() -> Nodes:
    return [node["Resources"] for node in live_nodes()]


def _cores_a_call(nodes: Nodes, gpu: bool) -> list[float]:
    if gpu:
        return [node.get("CPU", 0) / node["GPU"] for node in nodes if node.get("GPU")]
    return [node["CPU"] for node in without_gpus(nodes) if node.get("CPU")] or [node.get("CPU", 0) for node in nodes]


def _call(work: Callable[[Item], Result], item: Item) -> Result:
    return work(item)


def _result(task: Any, vacancy: Vacancy | None) -> Any:
    import ray

    while vacancy and not ray.wait([task], timeout=1)[0]:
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
