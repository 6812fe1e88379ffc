import os
import subprocess
import sys
from pathlib import Path

import pytest

HOMELESS = """
import pwd
pwd.getpwuid = {}.__getitem__
from pathlib import Path
from mcmot.io.cache import cache_folder
(Path.home() / "settings").touch()
print(cache_folder())
"""


@pytest.mark.parametrize("is_named", [False, True])
def test_a_user_with_no_home_gets_a_cache_and_leaves_nothing_behind(tmp_path, is_named):
    environment = {name: value for name, value in os.environ.items() if name in ("PATH", "PYTHONPATH")}
    environment |= {"TMPDIR": str(tmp_path)} | ({"MCMOT_CACHE": "/var/cache/mcmot"} if is_named else {})
    done = subprocess.run([sys.executable, "-c", HOMELESS], env=environment, capture_output=True, text=True, check=True)
    assert Path(done.stdout.strip()).parent == (Path("/var/cache") if is_named else tmp_path)
    assert ("Set MCMOT_CACHE" in done.stderr) != is_named
    assert not list(tmp_path.iterdir())
