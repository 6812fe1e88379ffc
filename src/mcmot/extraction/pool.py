"""The Ray Data job: one pool of actors over shard descriptors."""

import logging
import queue
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import ray
from ray import cloudpickle
from ray.data import ActorPoolStrategy, DataContext
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mcmot.cluster import autoscaler_reach, live_nodes
from mcmot.errors import McmotError
from mcmot.extraction.placement import Placement, place
from mcmot.extraction.tasks import Job, Outcome, ShardTask
from mcmot.extraction.worker import ShardWorker

log = logging.getLogger(__name__)

MAX_TRIES = 3
DEFAULT_WAIT_SECONDS = 900


class _Tries:
    """Counts starts of each shard. Ray retries a task whose actor died without end, and does not tell the task."""

    def __init__(self) -> None:
        self._starts: Counter[str] = Counter()

    def start(self, key: str) -> int:
        self._starts[key] += 1
        return self._starts[key]


class ShardActor:
    """Takes a batch of one descriptor, and answers with its outcome."""

    def __init__(self, job: Job, cores: int, model_files: Sequence[Any], tries: Any) -> None:
        self._job, self._cores, self._model_files, self._tries = job, cores, model_files, tries
        self._worker: ShardWorker | None = None

    def __call__(self, batch: dict[str, np.ndarray]) -> dict[str, list[str]]:
        task = cloudpickle.loads(bytes.fromhex(batch["task"][0]))
        try:
            outcome = self._work(task)
        except McmotError as error:
            outcome = Outcome(task.key, fatal=str(error))
        outcome = outcome._replace(node=ray.get_runtime_context().get_node_id())
        return {name: [value] for name, value in outcome._asdict().items()}

    def _work(self, task: ShardTask) -> Outcome:
        if ray.get(self._tries.start.remote(task.key)) > MAX_TRIES:
            return Outcome(task.key, failure=f"Its worker died {MAX_TRIES} times.")
        if self._worker is None:
            if not self._job.store.exists():  # A node that joined after the check.
                raise McmotError(f"A worker cannot see the store {self._job.store.folder}. Use shared storage.")
            for weights, files in zip(self._job.models, self._model_files, strict=True):
                if not weights.is_here():
                    weights.install(ray.get(files))
            self._worker = ShardWorker(self._job, self._cores)
        return self._worker(task)


def choose_placement(job: Job, actors: int | None, tasks: int, wait_seconds: float | None) -> Placement:
    """GPUs when the cluster has any, or can bring any."""
    nodes, reach = [node["Resources"] for node in live_nodes()], autoscaler_reach()
    has_gpu = any(resources.get("GPU") for resources in (*nodes, reach))
    if job.device == "cuda" and not has_gpu and wait_seconds is None:
        raise McmotError(
            "--device cuda: the cluster has no GPU and its autoscaler offers none. "
            "Use --device cpu, or give --wait-seconds if a GPU node is on its way."
        )
    return place(nodes, reach, job.device == "cuda" or (job.device == "auto" and has_gpu), actors, tasks)


def run_on_ray(
    job: Job, tasks: Sequence[ShardTask], placement: Placement, wait_seconds: float | None
) -> Iterator[Outcome]:
    """Each task's outcome, as it ends."""
    context = DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    on_driver = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    tries = ray.remote(num_cpus=0, scheduling_strategy=on_driver)(_Tries).remote()
    model_files = [ray.put(weights.contents()) for weights in job.models]
    items = [{"task": cloudpickle.dumps(task).hex()} for task in tasks]
    results = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
        ShardActor,
        batch_size=1,
        fn_constructor_args=(job, placement.cores, model_files, tries),
        compute=ActorPoolStrategy(
            min_size=1, initial_size=placement.actors, max_size=placement.most, max_tasks_in_flight_per_actor=1
        ),
        num_cpus=placement.cpus,
        num_gpus=placement.gpus,
    )
    batches = results.iter_batches(batch_size=None, prefetch_batches=0)
    resource = "GPU" if placement.gpus else "CPU"
    for batch in _while_staffed(batches, resource, DEFAULT_WAIT_SECONDS if wait_seconds is None else wait_seconds):
        yield from (Outcome(*map(str, row)) for row in zip(*(batch[name] for name in Outcome._fields), strict=True))


def _while_staffed(batches: Any, resource: str, wait_seconds: float) -> Iterator[Any]:
    """Pass the batches on, but give up once the cluster has been without the resource for too long."""
    arrivals: queue.Queue[Any] = queue.Queue()

    def forward() -> None:
        try:
            for batch in batches:
                arrivals.put(batch)
            arrivals.put(None)
        except BaseException as error:
            arrivals.put(error)

    threading.Thread(target=forward, daemon=True).start()
    deadline = None
    while True:
        try:
            arrival = arrivals.get(timeout=1)
        except queue.Empty:
            if ray.cluster_resources().get(resource):
                deadline = None
            elif deadline is None:
                log.warning(f"Waiting up to {wait_seconds:g} s for a {resource} worker.")
                deadline = time.monotonic() + wait_seconds
            elif time.monotonic() > deadline:
                raise McmotError(
                    f"No {resource} worker joined within {wait_seconds:g} s. Finished shards are kept; "
                    "check the autoscaler's log, or raise --wait-seconds."
                ) from None
            continue
        if isinstance(arrival, BaseException):
            raise arrival
        if arrival is None:
            return
        yield arrival
