"""The Ray tasks of `spread` that are under way."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from mcmot.errors import McmotError
from mcmot.runtime.nodes import Vacancy, autoscaler_nodes, live_nodes

log = logging.getLogger(__name__)

_MOST_GPUS_TRIED = 3

IsFault = Callable[[BaseException], bool]


@dataclass
class _Call:
    item: Any
    task: Any  # None once it has ended
    result: Any = None
    faults: int = 0


@dataclass(frozen=True)
class _Fault:
    text: str


class Calls:
    """Gives results in the order of the items. A task whose GPU failed stays on it, so that no other is put there."""

    def __init__(
        self, work: Callable[[Any], Any], options: Mapping[str, Any], vacancy: Vacancy | None, is_fault: IsFault | None
    ) -> None:
        import ray

        remote, shared = ray.remote(**options)(_call), ray.put(work)
        self._start = lambda item: remote.remote(shared, item, is_fault)
        self._vacancy, self._flying, self._occupying = vacancy, deque[_Call](), list[Any]()

    def __len__(self) -> int:
        return len(self._flying)

    def add(self, item: Any) -> None:
        self._flying.append(_Call(item, self._start(item)))

    def next_result(self) -> Any:
        import ray

        while self._flying[0].task is not None:
            running = {call.task: call for call in self._flying if call.task is not None}
            for task in ray.wait(list(running), timeout=1)[0]:
                self._collect(running[task])
            if self._vacancy:
                self._vacancy.check()
        return self._flying.popleft().result

    def close(self) -> None:
        import ray

        for task in (*self._occupying, *(call.task for call in self._flying if call.task is not None)):
            ray.cancel(task, force=True)

    def _collect(self, call: _Call) -> None:
        answer = _answer(call.task)
        if not isinstance(answer, _Fault):
            call.item, call.task, call.result = None, None, answer
            return
        self._occupying.append(call.task)
        call.faults += 1
        clusters = ([node["Resources"] for node in live_nodes()], autoscaler_nodes())
        gpus = max(sum(node.get("GPU", 0) for node in nodes) for nodes in clusters)
        if call.faults == _MOST_GPUS_TRIED or len(self._occupying) >= gpus:
            raise McmotError(f"No working device is left. {answer.text}")
        log.warning(f"{answer.text} Its work goes to another GPU.")
        call.task = self._start(call.item)


def _call(work: Callable[[Any], Any], item: Any, is_fault: IsFault | None) -> Iterator[Any]:
    """A generator, so that it can tell of a fault and stay."""
    import ray

    try:
        yield work(item)
    except Exception as error:
        if not (is_fault and is_fault(error)):
            raise
        cause = str(error).partition("\n")[0].rstrip(".")
        yield _Fault(f"GPU {ray.get_gpu_ids()[0]} of node {ray.util.get_node_ip_address()}: {cause}.")
        threading.Event().wait()


def _answer(task: Any) -> Any:
    import ray

    try:
        return ray.get(next(task))
    except McmotError as error:
        raise getattr(error, "cause", error) from None
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError, ray.exceptions.NodeDiedError) as error:
        raise McmotError(
            f"A Ray worker died on each try ({type(error).__name__}). If it ran out of memory, use larger nodes or "
            "shorter recordings."
        ) from error
