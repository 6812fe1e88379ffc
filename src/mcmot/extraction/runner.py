"""Where extraction's work runs: on the cluster if there is one, else in this process until Ray would pay."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial

import cv2

from mcmot.errors import McmotError
from mcmot.extraction.placement import ACTORS_A_GPU, is_worth_ray
from mcmot.extraction.probe import Probe
from mcmot.extraction.retries import attempt
from mcmot.extraction.tasks import Job, Outcome, ShardTask
from mcmot.extraction.worker import ShardWorker
from mcmot.footage.clips import Clip
from mcmot.models.engine import can_use_gpu, gpu_count
from mcmot.models.gpu import DeviceError, is_device_fault
from mcmot.runtime.cluster import has_cluster, ray_session
from mcmot.runtime.nodes import can_have, check_shared
from mcmot.runtime.progress import progress_bar
from mcmot.runtime.spreading import Item, Result, reserved, spread

log = logging.getLogger(__name__)

# Less video than this is indexed before Ray would have started, or before a cluster would have shared it out.
_WORTH_RAY_BYTES = 2**35
_WORTH_A_CLUSTER_BYTES = 2**31
# A shorter timing says too little about the rest of a job.
_TIMED_SECONDS = 3
# Teaching a student gains little from more.
_CORES_A_CAMERA = 4


@dataclass
class Runner:
    """Starts Ray on first need, and ends it with `stack`."""

    job: Job
    clips: Sequence[Clip]
    actors: int | None
    address: str | None
    wait_seconds: float | None
    stack: ExitStack
    _started: bool = False

    def __post_init__(self) -> None:
        self._has_cluster = has_cluster(self.address)

    def _start_ray(self) -> None:
        """Refuses, before anything is written, a job that this cluster could never do."""
        if not self._started:
            self.stack.enter_context(ray_session(self.address, max(self.actors or 0, cv2.getNumberOfCPUs())))
            one_of_each_folder = {clip.location.parent: clip.location for clip in self.clips}
            check_shared(reads=list(one_of_each_folder.values()), writes=[self.job.store.folder])
            if self.job.device == "cuda" and self.wait_seconds is None and not can_have("GPU"):
                raise McmotError(
                    "--device cuda: the cluster has no GPU and its autoscaler offers none. "
                    "Use --device cpu, or give --wait-seconds if a GPU node is on its way."
                )
            self._started = True

    def probe(self, one: Callable[[Clip, str], Probe], clips: Sequence[Clip], keys: Sequence[str]) -> Iterable[Probe]:
        """Indexing reads each video once, so a cluster shares an archive's out."""
        size = sum(clip.files[0].size for clip in clips if not clip.image_frames)
        is_large = size > (_WORTH_A_CLUSTER_BYTES if self._has_cluster else _WORTH_RAY_BYTES)
        if is_large or (clips and self._has_cluster):
            self._start_ray()
        if not is_large:
            with ThreadPoolExecutor(1 if all(clip.location.is_local for clip in clips) else 8) as pool:
                return list(pool.map(one, clips, keys))
        probes = []
        with progress_bar("Indexing", len(clips), "files") as advance:
            for probe in spread(lambda pair: one(*pair), zip(clips, keys, strict=True), on_ray=True):
                probes.append(probe)
                advance(1)
        return probes

    def run(self, tasks: Sequence[ShardTask]) -> Iterator[Outcome]:
        """Each task's outcome, as it ends."""
        with progress_bar("Extracting", sum(task.frame_count for task in tasks), "frames") as advance:
            done = 0
            if self.actors is None and not self._has_cluster:
                for outcome in self._here(tasks, advance):
                    done += 1
                    yield _unless_fatal(outcome)
            frames = {task.key: task.frame_count for task in tasks[done:]}
            for outcome in self._on_ray(tasks[done:]) if frames else ():
                yield _unless_fatal(outcome)
                advance(frames[outcome.key])

    def shares_out(self, cameras: int) -> bool:
        """Whether work on so many cameras goes to Ray: on a cluster, or on a machine with room for several at once."""
        room = self._gpus_here() or cv2.getNumberOfCPUs() // _CORES_A_CAMERA
        return self._has_cluster or min(cameras, room) > 1

    def each(
        self, work: Callable[[Item, str, int], Result], items: Sequence[Item], *, on_ray: bool
    ) -> Iterator[Result]:
        """`work` on each camera, in order. It is told its device and its cores."""
        if not on_ray:
            return (work(item, self.job.device, cv2.getNumberOfCPUs()) for item in items)
        self._start_ray()
        told, gpu = partial(_with_reserved, work), self._uses_gpus()
        return spread(
            told,
            items,
            on_ray=True,
            cores=_CORES_A_CAMERA,
            gpu=gpu,
            is_device_fault=is_device_fault,
            wait_seconds=self.wait_seconds,
        )

    def _uses_gpus(self) -> bool:
        if self._has_cluster:
            return can_use_gpu(self.job.detector, self.job.device) and (self.job.device == "cuda" or can_have("GPU"))
        return self._gpus_here() > 0  # Ray also counts a card that torch cannot use.

    def _gpus_here(self) -> int:
        return gpu_count() if can_use_gpu(self.job.detector, self.job.device) else 0

    def _here(self, tasks: Sequence[ShardTask], advance: Callable[[int], None]) -> Iterator[Outcome]:
        """The first tasks, timed, for as long as the rest is not worth Ray."""
        cores, gpus, left = cv2.getNumberOfCPUs(), self._gpus_here(), sum(task.frame_count for task in tasks)
        worker, frames = ShardWorker(self.job, cores), 0
        for number, task in enumerate(tasks):
            try:
                outcome = attempt(partial(worker, task, advance), self.job, task)
            except DeviceError as fault:  # It lasts as long as this process, so actors do the rest.
                log.warning(f"The device failed ({fault}). Going on in new processes.")
                return
            yield outcome
            left -= task.frame_count
            if number == 0:  # It paid for compiling the networks.
                began, cpu_began = time.monotonic(), time.process_time()
                continue
            frames, seconds = frames + task.frame_count, time.monotonic() - began
            used = 1 / (ACTORS_A_GPU * gpus) if gpus else (time.process_time() - cpu_began) / max(cores * seconds, 1e-9)
            if seconds > _TIMED_SECONDS and is_worth_ray(left * seconds / frames, used):
                return

    def _on_ray(self, tasks: Sequence[ShardTask]) -> Iterator[Outcome]:
        self._start_ray()
        from mcmot.extraction.pool import run_on_ray

        job = replace(self.job, device="cuda" if self._uses_gpus() else "cpu")
        # The pool must stop before Ray does, however the job ends.
        return self.stack.enter_context(closing(run_on_ray(job, tasks, self.actors, self.wait_seconds)))


def _with_reserved(work: Callable[[Item, str, int], Result], item: Item) -> Result:
    cores, has_gpu = reserved()
    return work(item, "cuda" if has_gpu else "cpu", cores)


def _unless_fatal(outcome: Outcome) -> Outcome:
    if outcome.fatal:
        cause = outcome.fatal + ("" if outcome.fatal.endswith((".", "?")) else ".")
        raise McmotError(f"{cause} Finished shards are kept, and the same command resumes.")
    return outcome
