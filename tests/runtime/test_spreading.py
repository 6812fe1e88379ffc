import pytest

from mcmot.errors import McmotError
from mcmot.models.gpu import is_device_fault
from mcmot.runtime.cluster import ray_session
from mcmot.runtime.nodes import largest_cluster
from mcmot.runtime.spreading import most_flying, reserved, spread

HEAD, CPU_NODE, GPU_NODE = {"CPU": 8}, {"CPU": 16}, {"CPU": 8, "GPU": 1}


def test_cpu_work_never_asks_for_more_than_the_cpu_nodes_hold():
    largest = [HEAD, CPU_NODE, *[GPU_NODE] * 8]
    assert 8 < most_flying([HEAD], largest, 1, gpu=False, count=1000) <= 24
    assert most_flying([HEAD, CPU_NODE, GPU_NODE], largest, 1, gpu=False, count=1000) == 24
    assert most_flying([HEAD], [HEAD, GPU_NODE], 4, gpu=False, count=1000) == 2


def test_a_few_calls_start_one_gpu_node_and_many_start_more():
    largest = [HEAD, *[GPU_NODE] * 8]
    assert [most_flying([HEAD], largest, 4, gpu=True, count=count) for count in (8, 100)] == [1, 5]
    assert most_flying([HEAD, GPU_NODE, GPU_NODE], largest, 4, gpu=True, count=8) == 2


def test_node_types_that_make_no_sense_are_refused():
    with pytest.raises(McmotError, match="MCMOT_AUTOSCALER does not describe node types"):
        largest_cluster({"available_node_types": {"gpu": {}}}, "MCMOT_AUTOSCALER")


def on_gpus(bad):
    def work(item):
        import ray

        if int(ray.get_gpu_ids()[0]) in bad:
            raise RuntimeError("CUDA error: uncorrectable ECC error encountered")
        if item == "refused":
            raise McmotError("This item is at fault.")
        return item, reserved()

    return lambda items: list(spread(work, items, on_ray=True, gpu=True, is_device_fault=is_device_fault))


def test_calls_leave_a_gpu_that_fails_and_stop_when_none_works(monkeypatch, caplog):
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"GPU": 2}')
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with ray_session(cpus=2):
        assert on_gpus({0})("abc") == [(item, (1, True)) for item in "abc"]
        assert caplog.text.count("GPU 0 of node 127.0.0.1: CUDA error") == 1
        with pytest.raises(McmotError, match=r"No working device is left.*ECC"):
            on_gpus({0, 1})("ab")
        with pytest.raises(McmotError, match=r"^This item is at fault"):
            on_gpus(())(["refused"])
