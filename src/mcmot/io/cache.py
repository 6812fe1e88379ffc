"""This machine's cache of models and compiled kernels, and a home for a process that has none."""

import atexit
import logging
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

log = logging.getLogger(__name__)

_PASSING = "mcmot-passing-"


def cache_folder() -> Path:
    """`MCMOT_CACHE`, else `mcmot` in the user's cache folder, else a folder that lasts as long as this process."""
    if named := os.environ.get("MCMOT_CACHE"):
        return Path(named).absolute()
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "mcmot"
    nearest = next(one for one in (folder, *folder.parents) if os.access(one, os.F_OK))
    if (nearest == folder or os.access(nearest, os.W_OK)) and _PASSING not in str(folder):
        return folder
    log.warning("There is no home to keep models and compiled kernels in. Set MCMOT_CACHE to start faster next time.")
    os.environ["MCMOT_CACHE"] = _passing_folder()  # for the processes that this one starts, too
    return Path(_passing_folder())


def ensure_home() -> None:
    """As under `docker run --user`. Without one, libraries fail on import, or make a folder named `~`."""
    try:
        Path.home()
    except RuntimeError:
        os.environ["HOME"] = _passing_folder()


@cache
def _passing_folder() -> str:
    folder = tempfile.mkdtemp(prefix=_PASSING)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
