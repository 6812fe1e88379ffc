"""Where extraction's work runs: in this process when it is small, else on Ray."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

import cv2

from mcmot.errors import McmotError
from mcmot.extraction.attempts import attempt
from mcmot.extraction.placement import place
from mcmot.extraction.probe import Probe
from mcmot.extraction.tasks import Job, Outcome, ShardTask
from mcmot.extraction.worker import ShardWorker
from mcmot.footage.clips import Clip
from mcmot.footage.sampling import SHARD_FRAMES
from mcmot.runtime.cluster import (
    autoscaler_nodes,
    can_have,
    check_shared,
    live_nodes,
    named_cluster,
    ray_is_running,
    ray_session,
    spread,
)
from mcmot.runtime.progress import progress_bar

log = logging.getLogger(__name__)

# Less work than this ends before Ray would have started.
_IN_PROCESS_FRAMES = 2 * SHARD_FRAMES
_IN_PROCESS_BYTES = 2**31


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

    @property
    def _has_cluster(self) -> bool:
        return named_cluster(self.address) is not None or ray_is_running()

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
        is_large = sum(clip.files[0].size for clip in clips if not clip.image_frames) > _IN_PROCESS_BYTES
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
        frames = {task.key: task.frame_count for task in tasks}
        in_process = sum(frames.values()) <= _IN_PROCESS_FRAMES and self.actors is None and not self._has_cluster
        with progress_bar("Extracting", sum(frames.values()), "frames") as advance:
            for outcome in self._here(tasks, advance) if in_process else self._on_ray(tasks):
                if outcome.fatal:
                    cause = outcome.fatal + ("" if outcome.fatal.endswith((".", "?")) else ".")
                    raise McmotError(f"{cause} Finished shards are kept, and the same command resumes.")
                yield outcome
                advance(0 if in_process else frames[outcome.key])

    def _here(self, tasks: Sequence[ShardTask], advance: Callable[[int], None]) -> Iterator[Outcome]:
        worker = ShardWorker(self.job, cv2.getNumberOfCPUs())
        return (attempt(partial(worker, task, advance), task.key) for task in tasks)

    def _on_ray(self, tasks: Sequence[ShardTask]) -> Iterator[Outcome]:
        self._start_ray()
        from mcmot.extraction.pool import run_on_ray

        on_gpu = self.job.device == "cuda" or (self.job.device == "auto" and can_have("GPU"))
        live = [node["Resources"] for node in live_nodes()]
        placement = place(live, autoscaler_nodes(), on_gpu, self.actors, len(tasks))
        each = f"{placement.cpus:g} CPU" + (f" and {placement.gpus:g} GPU" if placement.gpus else "")
        log.info(f"Ray Data: {len(tasks):,} shard(s) on {placement.actors} actor(s) with {each} each.")
        # The pool must stop before Ray does, however the job ends.
        return self.stack.enter_context(closing(run_on_ray(self.job, tasks, placement, self.wait_seconds)))
