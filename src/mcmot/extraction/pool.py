"""The Ray Data job: one pool of actors over shard descriptors, started anew where a device keeps failing."""

import logging
import os
import queue
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import ray
from ray import cloudpickle
from ray.data import ActorPoolStrategy

from mcmot.extraction.actor import ShardActor
from mcmot.extraction.ledger import Device, Ledger
from mcmot.extraction.placement import Placement, place
from mcmot.extraction.retries import MAX_ATTEMPTS
from mcmot.extraction.tasks import Job, Outcome, ShardTask
from mcmot.models.gpu import DeviceError
from mcmot.runtime.nodes import Vacancy, autoscaler_nodes, away_from, gpu_nodes_to_spare, live_nodes, on_this_node
from mcmot.runtime.ray_internals import fixed_size_data_job

log = logging.getLogger(__name__)


def run_on_ray(
    job: Job, tasks: Sequence[ShardTask], actors: int | None, wait_seconds: float | None
) -> Generator[Outcome, None, None]:
    """Each task's outcome, as it ends. The job's device is `cuda` or `cpu`."""
    # Else Ray Data starts an actor to collect usage figures, and asks a Prometheus server on this machine for more.
    os.environ["RAY_DATA_USAGE_DISABLED"] = "1"
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    options = {"num_cpus": 0, "max_restarts": -1, "max_task_retries": -1, "scheduling_strategy": on_this_node()}
    ledger = ray.remote(**options)(Ledger).remote(MAX_ATTEMPTS)
    model_files = [ray.put(weights.contents()) for weights in job.models]
    left, condemned = {task.key: task for task in tasks}, dict[Device, str]()
    while True:
        placement, avoided = _arrange(job.device == "cuda", actors, len(left), condemned, len(left) < len(tasks))
        each = f"{placement.cpus:g} CPU" + (f" and {placement.gpus:g} GPU" if placement.gpus else "")
        log.info(f"Ray Data: {len(left):,} shard(s) on {placement.actors} actor(s) with {each} each.")
        arguments = (job, placement.cores, model_files, ledger)
        with closing(_one_pool(list(left.values()), placement, avoided, arguments, wait_seconds)) as outcomes:
            for outcome in outcomes:
                del left[outcome.key]
                yield outcome
        if not left:
            return
        for device, fault in ray.get(ledger.condemned.remote()).items():
            if device not in condemned:
                log.warning(f"{device} keeps failing, and gets no more work. {fault}")
                condemned[device] = fault
        ray.get(ledger.new_pool.remote())


def _arrange(
    on_gpu: bool, actors: int | None, tasks: int, condemned: Mapping[Device, str], has_progress: bool
) -> tuple[Placement, list[str]]:
    """The pool, and the nodes that it avoids. Refuses where no device is left to try."""
    resource, bad = "GPU" if on_gpu else "CPU", Counter(device.node for device in condemned)
    live = {node["NodeID"]: node["Resources"] for node in live_nodes()}
    avoided = [node for node in bad if node in live and bad[node] >= (live[node]["GPU"] if on_gpu else 1)]
    avoided += [] if on_gpu else gpu_nodes_to_spare()
    usable, possible = {node: own for node, own in live.items() if node not in avoided}, autoscaler_nodes()
    # Nodes from one image fail alike, so an autoscaler is not asked for one after another.
    may_come = any(node.get(resource) for node in possible) and (has_progress or len(bad) < MAX_ATTEMPTS)
    if condemned and not may_come and not any(node.get(resource) for node in usable.values()):
        device, fault = next(iter(condemned.items()))
        raise DeviceError(f"No working device is left. {device}: {fault} Finished shards are kept.")
    placement = place(list(usable.values()), possible, on_gpu, actors, tasks)
    idle = sum(bad[node] for node in usable) * int(1 / placement.gpus) if on_gpu else 0  # They occupy the bad GPUs.
    return placement._replace(actors=placement.actors + idle), avoided


def _one_pool(
    tasks: Sequence[ShardTask],
    placement: Placement,
    avoided: Sequence[str],
    arguments: tuple[Any, ...],
    wait_seconds: float | None,
) -> Generator[Outcome, None, None]:
    """Ends early where an actor is stuck. `arguments` are each actor's, with the ledger last."""
    items = [{"task": cloudpickle.dumps(task).hex()} for task in tasks]
    descriptors = ray.data.from_items(items, override_num_blocks=len(items))
    descriptors.context.enable_progress_bars = descriptors.context.print_on_execution_start = False
    # By default, a node that vanishes while its actors start ends the job.
    descriptors.context.max_consecutive_actor_init_deaths = MAX_ATTEMPTS * placement.actors
    results = descriptors.map_batches(
        ShardActor,
        batch_size=1,
        fn_constructor_args=arguments,
        compute=ActorPoolStrategy(size=placement.actors, max_tasks_in_flight_per_actor=1),
        num_cpus=placement.cpus,
        num_gpus=placement.gpus,
        **away_from(avoided, on_gpu=bool(placement.gpus)),
    )
    name, vacancy = f"mcmot-extract-{uuid.uuid4().hex[:8]}", Vacancy("GPU" if placement.gpus else "CPU", wait_seconds)
    results.set_name(name)

    def goes_on() -> bool:
        vacancy.check()
        return not ray.get(arguments[-1].is_stuck.remote())

    with fixed_size_data_job(name):
        for batch in _while(goes_on, results.iter_batches(batch_size=None, prefetch_batches=0)):
            rows = zip(*(batch[field] for field in Outcome._fields), strict=True)
            yield from (Outcome(*map(str, row)) for row in rows)


def _while(goes_on: Callable[[], bool], batches: Iterable[Any]) -> Iterator[Any]:
    """Pass the batches on, and ask after each of them and each idle second whether to go on."""
    arrivals: queue.Queue[Any] = queue.Queue()

    def forward() -> None:
        try:
            for batch in batches:
                arrivals.put(batch)
            arrivals.put(None)
        except BaseException as error:
            arrivals.put(error)

    threading.Thread(target=forward, daemon=True).start()
    while goes_on():
        try:
            arrival = arrivals.get(timeout=1)
        except queue.Empty:
            continue
        if isinstance(arrival, BaseException):
            raise arrival
        if arrival is None:
            return
        yield arrival
