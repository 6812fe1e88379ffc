"""Ray's own autoscaler over the node types of cluster.yaml, with its fake provider, whose nodes are processes."""

import json
import sys
from typing import Any

import yaml

from benchmarks.testbed.nodes import PROJECT, SYSTEM, Nodes
from benchmarks.testbed.processes import Process

_HOST, _PORT = "127.0.0.1", 6390
_HEAD_ID = "f" * 51 + "00000"  # the fake provider's
_PROVIDER = "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
_STORE_BYTES = 100_000_000
_WATCHER = """
import json, sys, time, ray
ray.init(sys.argv[1], logging_level="ERROR")
while True:
    print(json.dumps([[node["Alive"], node["Labels"].get("kind") == "gpu-spot"]
                      for node in ray.nodes() if node["NodeID"] != sys.argv[2]]))
    time.sleep(0.5)
"""


class Autoscaled(Nodes):
    """At most one CPU worker and three GPU workers. An idle one goes after `idle_seconds`."""

    address = f"{_HOST}:{_PORT}"

    def start(self, idle_seconds: float) -> None:
        cluster = self._cluster(idle_seconds)
        self.offer(cluster)
        head = ["--head", f"--port={_PORT}", "--include-dashboard=False", f"--temp-dir={self._folder / 'ray'}"]
        head += [f"--autoscaling-config={self._folder / 'home' / 'ray_bootstrap_config.yaml'}", "--num-gpus=0"]
        head += [f"--num-cpus={cluster['available_node_types']['ray.head.default']['resources']['CPU']}"]
        variables = {
            "RAY_FAKE_CLUSTER": "1",
            "RAY_enable_autoscaler_v2": "1",
            "RAY_CLOUD_INSTANCE_ID": _HEAD_ID,
            "RAY_OVERRIDE_NODE_ID_FOR_TESTING": _HEAD_ID,
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        }
        system = SYSTEM | {"enable_worker_prestart": False, "prestart_worker_first_driver": False}
        self._start(_HOST, [], [*head, f"--system-config={json.dumps(system)}"], variables | self.pretending())
        self._watcher: Process = self.run([sys.executable, "-c", _WATCHER, self.address, _HEAD_ID])
        self._running[_HOST].wait_for(lambda: "[]" in self._watcher.output)

    def workers(self) -> list[tuple[bool, bool]]:
        """For each worker that has ever joined: whether it is still up, and whether it has a GPU."""
        lines = [line for line in self._watcher.output.splitlines() if line.startswith("[") and line.endswith("]")]
        return [(is_up, has_gpu) for is_up, has_gpu in json.loads(lines[-1])]

    def _cluster(self, idle_seconds: float) -> dict[str, Any]:
        ours = yaml.safe_load((PROJECT / "cluster.yaml").read_text())["available_node_types"]
        kinds = {
            name: {
                "resources": ours[name]["resources"] | {"object_store_memory": _STORE_BYTES},
                "labels": {"kind": name, **ours[name].get("labels", {})},
                "node_config": {},
                "min_workers": 0,
                "max_workers": most,
            }
            for name, most in (("head", 0), ("cpu-spot", 1), ("gpu-spot", 3))
        }
        kinds["ray.head.default"] = kinds.pop("head")  # the fake provider's name for it
        # Named as an external one, since Ray's wheel lacks the file of defaults that the type `fake_multinode` reads.
        provider = {"type": "external", "module": _PROVIDER, "use_node_id_as_ip": True, "disable_node_updaters": True}
        provider |= {"disable_launch_config_check": True, "launch_multiple": True, "gcs_address": self.address}
        commands = ("initialization", "setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray")
        return {
            "cluster_name": "mcmot",
            "max_workers": 4,
            "upscaling_speed": 8,
            "idle_timeout_minutes": idle_seconds / 60,
            "provider": provider,
            "head_node_type": "ray.head.default",
            "available_node_types": kinds,
            "auth": {},
            "file_mounts": {},
            "cluster_synced_files": [],
        } | {f"{name}_commands": [] for name in commands}
