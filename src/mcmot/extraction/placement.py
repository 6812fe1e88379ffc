"""How many actors a cluster gets, and what each one asks for."""

from collections.abc import Sequence
from typing import NamedTuple

from mcmot.runtime.nodes import Nodes, without_gpus

# More actors than GPUs, because one actor's decoding cannot keep a GPU fed.
ACTORS_A_GPU = 2
_CORES_AN_ACTOR = 4
# A machine takes minutes to start, so one is asked for only where each of its actors would get this many shards.
_SHARDS_A_NEW_ACTOR = 50
# Ray and its actors take some ten seconds to start, and they win only a part of what one process leaves idle.
_WORTH_RAY_SECONDS = 40
# Beside this the start is nothing, and on Ray a file that crashes the decoder does not end the job.
_LONG_JOB_SECONDS = 1800


class Placement(NamedTuple):
    """A pool of fixed size. Actors that have no room yet are what makes an autoscaler start nodes."""

    actors: int
    cpus: float
    gpus: float

    @property
    def cores(self) -> int:
        return max(1, int(self.cpus))


def place(live: Nodes, possible: Nodes, on_gpu: bool, actors: int | None, tasks: int) -> Placement:
    """`possible` holds every node of the cluster at its largest; it is empty where there is no autoscaler."""
    resource = "GPU" if on_gpu else "CPU"
    possible = possible if on_gpu else without_gpus(possible)
    live, possible = ([node for node in nodes if node.get(resource, 0) >= 1] for nodes in (live, possible))
    now, at_most = ([int(node[resource]) for node in nodes] for nodes in (live, possible))
    sizes = max(now, at_most, [1], key=sum)
    if on_gpu:
        sharing = _sharing(actors, sum(now), sum(at_most)) if actors and (now or at_most) else ACTORS_A_GPU
        shares = [node.get("CPU", 0) / node["GPU"] / sharing for node in (*live, *possible)]
        cpus, gpus = _rounded_down(min(_CORES_AN_ACTOR, *shares) if shares else 1), _rounded_down(1 / sharing)
        fit_now, fit_at_most = sum(now) * sharing, sum(sizes) * sharing
    else:
        cpus, gpus = _cores_for(actors, sizes) if actors else _usual_cores(sizes, sum(now), tasks), 0.0
        fit_now, fit_at_most = (int(sum(size // cpus for size in own)) for own in (now, sizes))
    worthwhile = max(1, fit_now, min(fit_at_most, tasks // _SHARDS_A_NEW_ACTOR))
    return Placement(min(actors or worthwhile, tasks), cpus, gpus)


def is_worth_ray(seconds_left: float, used_share: float) -> bool:
    """Whether the rest of a job that uses this share of its machine in one process should move to an embedded Ray."""
    return seconds_left * (1 - used_share) > _WORTH_RAY_SECONDS or seconds_left > _LONG_JOB_SECONDS


def _sharing(actors: int, live_gpus: int, most_gpus: int) -> int:
    """How many of so many actors share a GPU. They use all that are up, and fill each new one."""
    return -(-actors // max(live_gpus, min(most_gpus, -(-actors // ACTORS_A_GPU))))


def _cores_for(actors: int, sizes: Sequence[int]) -> float:
    """The most that each of so many actors can have."""
    cores = max((n for n in range(1, max(sizes) + 1) if sum(size // n for size in sizes) >= actors), default=0)
    return cores or _rounded_down(1 / -(-actors // sum(sizes)))


def _usual_cores(sizes: Sequence[int], live_cores: int, tasks: int) -> int:
    """An even share of the smallest node; a larger one where there are too few tasks to fill the cluster."""
    return min(sizes) // max(1, min(sizes) // max(_CORES_AN_ACTOR, live_cores // tasks))


def _rounded_down(amount: float) -> float:
    """Ray takes whole numbers from 1 up, and four decimals below."""
    return int(amount) if amount >= 1 else int(amount * 10_000) / 10_000
