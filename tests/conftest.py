import logging
import os
from pathlib import Path

import pytest

import mcmot.models  # noqa: F401  (keeps ultralytics and OpenVINO quiet, whichever test imports them first)
from mcmot.cli import main

os.environ.setdefault("MCMOT_CACHE", str(Path(__file__).parents[1] / ".pytest_cache" / "mcmot"))
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(os.environ["MCMOT_CACHE"]) / "kernels"))
os.environ.pop("RAY_ADDRESS", None)


@pytest.fixture(autouse=True)
def ordinary_priority():
    """Under root, the AV1 encoder makes its caller a real-time thread, which would starve later tests' processes."""
    yield
    if hasattr(os, "sched_getscheduler") and os.sched_getscheduler(0) == os.SCHED_FIFO:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data and tools that MCMOT_DATA names."""
    if not os.environ.get("MCMOT_DATA"):
        pytest.skip("needs the reference data: set MCMOT_DATA to the folder that holds data/ and tools/")
    return Path(os.environ["MCMOT_DATA"]).absolute()


@pytest.fixture(scope="session")
def short_town(tmp_path_factory):
    """A folder with 30 s of the simulated town: four videos in town/, and labels.csv."""
    from mcmot.simulation import write_demo_footage

    folder = tmp_path_factory.mktemp("short-town")
    write_demo_footage(folder, seconds=30)
    return folder


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs `mcmot ...` in this process, and returns its exit status, stdout and stderr."""
    monkeypatch.setattr(logging.getLogger("mcmot"), "handlers", [])
    monkeypatch.setattr(logging.getLogger("mcmot"), "propagate", True)

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, *capsys.readouterr()

    return call
