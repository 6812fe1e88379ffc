"""Who is to blame when an actor ends: its shard or its device. It imports little, so its process starts at once."""

from collections import Counter
from typing import NamedTuple


class Device(NamedTuple):
    node: str  # Ray's id
    address: str
    gpu: str  # "" for the node's processors

    def __str__(self) -> str:
        return f"GPU {self.gpu} of node {self.address}" if self.gpu else f"Node {self.address}"


class Ledger:
    """Outlives the actors. Ray restarts one that died and gives it the same shard, without end and without telling it.

    So an actor that keeps meeting device faults is `stuck`, and the driver then starts a new pool.
    """

    def __init__(self, attempts: int) -> None:
        self._attempts = attempts
        self._starts: Counter[str] = Counter()  # by step: begun, and not ended
        self._strikes: Counter[str] = Counter()  # by shard: actors that it stuck, on devices that work
        self._suspects: set[str] = set()  # shards that have stuck an actor
        self._finished: Counter[Device] = Counter()
        self._faults: dict[str, list[int]] = {}  # by actor: how many shards its device had finished at each fault
        self._condemned: dict[Device, str] = {}
        self._stuck = False

    def may_start(self, step: str) -> bool:
        """False once a step, such as a shard, has ended too many processes."""
        self._starts[step] += 1
        return self._starts[step] + self._strikes[step] <= self._attempts

    def ended(self, step: str) -> None:
        del self._starts[step]

    def finished(self, actor: str, device: Device) -> None:
        self._finished[device] += 1
        self._faults.pop(actor, None)

    def faulted(self, actor: str, device: Device, step: str, cause: str) -> None:
        """A device is condemned unless it works for another actor, or worked before a shard that stuck another."""
        self._starts[step] -= 1
        faults = self._faults.setdefault(actor, [])
        faults.append(self._finished[device])
        if len(faults) != self._attempts:
            return
        if faults[-1] > faults[0] or (faults[0] and step in self._suspects):
            self._strikes[step] += 1
        else:
            self._condemned.setdefault(device, cause)
        self._suspects.add(step)
        self._stuck = True

    def condemned(self) -> dict[Device, str]:
        """The devices to avoid, with each one's fault."""
        return self._condemned

    def is_stuck(self) -> bool:
        return self._stuck

    def new_pool(self) -> None:
        """The old pool's actors were ended by the driver, which no shard is to blame for."""
        self._starts.clear()
        self._stuck = False
