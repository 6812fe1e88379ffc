"""What runs in each actor of the pool: a shard's work, and what to do when it goes wrong."""

import os
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np
import ray
from ray import cloudpickle

from mcmot.errors import McmotError
from mcmot.extraction.ledger import Device
from mcmot.extraction.retries import MAX_ATTEMPTS, attempt, first_line
from mcmot.extraction.tasks import Job, Outcome, ShardTask
from mcmot.extraction.worker import ShardWorker
from mcmot.models.gpu import DeviceError, is_device_fault
from mcmot.runtime.nodes import not_shared


class ShardActor:
    """Takes a batch of one descriptor, and answers with its outcome. It gets none until its models are loaded."""

    def __init__(self, job: Job, cores: int, model_files: Sequence[Any], ledger: Any) -> None:
        context, address = ray.get_runtime_context(), ray.util.get_node_ip_address()
        self._job, self._ledger, self._name = job, ledger, context.get_actor_id()
        self._device = Device(context.get_node_id(), address, ",".join(map(str, ray.get_gpu_ids())))
        self._refusal, self._has_checked_paths = "", False
        if self._device in ray.get(ledger.condemned.remote()):
            threading.Event().wait()  # Ray cannot be told to avoid one GPU of a node, so this actor occupies it.
        try:
            self._worker = self._load(cores, model_files)
        except Exception as error:  # No shard is to blame, so no other would fare better.
            self._refusal = (
                str(error) if isinstance(error, McmotError) else f"A worker cannot load the models: {error!r}."
            )

    def __call__(self, batch: dict[str, np.ndarray]) -> dict[str, list[str]]:
        task = cloudpickle.loads(bytes.fromhex(batch["task"][0]))
        outcome = self._outcome(task)._replace(node=self._device.node)
        return {name: [value] for name, value in outcome._asdict().items()}

    def _load(self, cores: int, model_files: Sequence[Any]) -> ShardWorker:
        if not ray.get(self._ledger.may_start.remote(self._name)):
            raise McmotError(
                f"A worker died {MAX_ATTEMPTS} times while it loaded the models. Has it too little memory?"
            )
        try:
            for weights, files in zip(self._job.models, model_files, strict=True):
                if not weights.is_here():
                    weights.install(ray.get(files))
            return ShardWorker(self._job, cores)
        except Exception as error:
            if is_device_fault(error):
                self._leave(self._name, error)
            raise
        finally:
            self._ledger.ended.remote(self._name)

    def _outcome(self, task: ShardTask) -> Outcome:
        if refusal := self._refusal or self._unshared_path(task):
            return Outcome(task.key, fatal=refusal)
        if not ray.get(self._ledger.may_start.remote(task.key)):
            return Outcome(task.key, failure=f"Its worker died {MAX_ATTEMPTS} times.")
        try:
            outcome = attempt(partial(self._worker, task), self._job, task)
        except DeviceError as error:
            self._leave(task.key, error)
        self._ledger.ended.remote(task.key)
        if not (outcome.failure or outcome.fatal):
            self._ledger.finished.remote(self._name, self._device)
        return outcome

    def _unshared_path(self, task: ShardTask) -> str:
        """This node may have joined after the driver's check."""
        places = () if self._has_checked_paths else (self._job.store.folder, task.location.parent)
        self._has_checked_paths = True
        missing = (place for place in places if place.is_local and not place.exists())
        return next((str(not_shared(place, self._device.address)) for place in missing), "")

    def _leave(self, step: str, fault: Exception) -> NoReturn:
        """A device's fault lasts as long as its process. Ray starts a new one, which gets the same shard."""
        ray.get(self._ledger.faulted.remote(self._name, self._device, step, first_line(fault)))
        os._exit(1)
