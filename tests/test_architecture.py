import ast
import re
import subprocess
import sys
from pathlib import Path

import mcmot

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "mcmot"


def imported_from(file, node):
    """`from mcmot import track` reaches the command's module, and `from mcmot import store` the part."""
    package = file.relative_to(PACKAGE.parent).parts[: -node.level] if node.level else ()
    module = ".".join([*package, *filter(None, [node.module])])
    return [home(alias.name) for alias in node.names] if module == "mcmot" else [module]


def home(name):
    return "mcmot." + (mcmot._HOMES | {"McmotError": "errors"}).get(name, name)


def imports():
    """Each top-level part of the package, with the dotted names that it imports."""
    found = {}
    for file in PACKAGE.rglob("*.py"):
        names = found.setdefault(file.relative_to(PACKAGE).parts[0].removesuffix(".py"), set())
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "mcmot":
                names.update([] if node.attr.startswith("__") else [home(node.attr)])
            elif isinstance(node, ast.ImportFrom):
                names.update(imported_from(file, node))
    return {part: names for part, names in found.items() if not part.startswith("__")}


def test_imports_point_the_way_that_the_architecture_page_lists():
    order = re.findall(r"(?m)^\| `(\w+)/?` \|", (ROOT / "docs" / "architecture.md").read_text())
    found = imports()
    assert sorted(order) == sorted(found)
    for part, names in found.items():
        used = {name.split(".")[1] for name in names if name.startswith("mcmot.")}
        assert used <= set(order[: order.index(part) + 1]), part


def test_an_import_is_seen_however_it_is_written():
    file = PACKAGE / "tables" / "boxes.py"
    written = ("from mcmot import store, track", "from .. import store", "from ..store import folder")
    assert [imported_from(file, ast.parse(line).body[0]) for line in written] == [
        ["mcmot.store", "mcmot.commands.track"],
        ["mcmot.store"],
        ["mcmot.store"],
    ]


def test_only_one_module_knows_rays_private_names():
    private = re.compile(r"\bray(\.\w+)*\._")
    assert [file.name for file in PACKAGE.rglob("*.py") if private.search(file.read_text())] == ["ray_internals.py"]


def test_tracking_and_scoring_need_no_ray_torch_or_storage():
    for part in ("tracking", "scoring"):
        assert not [
            name for name in imports()[part] if re.match(r"ray|torch|mcmot\.(io(?!\.digests)|store|formats)", name)
        ]


def test_only_the_cluster_module_starts_ray():
    assert [file.name for file in PACKAGE.rglob("*.py") if "ray.init(" in file.read_text()] == ["cluster.py"]


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_command_line_loads_nothing_heavy_before_a_command_runs():
    assert not loaded_by("import mcmot.cli; mcmot.cli.build_app()") & {"numpy", "pandas", "pyarrow", "pydantic"}


def test_table_commands_and_the_shard_worker_load_neither_ray_nor_torch():
    code = "from mcmot import import_boxes, track, evaluate, export, find; import mcmot.extraction.worker"
    assert not loaded_by(code) & {"ray", "torch"}
