"""Where a training runs: in this process, or on Ray Train's workers."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cv2
import torch

from mcmot.errors import McmotError
from mcmot.io.locations import Location
from mcmot.models.engine import check_device, gpu_count
from mcmot.models.gpu import check_gpu
from mcmot.runtime.cluster import has_cluster, ray_session
from mcmot.runtime.nodes import Nodes, autoscaler_nodes, check_shared, live_nodes, on_this_node
from mcmot.training.folder import RAY_FOLDER, TrainingFolder
from mcmot.training.loop import WorkerContext, run_task
from mcmot.training.task import TrainingTask

log = logging.getLogger(__name__)

_CORES_A_GPU = 8
_RESTARTS = 3


@dataclass(frozen=True)
class WorkerGroup:
    """The processes that train together."""

    workers: int
    on_gpu: bool
    cores: int  # of each worker
    on_ray: bool

    @property
    def loaders(self) -> int:
        """On a CPU, the network needs the cores more than the data does."""
        return max(0, min(self.cores, _CORES_A_GPU) - 1) if self.on_gpu else 0

    def train(self, task: TrainingTask, folder: TrainingFolder) -> None:
        device = "cuda" if self.on_gpu else "cpu"
        log.info(f"Training on {self.workers} {device} worker(s). Held out: {task.held_out}.")
        if self.on_ray:
            _train_on_ray(self, task, folder)
        else:
            run_task(task, folder, WorkerContext(torch.device(device), self.loaders, log.info))


@contextmanager
def gather_workers(device: str, workers: int | None, address: str | None, out: Location) -> Iterator[WorkerGroup]:
    """A worker for each GPU, or one on the CPU. Ray is used for several workers, or where a cluster is at hand."""
    is_local = not has_cluster(address)
    check_device(device, here=is_local)
    if workers is not None and workers < 1:
        raise McmotError("--workers must be at least 1.")
    gpus = gpu_count() if is_local and device != "cpu" else 0
    if is_local and (workers or gpus) <= 1:
        yield WorkerGroup(1, bool(gpus), cv2.getNumberOfCPUs(), on_ray=False)
        return
    if is_local and not gpus:  # Ray also counts a card that torch cannot use.
        device = "cpu"
    with ray_session(address):
        check_shared(writes=[out])
        yield plan_workers([node["Resources"] for node in live_nodes()], autoscaler_nodes(), device, workers)


def plan_workers(live: Nodes, possible: Nodes, device: str, workers: int | None) -> WorkerGroup:
    """`possible` holds every node of the cluster at its largest. By default no node is started but for a first GPU."""
    on_gpu = device == "cuda" or (device == "auto" and any(node.get("GPU") for node in (*live, *possible)))
    kind = "GPU" if on_gpu else "CPU"
    now, at_most = (int(sum(node.get(kind, 0) for node in nodes)) for nodes in (live, possible))
    workers = workers or (max(now, 1) if on_gpu else 1)
    if workers > (most := max(now, at_most)):
        raise McmotError(f"{workers} worker(s) need a {kind} each, but Ray has {most}. Check --workers and --device.")
    able = [node for node in (live if workers <= now else possible) if node.get(kind)]
    cores = min(int(node.get("CPU", 0) // (node["GPU"] if on_gpu else -(-workers // len(able)))) for node in able)
    return WorkerGroup(workers, on_gpu, min(cores, _CORES_A_GPU) if on_gpu else max(cores, 1), on_ray=True)


def _train_on_ray(group: WorkerGroup, task: TrainingTask, folder: TrainingFolder) -> None:
    """A worker that dies is replaced, and the group resumes from the folder."""
    import ray
    from ray.train import FailureConfig, RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer
    from ray.util.queue import Queue

    messages = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": on_this_node()})
    trainer = TorchTrainer(
        _work,
        train_loop_config={"group": group, "task": ray.put(task), "folder": folder, "messages": messages},
        scaling_config=ScalingConfig(
            num_workers=group.workers,
            use_gpu=group.on_gpu,
            resources_per_worker={"CPU": group.cores, "GPU": int(group.on_gpu)},
        ),
        run_config=RunConfig(
            storage_path=str(folder.folder / RAY_FOLDER), failure_config=FailureConfig(max_failures=_RESTARTS)
        ),
    )
    refusals: list[McmotError] = []

    def relay() -> None:
        for message in iter(messages.get, None):
            if isinstance(message, McmotError):
                refusals.append(message)
            else:
                log.info(message)

    listener = threading.Thread(target=relay, daemon=True)
    listener.start()
    failure = None
    try:
        trainer.fit()
    except ray.train.TrainingFailedError as error:
        failure = McmotError(f"The training's workers kept failing; the same command resumes. {error}")
    finally:
        messages.put(None)
        listener.join()
    if failure:
        raise refusals[-1] if refusals else failure


def _work(given: dict[str, Any]) -> None:
    import ray
    import ray.train.torch

    group, say, rank = given["group"], given["messages"].put, ray.train.get_context().get_world_rank()
    torch.set_num_threads(max(group.cores, 1))
    try:
        if group.on_gpu:
            check_gpu()
        context = WorkerContext(ray.train.torch.get_device(), group.loaders, say, rank, group.workers)
        run_task(ray.get(given["task"]), given["folder"], context)
    except McmotError as error:
        say(error)
        raise
