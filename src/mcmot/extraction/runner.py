"""Where extraction's work runs: in this process when it is small, else on Ray."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import cv2

from mcmot.cluster import check_shared, named_cluster, ray_is_running, ray_session, spread
from mcmot.errors import McmotError
from mcmot.extraction.survey import Survey
from mcmot.extraction.tasks import Job, Outcome, ShardTask
from mcmot.extraction.worker import ShardWorker
from mcmot.footage.clips import Clip
from mcmot.footage.sampling import SHARD_FRAMES
from mcmot.progress import progress_bar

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
        if not self._started:
            self.stack.enter_context(ray_session(self.address, max(self.actors or 0, cv2.getNumberOfCPUs())))
            check_shared(reads=[self.clips[0].location, self.clips[-1].location], writes=[self.job.store.folder])
            self._started = True

    def survey(
        self, one: Callable[[Clip, str], Survey], clips: Sequence[Clip], keys: Sequence[str]
    ) -> Iterable[Survey]:
        """Indexing reads each video once, so a cluster shares an archive's out."""
        is_large = sum(clip.files[0].size for clip in clips if not clip.image_frames) > _IN_PROCESS_BYTES
        if is_large or (clips and self._has_cluster):
            self._start_ray()
        if not is_large:
            with ThreadPoolExecutor(1 if all(clip.location.is_local for clip in clips) else 8) as pool:
                return list(pool.map(one, clips, keys))
        surveys = []
        with progress_bar("Indexing", len(clips), "files") as advance:
            for survey in spread(lambda pair: one(*pair), list(zip(clips, keys, strict=True)), is_large=True):
                surveys.append(survey)
                advance(1)
        return surveys

    def run(self, tasks: Sequence[ShardTask]) -> dict[str, Outcome]:
        """Each task's outcome by its key."""
        frames = {task.key: task.frame_count for task in tasks}
        in_process = sum(frames.values()) <= _IN_PROCESS_FRAMES and self.actors is None and not self._has_cluster
        outcomes = {}
        with progress_bar("Extracting", sum(frames.values()), "frames") as advance:
            for outcome in self._here(tasks, advance) if in_process else self._on_ray(tasks):
                if outcome.fatal:
                    raise McmotError(f"{outcome.fatal} Finished shards are kept, and the same command resumes.")
                outcomes[outcome.key] = outcome
                advance(0 if in_process else frames[outcome.key])
        return outcomes

    def _here(self, tasks: Sequence[ShardTask], advance: Callable[[int], None]) -> Iterator[Outcome]:
        worker = ShardWorker(self.job, cv2.getNumberOfCPUs())
        return (worker(task, advance) for task in tasks)

    def _on_ray(self, tasks: Sequence[ShardTask]) -> Iterator[Outcome]:
        self._start_ray()
        from mcmot.extraction.pool import choose_placement, run_on_ray

        placement = choose_placement(self.job, self.actors, len(tasks), self.wait_seconds)
        each = f"{placement.cpus:g} CPU" + (f" and {placement.gpus:g} GPU" if placement.gpus else "")
        log.info(f"Ray Data: {len(tasks):,} shard(s) on {placement.actors} actor(s) with {each} each.")
        return run_on_ray(self.job, tasks, placement, self.wait_seconds)
