"""Keeping one shard's error from ending the run."""

from collections.abc import Callable

from mcmot.errors import DamagedError, McmotError
from mcmot.extraction.retries import MAX_ATTEMPTS
from mcmot.extraction.tasks import Outcome


def attempt(work: Callable[[], Outcome], key: str) -> Outcome:
    """A store that cannot be reached or written stops the run. Any other error costs this shard, after a few tries."""
    for _ in range(MAX_ATTEMPTS):
        try:
            return work()
        except DamagedError as error:
            return Outcome(key, failure=f"{error} Run `mcmot store verify`.")
        except McmotError as error:
            return Outcome(key, fatal=str(error))
        except Exception as error:  # Decoders and networks can raise anything, and a GPU can run out of memory.
            cause = f"{type(error).__name__}: {error}".partition("\n")[0]
    return Outcome(key, failure=f"It failed {MAX_ATTEMPTS} times ({cause}).")
