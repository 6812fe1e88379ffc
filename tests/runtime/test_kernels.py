import os
import subprocess
import sys

OPTIONS = """
from mcmot.runtime.kernels import compiled
kernel = compiled({options})
"""
SHARED = """
from kernel_options import kernel
OFFSET = {offset}

@kernel
def scaled(x):
    return x * {factor}
"""
FULL_DISK = "import numba, resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
CALLER = """
from mcmot.runtime.kernels import compiled
from shared_kernel import OFFSET, scaled

@compiled()
def caller(x):
    return scaled(x) + OFFSET
"""


def run(folder, cache, options="", first="", **shared):
    """The caller's result for 10, and whether it came from the cache."""
    (folder / "kernel_options.py").write_text(OPTIONS.format(options=options))
    (folder / "shared_kernel.py").write_text(SHARED.format(**shared))
    (folder / "calling_kernel.py").write_text(CALLER)
    code = "from calling_kernel import caller; print(caller(10), len(caller.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "MCMOT_CACHE": str(cache)}
    output = subprocess.check_output([sys.executable, "-B", "-c", first + code], cwd=folder, env=environment)
    return tuple(map(int, output.split()))


def test_editing_a_kernel_or_a_constant_of_another_file_changes_the_next_run(tmp_path):
    cache = tmp_path / "cache"
    assert run(tmp_path, cache, factor=2, offset=1) == (21, 0)
    assert run(tmp_path, cache, factor=2, offset=1) == (21, 1)
    assert run(tmp_path, cache, factor=3, offset=1) == (31, 0)
    assert run(tmp_path, cache, factor=3, offset=5) == (35, 0)


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert run(tmp_path, tmp_path / "file" / "cache", factor=2, offset=1) == (21, 0)


def test_changing_the_options_that_another_file_gives_compiles_anew(tmp_path):
    cache = tmp_path / "cache"
    assert run(tmp_path, cache, factor=2, offset=1) == (21, 0)
    assert run(tmp_path, cache, factor=2, offset=1, options="fastmath={'nnan', 'reassoc'}") == (21, 0)
    assert run(tmp_path, cache, factor=2, offset=1, options="fastmath={'reassoc', 'nnan'}") == (21, 1)


def test_a_cache_that_is_full_is_still_read_and_does_not_stop_a_new_kernel(tmp_path):
    cache = tmp_path / "cache"
    assert run(tmp_path, cache, factor=2, offset=1) == (21, 0)
    assert run(tmp_path, cache, factor=2, offset=1, first=FULL_DISK) == (21, 1)
    assert run(tmp_path, cache, factor=3, offset=1, first=FULL_DISK) == (31, 0)
