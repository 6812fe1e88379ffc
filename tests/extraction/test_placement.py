import random

import pytest

from mcmot.extraction.placement import is_worth_ray, place

HEAD, CPU_NODE, GPU_NODE = {"CPU": 8}, {"CPU": 16}, {"CPU": 8, "GPU": 1}
LARGEST = [HEAD, *[GPU_NODE] * 8, CPU_NODE]


@pytest.mark.parametrize(
    ("live", "possible", "on_gpu", "actors", "tasks", "expected"),
    [
        ([{"CPU": 16}], [], False, None, 1000, (4, 4, 0)),
        ([{"CPU": 16}], [], False, None, 2, (2, 8, 0)),
        ([{"CPU": 2}], [], False, 4, 1000, (4, 0.5, 0)),
        ([HEAD, GPU_NODE, GPU_NODE], [], True, None, 1000, (4, 4, 0.5)),
        ([HEAD], LARGEST, True, None, 20, (1, 4, 0.5)),  # too little work to start more than one machine
        ([HEAD], LARGEST, True, None, 100_000, (16, 4, 0.5)),
        ([HEAD], LARGEST, True, 2, 20, (2, 4, 0.5)),  # one machine
        ([HEAD, GPU_NODE, GPU_NODE], LARGEST, True, 2, 20, (2, 4, 1)),
        ([HEAD], [], True, 16, 1000, (16, 1, 0.5)),  # not all on the first card to come
        ([HEAD], LARGEST, False, None, 100_000, (6, 4, 0)),  # no GPU node for CPU work
        ([HEAD], [], True, None, 1000, (2, 1, 0.5)),  # a GPU node is on its way
    ],
)
def test_actors_fill_the_cluster_that_the_work_is_worth(live, possible, on_gpu, actors, tasks, expected):
    assert place(live, possible, on_gpu, actors, tasks) == expected


def test_the_actors_asked_for_always_fit_on_the_nodes():
    chance = random.Random(0)
    for _ in range(500):
        nodes = [{"CPU": chance.randint(1, 48), "GPU": chance.randint(1, 4)} for _ in range(chance.randint(1, 4))]
        asked, on_gpu = chance.randint(1, 40), chance.random() < 0.5
        actors, cpus, gpus = place(nodes, [], on_gpu, asked, 1000)

        def room(amount, share):  # A share below 1 is never split over two devices.
            return amount * int(1 / share) if share < 1 else amount // share

        fits = [min(int(node["CPU"] / cpus), room(node["GPU"], gpus) if gpus else asked) for node in nodes]
        assert actors == asked <= sum(fits)


def test_ray_is_started_only_where_it_wins_back_its_start_or_the_start_is_nothing():
    assert not is_worth_ray(10, used_share=0.05) and not is_worth_ray(300, used_share=0.95)
    assert is_worth_ray(120, used_share=0.2) and is_worth_ray(7200, used_share=1)
