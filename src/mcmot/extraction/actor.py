"""What runs in each actor of the pool: a shard's work, and what to do when it goes wrong."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import ray
from ray import cloudpickle

from mcmot.errors import McmotError
from mcmot.extraction.attempts import attempt
from mcmot.extraction.retries import MAX_ATTEMPTS
from mcmot.extraction.tasks import Job, Outcome, ShardTask
from mcmot.extraction.worker import ShardWorker
from mcmot.runtime.cluster import not_shared

_PAUSE_SECONDS = 5


class ShardActor:
    """Takes a batch of one descriptor, and answers with its outcome."""

    def __init__(self, job: Job, cores: int, model_files: Sequence[Any], retries: Any) -> None:
        self._job, self._cores, self._model_files, self._retries = job, cores, model_files, retries
        self._worker: ShardWorker | None = None

    def __call__(self, batch: dict[str, np.ndarray]) -> dict[str, list[str]]:
        task = cloudpickle.loads(bytes.fromhex(batch["task"][0]))
        outcome = self._attempt(task)
        if not (self._job.store.folder.is_local and task.location.is_local):  # Object stores come back.
            for pause in range(1, MAX_ATTEMPTS):
                if outcome.failure or outcome.fatal:
                    time.sleep(pause * _PAUSE_SECONDS)
                    outcome = self._attempt(task)
        outcome = outcome._replace(node=ray.get_runtime_context().get_node_id())
        return {name: [value] for name, value in outcome._asdict().items()}

    def _attempt(self, task: ShardTask) -> Outcome:
        try:
            worker = self._worker = self._worker or self._load(task)
        except Exception as error:  # No shard is to blame, so no other would fare better.
            cause = error if isinstance(error, McmotError) else f"A worker cannot load the models: {error!r}."
            return Outcome(task.key, fatal=str(cause))
        if not ray.get(self._retries.may_start.remote(task.key)):
            return Outcome(task.key, failure=f"Its worker died {MAX_ATTEMPTS} times.")
        try:
            return attempt(partial(worker, task), task.key)
        finally:
            self._retries.ended.remote(task.key)

    def _load(self, task: ShardTask) -> ShardWorker:
        for place in (self._job.store.folder, task.location.parent):  # This node may have joined after the check.
            if place.is_local and not place.exists():
                raise not_shared(place, ray.util.get_node_ip_address())
        step = f"loading for {task.key}"
        if not ray.get(self._retries.may_start.remote(step)):
            raise McmotError(
                f"A worker died {MAX_ATTEMPTS} times while it loaded the models. Has it too little memory?"
            )
        try:
            for weights, files in zip(self._job.models, self._model_files, strict=True):
                if not weights.is_here():
                    weights.install(ray.get(files))
            return ShardWorker(self._job, self._cores)
        finally:
            self._retries.ended.remote(step)
