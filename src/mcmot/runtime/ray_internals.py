"""Every private name of Ray that mcmot uses. `tests/runtime/test_ray_internals.py` holds Ray to them."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

from mcmot.runtime.environment import variables


@contextmanager
def starting_for_this_machine_alone() -> Iterator[None]:
    """Around `ray.init`: listen on loopback only, and start no process that one machine can do without."""
    with (
        # Ray reads this switch once, on import. The calling program may have imported it, or may join a cluster later.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # The dashboard starts even when told not to, and asks cloud metadata addresses. No setting stops that.
        patch("ray._private.node.Node.start_api_server"),
        patch("ray._private.node.Node.start_monitor"),
        patch("ray._private.node.Node.start_log_monitor"),
    ):
        yield


@contextmanager
def relaying_no_notices() -> Iterator[None]:
    """Around `ray.init`: Ray prints a paragraph for each worker that dies, which mcmot handles and reports itself."""
    with patch("ray._private.worker.listen_error_messages"):
        yield


def reload_token() -> None:
    """Ray keeps the first token that it reads for the life of the process."""
    from ray._raylet import AuthenticationTokenLoader

    AuthenticationTokenLoader.instance().reset_cache()


def started_by_this_process() -> bool:
    import ray

    return ray._private.worker._global_node.is_head()


@contextmanager
def fixed_size_data_job(name: str) -> Iterator[None]:
    """Around the run of the dataset of this name: it asks for no nodes beyond its actors' own, and is stopped after.

    Ray Data asks for more of any resource that is well used, even for a pool that cannot grow. And it has no public way
    to stop a job that has given no batch yet, which would keep its actors.
    """
    from ray.data._internal import cluster_autoscaler
    from ray.data._internal.execution.streaming_executor import StreamingExecutor

    never_grows = partial(cluster_autoscaler.DefaultClusterAutoscalerV2, cluster_scaling_up_util_threshold=math.inf)
    with (
        variables({"RAY_DATA_CLUSTER_AUTOSCALER": "V2"}),
        patch.object(cluster_autoscaler, "DefaultClusterAutoscalerV2", never_grows),
    ):
        try:
            yield
        finally:
            for thread in threading.enumerate():
                if isinstance(thread, StreamingExecutor) and name in thread.name:
                    thread.shutdown(force=True)
