"""Ray's own autoscaler, with our node types. The GPUs are logical."""

import os
import sys
from unittest.mock import patch

import pytest

from benchmarks.testbed.autoscaler import Autoscaled
from benchmarks.testbed.footage import MODELS
from benchmarks.testbed.processes import until

# Each call waits until one has run on a worker, so the head alone cannot finish.
CPU_WORK = """
import pathlib, sys, time, ray
from mcmot.runtime.spreading import spread

def work(mark):
    if not ray.get_runtime_context().get_node_id().endswith("00000"):
        mark.touch()
    while not mark.exists():
        time.sleep(0.2)
    time.sleep(2)

list(spread(work, [pathlib.Path(sys.argv[2])] * 24, on_ray=True, address=sys.argv[1], cores=8))
"""


@pytest.fixture(scope="module")
def cloud(folder, archive):
    with patch.dict(os.environ):
        nodes = Autoscaled(folder / "cloud")
        try:
            nodes.start(idle_seconds=15)
            yield nodes
        finally:
            nodes.stop()


def rented(cloud, start):
    """Runs a program from zero workers until all have gone again. Gives its output, and the CPU and GPU nodes."""
    before = [has_gpu for _, has_gpu in cloud.workers()]
    program = start()
    assert program.wait() == 0, program.output
    until(lambda: not any(is_up for is_up, _ in cloud.workers()), "the idle workers to go")
    after = [has_gpu for _, has_gpu in cloud.workers()]
    return program.output, *(after.count(kind) - before.count(kind) for kind in (False, True))


def test_cpu_work_starts_no_gpu_node(cloud, folder):
    command = [sys.executable, "-c", CPU_WORK, cloud.address, folder / "mark"]
    assert rented(cloud, lambda: cloud.run(command))[1:] == (1, 0)


def test_a_pool_of_two_actors_starts_one_gpu_node(cloud, archive, folder):
    words = ["extract", archive / "manifest.csv", "--store", folder / "two", *MODELS, "--actors", 2]
    output, *nodes = rented(cloud, lambda: cloud.mcmot(*words))
    assert "2 actor(s) with 4 CPU and 0.5 GPU each" in output
    assert nodes == [0, 1]


def test_a_node_whose_gpu_keeps_failing_is_replaced(cloud, archive, folder):
    cloud.gpu_faults.mkdir()
    words = ["extract", archive / "manifest.csv", "--store", folder / "replaced", *MODELS]
    output, *nodes = rented(cloud, lambda: cloud.mcmot(*words))
    assert "keeps failing" in output
    assert nodes == [0, 2]
