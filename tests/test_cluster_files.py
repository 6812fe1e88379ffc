import json
import re
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import jsonschema
import yaml
from packaging.requirements import Requirement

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


def test_a_cpu_head_starts_gpu_spot_workers_only_when_needed():
    head, worker = CLUSTER["available_node_types"].values()
    assert "GPU" not in head["resources"] and "InstanceMarketOptions" not in head["node_config"]
    assert worker["resources"]["GPU"] and worker["node_config"]["InstanceMarketOptions"] == {"MarketType": "spot"}
    assert worker["min_workers"] == 0 < worker["max_workers"]


def test_the_cluster_overrides_rays_open_defaults():
    assert all(kind["node_config"]["SecurityGroupIds"] for kind in CLUSTER["available_node_types"].values())
    start = CLUSTER["head_start_ray_commands"][-1].split()
    assert {"--dashboard-host=127.0.0.1", "RAY_USAGE_STATS_ENABLED=0", "RAY_USAGE_STATS_REPORT_URL=none"} <= {*start}
    assert not re.search(r"0\.0\.0\.0|latest|nightly", json.dumps(CLUSTER))


def test_the_nodes_get_every_dependency_at_a_pinned_version_that_the_package_allows():
    for needed in map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]):
        assert pinned(needed.name) in needed.specifier and PINS[needed.name].extras == needed.extras
    assert all(f"ray:{pinned('ray')}-" in CLUSTER["docker"][image] for image in ("image", "head_image"))
