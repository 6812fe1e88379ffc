"""The one policy for a shard that fails."""

import time
from collections.abc import Callable

from mcmot.errors import DamagedError, McmotError
from mcmot.extraction.tasks import Job, Outcome, ShardTask
from mcmot.models.gpu import DeviceError, is_device_fault

MAX_ATTEMPTS = 3

_PAUSE_SECONDS = 5


def attempt(work: Callable[[], Outcome], job: Job, task: ShardTask) -> Outcome:
    """Try a shard up to `MAX_ATTEMPTS` times.

    A store that cannot be written stops the run, and any other error costs this shard. Storage is tried again only
    where it is remote, after a pause. A fault of the device is not the shard's, so it is raised as a `DeviceError`.
    """
    is_remote = not (job.store.folder.is_local and task.location.is_local)
    for earlier in range(MAX_ATTEMPTS):
        time.sleep(earlier * _PAUSE_SECONDS * is_remote)
        try:
            outcome = work()
        except DamagedError as error:
            return Outcome(task.key, failure=f"{error} Run `mcmot store verify`.")
        except Exception as error:  # Decoders and networks can raise anything, and a GPU can run out of memory.
            if is_device_fault(error):
                raise DeviceError(first_line(error)) from error
            if not isinstance(error, McmotError):
                outcome = Outcome(task.key, failure=f"It failed {MAX_ATTEMPTS} times ({first_line(error)}).")
                continue
            outcome = Outcome(task.key, fatal=str(error))
        if not (is_remote and (outcome.failure or outcome.fatal)):
            break
    return outcome


def first_line(error: Exception) -> str:
    return str(error) if isinstance(error, McmotError) else f"{type(error).__name__}: {error}".partition("\n")[0]
