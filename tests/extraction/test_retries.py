from types import SimpleNamespace

import pytest

from mcmot.errors import DamagedError, McmotError
from mcmot.extraction import retries
from mcmot.io.locations import Location
from mcmot.models.gpu import DeviceError


def tries(monkeypatch, store, error):
    """How often work that always raises is tried, how long is waited, and the outcome."""
    calls, pauses, place = [], [], Location.of(store)
    monkeypatch.setattr(retries, "time", SimpleNamespace(sleep=pauses.append))

    def work():
        calls.append(1)
        raise error

    job, task = SimpleNamespace(store=SimpleNamespace(folder=place)), SimpleNamespace(key="key", location=place)
    outcome = retries.attempt(work, job, task)
    return len(calls), sum(pauses), "fatal" if outcome.fatal else "failure" if outcome.failure else "done"


@pytest.mark.parametrize(
    ("store", "error", "expected"),
    [
        ("store", ValueError("odd"), (3, 0, "failure")),
        ("s3://bucket/store", ValueError("odd"), (3, 15, "failure")),
        ("store", McmotError("The disk is full."), (1, 0, "fatal")),
        ("s3://bucket/store", McmotError("It is away."), (3, 15, "fatal")),
        ("s3://bucket/store", DamagedError("It is damaged."), (1, 0, "failure")),
        ("store", RuntimeError("CUDA out of memory. Tried to allocate 2 GiB"), (3, 0, "failure")),
    ],
)
def test_a_shard_is_tried_three_times_at_most(monkeypatch, store, error, expected):
    assert tries(monkeypatch, store, error) == expected


@pytest.mark.parametrize("text", ["CUDA error: uncorrectable ECC error encountered", "cuDNN error: CUDNN_STATUS_X"])
def test_a_fault_of_the_device_is_not_the_shards(monkeypatch, text):
    with pytest.raises(DeviceError, match=text):
        tries(monkeypatch, "store", RuntimeError(text))
