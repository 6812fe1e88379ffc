import pytest

from mcmot.errors import McmotError
from mcmot.runtime.nodes import largest_cluster
from mcmot.runtime.spreading import most_flying

HEAD, CPU_NODE, GPU_NODE = {"CPU": 8}, {"CPU": 16}, {"CPU": 8, "GPU": 1}


def test_cpu_work_never_asks_for_more_than_the_cpu_nodes_hold():
    largest = [HEAD, CPU_NODE, *[GPU_NODE] * 8]
    assert 8 < most_flying([HEAD], largest, 1, gpu=False) <= 24
    assert most_flying([HEAD, CPU_NODE, GPU_NODE], largest, 1, gpu=False) == 24
    assert most_flying([HEAD], [HEAD, GPU_NODE], 4, gpu=False) == 2


def test_node_types_that_make_no_sense_are_refused():
    with pytest.raises(McmotError, match="MCMOT_AUTOSCALER does not describe node types"):
        largest_cluster({"available_node_types": {"gpu": {}}}, "MCMOT_AUTOSCALER")
