"""The Ray Data job: one pool of actors over shard descriptors."""

import logging
import os
import queue
import threading
import uuid
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any

import ray
from ray import cloudpickle
from ray.data import ActorPoolStrategy
from ray.data._internal.execution.streaming_executor import StreamingExecutor

from mcmot.extraction.actor import ShardActor
from mcmot.extraction.placement import Placement
from mcmot.extraction.retries import MAX_ATTEMPTS, Retries
from mcmot.extraction.tasks import Job, Outcome, ShardTask
from mcmot.runtime.cluster import Vacancy, on_this_node


def run_on_ray(
    job: Job, tasks: Sequence[ShardTask], placement: Placement, wait_seconds: float | None
) -> Generator[Outcome, None, None]:
    """Each task's outcome, as it ends."""
    # Else Ray Data starts an actor to collect usage figures, and asks a Prometheus server on this machine for more.
    os.environ["RAY_DATA_USAGE_DISABLED"] = "1"
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    on_driver = on_this_node()
    retries = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1, scheduling_strategy=on_driver)(
        Retries
    ).remote()
    model_files = [ray.put(weights.contents()) for weights in job.models]
    items = [{"task": cloudpickle.dumps(task).hex()} for task in tasks]
    descriptors = ray.data.from_items(items, override_num_blocks=len(items))
    descriptors.context.enable_progress_bars = descriptors.context.print_on_execution_start = False
    # By default, a node that vanishes while its actors start ends the job.
    descriptors.context.max_consecutive_actor_init_deaths = MAX_ATTEMPTS * placement.actors
    results = descriptors.map_batches(
        ShardActor,
        batch_size=1,
        fn_constructor_args=(job, placement.cores, model_files, retries),
        compute=ActorPoolStrategy(size=placement.actors, max_tasks_in_flight_per_actor=1),
        num_cpus=placement.cpus,
        num_gpus=placement.gpus,
    )
    name = f"mcmot-extract-{uuid.uuid4().hex[:8]}"
    results.set_name(name)
    batches = results.iter_batches(batch_size=None, prefetch_batches=0)
    try:
        for batch in _while_staffed(batches, Vacancy("GPU" if placement.gpus else "CPU", wait_seconds)):
            rows = zip(*(batch[field] for field in Outcome._fields), strict=True)
            yield from (Outcome(*map(str, row)) for row in rows)
    finally:
        # Ray Data has no public way to stop a job that has given no batch yet; left alone, it would keep its actors.
        for thread in threading.enumerate():
            if isinstance(thread, StreamingExecutor) and name in thread.name:
                thread.shutdown(force=True)


def _while_staffed(batches: Iterable[Any], vacancy: Vacancy) -> Iterator[Any]:
    """Pass the batches on, but give up once the cluster has been without a worker for too long."""
    arrivals: queue.Queue[Any] = queue.Queue()

    def forward() -> None:
        try:
            for batch in batches:
                arrivals.put(batch)
            arrivals.put(None)
        except BaseException as error:
            arrivals.put(error)

    threading.Thread(target=forward, daemon=True).start()
    while True:
        try:
            arrival = arrivals.get(timeout=1)
        except queue.Empty:
            vacancy.check()
            continue
        if isinstance(arrival, BaseException):
            raise arrival
        if arrival is None:
            return
        yield arrival
