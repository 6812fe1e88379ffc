"""The contract with Ray: when an upgrade fails here, mend `mcmot.runtime.ray_internals`."""

import inspect
import os
import subprocess
import sys

from mcmot.runtime import ray_internals

SESSION = """
import os, psutil
from mcmot.runtime.cluster import ray_session
from mcmot.runtime.ray_internals import started_by_this_process
from mcmot.runtime.spreading import reserved, spread

with ray_session(cpus=2):
    assert started_by_this_process()
    assert list(spread(lambda item: (item, reserved()), [7], on_ray=True, cores=64, gpu=True)) == [(7, (2, False))]
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    programs = " ".join(word for process in family for word in process.cmdline()[:3])
    assert not [name for name in ("dashboard.py", "monitor.py") if name in programs], programs
    hosts = {one.laddr.ip for process in family for one in process.net_connections() if one.status == "LISTEN"}
    assert {host.removeprefix("::ffff:") for host in hosts} == {"127.0.0.1"}, hosts
assert "RAY_AUTH_TOKEN" not in os.environ
"""


def test_an_embedded_ray_is_silent_keeps_to_loopback_and_leaves_the_home_alone(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "session.py").write_text(SESSION)
    environment = os.environ | {"HOME": str(tmp_path / "home"), "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([sys.executable, tmp_path / "session.py"], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not list((tmp_path / "home").iterdir())


def test_a_temporary_folder_that_ray_cannot_use_is_named(tmp_path):
    (tmp_path / "file").touch()
    code = "from mcmot.runtime.cluster import ray_session\nwith ray_session(): pass"
    environment = os.environ | {"RAY_TMPDIR": str(tmp_path / "file")}
    errors = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True).stderr
    assert errors.splitlines()[-1].startswith("mcmot.errors.McmotError: Cannot start Ray")


def test_ray_data_takes_the_autoscaler_that_never_grows():
    from ray.data import DataContext
    from ray.data._internal import cluster_autoscaler
    from ray.data._internal.execution.streaming_executor import StreamingExecutor

    assert "force" in inspect.signature(StreamingExecutor.shutdown).parameters
    with ray_internals.fixed_size_data_job("name"):
        stand_in = cluster_autoscaler.DefaultClusterAutoscalerV2
        assert stand_in.keywords.keys() <= inspect.signature(stand_in.func).parameters.keys()
        cluster_autoscaler.DefaultClusterAutoscalerV2 = lambda *arguments, **options: "ours"
        assert cluster_autoscaler.create_cluster_autoscaler({}, None, DataContext(), execution_id="id") == "ours"
