import json
import re
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import jsonschema
import yaml
from packaging.requirements import Requirement
from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr

from mcmot.extraction.placement import place
from mcmot.runtime.nodes import GPU_LABEL, largest_cluster

ROOT = Path(__file__).parents[1]
CLUSTER = yaml.safe_load((ROOT / "cluster.yaml").read_text())
PINS = {pin.name: pin for pin in map(Requirement, (ROOT / "jobs" / "requirements.txt").read_text().splitlines()[1:])}


def pinned(name):
    (version,) = PINS[name].specifier
    assert version.operator == "=="
    return version.version


def test_the_cluster_passes_rays_schema():
    schema = distribution("ray").locate_file("ray/autoscaler/ray-schema.json")
    jsonschema.validate(CLUSTER, json.loads(schema.read_text()))
    assert all((ROOT / source).exists() for source in CLUSTER["file_mounts"].values())


def test_a_cpu_head_starts_spot_workers_only_when_needed():
    head, *workers = CLUSTER["available_node_types"].values()
    assert "GPU" not in head["resources"] and "InstanceMarketOptions" not in head["node_config"]
    assert ["GPU" in worker["resources"] for worker in workers] == [False, True]
    assert workers[1]["labels"] == {GPU_LABEL: "yes"}
    assert sum(worker["max_workers"] for worker in workers) == CLUSTER["max_workers"]
    for worker in workers:
        assert worker["node_config"]["InstanceMarketOptions"] == {"MarketType": "spot"} and worker["min_workers"] == 0


def test_the_kuberay_job_scales_from_zero_and_tells_mcmot_what_rays_autoscaler_sees():
    spec = yaml.safe_load((ROOT / "jobs" / "rayjob.yaml").read_text())["spec"]["rayClusterSpec"]
    derived = _derive_autoscaling_config_from_ray_cr({"metadata": {"name": "a", "namespace": "b"}, "spec": spec})
    assert not any(kind["min_workers"] for kind in derived["available_node_types"].values())
    variables = {one["name"]: one["value"] for one in spec["headGroupSpec"]["template"]["spec"]["containers"][0]["env"]}
    told = largest_cluster(yaml.safe_load(variables["MCMOT_AUTOSCALER"]), "")
    assert told == [{key: node[key] for key in node.keys() - {"memory"}} for node in largest_cluster(derived, "")]
    assert place(told[:1], told, True, None, 100_000) == place(told[:1], told, True, 16, 100) == (16, 3, 0.5)
    assert derived["available_node_types"]["gpu"]["labels"][GPU_LABEL] == "yes"
    assert spec["rayVersion"] == pinned("ray")


def test_the_cluster_overrides_rays_open_defaults():
    assert all(kind["node_config"]["SecurityGroupIds"] for kind in CLUSTER["available_node_types"].values())
    start = CLUSTER["head_start_ray_commands"][-1].split()
    assert {"--dashboard-host=127.0.0.1", "RAY_USAGE_STATS_ENABLED=0", "RAY_USAGE_STATS_REPORT_URL=none"} <= {*start}
    assert not re.search(r"0\.0\.0\.0|latest|nightly", json.dumps(CLUSTER))


def test_the_nodes_get_every_dependency_at_a_pinned_version_that_the_package_allows():
    for needed in map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]):
        assert pinned(needed.name) in needed.specifier and PINS[needed.name].extras == needed.extras
    assert all(f"ray:{pinned('ray')}-" in CLUSTER["docker"][image] for image in ("image", "head_image"))
