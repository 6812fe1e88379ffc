"""How many actors a cluster gets, and what each one asks for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

# More actors than GPUs, because one actor's decoding cannot keep a GPU fed.
ACTORS_A_GPU = 2
_CORES_AN_ACTOR = 4


class Placement(NamedTuple):
    """A pool that starts with `actors` and may grow to `most` as the cluster does."""

    actors: int
    most: int
    cpus: float
    gpus: float

    @property
    def cores(self) -> int:
        return max(1, int(self.cpus))


def place(
    nodes: Sequence[Mapping[str, float]], reach: Mapping[str, float], on_gpu: bool, actors: int | None, tasks: int
) -> Placement:
    """`nodes` holds each live node's resources, and `reach` the totals that the autoscaler may bring."""
    if on_gpu:
        live = [node for node in nodes if node.get("GPU")]
        gpus = int(sum(node["GPU"] for node in live))
        limit = max(gpus, int(reach.get("GPU", 0)), 1)
        sharing = -(-actors // limit) if actors else ACTORS_A_GPU
        cpus = min([_CORES_AN_ACTOR if live else 1, *(node.get("CPU", 0) / node["GPU"] / sharing for node in live)])
        most = min(actors or limit * sharing, tasks)
        return Placement(
            min(actors or max(1, gpus * sharing), most), most, _rounded_down(cpus), _rounded_down(1 / sharing)
        )
    sizes = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1] or [1]
    if actors:
        cores = max((n for n in range(1, max(sizes) + 1) if sum(size // n for size in sizes) >= actors), default=0)
        count = min(actors, tasks)
        return Placement(count, count, cores or _rounded_down(1 / -(-actors // sum(sizes))), 0)
    cores = min(sizes) // max(1, min(sizes) // max(_CORES_AN_ACTOR, sum(sizes) // tasks))
    count = min(sum(size // cores for size in sizes), tasks)
    return Placement(count, min(max(count, int(reach.get("CPU", 0)) // cores), tasks), cores, 0)


def _rounded_down(amount: float) -> float:
    """Ray takes whole numbers from 1 up, and four decimals below."""
    return int(amount) if amount >= 1 else int(amount * 10_000) / 10_000
