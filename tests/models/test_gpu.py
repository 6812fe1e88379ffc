"""A stand-in for nvidia-smi describes a card, and torch fails on it as it would on a real one."""

import os

import pytest
import torch

import mcmot
from mcmot.models.engine import gpu_count, start_engine
from mcmot.models.gpu import DeviceError


@pytest.fixture(autouse=True)
def old_card(tmp_path, monkeypatch):
    def fail(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore.")

    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'Tesla V100, 7.0, 535.104'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(torch, "ones", fail)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    gpu_count.cache_clear()
    yield
    gpu_count.cache_clear()


def test_a_reserved_gpu_that_cannot_work_is_refused_and_doctor_says_the_same():
    with pytest.raises(DeviceError, match=r"no kernel image.*Tesla V100.*7\.0.*driver 535\.104.*driver 580") as refusal:
        start_engine(None, None, "cuda", 1)
    assert ("device", str(refusal.value), False) in mcmot.doctor()


def test_a_machine_whose_gpu_cannot_work_says_so_before_it_uses_the_cpu(caplog):
    assert type(start_engine(None, None, "auto", 1)).__name__ == "OpenVinoEngine"
    assert "Tesla V100" in caplog.text
