"""A Ray head and one worker node, each a `ray start` of its own."""

import json
import os
import secrets
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.testbed.processes import Process
from mcmot.io.cache import cache_folder

PROJECT = Path(__file__).parents[2]
RAY = Path(sys.executable).with_name("ray")
HEAD, WORKER = "127.0.0.2", "127.0.0.3"
ADDRESS, DASHBOARD = f"{HEAD}:6379", "http://127.0.0.1:8265"

# A node that is slow is not dead, and one that refuses connections is.
SYSTEM = {"health_check_timeout_ms": 900_000, "health_check_period_ms": 500, "health_check_failure_threshold": 3}


class Nodes:
    """`private` is a folder that each node has for itself, as on separate machines.

    While the folder `gpu_faults` exists, the first GPU that is used fails on every frame.
    """

    address = ADDRESS

    def __init__(self, folder: Path) -> None:
        self._folder, self.private = folder, folder / "private"
        self.gpu_faults = folder / "gpu-faults"
        self._running: dict[str, Process] = {}
        self._programs: list[Process] = []
        for name in ("home", "private", "worker"):
            (folder / name).mkdir(parents=True)
        os.environ.pop("RAY_ADDRESS", None)
        os.environ.update(
            MCMOT_CACHE=str(cache_folder()),
            HOME=str(folder / "home"),
            PATH=f"{RAY.parent}{os.pathsep}{os.environ['PATH']}",
            RAY_AUTH_MODE="token",
            RAY_AUTH_TOKEN=secrets.token_hex(32),
            RAY_USAGE_STATS_ENABLED="0",
            RAY_USAGE_STATS_REPORT_URL="none",
            RAY_gcs_rpc_server_reconnect_timeout_s="900",
            RAY_worker_register_timeout_seconds="900",
            RAY_agent_register_timeout_ms="900000",
        )
        self.offer({})

    def offer(self, cluster: Mapping[str, Any]) -> None:
        """Leave a cluster's YAML where `ray up` does. That the file exists keeps Ray from probing for a cloud."""
        (self._folder / "home" / "ray_bootstrap_config.yaml").write_text(json.dumps(cluster))

    def pretending(self) -> dict[str, str]:
        """The variables under which a node's logical GPUs work."""
        paths = [str(Path(__file__).with_name("pretend_gpus")), *filter(None, [os.environ.get("PYTHONPATH")])]
        return {"PYTHONPATH": os.pathsep.join(paths), "PRETEND_GPU_FAULTS": str(self.gpu_faults)}

    def start_head(self, *, dashboard: bool) -> None:
        options = ["--head", f"--include-dashboard={dashboard}", f"--temp-dir={self._folder / 'ray'}"]
        options += [f"--system-config={json.dumps(SYSTEM)}"]
        self._start(HEAD, [], [*options, "--num-cpus=1", "--num-gpus=0"], {})

    def start_worker(self, *, cpus: int = 1, gpus: int = 0, own_models: bool = False, pretend: bool = True) -> None:
        """The GPUs are logical, and work only with `pretend`. With `own_models`, the node has a cache of its own."""
        mount = ["unshare", "--mount", "sh", "-c", 'mount --bind "$1" "$2" && shift 2 && exec "$@"', "sh"]
        options = [f"--address={ADDRESS}", f"--num-cpus={cpus}", f"--num-gpus={gpus}"]
        cache = {"MCMOT_CACHE": str(self.private / "models")} if own_models else {}
        self._start(
            WORKER,
            [*mount, self._folder / "worker", self.private],
            options,
            cache | (self.pretending() if gpus and pretend else {}),
        )

    def _start(self, node: str, prefix: Sequence[object], options: Sequence[str], extra: Mapping[str, str]) -> None:
        ports = ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
        common = ["--block", f"--node-ip-address={node}", "--object-store-memory=200000000", *ports]

        def start() -> None:
            process = self._running[node] = self.run([*prefix, RAY, "start", *common, *options], extra)
            process.wait_for(lambda: "Ray runtime started" in process.output)

        try:
            start()
        except RuntimeError as error:  # Ray gives a node 30 s to start, which a busy machine can miss.
            if "timed out during startup" not in str(error):
                raise
            start()

    def is_up(self, node: str) -> bool:
        return node in self._running

    def kill_worker(self) -> None:
        if self.is_up(WORKER):
            self._running.pop(WORKER).kill()

    def kill_programs(self) -> None:
        """End all that was started here but the nodes."""
        for program in self._programs:
            if program not in self._running.values():
                program.kill()

    def stop(self) -> None:
        self._running.clear()
        self.kill_programs()

    def run(self, command: Sequence[object], environment: Mapping[str, str] | None = None) -> Process:
        """Start a program on the head's machine."""
        log = self._folder / f"process-{len(self._programs)}.log"
        variables = {"PYTHONUNBUFFERED": "1", "TMPDIR": str(self.private), **(environment or {})}
        self._programs.append(Process(command, log, variables))
        return self._programs[-1]

    def mcmot(self, *arguments: object) -> Process:
        """Start a command whose driver joins the cluster."""
        return self.run([sys.executable, "-m", "mcmot", *arguments, "--address", self.address])

    def submit(self, script: str, *arguments: object) -> Process:
        """Start `ray job submit` for one of the scripts in jobs/, as the manual does."""
        job = [f"--address={DASHBOARD}", "--runtime-env=jobs/runtime-env.yaml"]
        return self.run(
            ["env", "-C", PROJECT, RAY, "job", "submit", *job, "--", "python", f"jobs/{script}", *arguments]
        )

    def listed(self, kind: str) -> list[dict[str, Any]]:
        """Ray's own record of its `actors`, `tasks` or `nodes`, past and present."""
        options = [f"--address={DASHBOARD}", "--format=json", "--detail", "--limit=10000", "--timeout=600"]
        printed = subprocess.check_output([RAY, "list", kind, *options], text=True)
        return json.loads(printed[printed.index("[{") :])

    def actors(self, *nodes: str) -> list[psutil.Process]:
        """The extraction actors on these nodes."""
        found = []
        for process in (process for node in nodes for process in self._running[node].tree()):
            with suppress(psutil.Error):
                if "ShardActor" in " ".join(process.cmdline()):
                    found.append(process)
        return found
